"""The result of sampling. Its tables are built when they are first asked for."""

from collections.abc import Callable, Mapping
from functools import cached_property
from numbers import Integral
from typing import Any, Self

import jax
import numpy as np
import pandas as pd
from jax import Array

from movejax.errors import InputError
from movejax.fitting import simulation
from movejax.fitting.angles import unwrapped
from movejax.fitting.bayes.draws import as_inference_data, effect_draws, faults, summarise
from movejax.fitting.description.jitter import jitter_sentences
from movejax.fitting.measurement import positions
from movejax.fitting.results import decoding, prediction, summary
from movejax.fitting.results.derivation import flattened
from movejax.fitting.results.estimation import Quantities
from movejax.fitting.results.fit import Fit
from movejax.fitting.results.presentation import Presentable
from movejax.fitting.saving import Saveable
from movejax.inference.constraints import wrap
from movejax.inference.parameters import entry_names
from movejax.inference.sampling.nuts import STATISTICS, Chains
from movejax.models.specification import Data
from movejax.models.user_code import explained
from movejax.tracks import Tracks
from movejax.tracks.wording import counted

DRAWS_AVERAGED = 500
# Among hundreds of random effects, some pass the parameters' limit by chance.
MOST_R_HAT_OF_EFFECTS = 1.05


