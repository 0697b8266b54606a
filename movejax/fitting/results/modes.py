"""The fitted random effects, as part of the vector of coefficients and as a table."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from movejax.errors import InputError
from movejax.fitting.results.tables import COLUMNS, usable_errors
from movejax.inference.curvature import FLAT, Z_95, Spread
from movejax.inference.surface import Summit
from movejax.models.formulas.groupings import Grouping
from movejax.models.specification import Specification

KEYS = ["parameter", "term", "factor", "level"]


class Modes(NamedTuple):
    """All that a fit needs of its standardised effects."""

    mode: np.ndarray
    spread: Spread  # through the uncertainty of the coefficients
    # Of their covariance were those known. Independent levels share columns, so it is right for any
    # quantity that involves only one of them, and its size is linear in their number.
    root: np.ndarray

    @classmethod
    def of(cls, effects: Any) -> "Modes":
        """From a summit's `effects`."""
        if isinstance(effects, Modes):
            return effects
        local, shared = effects.structure.local, effects.structure.shared
        local = local[(local >= 0).all(1)]
        probes = np.zeros((len(local) + len(shared), len(effects.mode)))
        for probe, positions in zip(probes, [*local, *shared], strict=True):
            probe[positions] = 1
        by_local, by_shared = np.split(effects.solve(probes), [len(local)])
        root = np.zeros(probes.T.shape)
        root[:, len(local) :] = dense = np.linalg.solve(np.linalg.cholesky(by_shared[:, shared]), by_shared).T
        within = by_local - probes[: len(local)] @ dense @ dense.T
        root[local.T, : len(local)] = np.linalg.cholesky(within[:, local].T)
        return cls(effects.mode, effects.spread, root)

    def saved(self, specification: Specification) -> dict[str, Any]:
        names = effect_names(specification)
        return {"names": names, "modes": self.mode, "moves": self.spread.moves, "root": self.root}

    @classmethod
    def restored(cls, content: dict[str, Any], specification: Specification, summit: Summit) -> "Modes":
        if content["names"] != effect_names(specification):
            raise InputError("The model is not the one that was fitted: their random effects differ.")
        return cls(content["modes"], Spread(content["moves"], summit.curvature.values), content["root"])


def with_modes(summit: Summit) -> np.ndarray:
    """The coefficients, followed by any random effects."""
    coefficients = summit.climb.coefficients
    return coefficients if summit.effects is None else np.append(coefficients, summit.effects.mode)


def spread_with_modes(summit: Summit) -> Spread:
    """That of `with_modes`, from both sources of uncertainty, as in TMB's `sdreport`."""
    moves, curvatures = summit.coefficient_spread
    if summit.effects is None:
        return summit.coefficient_spread
    _, spread, root = Modes.of(summit.effects)
    beside = np.zeros((len(moves), root.shape[1]))
    return Spread(
        np.block([[moves, beside], [spread.moves, root]]), np.append(curvatures, np.ones(root.shape[1]))
    )


def effect_names(specification: Specification) -> list[str]:
    """Of the standardised effects, in their order."""
    return [
        f"{parameter}.z({term}|{factor})[{level}]" if factor else f"{parameter}.z({term})"
        for parameter, term, factor, level in _keys(specification)
    ]


def effects_table(specification: Specification, summit: Summit) -> pd.DataFrame:
    """Each level's departure from the population, on the link scale and in the user's units."""
    whole, spread = with_modes(summit), spread_with_modes(summit)
    # What the data do not determine is held fixed, as it moves no effect or all alike.
    moves = spread.moves * (spread.curvatures > FLAT)
    parts = [np.empty((0, 2))]
    for component in specification.layout.effects.components:

        def values(vector: np.ndarray, component: Any = component) -> np.ndarray:
            return np.ravel(component.values(vector))

        # The values are bilinear, so a central difference is exact.
        slopes = np.array([(values(whole + move) - values(whole - move)) / 2 for move in moves.T])
        parts.append(np.column_stack([values(whole), usable_errors(spread._replace(moves=slopes.T), summit)]))
    estimates, errors = np.concatenate(parts).T
    numbers = np.column_stack([estimates, errors, estimates - Z_95 * errors, estimates + Z_95 * errors])
    table = pd.concat(
        [pd.DataFrame(_keys(specification), columns=KEYS), pd.DataFrame(numbers, columns=COLUMNS)], axis=1
    )
    return table[table["factor"] != ""].reset_index(drop=True)


def _keys(specification: Specification) -> list[tuple[str, str, str, str]]:
    keys = []
    for component in specification.layout.effects.components:
        extent = component.extent
        coding = specification.random[extent.term.label]
        levels = coding.levels if isinstance(coding, Grouping) else ("",)
        keys += [(component.entry, term, extent.factor or "", at) for term in extent.columns for at in levels]
    return keys
