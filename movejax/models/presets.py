"""The models that users name. Each only pairs an observation model with a state process."""

from collections.abc import Callable, Mapping
from typing import Any, Literal, Unpack

from movejax.distributions import Distribution, Gamma, NegativeBinomial, VonMises
from movejax.distributions.base import frozen
from movejax.errors import InputError
from movejax.inference.constraints import Parameter
from movejax.models.model import Model, Restrictions, States, state_axis
from movejax.models.observations.base import Observation
from movejax.models.observations.function import ByOutcome, FunctionObservation
from movejax.models.observations.latent_walk import LatentWalk
from movejax.models.observations.streams import Stream, Streams
from movejax.models.processes.base import Process
from movejax.models.processes.dwell import DwellOption
from movejax.models.processes.markov import Initial, Markov
from movejax.models.processes.semimarkov import SemiMarkov
from movejax.models.processes.transition_function import (
    ComputedMarkov,
    ComputedSemiMarkov,
    TransitionFunction,
)
from movejax.tracks.fix_errors import ErrorOption, checked_option

Formulas = str | Mapping[Any, str] | Callable[..., Any] | None


class HMM(Model):
    """A hidden Markov model of any data streams. States are ordered by the first stream's rising mean.

    Args:
        states: Their number, or their names in order.
        observe: A distribution for each column, such as `{"depth": Gamma(), "dives": Poisson()}`. Tracks
            also have the columns `step` and `turn`. Or a JAX function `(parameters, data) -> log density`.
        parameters: For a function: each parameter's range and start, such as `{"mu": real([0, 3])}`.
            A list gives each state its own value; a number is shared by all.
        sample: For a function, to simulate it: how to draw each outcome of one row, in NumPy, such as
            `{"depth": lambda rng, p, data: rng.normal(p["mu"])}`. Each sees those drawn before it.
        cdf: For a function, to give residuals: each outcome's CDF, in NumPy or SciPy on arrays, such as
            `{"depth": lambda p, data: norm.cdf(data["depth"], p["mu"])}`. For a count, (P(Y ≤ y), P(Y = y)).
        transitions: A formula for every move between states, or a dict such as `{(1, 2): "~ temp"}`.
            Or a JAX function `(parameters, data) -> matrix [from, to]`.
        initial: The state distribution where a segment starts: "stationary" (the default for constant
            transitions), "estimate" (the default otherwise), "uniform", or the probabilities.
        dwell, horizon: Make the states semi-Markov; see `HSMM`.
        error: How to correct the positions before the fit; see `HMMM`. By default, Argos fixes are corrected.
        restrictions: `fixed`, `shared`, `forbid`, `known` and `tz`; see `Restrictions`.
    """

    def __init__(
        self,
        states: States = 2,
        observe: Mapping[str, Distribution] | Callable[..., Any] | None = None,
        *,
        parameters: Mapping[str, Parameter] | None = None,
        sample: ByOutcome | None = None,
        cdf: ByOutcome | None = None,
        transitions: Formulas = None,
        initial: Initial = None,
        dwell: DwellOption | None = None,
        horizon: int | None = None,
        error: ErrorOption = "auto",
        **restrictions: Unpack[Restrictions],
    ) -> None:
        self.error = checked_option(error)
        transitions, parameters = TransitionFunction.split(transitions, observe, parameters)
        super().__init__(
            states,
            _observation(observe, parameters, sample, cdf),
            _process(states, transitions, initial, dwell, horizon),
            **restrictions,
        )


class HSMM(HMM):
    """A hidden semi-Markov model: each bout's length has a distribution, and the next state is another.

    Args:
        dwell: One distribution for all states, or a list with one for each; negative binomial by default.
            One of counts is of the rows after the first, but its `mean` is that of the whole bout.
            A continuous one is in hours if the data have times, which may then be uneven, and else in rows.
        horizon: The fewest rows for which to list dwell probabilities. It grows as the data require.
        initial: By default a segment starts in mid-bout. "estimate", "uniform" and probabilities start
            it with a fresh bout.

    The other options are those of `HMM`; `transitions` are those between bouts.
    """

    def __init__(
        self,
        states: States = 2,
        observe: Mapping[str, Distribution] | Callable[..., Any] | None = None,
        dwell: DwellOption | None = None,
        **options: Any,
    ) -> None:
        super().__init__(states, observe, dwell=NegativeBinomial() if dwell is None else dwell, **options)


