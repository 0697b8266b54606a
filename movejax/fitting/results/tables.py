"""Estimates with intervals, as tables."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import accumulate, groupby
from typing import Literal

import numpy as np
import pandas as pd
from pandas.api.internals import create_dataframe_from_blocks

from movejax.fitting.angles import unwrapped, wrapped
from movejax.inference.constraints import Constraint
from movejax.inference.curvature import FLAT, Spread, wald_table
from movejax.inference.surface import Summit
from movejax.models.parameters.layout import Layout, Quantity

COLUMNS = pd.Index(["estimate", "se", "lower", "upper"])

Ranges = list[tuple[Constraint, np.ndarray]]


def estimate_table(
    layout: Layout, which: Literal["estimates", "coefficients"], summit: Summit
) -> pd.DataFrame:
    names, positions, ranges = _plan(layout, which)
    errors = usable_errors(summit.reported_spread, summit)[positions]
    table = wald_table(summit.reported[positions], errors, ranges)
    return create_dataframe_from_blocks([(table.T, np.arange(len(COLUMNS)))], names.view(), COLUMNS.view())


def covariance_table(
    estimates: pd.DataFrame, quantities: Mapping[str, tuple[int, Constraint]], summit: Summit
) -> pd.DataFrame:
    """The correlations of the link scale are those of the natural scale, to first order."""
    moves, curvatures = summit.reported_spread
    roots = moves[[quantities[name][0] for name in estimates.index]]
    roots = roots / np.sqrt(np.where(curvatures > FLAT, curvatures, np.inf))
    with np.errstate(all="ignore"):
        roots *= (estimates["se"].to_numpy() / np.linalg.norm(roots, axis=1))[:, None]
    return pd.DataFrame(roots @ roots.T, estimates.index.copy(), estimates.index.copy())


def quantile_table(estimates: pd.DataFrame, angles: list[str], levels: Sequence[float]) -> pd.DataFrame:
    """Of each column, in a row for each level. Those of an angle are taken round its circular mean."""
    is_angle = estimates.columns.isin(angles)
    quantiles = pd.DataFrame(unwrapped(estimates.to_numpy().T, is_angle).T).quantile(levels).to_numpy()
    return pd.DataFrame(wrapped(quantiles, is_angle), [f"{own:.0%}" for own in levels], estimates.columns)


def usable_errors(spread: Spread, summit: Summit) -> np.ndarray:
    """NaN for fixed quantities, and for all where the Hessian is not that of a maximum."""
    errors = spread.standard_errors
    return np.where(errors > 0 if summit.curvature.is_maximum else False, errors, np.nan)


def group_by_range(constraints: Sequence[Constraint]) -> Ranges:
    return [
        (kind, np.flatnonzero([own == kind for own in constraints])) for kind in dict.fromkeys(constraints)
    ]


@lru_cache(maxsize=256)
def _plan(layout: Layout, which: str) -> tuple[pd.Index, np.ndarray, list[tuple[Constraint, slice]]]:
    """Cached, because building an index costs a tenth of a small fit."""
    quantities: Mapping[str, Quantity] = getattr(layout, which)
    positions = np.array([own.position for own in quantities.values()], int)
    # Runs of one range, since slices are several times quicker than lists of positions.
    runs = [(kind, len(list(run))) for kind, run in groupby(own.constraint for own in quantities.values())]
    ends = accumulate(length for _, length in runs)
    ranges = [(kind, slice(end - length, end)) for (kind, length), end in zip(runs, ends, strict=True)]
    return pd.Index(list(quantities), name="parameter"), positions, ranges
