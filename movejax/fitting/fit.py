"""Maximum likelihood for one model on all the data given."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any, Literal, NamedTuple, Self

from movejax.errors import InputError
from movejax.fitting.custom import fit_custom
from movejax.fitting.measurement.correction import rows_for
from movejax.fitting.mixed import search_with_effects
from movejax.fitting.results.fit import Fit
from movejax.fitting.seeds import checked
from movejax.inference.devices import Devices, using
from movejax.inference.optimisers import OPTIMISERS
from movejax.models.custom.model import Custom
from movejax.models.model import Model, by_name
from movejax.models.problem import Problem
from movejax.models.rows import Rows
from movejax.models.specification import Data
from movejax.tracks.durations import Duration

MOST_STARTS = 10_000

Optimizer = Literal["bfgs", "lbfgs"]


def fit(
    model: Model | Custom,
    data: Data | Any,
    *,
    step: Duration | None = None,
    starts: int | None = None,
    start: Mapping[str, Any] | None = None,
    seed: int = 0,
    optimizer: Optimizer = "bfgs",
    device: Devices = None,
) -> Fit | Any:
    """Fit a model. Several tracks are pooled: they share all parameters.

    Args:
        data: Tracks, a path, or a DataFrame. A `Custom` model takes any pytree, and gives a `CustomFit`.
        step: Regularise the tracks to this step first. Uneven tracks without one get a step chosen for them.
        starts: How many starts to try. By default, until the best optimum has recurred; one for `Custom`.
        start: Your own values for the first start, by name, such as `{"step.mean": [0.5, 3]}`.
        seed: Of the random starts.
        optimizer: BFGS, or optax's L-BFGS. Either way L-BFGS is the last retry.
        device: "cpu", "gpu", "gpu:1" or a JAX device. By default JAX's own choice, a GPU if it has one.

    Raises:
        InputError: If the data do not suit the model. A fit that does not converge is returned, and says so.
    """
    method = Method.checked(model, step, starts, start, seed, optimizer)
    with using(device):
        return method.fit(data)


class Method(NamedTuple):
    """All that decides a fit, but the data."""

    model: Any
    step: Duration | None
    starts: int | None
    given: Mapping[str, Any]
    seed: int
    optimizer: str

    @classmethod
    def checked(
        cls,
        model: Any,
        step: Duration | None,
        starts: int | None,
        start: Mapping[str, Any] | None,
        seed: int,
        optimizer: str,
    ) -> Self:
        if not isinstance(model, Model | Custom):
            raise InputError(
                f"The first argument is a model, such as mj.HMMM(states=2); not {type(model).__name__}."
            )
        if isinstance(model, Custom) and step is not None:
            raise InputError("A Custom model takes its data as they are. Use tracks.regularize(step) first.")
        if starts is not None and not (isinstance(starts, Integral) and 1 <= starts <= MOST_STARTS):
            raise InputError(f"starts is a number from 1 to {MOST_STARTS:,}. Starting values go in start=.")
        if optimizer not in OPTIMISERS:
            raise InputError(f"optimizer is 'bfgs' or 'lbfgs', not {optimizer!r}.")
        return cls(model, step, starts, by_name({} if start is None else start), checked(seed), optimizer)

    def fit(self, data: Any) -> Any:
        if isinstance(self.model, Custom):
            return fit_custom(self.model, data, self.starts, self.given, self.seed, self.optimizer)
        rows = data if isinstance(data, Rows) else rows_for(self.model, data, self.step)
        problem = Problem(self.model, rows)
        return Fit(*search_with_effects(problem, self.starts, self.given, self.seed, self.optimizer))
