"""What the sampler is handed. Saved fits spare the compiling."""

from pathlib import Path

import numpy as np
import pytest

import movejax as mj
from movejax.fitting import horizon
from movejax.models.posterior.target import target_of


def saved(name):
    return mj.load(Path(__file__).parents[1] / f"saving/version_1/{name}.json")


def test_the_penalty_on_error_factors_is_a_prior_that_can_be_replaced():
    fit = saved("argos")
    target = target_of(fit.problem, fit.summit, {"error.class": mj.Uniform(0, 50)})
    assert "error.class" in fit.specification.likelihood.penalised
    assert target.density.joint.likelihood.penalised == ()
    assert target.priors["error.class"] == "Uniform(0, 50)"
    assert target_of(fit.problem, fit.summit, None).priors["error.class"] == "LogNormal(meanlog=0, sdlog=1)"


def test_priors_for_the_other_numbering_of_the_states_are_noticed():
    fit = saved("posterior").fit
    gammas = fit.estimates["estimate"][["gamma[1]", "gamma[2]"]].to_numpy()
    target_of(fit.problem, fit.summit, {"gamma": mj.Normal(mean=gammas, sd=0.02)})
    with pytest.warns(UserWarning, match="states 1 and 2 far better the other way"):
        target_of(fit.problem, fit.summit, {"gamma": mj.Normal(mean=gammas[::-1], sd=0.02)})


def test_draws_with_long_bouts_lengthen_the_horizon():
    fit = saved("semi-markov")
    draws = np.tile(fit.summit.climb.coefficients, (2, 1))
    place = fit.specification.layout.coefficients["dwell.mean[1]"].position
    draws[1, place] += 0.1
    assert horizon.sampling(*fit.applied(None, draws)) is fit.specification
    draws[1, place] = np.log(fit.horizon)
    assert horizon.sampling(*fit.applied(None, draws)).likelihood.process.horizon > fit.horizon