class StepTurn(HMM):
    """An HMM of steps (Gamma by default) and turns (von Mises). State 1 has the shortest steps.

    `observe` adds further streams. The other options are those of `HMM`.
    """

    def __init__(
        self,
        states: States = 2,
        step: Distribution | None = None,
        turn: Distribution | None = None,
        *,
        observe: Mapping[str, Distribution] | None = None,
        **options: Any,
    ) -> None:
        super().__init__(
            states, {"step": step or Gamma(), "turn": turn or VonMises(), **(observe or {})}, **options
        )


class HMMM(Model):
    """The hidden Markov movement model of Whoriskey et al. (2017): d[t] = γ T(θ) d[t−1] + N(0, diag σ²).

    State 1 has the largest γ: it is the most persistent.

    Args:
        sigma: "shared" by the states, or one for each "state".
        units: "km" east and north for lon/lat, or raw "degrees". Planar tracks keep their own units.
        first_step: A displacement with no known predecessor is given ("condition"), or has mean "zero".
        gamma, theta, sigma_x, sigma_y: A formula or a fixed value, as for a `Distribution`'s parameters.
        error: The errors of the fixes, whose true positions are then latent. "argos" uses ellipses, and
            classes where there are none; "class" and "ellipse" choose; "estimate" fits one σ; or name a
            column of standard deviations. "auto" is "argos" if the data have classes. None: fixes are exact.

    The other options are those of `HMM`.
    """

    def __init__(
        self,
        states: States = 2,
        *,
        sigma: Literal["shared", "state"] = "shared",
        units: Literal["km", "degrees"] = "km",
        first_step: Literal["condition", "zero"] = "condition",
        gamma: Any = None,
        theta: Any = None,
        sigma_x: Any = None,
        sigma_y: Any = None,
        parameters: Mapping[str, Parameter] | None = None,
        transitions: Formulas = None,
        initial: Initial = None,
        dwell: DwellOption | None = None,
        horizon: int | None = None,
        error: ErrorOption = "auto",
        **restrictions: Unpack[Restrictions],
    ) -> None:
        self.error = checked_option(error)
        walk = LatentWalk(
            sigma_by_state=_is_second("sigma", sigma, "shared", "state"),
            in_degrees=_is_second("units", units, "km", "degrees"),
            scores_first_step=_is_second("first_step", first_step, "condition", "zero"),
            options={"gamma": gamma, "theta": theta, "sigma_x": sigma_x, "sigma_y": sigma_y},
        )
        transitions, unused = TransitionFunction.split(transitions, None, parameters)
        if unused:
            raise InputError("parameters belong to a function in transitions. Give one, or leave them out.")
        super().__init__(states, walk, _process(states, transitions, initial, dwell, horizon), **restrictions)


def _process(
    states: States, transitions: Formulas, initial: Initial, dwell: DwellOption | None, horizon: int | None
) -> Process:
    if not isinstance(transitions, str | Mapping | TransitionFunction | None):
        raise InputError(
            "transitions takes a formula such as '~ temp', a dict of them, or a function. "
            "To give probabilities, use fixed={'transition': ...}."
        )
    if dwell is not None:
        return (ComputedSemiMarkov if callable(transitions) else SemiMarkov).of(
            len(state_axis(states).labels), dwell, frozen(transitions), frozen(initial), horizon
        )
    if horizon is not None:
        raise InputError("horizon is an option of semi-Markov models. Give dwell= too, or leave it out.")
    return (ComputedMarkov if callable(transitions) else Markov)(frozen(transitions), frozen(initial))


def _observation(
    observe: Any, parameters: Mapping[str, Parameter] | None, sample: Any, cdf: Any
) -> Observation:
    if callable(observe):
        return FunctionObservation.of(observe, parameters or {}).with_outcomes(sample or {}, cdf or {})
    if sample or cdf:
        raise InputError("sample and cdf belong to a function in observe. A distribution has its own.")
    if not isinstance(observe, Mapping) or not observe or parameters:
        raise InputError(
            "observe takes a distribution for each column, such as {'depth': mj.Gamma()}, "
            "or a function together with its parameters."
        )
    for column, distribution in observe.items():
        if not isinstance(distribution, Distribution):
            raise InputError(f"{column!r} needs a distribution such as mj.Gamma(), not {distribution!r}.")
    return Streams(tuple(Stream(column, distribution) for column, distribution in observe.items()))


def _is_second(option: str, value: str, first: str, second: str) -> bool:
    if value not in (first, second):
        raise InputError(f"{option} is {first!r} or {second!r}, not {value!r}.")
    return value == second
