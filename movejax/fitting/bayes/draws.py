"""Draws as a table of estimates, and whether they can be trusted, in words."""

import itertools
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from movejax.errors import InputError
from movejax.fitting.angles import unwrapped, wrapped
from movejax.inference.constraints import Angle, Constraint
from movejax.inference.sampling.mixing import diagnose
from movejax.inference.sampling.nuts import STATISTICS
from movejax.models.custom.model import Custom
from movejax.tracks.wording import counted

MOST_R_HAT = 1.01
LEAST_ESS = 100  # for each chain
NUMBERS_AT_ONCE = 2_000_000


def summarise(draws: np.ndarray, names: Sequence[str], angles: ArrayLike = False) -> pd.DataFrame:
    """Median, standard deviation, central 95% interval, r_hat and ess of draws [quantity, chain, draw]."""
    is_angle, table = np.broadcast_to(np.array(angles, bool), len(draws)), np.empty((len(draws), 6))
    size = max(1, NUMBERS_AT_ONCE // (draws.shape[1] * draws.shape[2]))
    for at in range(0, len(draws), size):
        some, numbers = _centres_and_spreads(draws[at : at + size], is_angle[at : at + size])
        with np.errstate(invalid="ignore"):
            table[at : at + size] = np.vstack([numbers, *diagnose(some)]).T
    columns = ["estimate", "se", "lower", "upper", "r_hat", "ess"]
    return pd.DataFrame(table, pd.Index(list(names), name="parameter"), columns)


def predicted(links: np.ndarray, constraints: Sequence[Constraint]) -> np.ndarray:
    """Rows of median, standard deviation and 95% interval, from links shaped [draw, row, quantity]."""
    with np.errstate(all="ignore"):
        values = np.stack([own.constrain(links[..., at].T) for at, own in enumerate(constraints)], 1)
    angles = np.tile([isinstance(own, Angle) for own in constraints], len(values))
    return _centres_and_spreads(values.reshape(-1, 1, len(links)), angles)[1].T


def _centres_and_spreads(draws: np.ndarray, is_angle: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The draws with angles unwrapped; and their median, standard deviation, lower end and upper end."""
    draws = unwrapped(draws, is_angle)
    with np.errstate(invalid="ignore", over="ignore"):
        quantiles, spread = np.quantile(draws, [0.5, 0.025, 0.975], (1, 2)), draws.std((1, 2), ddof=1)
        table = np.insert(wrapped(quantiles, is_angle), 1, spread, 0)
        table[1:, np.ptp(draws, axis=(1, 2)) == 0] = np.nan
    return draws, table


def faults(table: pd.DataFrame, chains: int, draws: int, divergences: int) -> list[str]:
    """Why these draws are not yet the posterior; empty if nothing speaks against them."""
    r_hat, ess, found = table["r_hat"].dropna(), table["ess"].dropna(), []
    if r_hat.empty:
        return ["The chains never moved. Check the priors against the estimates of mj.fit."]
    if r_hat.max() >= MOST_R_HAT:
        worst = _worst(r_hat[r_hat >= MOST_R_HAT].sort_values(ascending=False), ".3f")
        found.append(f"r_hat should be below {MOST_R_HAT}, but is {worst}.")
    if ess.min() < LEAST_ESS * chains:
        worst = _worst(ess[ess < LEAST_ESS * chains].sort_values(), ".0f")
        found.append(f"ess should be at least {LEAST_ESS * chains}, but is {worst}.")
    if found:
        found.append("Take more draws; if that does not help, try a simpler model or firmer priors.")
    if divergences > chains * draws / 1000:
        found.append(
            f"{counted(divergences, 'transition')} diverged, so part of the posterior may be missed. "
            "Try acceptance=0.99, firmer priors or a simpler model."
        )
    return found


def _worst(values: pd.Series, style: str) -> str:
    rest = f" ({len(values) - 3:,} more fall short)" if len(values) > 3 else ""
    return ", ".join(f"{value:{style}} for {name}" for name, value in values.iloc[:3].items()) + rest


def effect_draws(fit: Any, coefficients: np.ndarray) -> tuple[list[str], np.ndarray]:
    """The names of a fit's random effects, and their values [effect, draw] in the user's units."""
    size = len(fit.summit.climb.coefficients)
    if coefficients.shape[1] == size:
        return [], np.empty((0, len(coefficients)))
    if isinstance(fit.model, Custom):
        return fit.model.parameters.effect_names, coefficients[:, size:].T
    keys = fit.effects[["parameter", "term", "factor", "level"]].itertuples(index=False)
    parts = [part for part in fit.specification.layout.effects.components if part.extent.factor]
    values = [[value for part in parts for value in part.values(draw)] for draw in coefficients]
    names = [f"{parameter}.({term}|{factor})[{level}]" for parameter, term, factor, level in keys]
    return names, np.array([np.concatenate([np.empty(0), *draw]) for draw in values]).T


def as_inference_data(draws: Mapping[str, np.ndarray], statistics: np.ndarray) -> Any:
    """Entries that fill an array, as `gamma[1]` and `gamma[2]` do, become one variable with coordinates."""
    try:
        with warnings.catch_warnings(action="ignore", category=FutureWarning):
            import arviz
    except ImportError:
        raise InputError("Export to ArviZ needs it installed, as the extra `arviz` does.") from None
    groups: dict[str, list[str]] = {}
    for name in draws:
        groups.setdefault(name.rpartition("[")[0] if name.endswith("]") else name, []).append(name)
    variables, dims, coords = {}, {}, {}
    for stem, names in groups.items():
        labels = [tuple(name[len(stem) + 1 : -1].split(",")) for name in names]
        axes = [list(dict.fromkeys(axis)) for axis in zip(*labels, strict=False)]
        if stem in draws or labels != list(itertools.product(*axes)):
            variables |= {name: draws[name] for name in names}
            continue
        variables[stem] = np.stack([draws[name] for name in names], -1).reshape(
            *statistics.shape[:2], *map(len, axes)
        )
        dims[stem] = [f"{stem}_dim_{number}" for number in range(len(axes))]
        for dim, axis in zip(dims[stem], axes, strict=True):
            coords[dim] = list(map(int, axis)) if all(map(_is_count, axis)) else axis
    own = dict(zip(STATISTICS, np.moveaxis(statistics, -1, 0), strict=True))
    theirs = {
        "lp": own["log_density"],
        "acceptance_rate": own["acceptance"],
        "diverging": own["diverged"] > 0,
    }
    theirs |= {"energy": own["energy"], "n_steps": own["steps"].astype(int), "step_size": own["step_size"]}
    return arviz.from_dict(posterior=variables, sample_stats=theirs, coords=coords, dims=dims)


def _is_count(label: str) -> bool:
    return label.isdecimal() and not label.startswith("0")