class Posterior(Presentable, Saveable, kind="posterior"):
    """Draws from a model's posterior.

    Attributes:
        model: As it was given.
        fit: The maximum likelihood from which the chains set out.
        priors: Each free parameter's prior, in words.
        divergences: How many transitions diverged after the warm-up.
    """

    def __init__(self, fit: Any, chains: Chains, priors: Mapping[str, str]) -> None:
        self.fit, self.model, self._chains = fit, fit.model, chains
        self.priors = pd.Series(dict(priors), name="prior").rename_axis("parameter")
        self.divergences = int(chains.statistics[..., STATISTICS.index("diverged")].sum())
        self._shape, self._names = chains.statistics.shape[:2], list(fit.estimates.index)
        self._coefficients = chains.coefficients.reshape(-1, chains.coefficients.shape[-1])
        self._angles = fit.estimates.index.isin(fit.angles)

    @cached_property
    def estimates(self) -> pd.DataFrame:
        """Each parameter's median, standard deviation (`se`), central 95% interval, `r_hat` and `ess`."""
        return summarise(self._natural, self._names, self._angles)

    @cached_property
    def effects(self) -> pd.DataFrame:
        """As `estimates`, for the random effects that `fit.effects` lists."""
        names, values = self._effects
        return summarise(values, names).rename_axis("effect")

    @cached_property
    def draws(self) -> pd.DataFrame:
        """A row for each chain and draw, and a column for each parameter and then each random effect."""
        names, values = self._effects
        return self._by_draw(np.concatenate([self._natural, values]), self._names + names)

    @cached_property
    def statistics(self) -> pd.DataFrame:
        """Of each transition: log_density, energy, acceptance, steps, step_size and diverged."""
        table = self._by_draw(np.moveaxis(self._chains.statistics, -1, 0), list(STATISTICS))
        return table.astype({"steps": int, "diverged": bool})

    @property
    def converged(self) -> bool:
        """Whether the chains have mixed. See `message`."""
        return not faults(self._everything, *self._shape, self.divergences)

    @property
    def message(self) -> str:
        """Whether to trust the draws, and why."""
        r_hat, ess = self._everything["r_hat"].max(), self._everything["ess"].min()
        found = faults(self._everything, *self._shape, self.divergences)
        mixed = f"Mixed: r_hat is at most {r_hat:.3f}, and ess at least {ess:,.0f}."
        sentences = ["Not mixed.", *found] if found else [mixed]
        if self.fit.not_identified:
            sentences.append(f"The data alone do not identify {', '.join(self.fit.not_identified)}.")
        if not self.fit.converged:
            sentences.append(f"The chains set out from a doubtful fit. {self.fit.message}")
        return " ".join(sentences)

    def derive(
        self, function: Callable[[Mapping[str, Array]], Any], *, draws: bool = False
    ) -> pd.Series | pd.DataFrame:
        """The posterior of a JAX function of the parameters, as for `Fit.derive`; or else its `draws`."""
        if not callable(function):
            raise InputError("derive takes a function, such as lambda p: p['a'] / p['b'].")
        quantities, shapes = flattened(function, self.fit.values_at)
        parts = np.split(self._coefficients, [len(self.fit.summit.climb.coefficients)], axis=1)
        with explained("The function"):
            flat = np.asarray(jax.lax.map(lambda both: quantities(*both), parts))
        values = flat.T.reshape(-1, *self._shape)
        names = [entry for name, shape in shapes.items() for entry in entry_names(name, shape)]
        table = self._by_draw(values, names) if draws else summarise(values, names).rename_axis("quantity")
        if shapes != {"": ()}:
            return table
        return (table[""] if draws else table.iloc[0]).rename(None)

    def decode(self, data: Data | None = None, *, draws: int = DRAWS_AVERAGED) -> pd.DataFrame:
        """For each row `p_1` … `p_K`, averaged over so many `draws`, and the `state` with the highest."""
        return decoding.decode(*self._with_states("decode").applied(data, self._spaced(draws)), "local")

    def time_budget(self, data: Data | None = None, *, by_track: bool = False) -> pd.DataFrame:
        """As `Fit.time_budget`, from the probabilities and states that `decode` gives."""
        return decoding.time_budget(
            *self._with_states("time_budget").applied(data, self._spaced(DRAWS_AVERAGED)), by_track
        )

    def fixes(self, data: Data | None = None) -> pd.DataFrame:
        """As `Fit.fixes`, averaged over draws."""
        return positions.fixes(*self._with_states("fixes").applied(data, self._spaced(DRAWS_AVERAGED)))

    def corrected(self, data: Data | None = None, *, draws: int | None = None, seed: int = 0) -> Any:
        """As `Fit.corrected`. Each drawn track has its own draw of the parameters."""
        return positions.corrected(
            *self._with_states("corrected").applied(data, self._spaced(DRAWS_AVERAGED)), draws, seed
        )

    def predict(self, covariates: pd.DataFrame | Mapping[str, Any] | None = None) -> pd.DataFrame:
        """As `Fit.predict`, with medians and credible intervals."""
        fit = self._with_states("predict")
        return prediction.predict(fit.specification, fit.summit, covariates, self._spaced(2 * DRAWS_AVERAGED))

    def simulate(
        self,
        steps: int | None = None,
        tracks: int = 1,
        *,
        seed: int = 0,
        covariates: pd.DataFrame | None = None,
    ) -> Tracks | pd.DataFrame:
        """From the posterior predictive distribution: as `Fit.simulate`, with a new draw for each track."""
        specification = self._with_states("simulate").specification
        return simulation.simulate_like(specification, self._coefficients, steps, tracks, seed, covariates)

    @property
    def central_draw(self) -> np.ndarray:
        """The coefficients of the draw that lies nearest to `estimates`, in standard deviations."""
        misses = self._natural.reshape(len(self._names), -1).T - self.estimates["estimate"].to_numpy()
        misses = np.where(self._angles, wrap(misses), misses) / self.estimates["se"].to_numpy()
        return self._coefficients[np.nansum(misses**2, 1).argmin()]

    def to_arviz(self) -> Any:
        """An `arviz.InferenceData`. Angles lie within π of their mean, so that no plot cuts them in two."""
        (names, effects), values = self._effects, unwrapped(self._natural, self._angles)
        named = dict(zip(self._names + names, [*values, *effects], strict=True))
        return as_inference_data(named, self._chains.statistics)

    def saved(self) -> dict[str, Any]:
        (coefficients, reported, statistics), size = self._chains, len(self.fit.summit.climb.coefficients)
        return {
            "fit": self.fit,
            "priors": self.priors.to_dict(),
            "coefficients": {name: coefficients[..., at] for name, (at, _) in _places(self.fit).items()},
            "links": {name: reported[..., self.fit.quantities[name][0]] for name in self._names},
            "effects": coefficients[..., size:],
            "statistics": dict(zip(STATISTICS, np.moveaxis(statistics, -1, 0), strict=True)),
        }

    @classmethod
    def restored(cls, content: dict[str, Any]) -> Self:
        fit, statistics = content["fit"], np.stack([content["statistics"][name] for name in STATISTICS], -1)

        def placed(draws: Mapping[str, np.ndarray], places: Quantities, optimum: np.ndarray) -> np.ndarray:
            vectors = np.tile(optimum, (*statistics.shape[:2], 1))
            for name, values in draws.items():
                vectors[..., places[name][0]] = values
            return vectors

        own = placed(content["coefficients"], _places(fit), fit.summit.climb.coefficients)
        coefficients = np.concatenate([own, content["effects"]], -1)
        reported = placed(content["links"], fit.quantities, fit.summit.reported)
        return cls(fit, Chains(coefficients, reported, statistics), content["priors"])

    @cached_property
    def _natural(self) -> np.ndarray:
        """Shaped [parameter, chain, draw]."""
        quantities = (self.fit.quantities[name] for name in self._names)
        values = np.array([kind.constrain(self._chains.reported[..., at]) for at, kind in quantities])
        values[self._angles] = wrap(values[self._angles])
        return values

    @cached_property
    def _effects(self) -> tuple[list[str], np.ndarray]:
        names, values = effect_draws(self.fit, self._coefficients)
        return names, values.reshape(-1, *self._shape)

    @cached_property
    def _everything(self) -> pd.DataFrame:
        return pd.concat([self.estimates, self.effects[self.effects["r_hat"] >= MOST_R_HAT_OF_EFFECTS]])

    def _with_states(self, method: str) -> Fit:
        if not isinstance(self.fit, Fit):
            raise InputError(
                f"A Custom model has no {method}, as it is only a log-likelihood. Use the draws."
            )
        return self.fit

    def _by_draw(self, values: np.ndarray, names: list[str]) -> pd.DataFrame:
        index = pd.MultiIndex.from_product([range(size) for size in self._shape], names=["chain", "draw"])
        return pd.DataFrame(values.reshape(len(values), -1).T, index, names)

    def _spaced(self, count: int) -> np.ndarray:
        if not (isinstance(count, Integral) and count > 0):
            raise InputError(f"draws is a whole number of at least 1, not {count!r}.")
        total = len(self._coefficients)
        return self._coefficients[np.linspace(0, total - 1, min(count, total)).astype(int)]

    def __repr__(self) -> str:
        chains, each = self._shape
        run = f"{counted(chains, 'chain')} of {each:,} draws, {counted(self.divergences, 'divergence')}"
        sentences = [
            self.message,
            *(jitter_sentences(*self.fit.applied()) if isinstance(self.fit, Fit) else ()),
            *(f"Data: {note}" for note in getattr(self.fit, "notes", ())),
        ]
        table = self.estimates.rename(columns={"estimate": "median", "se": "sd"})
        return summary.page([repr(self.fit).partition("\n")[0], f"Posterior from {run}"], table, sentences)


def _places(fit: Any) -> Quantities:
    """Of the coefficients. A random effect's scale has the name of its estimate, but another place."""
    return fit.specification.layout.coefficients if isinstance(fit, Fit) else fit.quantities
