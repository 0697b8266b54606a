"""An optimum and its curvature by the names of the parameters, whatever space the optimiser moved in."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from movejax.errors import InputError
from movejax.fitting.saving.document import fingerprint
from movejax.inference.coordinates import Coordinates
from movejax.inference.curvature import Curvature, Spread
from movejax.inference.surface import Climb, Summit, Surface
from movejax.tracks.wording import listed

Names = Mapping[str, int]  # the position of each number in its vector


def summary_of(fit: Any) -> dict[str, Any]:
    """For people and other programs. Loading does not read it."""
    estimates = fit.estimates.astype(object).where(np.isfinite(fit.estimates), None)
    numbers = {"loglik": fit.loglik, "aic": fit.aic, "converged": fit.converged, "message": fit.message}
    return numbers | {"estimates": estimates.to_dict("index")}


def write_optimum(summit: Summit, coefficients: Names, derived: Names) -> dict[str, Any]:
    """`derived` are the reported quantities that are no coefficients, such as a probability's own logit."""
    return {
        "loglik": summit.climb.loglik,
        "coefficients": _by_name(coefficients, summit.climb.coefficients, summit.coefficient_spread),
        "derived": _by_name(derived, summit.reported, summit.reported_spread),
        "curvatures": summit.curvature.values,
        "gain": summit.curvature.gain,
        "finite": summit.curvature.finite,
    }


def _by_name(names: Names, values: np.ndarray, spread: Spread) -> dict[str, Any]:
    positions = list(names.values())
    return {"names": list(names), "links": values[positions], "moves": spread.moves[positions]}


def read_optimum(
    saved: dict[str, Any], names: Names, derived: Names, coordinates: Coordinates, extra: np.ndarray
) -> Summit:
    size, curvatures = len(coordinates.members), saved["curvatures"]
    links = np.zeros(max([size, *(position + 1 for position in derived.values())]))
    moves = np.zeros((len(links), len(curvatures)))

    def place(part: dict[str, Any], places: Names) -> None:
        check_names(part["names"], list(places))
        positions = [places[name] for name in part["names"]]
        links[positions], moves[positions] = part["links"], part["moves"]

    place(saved["coefficients"], names)
    coefficients, own_moves = links[:size].copy(), moves[:size].copy()
    place(saved["derived"], derived)
    curvature = Curvature(np.zeros(len(curvatures)), np.diag(curvatures))
    curvature.values, curvature.gain, curvature.finite = curvatures, saved["gain"], saved["finite"]
    curvature.directions = _directions(coordinates, coefficients, own_moves)
    climb = Climb(coordinates.point(coefficients), coefficients, saved["loglik"], extra, 0)
    return Summit(climb, curvature, links, Spread(moves, curvatures), Spread(own_moves, curvatures))


def check_code(model: Any, surface: Surface, summit: Summit) -> None:
    """Code that the user supplied must be what was fitted. With no inverse Hessian, a climb stays put."""
    if fingerprint(model) is not None:
        return
    point, saved = summit.climb.point, summit.climb.loglik
    loglik = surface.climb(point, inverse=np.zeros((len(point), len(point)))).loglik
    if not abs(loglik - saved) <= 1e-4 + 1e-9 * abs(saved):
        raise InputError(
            f"The model is not the one that was fitted: its log-likelihood is {loglik:.4f}, not {saved:.4f}. "
            "Give the code as it was, or fit again."
        )


def check_names(saved: Sequence[str], built: Sequence[str]) -> None:
    if differing := sorted({*saved} ^ {*built}):
        raise InputError(f"The model is not the one that was fitted: only one has {listed(differing)}.")


def _directions(coordinates: Coordinates, coefficients: np.ndarray, moves: np.ndarray) -> np.ndarray:
    """The moves of the coefficients as moves of the optimiser's point, which is nearly linear in them."""
    directions = np.zeros((coordinates.size, moves.shape[1]))
    for direction, move in zip(directions.T, np.nan_to_num(moves.T), strict=True):
        step = 1e-5 / max(1.0, np.abs(move).max())
        ahead, behind = (coordinates.point(coefficients + sign * step * move) for sign in (1, -1))
        direction[:] = (ahead - behind) / (2 * step)
    return directions
