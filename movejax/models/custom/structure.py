"""The structure of a custom model's random effects: found, and checked against what was declared."""

import math
from collections.abc import Callable

import numpy as np
from scipy import sparse

from movejax.errors import InputError
from movejax.inference.constraints import REACH, Random
from movejax.inference.laplace.sparsity import MOST_DENSE, arrange, holds, interactions, significant
from movejax.inference.laplace.structure import Structure
from movejax.inference.parameters import Parameters
from movejax.tracks.wording import listed


class Detector:
    """Remembers the interactions at each point that it has seen, since some vanish at some points."""

    def __init__(self, parameters: Parameters) -> None:
        self._parameters, self._size = parameters, parameters.random[-1].span.stop
        self._links = sparse.coo_array((self._size, self._size), dtype=bool)
        self._structure: Structure | None = None

    def structure(self, times_hessian: Callable[[np.ndarray], np.ndarray]) -> Structure:
        """The same object as last time, if that still holds."""
        hessian = interactions(times_hessian, self._size)
        if hessian is None:
            raise self._too_dense()
        links = significant(hessian)
        self._check_declared(links)
        if self._structure is None:
            self._check_density(hessian, links)
        elif holds(self._structure, links):
            return self._structure
        self._links = self._links + links
        self._structure = arrange(self._links)
        if self._structure is None:
            raise self._too_dense()
        return self._structure

    def _check_declared(self, links: sparse.coo_array) -> None:
        for slot in self._parameters.random:
            if not (isinstance(slot.constraint, Random) and slot.constraint.structure):
                continue
            one, other = ((ends - slot.first) // math.prod(slot.shape[1:]) for ends in (links.row, links.col))
            wrong = (one >= 0) & (other < slot.shape[0]) & (other - one > REACH[slot.constraint.structure])
            if wrong.any():
                names, first = self._parameters.effect_names, wrong.argmax()
                raise InputError(
                    f"{slot.name} is declared with the structure {slot.constraint.structure!r}, but in the "
                    f"log-likelihood {names[links.row[first]]} interacts with {names[links.col[first]]}. "
                    "Mend the likelihood, or leave structure= out and it will be found."
                )

    def _check_density(self, hessian: sparse.coo_array, links: sparse.coo_array) -> None:
        flat = hessian.diagonal() == 0
        flat[links.row] = False
        if flat.any():
            names = np.array(self._parameters.effect_names)[flat]
            raise InputError(
                f"The log-likelihood has no curvature in the random effects {listed(names, 5)}, so they "
                "cannot be integrated out. Add their log density, such as norm.logpdf(p['u'], 0, "
                "p['tau']).sum()."
            )

    def _too_dense(self) -> InputError:
        return InputError(
            f"The {self._size:,} random effects interact too widely. They must fall into independent groups "
            f"or chains, apart from at most {MOST_DENSE:,} that touch many others. Make the states "
            "themselves the effects, in place of increments that cumsum or scan adds up, and do not centre "
            "them by their mean."
        )
