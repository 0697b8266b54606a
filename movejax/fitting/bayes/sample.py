"""The posterior of any model, by NUTS from its maximum likelihood."""

from collections.abc import Mapping
from functools import partial
from numbers import Integral, Real
from typing import Any, Literal

import numpy as np

from movejax.errors import InputError
from movejax.fitting import horizon
from movejax.fitting.bayes.posterior import Posterior
from movejax.fitting.fit import Optimizer, fit
from movejax.fitting.progress import progress
from movejax.fitting.results.fit import Fit
from movejax.fitting.seeds import generator
from movejax.inference.devices import Devices, using
from movejax.inference.sampling.density import slope
from movejax.inference.sampling.nuts import STATISTICS, Sampler
from movejax.inference.sampling.whitening import Whitening, at_mode, inside
from movejax.models.posterior.target import Target, target_of
from movejax.models.priors.stated import Stated
from movejax.tracks.durations import Duration

LIMITS = {"chains": (1, 256), "draws": (10, 10_000_000), "warmup": (20, 1_000_000)}
MOST_BYTES = 2_000_000_000
DRAWS_PROBED = 500


def sample(
    model: Any,
    data: Any,
    *,
    priors: Stated | Literal["paper"] | list | None = None,
    chains: int = 4,
    draws: int = 1000,
    warmup: int = 300,
    acceptance: float | None = None,
    seed: int = 0,
    step: Duration | None = None,
    starts: int | None = None,
    start: Mapping[str, Any] | None = None,
    optimizer: Optimizer = "bfgs",
    device: Devices = None,
) -> Posterior:
    """Sample the posterior, with the states summed out. Other arguments are those of `fit`.

    Args:
        priors: By name, on the natural scale: a distribution, as in `{"sigma_x": mj.Uniform(0, 5)}`, or
            a JAX function that returns the log density. Other parameters keep their weak defaults. "paper"
            gives the HMMM those of Whoriskey et al. (2017). In a list, later priors override earlier ones.
        chains: They run on all cores, and give the same draws on any number.
        draws: Kept from each chain.
        warmup: Transitions of each chain before those, in which the sampler is tuned.
        acceptance: The rate that the step size is tuned to. By default 0.8, or 0.95 if the warm-up diverges.

    Raises:
        InputError: If the data or the priors do not suit the model. A run that has not mixed is returned,
            and says so.
    """
    _check({"chains": chains, "draws": draws, "warmup": warmup}, acceptance)
    rng = generator(seed)
    with using(device):
        fitted = fit(model, data, step=step, starts=starts, start=start, seed=seed, optimizer=optimizer)
        while True:
            target = target_of(fitted.problem, fitted.summit, priors)
            _check_memory(chains, max(draws, warmup), 3 * len(target.start) + target.noise + len(STATISTICS))
            with progress(chains * (warmup + draws), "Sampling", "draws") as bar:
                sampler = Sampler(target.density, target.arguments, _whitening(target, rng), rng, bar.update)
                posterior = Posterior(fitted, sampler.run(chains, warmup, draws, acceptance), target.priors)
            if not isinstance(fitted, Fit):
                return posterior
            wider = horizon.sampling(*fitted.applied(None, posterior._spaced(DRAWS_PROBED)))
            if wider is fitted.specification:
                return posterior
            fitted.problem.adopt(wider)
            fitted = Fit(fitted.problem, fitted.search)


def _whitening(target: Target, rng: np.random.Generator) -> Whitening:
    noise = rng.standard_normal(target.noise)
    gradient = partial(slope, target.density, arguments=target.arguments)
    if (first := inside(gradient, target.start, noise)) is None:
        raise InputError(
            "The priors are zero, or have no finite slope, at the maximum likelihood and all around it. "
            "Check their ranges and units against the estimates of mj.fit."
        )
    return at_mode(gradient, first, noise)


def _check(counts: Mapping[str, Any], acceptance: Any) -> None:
    for name, (least, most) in LIMITS.items():
        if not (isinstance(counts[name], Integral) and least <= counts[name] <= most):
            raise InputError(f"{name} is a whole number from {least} to {most:,}, not {counts[name]!r}.")
    if acceptance is not None and not (isinstance(acceptance, Real) and 0.5 <= acceptance < 1):
        raise InputError(f"acceptance is a rate from 0.5 to below 1, such as 0.95; not {acceptance!r}.")


def _check_memory(chains: int, draws: int, width: int) -> None:
    if (size := np.dtype(float).itemsize * chains * draws * width) > MOST_BYTES:
        raise InputError(
            f"The draws would take {size / 1e9:.1f} GB; the limit is {MOST_BYTES / 1e9:g} GB. Ask for fewer: "
            f"chains times draws may be {MOST_BYTES * chains * draws // size:,}."
        )
