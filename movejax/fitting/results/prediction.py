"""Fitted parameters, transitions and long-run shares at chosen covariates, with intervals."""

from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from jax import Array, lax

from movejax.errors import InputError
from movejax.fitting.bayes.draws import predicted
from movejax.fitting.cycles import Clock, clocks
from movejax.fitting.results.modes import spread_with_modes, with_modes
from movejax.fitting.results.tables import COLUMNS, group_by_range, usable_errors
from movejax.inference.compiling import compiled
from movejax.inference.constraints import AboveOne, simplex
from movejax.inference.curvature import Spread, wald_table
from movejax.inference.surface import Summit
from movejax.models.formulas.design import as_table, covariates
from movejax.models.formulas.groupings import Grouping
from movejax.models.likelihood import Likelihood
from movejax.models.parameters.blocks import logit_of_shares
from movejax.models.specification import Specification
from movejax.tracks.wording import listed

ROWS_AT_ONCE = 20_000


def predict(
    specification: Specification,
    summit: Summit,
    given: pd.DataFrame | Mapping[str, Any] | None,
    draws: np.ndarray | None = None,
) -> pd.DataFrame:
    """By the delta method, or from a posterior's `draws` of the coefficients."""
    training = covariates(specification.training, specification.variables, specification.model.tz)[0]
    grid = _grid(specification, training, given)
    cycles, history = clocks(specification, training)
    coefficients, spread = with_modes(summit) if draws is None else draws, spread_with_modes(summit)
    size = max(1, ROWS_AT_ONCE // history // (1 if draws is None else 20))
    pieces = [
        _table(specification, summit, coefficients, spread, grid[at : at + size], cycles, history)
        for at in range(0, len(grid), size)
    ]
    return pd.concat(pieces, ignore_index=True)


def _grid(specification: Specification, training: pd.DataFrame, given: Any) -> pd.DataFrame:
    grid = as_table({} if given is None else given)
    unused = [name for name in grid.columns if name not in specification.variables]
    # A whole table of data may be given, of which the covariates are some columns.
    is_data = (
        isinstance(given, pd.DataFrame)
        and {*unused} < {*grid}
        and {*unused} <= {*specification.training.frame}
    )
    if unused and not is_data:
        raise InputError(
            f"The fit has no covariate {listed(unused)}. It uses {listed(specification.variables) or 'none'}."
        )
    grid = grid[[name for name in grid.columns if name in specification.variables]]
    if not len(grid) or grid.drop(columns=specification.groups, errors="ignore").isna().any(axis=None):
        raise InputError(
            "The covariates to predict at are empty or have missing values. Fill or drop those rows."
        )
    slopes = [own.slopes for own in specification.random.values() if isinstance(own, Grouping)]
    factors = {name for coding in [*specification.codings.values(), *slopes] for name in coding.levels}
    typical = {
        str(name): column.mode()[0] if name in factors or column.dtype.kind not in "fiu" else column.mean()
        for name, column in training.items()
        if name not in grid and name not in specification.groups
    }
    return grid.assign(**typical)


def _table(
    specification: Specification,
    summit: Summit,
    coefficients: np.ndarray,
    spread: Spread,
    grid: pd.DataFrame,
    cycles: Mapping[str, Clock],
    history: int,
) -> pd.DataFrame:
    # Each row of the grid comes last in a run that steps through the cycles before it.
    runs = grid.loc[grid.index.repeat(history)].reset_index(drop=True)
    for name, clock in cycles.items():
        runs[name] = clock.earlier(runs[name].to_numpy(float), np.tile(np.arange(history)[::-1], len(grid)))
    runs = runs.assign(**{name: None for name in specification.groups if name not in runs})
    design = specification.design(specification.coded(runs.infer_objects()))
    blocks = [block for block in specification.layout.blocks.values() if block.name != "initial"]
    labels = specification.model.states.labels
    named = [(name, block.constraint) for block in blocks for name in block.entry_names]
    named += [(f"stationary[{label}]", simplex) for label in labels]
    named += [(f"dwell[{label}]", AboveOne()) for label in labels]
    shape, constraints = (len(grid), len(named)), [constraint for _, constraint in named]
    if coefficients.ndim == 2:
        links = np.asarray(compiled(_by_draw, specification.likelihood, history)(coefficients, design))
        numbers = predicted(np.broadcast_to(links, (len(links), *shape)), constraints)
    else:
        run = compiled(_with_slopes, specification.likelihood, history)
        links, slopes = map(np.asarray, run(coefficients, spread.moves.T, design))
        links = np.broadcast_to(links, shape).ravel()
        slopes = np.broadcast_to(slopes, (len(slopes), *shape)).reshape(len(slopes), len(links))
        errors = usable_errors(spread._replace(moves=slopes.T), summit)
        numbers = wald_table(links, errors, group_by_range(constraints * len(grid)))
    table = grid.loc[grid.index.repeat(len(named))].reset_index(drop=True)
    table["parameter"] = [name for name, _ in named] * len(grid)
    return pd.concat([table, pd.DataFrame(numbers, columns=COLUMNS)], axis=1)


def _by_draw(likelihood: Likelihood, history: int, draws: Array, design: Array | None) -> Array:
    return lax.map(lambda draw: _with_slopes(likelihood, history, draw, draws[:1], design)[0], draws)


def _with_slopes(
    likelihood: Likelihood, history: int, coefficients: Array, directions: Array, design: Array | None
) -> tuple[Array, Array]:
    """Link-scale quantities [rows or 1, quantity], and their derivative along each direction."""
    layout, process = likelihood.layout, likelihood.process
    current = None if design is None else design[:, history - 1 :: history]

    def links(coefficients: Array) -> Array:
        blocks = [block for block in layout.blocks.values() if block.name != "initial"]
        parts = [block.links(layout.predictors(block, coefficients, current)) for block in blocks]
        shares, dwell = process.summaries(layout.blocks, layout.values(coefficients, current))
        if history > 1:
            shares = process.cyclic_shares(layout.values(coefficients, design), history)
        parts += [
            jnp.full_like(dwell, jnp.nan) if shares is None else logit_of_shares(shares),
            jnp.log(dwell - 1),
        ]
        rows = max(part.shape[-1] for part in parts)
        return jnp.concatenate(
            [jnp.broadcast_to(p, (*p.shape[:-1], rows)).reshape(-1, rows) for p in parts]
        ).T

    return links(coefficients), lax.map(
        lambda along: jax.jvp(links, (coefficients,), (along,))[1], directions
    )
