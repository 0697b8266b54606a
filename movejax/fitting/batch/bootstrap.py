"""The parametric bootstrap: simulate data like those fitted, and refit them as one batch."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd

from movejax.errors import InputError
from movejax.fitting.angles import unwrapped, wrapped
from movejax.fitting.batch.each import fit_pieces
from movejax.fitting.batch.pieces import Pieces, Replica
from movejax.fitting.fit import Method
from movejax.fitting.progress import progress
from movejax.fitting.results.fit import Fit
from movejax.fitting.results.modes import with_modes
from movejax.fitting.results.presentation import Presentable
from movejax.fitting.results.summary import as_text
from movejax.fitting.results.tables import COLUMNS
from movejax.fitting.saving import Saveable
from movejax.fitting.seeds import generator
from movejax.fitting.simulation.replicates import Replicates
from movejax.inference.batching import MEMORY
from movejax.inference.devices import Devices

MOST_REPLICATES = 1_000_000
# Parameters that a replicate lacks if it happens to have no zero, or no row of a category.
OF_RARE_VALUES = r"\.(?:zero_mass|probability)\["


def bootstrap(
    fit: Fit,
    count: int,
    seed: int,
    starts: int | None,
    device: Devices = None,
    workers: int | None = None,
    client: Any = None,
) -> "Bootstrap":
    if not (isinstance(count, Integral) and 2 <= count <= MOST_REPLICATES):
        raise InputError(f"The number of replicates is from 2 to {MOST_REPLICATES:,}, not {count!r}.")
    if not fit.converged:
        raise InputError(f"A bootstrap needs a maximum to simulate from. {fit.message}")
    start = fit.coefficients.dropna()["estimate"]
    method = Method.checked(
        fit.model, None, starts, start[~start.index.str.contains(OF_RARE_VALUES)], seed, "bfgs"
    )
    draw = Replicates(fit.specification, with_modes(fit.summit))
    seeds = generator(seed).integers(2**62, size=count).tolist()
    draw(seeds[0])  # a model that cannot be simulated says so once
    pieces: Pieces = {number: Replica(draw, own, len(fit.series.rows)) for number, own in enumerate(seeds, 1)}
    draws = {}
    with progress(count, "Bootstrapping", "replicates") as bar:
        for finished in fit_pieces(method, pieces, set(), device, workers, client, MEMORY):
            good = {number: own for number, own in finished.items() if own.converged}
            draws |= {
                number: dict(zip(own.names, own.estimates[:, 0], strict=True)) for number, own in good.items()
            }
            bar.update(len(finished))
    if len(draws) < 2:
        raise InputError(f"Only {len(draws)} of {count} replicates converged. Simplify the model.")
    table = pd.DataFrame.from_dict(draws, orient="index").reindex(sorted(draws), columns=fit.estimates.index)
    rare = table.columns[table.columns.str.contains(OF_RARE_VALUES + r"[^]]*\]$")]
    return Bootstrap(fit, table.fillna(dict.fromkeys(rare, 0)).rename_axis("replicate"), count)


@dataclass(repr=False)
class Bootstrap(Presentable, Saveable, kind="bootstrap"):
    """Refits of simulated data.

    Attributes:
        draws: The estimates of each replicate that converged, a row each.
        replicates: How many were simulated.
    """

    fit: Fit
    draws: pd.DataFrame
    replicates: int

    @cached_property
    def estimates(self) -> pd.DataFrame:
        """The fit's estimates, with the replicates' standard deviation, 95% percentile interval and bias."""
        is_angle = self.draws.columns.isin(self.fit.angles)
        return _summary(self.fit.estimates["estimate"], self.draws.to_numpy(), is_angle)

    def derive(self, function: Callable[[Mapping[str, Any]], Any]) -> pd.Series:
        """As a row of `estimates`, for any function that gives a number from the estimates by name."""
        estimate = pd.Series([float(function(self._named(self.fit.estimates["estimate"].to_dict())))])
        values = [[float(function(self._named(draw)))] for draw in self.draws.to_dict("records")]
        return _summary(estimate, np.array(values), np.zeros(1, bool)).iloc[0].rename(None)

    def _named(self, estimates: Mapping[Any, float]) -> dict[str, Any]:
        """Also as whole arrays, such as `gamma`, where a parameter has no formula."""
        arrays = {}
        for block in self.fit.specification.layout.blocks.values():
            if not block.varies:
                pins = zip(block.entry_names, block.fixed, strict=True)
                entries = [estimates.get(name, 1.0 if pin is None else pin) for name, pin in pins]
                arrays[block.name] = np.reshape(entries, block.shape)
        return arrays | dict(estimates)

    def saved(self) -> dict[str, Any]:
        return {"fit": self.fit, "draws": self.draws, "replicates": self.replicates}

    @classmethod
    def restored(cls, content: dict[str, Any]) -> Self:
        return cls(**content)

    def __repr__(self) -> str:
        tally = f"{len(self.draws):,} of {self.replicates:,} replicates converged"
        return f"Bootstrap of {self.fit.model!r}: {tally}\n\n{as_text(self.estimates)}"


def _summary(estimates: pd.Series, draws: np.ndarray, is_angle: np.ndarray) -> pd.DataFrame:
    """Angles are taken the short way round from their estimate."""
    centre = estimates.to_numpy()
    errors = pd.DataFrame(unwrapped(draws.T, is_angle, centre).T - centre)
    ends = centre + errors.quantile([0.025, 0.975]).to_numpy()
    columns = [centre, errors.std(), *wrapped(ends, is_angle), errors.mean()]
    return pd.DataFrame(np.column_stack(columns), estimates.index, [*COLUMNS, "bias"])
