"""What a distribution is: one small class, written for one observation."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from jax import Array

from movejax.errors import InputError
from movejax.inference.constraints import Constraint


class Support(NamedTuple):
    """The values that a distribution can produce."""

    description: str
    contains: Callable[[np.ndarray], np.ndarray]
    discrete: bool = False
    takes_zero_mass: bool = False


REALS = Support("finite numbers", np.isfinite)
POSITIVES = Support("finite numbers of at least 0", lambda y: (y > 0) & (y < np.inf), takes_zero_mass=True)
PROPORTIONS = Support("numbers from 0 to below 1", lambda y: (y > 0) & (y < 1), takes_zero_mass=True)
ANGLES = Support("angles in radians, from −2π to 2π", lambda y: np.abs(y) <= 2 * np.pi + 1e-4)
COUNTS = Support("whole numbers of at least 0", lambda y: (y >= 0) & (y < np.inf) & (y == np.floor(y)), True)
BINARY = Support("0 or 1", lambda y: (y == 0) | (y == 1), discrete=True)


class Distribution:
    """A family of distributions, with one set of parameters for each state.

    A subclass sets `parameters` and `support`, and writes `log_density` and `start`; also `cdf` for
    residuals and `sample` for simulation. The methods get parameters by name, as arrays that broadcast
    against `y`, and never see a missing value or one outside the support.

    Each parameter is also a keyword of the constructor. It takes a formula (`mean="~ temp"`), a fixed
    value (`mean=0`), a list with one of these or None for each state, or a dict from states to them.
    """

    parameters: ClassVar[Mapping[str, Constraint]]
    support: ClassVar[Support] = REALS
    polar: ClassVar[tuple[str, str] | None] = None  # an angle and the strength that goes with it
    tied_above: ClassVar[Mapping[str, float]] = {}  # values past which a state only picks out ties
    unitless: ClassVar[tuple[str, ...]] = ()  # real parameters that are not on the scale of the data
    kinked: ClassVar[bool] = False  # its curvature is stated, and is not the change in its slope
    options: Mapping[str, Any] = {}

    def __init__(self, **options: Any) -> None:
        allowed = [*self.parameters, *(["zero_mass"] if self.support.takes_zero_mass else [])]
        if unknown := [name for name in options if name not in allowed]:
            raise InputError(f"{self.name} has no parameter {unknown[0]!r}. It has {', '.join(allowed)}.")
        self.options = options

    def log_density(self, y: Any, /, *parameters: Any, **named: Any) -> Array:
        """In JAX. `y` is what `statistics` returned."""
        raise InputError(f"{self.name} needs a log_density method.")

    def start(self, y: np.ndarray, /) -> Mapping[str, Any]:
        """Rough estimates of the parameters from some observations."""
        raise InputError(f"{self.name} needs a start method, which gives rough estimates from a sample.")

    def cdf(self, y: np.ndarray, /, *parameters: Any, **named: Any) -> np.ndarray:
        """P(Y ≤ y), in NumPy or SciPy."""
        raise InputError(f"{self.name} needs a cdf method to give residuals.")

    def sample(self, rng: np.random.Generator, /, *parameters: Any, **named: Any) -> np.ndarray:
        """One draw for each element of the parameters. A family without any gets `size` instead."""
        raise InputError(f"{self.name} needs a sample method to be simulated.")

    def statistics(self, y: np.ndarray) -> np.ndarray:
        """What `log_density` needs of the data, computed once. Several arrays stack on a first axis."""
        return y

    def level(self, y: Any, /, *parameters: Any, **named: Any) -> Array:
        """The mean, by which states are ordered. By default that of the state's observations."""
        return y

    def feature(self, y: np.ndarray) -> np.ndarray:
        """The scale on which states are likely to form clusters, and which real parameters share."""
        return np.log(y) if self.support is POSITIVES else y

    def jump(self, y: np.ndarray, /, **parameters: Any) -> np.ndarray:
        """P(Y = y)."""
        if not self.support.discrete:
            return np.zeros_like(y)
        return self.cdf(y, **parameters) - np.where(y > 0, self.cdf(np.maximum(y - 1, 0), **parameters), 0)

    def adapted(self, values: np.ndarray) -> Self:
        """The distribution to fit to these values of a column."""
        return self

    def encode(self, values: np.ndarray) -> np.ndarray:
        """A column as numbers; NaN where missing."""
        return np.asarray(values, float)

    def decode(self, y: np.ndarray) -> np.ndarray:
        return y.astype(int) if self.support.discrete else y

    @property
    def name(self) -> str:
        return type(self).__name__

    def __repr__(self) -> str:
        return f"{self.name}({', '.join(f'{name}={value!r}' for name, value in self.options.items())})"

    # Equal distributions share compiled code.
    def __eq__(self, other: object) -> bool:
        return type(self) is type(other) and frozen(vars(self)) == frozen(vars(other))

    def __hash__(self) -> int:
        return hash(type(self))


def frozen(value: Any) -> Any:
    """A hashable copy of nested lists, dicts and arrays."""
    if isinstance(value, Mapping):
        return tuple((key, frozen(item)) for key, item in value.items())
    if isinstance(value, np.ndarray):
        return frozen(value.tolist())
    return tuple(map(frozen, value)) if isinstance(value, list | tuple) else value


def moments(y: np.ndarray) -> tuple[float, float]:
    """The mean and the standard deviation, at a third of the cost of NumPy's on short arrays."""
    mean = y.sum() / len(y)
    deviations = y - mean
    return mean, np.sqrt(deviations @ deviations / len(y))
