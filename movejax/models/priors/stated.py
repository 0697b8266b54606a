"""The user's priors, in place of the defaults that they name."""

import copy
import hashlib
import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from movejax.distributions import Distribution, Normal, Uniform
from movejax.errors import InputError
from movejax.inference.constraints import Constraint, Simplex, real
from movejax.models.model import by_name
from movejax.models.priors.families import Dirichlet, Flat
from movejax.models.priors.product import Function, Term, log_density
from movejax.tracks.wording import listed, suggestion

Stated = Mapping[Any, Distribution | Callable[..., Array]]  # by a name, or a tuple of names

EXAMPLE = "{'gamma[1]': mj.Beta(shape1=2, shape2=1.5)}"


class Joint(NamedTuple):
    function: Callable[..., Any]
    terms: tuple[int, ...]
    overridden: set[int]  # those of its terms that a later prior has taken


class Priors:
    """A model's priors, one term for each free quantity.

    Args:
        quantities: By name, the position among the reported quantities, and the range.
        arrays: The names of the entries of each parameter that is an array, in its shape.
    """

    def __init__(
        self,
        defaults: Sequence[Term],
        quantities: Mapping[str, tuple[int, Constraint]],
        arrays: Mapping[str, np.ndarray],
    ) -> None:
        self.terms, self._quantities, self._arrays = list(defaults), quantities, arrays
        self._index = {name: index for index, term in enumerate(defaults) for name in term.names}
        self._functions: dict[tuple[int, ...], Any] = {}  # by the terms that they take
        self._joints: list[Joint] = []

    def replace(self, stated: Stated | str) -> None:
        """A prior for one entry overrides that for its whole parameter. Joint ones multiply the others."""
        if not isinstance(stated, Mapping):
            raise InputError(f"priors is 'paper', or priors by name such as {EXAMPLE}; not {stated!r}.")
        joints = []
        for key, function in stated.items():
            if isinstance(key, tuple):
                if not callable(function):
                    raise InputError(f"A prior for several parameters, {listed(key)}, is a function of them.")
                names = [name for part in key for name in self._matching(*by_name({part: 0})).flat]
                indices = tuple(self._set(name, Flat()) for name in names if name in self._index)
                joints.append(Joint(function, indices, set()))
        single = by_name({key: prior for key, prior in stated.items() if not isinstance(key, tuple)})
        given: dict[tuple[int, bool], Any] = {}
        for key, prior in sorted(single.items(), key=lambda item: item[0] in self._index):
            names = self._matching(key)
            for name, own in zip(names.flat, _by_entry(key, prior, names.shape), strict=True):
                if name in self._index:
                    index = self._set(name, own)
                    if given.setdefault((index, key in self._index), own) != own:
                        raise InputError(
                            f"Different priors fall on {listed(self.terms[index].names)}, "
                            "where the model has one parameter. Give it one."
                        )
        self._joints += joints

    def _matching(self, key: str) -> np.ndarray:
        if key in self._index:
            return np.array(key)
        for entry in self._arrays.get(key, np.array([key])).flat:
            coefficients = [name for name in self._index if name.startswith(f"{entry}.")]
            is_entry = any(entry in own for own in self._arrays.values())
            if coefficients and is_entry and entry not in self._quantities:
                raise InputError(
                    f"{entry} has a formula, so give priors to its coefficients: {listed(coefficients)}."
                )
        copies = [name for name in self._quantities if re.sub(r"\[[^]]*\]", "", name, count=1) == key]
        for names in (self._arrays.get(key, np.array([])), np.array(copies)):
            if not self._index.keys().isdisjoint(names.flat):
                return names
        if copies or key in self._quantities:
            raise InputError(f"{key} takes no prior: it is fixed, or follows from other parameters.")
        hint = suggestion(key, self._index)
        raise InputError(
            f"There is no parameter {key!r} to give a prior. {hint}There are {listed(self._index, 30)}."
        )

    def _set(self, name: str, prior: Distribution | Callable[..., Array]) -> int:
        index, (position, constraint) = self._index[name], self._quantities[name]
        if isinstance(prior, Dirichlet) and not isinstance(constraint, Simplex):
            raise InputError(f"A Dirichlet prior is for probabilities that sum to one, which {name} is not.")
        self._functions.pop((index,), None)
        for joint in self._joints:
            joint.overridden.update({index} & {*joint.terms})
        for at, term in enumerate(self.terms):
            if {*self.terms[index].names} & {*term.mean_of}:
                self.terms[at] = term._replace(constraint=real, prior=Flat())
        if not isinstance(prior, Distribution):
            self._functions[index,], prior = prior, Flat()
        row = np.eye(1, len(self.terms[index].row), position)[0]
        self.terms[index] = self.terms[index]._replace(row=row, constraint=constraint, prior=prior)
        return index

    def functions(self) -> list[Function]:
        """The user's, and those that give each prior on one probability its stated marginal."""
        functions = self._stated_functions()
        for siblings in dict.fromkeys(term.siblings for term in self.terms if term.siblings):
            indices = [self._index[name] for name in siblings]
            rest = tuple(index for index in indices if isinstance(self.terms[index].prior, Dirichlet))
            weight = sum(self.terms[index].prior.options["concentration"] for index in rest) - 1
            if rest and weight and len(rest) < len(indices):
                functions.append((rest, partial(_without_total, weight)))
        return [self._traced(function, indices) for indices, function in functions]

    def _stated_functions(self) -> list[tuple[tuple[int, ...], Callable[..., Array]]]:
        for _, terms, overridden in self._joints:
            if overridden and (left := {*terms} - overridden):
                taken, rest = (
                    listed(self.terms[at].names[0] for at in sorted(own)) for own in (overridden, left)
                )
                raise InputError(
                    f"A later prior for {taken} replaces part of a joint one. Give a prior for {rest} too."
                )
        joints = [(joint.terms, joint.function) for joint in self._joints if not joint.overridden]
        return [*self._functions.items(), *joints]

    def _traced(self, function: Callable[..., Array], indices: tuple[int, ...]) -> Function:
        names = listed(self.terms[index].names[0] for index in indices)
        try:
            # A new wrapper, since JAX would reuse the trace of a function whose globals have changed.
            traced = jax.make_jaxpr(partial(function))(*[np.float64(0.5)] * len(indices))
        except (jax.errors.JAXTypeError, TypeError) as error:
            raise InputError(
                f"The prior of {names} must take one number for each, and be pure JAX: "
                "use jax.numpy and jax.scipy.stats, and jnp.where in place of if. "
                f"({str(error).splitlines()[0]})"
            ) from None
        if [out.shape for out in traced.out_avals] != [()]:
            raise InputError(f"The prior of {names} must return one number, its log density.")
        parts = [str(traced).encode(), *(np.asarray(constant).tobytes() for constant in traced.consts)]
        return Function(function, indices, hashlib.sha256(b"".join(parts)).digest())

    def described(self) -> dict[str, str]:
        def on_link(term: Term) -> bool:
            """Whether it is named for an intercept, but is the prior of what the formula gives."""
            is_slope = isinstance(term.prior, Normal)
            own = self._quantities[term.names[0]][1] if term.names else None
            return bool(term.constraint != own or (np.count_nonzero(term.row) > 1 and not is_slope))

        texts = [
            _text(term.prior) + " of the value at mean covariates" * on_link(term) for term in self.terms
        ]
        for indices, function in self._stated_functions():
            for index in set(indices):
                others = "" if texts[index].startswith(_text(Flat())) else f"{texts[index]} times "
                texts[index] = f"{others}function {getattr(function, '__name__', '')}"
        return {name: texts[index] for name, index in self._index.items()}


