"""A fit of a `Custom` model, whose code the user supplies again."""

from typing import TYPE_CHECKING, Any

import numpy as np

from movejax.fitting.saving.optimum import check_code, check_names, read_optimum, summary_of, write_optimum
from movejax.inference.compiling import compiled
from movejax.inference.curvature import Spread
from movejax.inference.laplace.marginal import Effects, MarginalSurface
from movejax.inference.parameters import Parameters
from movejax.inference.surface import Summit
from movejax.models.custom.problem import CustomProblem

if TYPE_CHECKING:
    from movejax.fitting.results.custom import CustomFit


def write_custom(fit: "CustomFit") -> dict[str, Any]:
    problem, summit, effects = fit.problem, fit.summit, fit.summit.effects
    parameters = problem.parameters
    return {
        "model": fit.model,
        "summary": summary_of(fit),
        "start": compiled(Parameters.values, parameters)(problem.start, problem.effects_start),
        "optimum": write_optimum(summit, _names(parameters), _names(parameters)),
        "units": dict(zip(_names(parameters), problem.units, strict=True)),
        "effects": effects
        and {
            "names": _shapes(parameters),
            "modes": effects.mode,
            "variances": effects.variances,
            "moves": effects.spread.moves,
        },
        "search": {"starts": fit.starts, "reached": fit.starts_reaching_best},
        "data": problem.given,
    }


def read_custom(content: dict[str, Any]) -> tuple[CustomProblem, Summit, int, int]:
    model, optimum, effects = content["model"], content["optimum"], content["effects"]
    names = _names(model.parameters)
    check_names(list(content["units"]), list(names))
    check_names(effects["names"] if effects else [], _shapes(model.parameters))
    check_names([f"{len(optimum['curvatures'])} free parameters"], [f"{model.free.sum()} free parameters"])
    problem = CustomProblem(model, content["data"], content["start"])
    problem.rescale(np.array([content["units"][name] for name in names]))
    summit = read_optimum(optimum, names, names, problem.surface.coordinates, np.zeros(0))
    if effects:
        summit = _with_effects(problem, summit, effects)
    check_code(model, problem.surface, summit)
    return problem, summit, content["search"]["starts"], content["search"]["reached"]


def _with_effects(problem: CustomProblem, summit: Summit, saved: dict[str, Any]) -> Summit:
    """Their Hessian, which only `derive` needs, is computed again at the saved modes."""
    surface, spread = problem.surface, Spread(saved["moves"], summit.curvature.values)
    assert isinstance(surface, MarginalSurface)
    surface.effects = saved["modes"]
    effects = Effects(
        saved["modes"], saved["variances"], spread, surface.structure, surface.structure.unknown()
    )
    if problem.restructure(summit._replace(effects=effects)):
        return _with_effects(problem, summit, saved)
    return summit._replace(effects=effects._replace(factor=surface.at(summit.climb.point).factor))


def _names(parameters: Parameters) -> dict[str, int]:
    return {name: position for name, (position, _) in parameters.quantities.items()}


def _shapes(parameters: Parameters) -> list[str]:
    return [f"{slot.name}{list(slot.shape)} from {slot.first}" for slot in parameters.random]
