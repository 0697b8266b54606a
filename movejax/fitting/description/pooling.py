"""Tracks that were decoded one by one, as one set of rows."""

from collections.abc import Hashable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from movejax.fitting.description.decoded import Decoded, Variable
from movejax.models.rows import Rows


def pooled(parts: Sequence[Decoded], ids: Sequence[Hashable]) -> Decoded:
    first, each = parts[0], [part.rows for part in parts]
    keys = [name for name in ("time", "x", "y") if name in first.rows.frame]
    frame = pd.concat([rows.frame[keys] for rows in each], ignore_index=True)
    codes = np.arange(len(parts)).repeat([len(rows) for rows in each])
    frame["id"] = pd.Categorical.from_codes(codes, [str(name) for name in ids])
    step = first.rows.step if len({rows.step for rows in each}) == 1 else None
    tracks = first.rows.tracks and replace(first.rows.tracks, frame=frame, step=step)
    fixes = [part.fixes for part in parts if part.fixes is not None]
    return Decoded(
        Rows(frame, np.concatenate([rows.starts for rows in each]), tracks, step),
        first.labels,
        np.hstack([part.probabilities for part in parts]),
        np.concatenate([part.path for part in parts]),
        {name: _joined([part.modelled[name] for part in parts]) for name in first.modelled},
        pd.concat(fixes) if fixes else None,
        np.concatenate([part.seen for part in parts]),
    )


def _joined(parts: Sequence[Variable]) -> Variable:
    """Each track may have categories of its own."""
    categories = list(dict.fromkeys(category for part in parts for category in part.categories))

    def recoded(part: Variable) -> np.ndarray:
        codes = np.array([*map(categories.index, part.categories), np.nan])
        return codes[np.nan_to_num(part.values, nan=-1).astype(int)] if categories else part.values

    return parts[0]._replace(values=np.concatenate([recoded(part) for part in parts]), categories=categories)
