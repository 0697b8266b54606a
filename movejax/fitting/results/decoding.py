"""What fitted parameters say of each row and track: states, residuals and likelihoods."""

from typing import Any

import jax.numpy as jnp
import numpy as np
import pandas as pd
from jax import Array, lax

from movejax.distributions.special import scipy_special
from movejax.errors import InputError
from movejax.fitting.measurement import positions
from movejax.fitting.seeds import generator
from movejax.inference.compiling import compiled
from movejax.models.likelihood import Likelihood
from movejax.models.specification import Series, Specification


def decode(
    specification: Specification, coefficients: np.ndarray, series: Series, method: str
) -> pd.DataFrame:
    if method not in ("viterbi", "local"):
        raise InputError(f"method is 'viterbi' or 'local', not {method!r}.")
    probabilities, path = _states(specification, coefficients, series)
    labels = specification.model.states.labels
    state = np.array(labels)[path if method == "viterbi" else probabilities.argmax(0)]
    by_state = {f"p_{label}": own for label, own in zip(labels, probabilities, strict=True)}
    return positions.table(specification, coefficients, series, {"state": state, **by_state})


def _states(
    specification: Specification, coefficients: np.ndarray, series: Series
) -> tuple[np.ndarray, np.ndarray]:
    """Rows of coefficients are draws: the path then holds the likeliest states of their mean."""
    if positions.has_latent_positions(series):
        return positions.states(specification, coefficients, series)
    likelihood = specification.likelihood
    arrays = likelihood.pack(series.arrays)
    if coefficients.ndim == 1:
        loglik, probabilities, path = compiled(Likelihood.decode, likelihood)(coefficients, arrays)
    else:
        loglik, probabilities = map(np.asarray, compiled(_summed, likelihood)(coefficients, arrays))
        path = probabilities.argmax(0)
    if not np.isfinite(loglik):
        raise InputError(
            "These data are impossible under the fit. Check known states against forbidden transitions."
        )
    probabilities, path = (likelihood.unpack(array, len(series.rows)) for array in (probabilities, path))
    return probabilities / probabilities.sum(0), path  # rounding can leave one just above 1


def _summed(likelihood: Likelihood, draws: Array, arrays: Any) -> tuple[Array, Array]:
    """The log-likelihoods and the state probabilities, summed over draws."""

    def add(totals: tuple[Array, Array], coefficients: Array) -> tuple[tuple[Array, Array], None]:
        loglik, probabilities, _ = likelihood.decode(coefficients, arrays)
        return (totals[0] + loglik, totals[1] + probabilities), None

    return lax.scan(add, (jnp.zeros(()), jnp.zeros((likelihood.states, len(arrays["starts"])))), draws)[0]


def time_budget(
    specification: Specification, coefficients: np.ndarray, series: Series, by_track: bool
) -> pd.DataFrame:
    probabilities, path = _states(specification, coefficients, series)
    rows, labels = series.rows, specification.model.states.labels
    group = rows.track_starts.cumsum() - 1 if by_track else np.zeros(len(rows), int)
    shape = (group[-1] + 1, len(labels))

    def total(weights: np.ndarray | None) -> np.ndarray:
        return np.bincount(group * len(labels) + path, weights, shape[0] * shape[1])

    expected = np.array([np.bincount(group, own * series.arrays["seen"]) for own in probabilities]).T
    bouts = total(rows.starts | (path != np.roll(path, 1))).astype(int)
    with np.errstate(invalid="ignore"):
        columns = {"share": (expected / expected.sum(1, keepdims=True)).ravel(), "bouts": bouts}
        columns["mean_steps"] = total(None) / bouts
    index = pd.Index(labels, name="state")
    if by_track:
        index = pd.MultiIndex.from_product([list(rows.ids[rows.track_starts]), labels], names=["id", "state"])
    budget = pd.DataFrame(columns, index)
    if rows.step is None:
        return budget
    return budget.assign(mean_duration=(budget["mean_steps"] * rows.step).dt.round("ms"))


def residuals(
    specification: Specification, coefficients: np.ndarray, series: Series, seed: int
) -> dict[str, Any]:
    """By outcome, in the rows' own order."""
    series = positions.on_drawn_path(specification, coefficients, series, seed)
    likelihood, count = specification.likelihood, len(series.rows)
    forecasts, values = compiled(Likelihood.forecast, likelihood)(
        coefficients, likelihood.pack(series.arrays)
    )
    values = {name: likelihood.unpack(value, count) for name, value in values.items()}
    weights, rng, columns = likelihood.unpack(forecasts, count), generator(seed), {}
    for name, (up_to, at) in likelihood.observation.cumulative(values, series.observed).items():
        quantile = (weights * (up_to - rng.random(count) * at)).sum(0)
        # Beyond 8 standard deviations a CDF rounds to 1; the same cap serves both tails.
        columns[name] = scipy_special().ndtri(np.clip(quantile, 1e-16, 1 - 1e-16))
    return columns


def score(specification: Specification, coefficients: np.ndarray, series: Series) -> pd.Series:
    likelihood, rows = specification.likelihood.unpenalised(), series.rows
    run = compiled(type(likelihood).__call__, likelihood)
    tracks = ({k: v[..., a:b] for k, v in series.arrays.items()} for a, b in rows.track_spans)
    logliks = [float(run(coefficients, likelihood.pack(arrays))[0]) for arrays in tracks]
    return pd.Series(logliks, pd.Index(list(rows.ids[rows.track_starts]), name="id"), name="loglik")
