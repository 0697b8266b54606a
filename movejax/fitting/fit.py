"""Maximum likelihood for one model on all the data given."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any, Literal

from movejax.errors import InputError
from movejax.fitting.result import Fit
from movejax.fitting.search import search
from movejax.fitting.seeds import checked
from movejax.inference.optimisers import OPTIMISERS
from movejax.models.model import Model, by_name
from movejax.models.problem import Problem
from movejax.models.specification import Data, as_rows
from movejax.tracks.durations import Duration

MOST_STARTS = 10_000


def fit(
    model: Model,
    data: Data,
    *,
    step: Duration | None = None,
    starts: int | None = None,
    start: Mapping[str, Any] | None = None,
    seed: int = 0,
    optimizer: Literal["bfgs", "lbfgs"] = "bfgs",
) -> Fit:
    """Fit a model. Several tracks are pooled: they share all parameters.

    Args:
        data: Tracks, a path, or a DataFrame.
        step: Regularise the tracks to this step first. Uneven tracks without one get a step chosen for them.
        starts: How many starting points to try. By default, until the best optimum has recurred.
        start: Your own values for the first start, by name, such as `{"step.mean": [0.5, 3]}`.
        seed: Of the random starts.
        optimizer: BFGS, or optax's L-BFGS. Either way L-BFGS is the last retry.

    Raises:
        InputError: If the data do not suit the model. A fit that does not converge is returned, and says so.
    """
    if not isinstance(model, Model):
        raise InputError(
            f"The first argument is a model, such as mj.HMMM(states=2); not {type(model).__name__}."
        )
    if starts is not None and not (isinstance(starts, Integral) and 1 <= starts <= MOST_STARTS):
        raise InputError(f"starts is a number from 1 to {MOST_STARTS:,}. Starting values go in start=.")
    if optimizer not in OPTIMISERS:
        raise InputError(f"optimizer is 'bfgs' or 'lbfgs', not {optimizer!r}.")
    given = by_name({} if start is None else start)
    problem = Problem(model, as_rows(model, data, step))
    return Fit(problem, search(problem, starts, given, checked(seed), optimizer))
