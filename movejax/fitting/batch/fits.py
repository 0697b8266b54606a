"""The result of `fit_each`."""

from collections import Counter
from collections.abc import Hashable, Iterator, Mapping
from functools import cached_property, partial
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from movejax.errors import InputError
from movejax.fitting.batch import plan
from movejax.fitting.batch.outcomes import Outcome
from movejax.fitting.batch.pieces import Pieces, Span, expected_rows, loaded, split
from movejax.fitting.results.presentation import Presentable
from movejax.fitting.results.summary import as_text, paragraphs
from movejax.fitting.results.tables import COLUMNS, quantile_table
from movejax.fitting.saving import Saveable
from movejax.inference.batching import CPU_WIDTH, MEMORY, in_batches
from movejax.kernels.lanes import shortest_padding
from movejax.models.model import Model
from movejax.tracks.durations import Duration
from movejax.tracks.wording import counted, listed

MOST_LISTED = 5


class Fits(Mapping[Hashable, Any], Presentable, Saveable, kind="fits"):
    """A `Fit` for each id. A track that could not be fitted is only in `table` and `failures`."""

    def __init__(
        self,
        model: Any,
        data: Any,
        step: Duration | None,
        pieces: Pieces,
        outcomes: Mapping[Hashable, Outcome],
    ) -> None:
        self.model, self.data, self._step, self._pieces = model, data, step, pieces
        self._outcomes = {name: outcomes[name] for name in pieces}
        self._fitted = {name: own for name, own in self._outcomes.items() if not own.failed}

    def __getitem__(self, name: Hashable) -> Any:
        name = self._id(name)
        if name not in self._fitted:
            raise KeyError(
                f"Track {name!r} has no fit. {self.failures.get(name, f'The ids are {listed(self)}.')}"
            )
        return self._fitted[name].result(self.model, self._pieces[name])

    def __contains__(self, name: object) -> bool:
        return self._id(name) in self._fitted

    def _id(self, name: Any) -> Hashable:
        """Ids in data match as text, so 3 is "3"."""
        return name if name in self._outcomes else self._by_text.get(str(name), str(name))

    @cached_property
    def _by_text(self) -> dict[str, Hashable]:
        # Data sets are often all of a track "1", which is no reason to give them the fit numbered 1.
        return {} if isinstance(self.data, dict) else {str(name): name for name in self._outcomes}

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self._fitted)

    def __len__(self) -> int:
        return len(self._fitted)

    @property
    def converged(self) -> bool:
        """Whether every track's fit did."""
        return all(own.converged for own in self._outcomes.values())

    @property
    def failures(self) -> dict[Hashable, str]:
        """Why each track without a fit has none."""
        return {name: own.message for name, own in self._outcomes.items() if own.failed}

    @cached_property
    def estimates(self) -> pd.DataFrame:
        """Estimate, standard error and 95% interval, by id and parameter."""
        tracks, parameters, names, table = self._long
        index = pd.MultiIndex([self._ids, names], [tracks, parameters], names=["id", "parameter"])
        return pd.DataFrame(table, index, COLUMNS.copy())

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each track: `loglik`, `aic`, `converged`, `message` and each estimate."""
        tracks, parameters, names, table = self._long
        wide = np.full((len(self._outcomes), len(names)), np.nan)
        wide[tracks, parameters] = table[:, 0]
        fields = ("loglik", "aic", "converged", "message")
        verdicts = {field: [getattr(own, field) for own in self._outcomes.values()] for field in fields}
        return pd.concat([pd.DataFrame(verdicts, self._ids), pd.DataFrame(wide, self._ids, names)], axis=1)

    @cached_property
    def _ids(self) -> pd.Index:
        return pd.Index(list(self._outcomes), name="id", tupleize_cols=False)

    @cached_property
    def _long(self) -> tuple[np.ndarray, np.ndarray, list[str], np.ndarray]:
        """Each estimate's track and parameter, as numbers; the parameters' names; and the values."""
        lists = [own.names for own in self._outcomes.values()]
        parameters, names = pd.factorize(np.array([name for own in lists for name in own], object))
        tracks = np.arange(len(lists)).repeat([len(own) for own in lists])
        return (
            tracks,
            parameters,
            list(names),
            np.vstack([own.estimates for own in self._outcomes.values()]),
        )

    def decode(self, data: Any = None, *, method: Literal["viterbi", "local"] = "viterbi") -> pd.DataFrame:
        """Each track's states under its own fit, as `Fit.decode` gives them. New data go by their ids."""
        if not isinstance(self.model, Model):
            raise InputError("A Custom model has no states to decode. See each fit, as fits[id].")
        source = self.data if data is None else loaded(self.model, data, None)
        pieces = {} if data is None else split(self.model, source, None)
        new = {name: own.rows().tracks if isinstance(own, Span) else own for name, own in pieces.items()}
        if unknown := [name for name in new if name not in self]:
            raise InputError(
                f"There is no fit for track {listed(unknown)}. Decode it with one, fits[id].decode."
            )
        names = list(self if data is None else new)
        if not names:
            raise InputError("No track has a fit to decode with. See fits.failures.")
        paddings = plan.paddings(
            {name: expected_rows(new.get(name, self._pieces.get(name)), self._step) for name in names}
        )

        def decode(name: Hashable) -> pd.DataFrame:
            shortest_padding.set(paddings[name])
            table = self[name].decode(new.get(name), method=method)
            return _under_key(table, name) if isinstance(source, dict) else table

        tables = {}
        for chunk in plan.chunks(names, paddings, 2 * CPU_WIDTH, 10**6):
            tables |= zip(chunk, in_batches([partial(decode, name) for name in chunk], MEMORY), strict=True)
        table = pd.concat([tables[name] for name in names], ignore_index=not isinstance(source, pd.DataFrame))
        return (
            table if "id" not in table else table.assign(id=pd.Categorical(table["id"], table["id"].unique()))
        )

    def saved(self) -> dict[str, Any]:
        fits = [
            {"id": name, **outcome.saved(self.model, self._pieces[name])}
            for name, outcome in self._outcomes.items()
        ]
        return {"model": self.model, "step": self._step, "fits": fits, "data": self.data}

    @classmethod
    def restored(cls, content: dict[str, Any]) -> Self:
        model, data, step = content["model"], content["data"], content["step"]
        outcomes = {fields.pop("id"): Outcome(**fields) for fields in content["fits"]}
        return cls(model, data, step, split(model, data, step), outcomes)

    def _steps(self) -> list[str]:
        """Of the tracks that have rows of their own, unless the model is in real time."""
        model = self.model
        if not isinstance(model, Model) or (
            model.process.takes_uneven_rows and not model.observation.needs_tracks(())
        ):
            return []
        rows = [own.findings["data"] for own in self._fitted.values() if isinstance(own.findings, dict)]
        texts = {own.step: own.step_text for own in rows if own and own.step is not None}
        return [texts[step] for step in sorted(texts)]

    def __repr__(self) -> str:
        table, failures = self.table, self.failures
        good = table[table["converged"]].iloc[:, 4:]
        counts = {"converged": len(good), "not converged": len(self) - len(good), "failed": len(failures)}
        tally = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)
        lines = [f"{self.model!r}, fitted to each of {counted(len(table), 'track')}: {tally}"]
        if len(good):
            angles = self[good.index[0]].angles
            shown = good if len(good) <= MOST_LISTED else quantile_table(good, angles, [0.1, 0.5, 0.9])
            lines.append(as_text(shown.T))
        troubles = table.loc[table["message"] != "Converged.", "message"]
        sentences = []
        for message, count in Counter(troubles).most_common(MOST_LISTED):
            ids = listed(troubles.index[troubles == message], MOST_LISTED)
            sentences.append(f"{'Track' if count == 1 else 'Tracks'} {ids}: {message}")
        if troubles.nunique() > MOST_LISTED:
            sentences.append("The table has the other tracks' messages.")
        if len(steps := self._steps()) > 1:
            sentences.append(
                f"The tracks were fitted at different steps ({listed(steps, MOST_LISTED)}), so their "
                "estimates cannot be compared. Give one step= (--step) for all."
            )
        sentences += [f"Data: {note}" for note in getattr(self.data, "notes", ())]
        return "\n\n".join(filter(None, [*lines, paragraphs(sentences)]))


def _under_key(table: pd.DataFrame, key: Hashable) -> pd.DataFrame:
    """`id` names the fit, as in the other tables. A data set's own ids become `id_original`."""
    table = table.drop(columns="id_original", errors="ignore").rename(columns={"id": "id_original"})
    table.insert(0, "id", pd.Series([key] * len(table), table.index))
    return table