def _without_total(weight: float, *shares: Array) -> Array:
    return -weight * jnp.log(sum(shares))


def _by_entry(key: str, prior: Any, shape: tuple[int, ...]) -> list:
    """A distribution's parameters may be arrays, with a value for each entry."""
    if not isinstance(prior, Distribution):
        if isinstance(prior, type) or not callable(prior):
            raise InputError(
                f"The prior of {key} is a distribution with all its parameters, as in {EXAMPLE}, "
                f"or a JAX function that returns the log density; not {prior!r}."
            )
        return [prior] * int(np.prod(shape))
    if isinstance(prior, Uniform):
        prior = Flat(prior.lower, prior.upper)
    if prior.support.discrete:
        raise InputError(f"The prior of {key} must be continuous, which {prior.name} is not.")
    columns = []
    for name, constraint in prior.parameters.items():
        try:
            column = np.broadcast_to(np.array(prior.options.get(name), float), shape).ravel()
        except (ValueError, TypeError):
            column = np.full(1, np.nan)
        with np.errstate(all="ignore"):
            usable = (
                ~np.isnan(column) if isinstance(prior, Flat) else np.isfinite(constraint.unconstrain(column))
            )
        if not usable.all():
            raise InputError(
                f"The prior of {key}, {prior!r}, needs a value for {name}: {constraint.description}"
                + (f", or an array of them shaped {shape}." if shape else ".")
            )
        columns.append(column.tolist())
    if not (columns and _takes_jax(prior, [column[0] for column in columns])):
        raise InputError(
            f"{prior.name} cannot be the prior of {key}. Give its log density as a JAX function."
        )
    copies = [copy.copy(prior) for _ in columns[0]]
    for own, values in zip(copies, zip(*columns, strict=True), strict=True):
        own.options = dict(zip(prior.parameters, values, strict=True))
    return copies


def _takes_jax(prior: Distribution, numbers: list[float]) -> bool:
    parameters = {name: np.full(1, number) for name, number in zip(prior.parameters, numbers, strict=True)}
    try:
        jax.eval_shape(partial(log_density, prior), np.full(1, 0.5), parameters)
    except jax.errors.JAXTypeError:
        return False
    return True


def _text(prior: Distribution) -> str:
    if isinstance(prior, Flat):
        return "Uniform({lower:.4g}, {upper:.4g})".format(**prior.options)
    return f"{prior.name}({', '.join(f'{name}={value:.4g}' for name, value in prior.options.items())})"
