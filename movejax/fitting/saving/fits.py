"""A fit as its model, its data and its optimum. All else is derived again, and checked against the file."""

from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from movejax.errors import InputError
from movejax.fitting.results.modes import Modes
from movejax.fitting.saving.optimum import (
    Names,
    check_code,
    check_names,
    read_optimum,
    summary_of,
    write_optimum,
)
from movejax.fitting.search import Search
from movejax.inference.laplace.marginal import MarginalSurface
from movejax.models.likelihood import Occupancy
from movejax.models.mixed.problem import with_effects
from movejax.models.parameters.layout import Layout
from movejax.models.problem import Problem
from movejax.models.specification import Series, Specification

if TYPE_CHECKING:
    from movejax.fitting.results.fit import Fit


def write_fit(fit: "Fit") -> dict[str, Any]:
    return {"model": fit.model, "summary": summary_of(fit), **write_findings(fit), "data": fit.series.rows}


def write_findings(fit: "Fit") -> dict[str, Any]:
    """What cannot be derived from the model and the data. A batch keeps this of every track."""
    search, occupancy = fit.search, fit.occupancy
    return {
        "learnt": {"horizon": fit.horizon, "terms": _terms(fit.specification, fit.series)},
        "optimum": write_optimum(search.summit, *_names(fit.specification.layout)),
        "effects": search.summit.effects and Modes.of(search.summit.effects).saved(fit.specification),
        "search": {
            "starts": search.starts,
            "reached": search.reached,
            "collapsed": search.collapsed,
            "ordered": search.ordered,
            "passed_over": search.passed_over,
        },
        "states": {
            "rows": occupancy.rows,
            "level": occupancy.level,
            "dense_rows": occupancy.dense_rows,
            "log_density": occupancy.log_density,
        },
    }


def read_fit(content: dict[str, Any]) -> tuple[Problem, Search]:
    rows, learnt = content["data"], content["learnt"]
    notes, horizon = rows.notes, learnt["horizon"]
    problem = Problem(content["model"], rows)
    problem.series.rows.notes = notes  # they already hold what learning adds
    while (wider := problem.specification.widened()) and wider.likelihood.process.horizon <= horizon:
        problem.adopt(wider)
    _check_terms(learnt["terms"], _terms(problem.specification, problem.series))
    problem = with_effects(problem)
    occupancy = np.ravel(Occupancy(**content["states"]))
    names = _names(problem.specification.layout)
    summit = read_optimum(content["optimum"], *names, problem.surface.coordinates, occupancy)
    if isinstance(problem.surface, MarginalSurface):
        summit = summit._replace(effects=Modes.restored(content["effects"], problem.specification, summit))
        problem.surface.effects = summit.effects.mode
    check_code(content["model"], problem.surface, summit)
    return problem, Search(summit, **content["search"])


@lru_cache(maxsize=256)
def _names(layout: Layout) -> tuple[Names, Names]:
    """The coefficients, and the estimates derived from them. One name may be in both, on different scales."""
    derived = {name: own.position for name, own in layout.estimates.items() if own.position >= layout.size}
    return {name: own.position for name, own in layout.coefficients.items()}, derived


def _terms(specification: Specification, series: Series) -> dict[str, list[float]]:
    """The mean and the standard deviation of each column of the formulas, which pin down bases and levels."""
    columns = zip(specification.layout.design_columns, series.arrays.get("design", ()), strict=False)
    return {name: [column.mean(), column.std()] for name, column in columns}


def _check_terms(saved: dict[str, list[float]], built: dict[str, list[float]]) -> None:
    check_names(list(saved), list(built))
    for name, moments in saved.items():
        if not np.allclose(built[name], moments, rtol=1e-6, atol=1e-6 * moments[1]):
            raise InputError(
                f"The term {name} does not come out as it did when fitting, so its estimate would mean "
                "something else. Fit again, or use the versions of movejax and formulaic that saved it."
            )
