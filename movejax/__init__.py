"""Hidden Markov and semi-Markov models of movement, in JAX.

Importing movejax turns on JAX's float64 and, unless you have set one, its compilation cache.
"""

from movejax.collector import making_lasting_objects

with making_lasting_objects():
    from movejax.distributions import (
        GEV,
        Bernoulli,
        Beta,
        Categorical,
        Distribution,
        Exponential,
        Gamma,
        GeneralizedPareto,
        Geometric,
        Gumbel,
        Kumaraswamy,
        Laplace,
        LaplaceNormalMixture,
        LogLogistic,
        LogNormal,
        NegativeBinomial,
        Normal,
        NormalMixture,
        Poisson,
        StudentT,
        Uniform,
        VonMises,
        Weibull,
        WrappedCauchy,
    )
    from movejax.distributions.dwell import FreeDwell
    from movejax.errors import InputError
    from movejax.fitting.batch.bootstrap import Bootstrap
    from movejax.fitting.batch.each import fit_each
    from movejax.fitting.batch.fits import Fits
    from movejax.fitting.bayes.posterior import Posterior
    from movejax.fitting.bayes.sample import sample
    from movejax.fitting.comparison import compare, cross_validate
    from movejax.fitting.fit import fit
    from movejax.fitting.measurement.correction import correct
    from movejax.fitting.measurement.noise import add_error
    from movejax.fitting.pure import Pure
    from movejax.fitting.results.custom import CustomFit
    from movejax.fitting.results.fit import Fit
    from movejax.fitting.saving import load
    from movejax.fitting.simulation import simulate
    from movejax.inference.cache import configure_jax
    from movejax.inference.compiling import Compiled as jit
    from movejax.inference.constraints import (
        angle,
        bounded,
        fixed,
        ordered,
        positive,
        random,
        real,
        simplex,
        unit,
    )
    from movejax.models.arrays import forward, sample_path, smooth, viterbi
    from movejax.models.custom.model import Custom
    from movejax.models.presets import HMM, HMMM, HSMM, StepTurn
    from movejax.models.priors.families import Dirichlet
    from movejax.supervised.evaluation import Evaluation, evaluate
    from movejax.supervised.trained import Trained
    from movejax.supervised.training import train
    from movejax.tracks import Tracks, read_tracks
    from movejax.tracks.export import write_tracks

__all__ = [
    "GEV",
    "HMM",
    "HMMM",
    "HSMM",
    "Bernoulli",
    "Beta",
    "Bootstrap",
    "Categorical",
    "Custom",
    "CustomFit",
    "Dirichlet",
    "Distribution",
    "Evaluation",
    "Exponential",
    "Fit",
    "Fits",
    "FreeDwell",
    "Gamma",
    "GeneralizedPareto",
    "Geometric",
    "Gumbel",
    "InputError",
    "Kumaraswamy",
    "Laplace",
    "LaplaceNormalMixture",
    "LogLogistic",
    "LogNormal",
    "NegativeBinomial",
    "Normal",
    "NormalMixture",
    "Poisson",
    "Posterior",
    "Pure",
    "StepTurn",
    "StudentT",
    "Tracks",
    "Trained",
    "Uniform",
    "VonMises",
    "Weibull",
    "WrappedCauchy",
    "add_error",
    "angle",
    "bounded",
    "compare",
    "correct",
    "cross_validate",
    "evaluate",
    "fit",
    "fit_each",
    "fixed",
    "forward",
    "jit",
    "load",
    "ordered",
    "positive",
    "random",
    "read_tracks",
    "real",
    "sample",
    "sample_path",
    "simplex",
    "simulate",
    "smooth",
    "train",
    "unit",
    "viterbi",
    "write_tracks",
]

configure_jax()
