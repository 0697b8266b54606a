"""Choosing between models: information criteria, and likelihoods of tracks held out."""

from collections.abc import Iterable, Mapping
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from movejax.errors import InputError
from movejax.fitting.fit import fit
from movejax.fitting.measurement.correction import rows_for
from movejax.fitting.progress import progress
from movejax.fitting.results.custom import CustomFit
from movejax.fitting.results.estimation import Estimation
from movejax.fitting.results.fit import Fit
from movejax.fitting.seeds import generator
from movejax.models.model import Model
from movejax.models.specification import Data


def compare(fits: Mapping[str, Estimation] | Iterable[Estimation]) -> pd.DataFrame:
    """AIC, BIC and their weights, best AIC first. A dict names the fits; a list numbers them from 0.

    A fit that did not converge gets no weight. A `Custom` fit has no BIC, since its sample size is unknown.

    Raises:
        InputError: If the likelihoods are not of the same observations.
    """
    named = (
        dict(fits)
        if isinstance(fits, Mapping)
        else dict(enumerate([fits] if isinstance(fits, Estimation) else fits))
    )
    if not named or not all(isinstance(one, Estimation) for one in named.values()):
        raise InputError("compare takes a list or a dict of results of mj.fit.")
    (first_name, first), *others = named.items()
    for name, other in others:
        if difference := _difference(first, other):
            raise InputError(
                f"The fits {first_name!r} and {name!r} cannot be compared by likelihood: {difference}. "
                "Fit both to the same observations, or judge them by their residuals."
            )
    fields = ("loglik", "n_parameters", "converged", "aic", "bic")
    records = [
        {"model": repr(one.model)} | {f: getattr(one, f, np.nan) for f in fields} for one in named.values()
    ]
    table = pd.DataFrame(records, pd.Index(named, name="fit"))
    for criterion in ("aic", "bic"):
        usable = table[criterion].where(table["converged"])
        table[f"delta_{criterion}"] = usable - usable.min()
        support = np.exp(-table[f"delta_{criterion}"] / 2)
        table[f"{criterion}_weight"] = support / support.sum()
    return table.sort_values("delta_aic", kind="stable")


def _difference(one: Estimation, other: Estimation) -> str | None:
    if isinstance(one, CustomFit) and isinstance(other, CustomFit):
        ours, theirs = one.problem.data, other.problem.data
        same = len(ours) == len(theirs) and all(map(partial(np.array_equal, equal_nan=True), ours, theirs))
        return None if same else "they were given different data"
    if not (isinstance(one, Fit) and isinstance(other, Fit)):
        return "only one is of a Custom model, whose observations are not known"
    ours, theirs = one.series.observed, other.series.observed
    if ours.keys() != theirs.keys():
        return f"one models {', '.join(ours)} and the other {', '.join(theirs)}"
    for name, values in ours.items():
        if values.shape != theirs[name].shape or not np.allclose(
            values, theirs[name], 1e-9, 0, equal_nan=True
        ):
            return f"their values of {name!r} differ, as with other rows, another step or other units"
    if not np.array_equal(_known_rows(one), _known_rows(other)):
        return "their known states differ"
    if _point_masses(one) != _point_masses(other):
        return "one gives probabilities to values that the other gives densities"
    return None


def _point_masses(one: Fit) -> int:
    return one.specification.likelihood.observation.point_masses(one.series.observed)


def _known_rows(one: Fit) -> np.ndarray:
    return np.flatnonzero(one.series.arrays.get("barred", np.zeros((1, 1))).any(0))


def cross_validate(
    model: Model, data: Data, folds: int = 5, *, seed: int = 0, **options: Any
) -> pd.DataFrame:
    """Each track's log-likelihood under a fit to the other folds. Larger is better; `options` go to `fit`."""
    if not isinstance(model, Model):
        raise InputError("cross_validate takes a model of states. The data of a Custom model have no tracks.")
    rows = rows_for(model, data, options.pop("step", None))
    ids = np.array(rows.ids[rows.track_starts])
    if not isinstance(folds, Integral) or min(len(ids), folds) < 2:
        raise InputError(
            f"Holding tracks out needs at least 2 tracks and 2 folds; there are {len(ids)} and {folds}."
        )

    def part(chosen: np.ndarray) -> Data:
        return rows.tracks.select(chosen) if rows.tracks else rows.frame[rows.ids.isin(chosen)]

    fold_of = generator(seed).permutation(len(ids)) % folds
    tables = []
    with progress(min(folds, len(ids)), "Cross-validating", "folds") as bar:
        for fold in np.unique(fold_of):
            trained = fit(model, part(ids[fold_of != fold]), seed=seed, **options)
            held_out = trained.score(part(ids[fold_of == fold])).to_frame()
            tables.append(held_out.assign(fold=fold + 1, converged=trained.converged))
            bar.update()
    return pd.concat(tables).loc[ids]
