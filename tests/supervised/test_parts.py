"""Families, classifiers, chains and scores, against SciPy, scikit-learn and enumeration."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from sklearn import ensemble, metrics, neural_network, svm

import movejax as mj
from movejax.supervised.chain import Chain
from movejax.supervised.classifiers import Network, SupportVectors
from movejax.supervised.densities import Density
from movejax.supervised.durations import Duration, Sample
from movejax.supervised.families import Fitted, best, fit_family
from movejax.supervised.inputs import Examples
from movejax.supervised.scores import Outcome, paired_p_value, scores
from movejax.supervised.trees import Trees


def draw(peer, count=600):
    return peer.rvs(count, random_state=np.random.default_rng(1))


@pytest.mark.parametrize(
    ("family", "peer", "fixed"),
    [
        (mj.GEV(), stats.genextreme(0.3, 500, 200), {}),
        (mj.GEV(), stats.genextreme(-0.3, 5, 2), {}),
        (mj.GeneralizedPareto(), stats.genpareto(-0.4, scale=3), {"floc": 0}),
        (mj.LogLogistic(), stats.fisk(3, scale=0.01), {"floc": 0}),
        (mj.StudentT(), stats.t(3, 1, 2), {}),
    ],
)
def test_a_family_reaches_scipys_maximum_and_statistic(family, peer, fixed):
    sample = draw(peer)
    fitted = Fitted(family, fit_family(family, sample))
    loglik = fitted.log_density(sample).sum()
    theirs = peer.dist.fit(sample, peer.args[0], scale=peer.std(), **(fixed or {"loc": peer.median()}))
    assert loglik == pytest.approx(peer.dist.logpdf(sample, *theirs).sum(), abs=0.01)
    judged = fitted.judged(loglik, sample)
    assert judged.cramer_von_mises == pytest.approx(stats.cramervonmises(sample, fitted.cdf).statistic)


def test_the_test_comes_before_aic():
    passed, low, lower = (Fitted(mj.Normal(), {}, 0, 1, *own) for own in ((9, 0.4), (5, 0.5), (4, 0.9)))
    assert (best([low, passed, lower]), best([low, lower])) == (passed, lower)


def density_of(*samples, is_angle=False):
    members = np.repeat(np.eye(len(samples), dtype=bool), [len(own) for own in samples], axis=1)
    return Density.fit(0, np.concatenate(samples), members, is_angle)


def test_each_state_gets_the_family_of_its_data():
    two_modes = np.append(draw(stats.norm(-3), 300), draw(stats.norm(4, 0.5), 300))
    density = density_of(draw(stats.laplace()), two_modes, draw(stats.genextreme(-0.4, -1)))
    assert [own.distribution.name for own in density.states] == ["Laplace", "NormalMixture", "GEV"]
    angles = density_of(
        draw(stats.uniform(-np.pi, 2 * np.pi)), draw(stats.wrapcauchy(0.6)) - np.pi, is_angle=True
    )
    assert [own.distribution.name for own in angles.states] == ["Uniform", "WrappedCauchy"]


def test_a_density_with_zeros_sums_to_one_and_forbids_nothing():
    density = density_of(
        np.append(draw(stats.uniform(1, 2)), np.zeros(200)), draw(stats.beta(2, 5)), np.ones(3)
    )
    grid = np.arange(-20, 20, 0.002) + 0.001
    area = np.exp(density.log_scores(grid[None])).sum(1) * 0.002 + density.zero_masses
    np.testing.assert_allclose(area, 1, atol=0.005)
    assert density.zero_masses[0] == pytest.approx(0.25, abs=0.001)
    assert np.isfinite(density.log_scores(np.array([[-1e20, 0, 2, 1e20, np.nan]]))).all()


def test_durations_allow_for_censoring():
    whole, limits = draw(stats.gamma(9, scale=4), 1500), np.random.default_rng(0).uniform(10, 70, 1500)
    seen = Sample(np.minimum(whole, limits).round(), whole < limits, np.zeros((0, 1500)))
    times = np.array([20.0, 36, 55])
    np.testing.assert_allclose(
        Duration.fit(seen).survival(times), stats.gamma.sf(times, 9, scale=4), atol=0.03
    )


def test_bouts_far_beyond_the_horizon_still_end():
    duration = Duration.fit(
        Sample(draw(stats.gamma(25, scale=200), 50), np.ones(50, bool), np.zeros((0, 50)))
    )
    assert duration.with_steady_tail(np.array([5000.0]), 400) == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("classes", [2, 4])
def test_plain_arrays_predict_as_scikit_learn_does(classes):
    rng = np.random.default_rng(0)
    x, new = rng.normal(size=(300, 5)).round(1), rng.normal(size=(1100, 5)).round(2)
    y = (x[:, :classes] + rng.normal(size=(300, classes))).argmax(1)
    for estimator, as_arrays in [
        (ensemble.RandomForestClassifier(10), Trees.of_forest),
        (ensemble.ExtraTreesClassifier(10, max_depth=5), Trees.of_forest),
        (ensemble.GradientBoostingClassifier(n_estimators=10), Trees.of_boosting),
        (neural_network.MLPClassifier([3], "tanh", solver="lbfgs", tol=0.01, random_state=0), Network.of),
    ]:
        ours = as_arrays(estimator.fit(x, y)).probabilities(new.T)
        np.testing.assert_allclose(ours.T, estimator.predict_proba(new), atol=1e-6)
    machine = svm.SVC(gamma=0.3, decision_function_shape="ovo").fit(x, y)
    ours = SupportVectors.of(machine)
    margins = machine.decision_function(new).T * (-1 if classes == 2 else 1)
    np.testing.assert_allclose(ours.margins(new.T).ravel(), margins.ravel(), atol=1e-9)
    assert (ours.probabilities(new.T).argmax(0) == machine.predict(new)).mean() > 0.93


def examples_of(labels, lengths=None, covariates=None):
    count, first = len(labels), np.arange(len(labels)) == 0
    covariates = np.zeros((0, count)) if covariates is None else covariates
    lengths = np.ones(count) if lengths is None else lengths
    return Examples(
        np.zeros((0, count)), covariates, lengths, first, first & False, first * 0, np.array(labels)
    )


def test_transitions_are_counts_plus_one():
    examples = examples_of([0, 0, 0, 1, 1, 0, 2, -1, 1, 1])
    markov, semi = (Chain.fit(examples, 3, semi).transitions(examples.covariates)[..., 0] for semi in (0, 1))
    np.testing.assert_allclose(markov, [[3 / 7, 2 / 7, 2 / 7], [2 / 6, 3 / 6, 1 / 6], [1 / 3] * 3])
    np.testing.assert_allclose(semi, [[0, 1 / 2, 1 / 2], [2 / 3, 0, 1 / 3], [1 / 2, 1 / 2, 0]])


def test_decoding_in_real_time_matches_enumeration():
    rng = np.random.default_rng(0)
    order = np.cumsum(rng.integers(1, 3, 60)) % 3
    chain = Chain.fit(examples_of(np.repeat(order, 1 + rng.poisson(order + 1))), 3, semi=True)
    lengths, log_scores = rng.uniform(0.5, 2, 6), rng.normal(size=(3, 6))
    moves, weights = chain.transitions(np.zeros((0, 1)))[..., 0], {}
    clock = np.cumsum(lengths) - lengths / 2  # a bout covers a step if it outlasts the step's middle
    for path in itertools.product(range(3), repeat=6):
        weight, begins = chain.first[path[0]] * np.exp(log_scores[path, range(6)].sum()), 0
        for state, run in itertools.groupby(path):
            ends, survival = begins + len(list(run)), chain.durations[state].survival
            elapsed = clock - lengths[:begins].sum()
            reached = survival(elapsed[ends - 1]) if ends > begins + 1 else 1
            weight *= reached if ends == 6 else (reached - survival(elapsed[ends])) * moves[state, path[ends]]
            begins = ends
        weights[path] = weight
    examples = examples_of([-1] * 6, lengths)
    expected = [
        [sum(w for path, w in weights.items() if path[at] == own) for at in range(6)] for own in range(3)
    ]
    np.testing.assert_allclose(
        chain.probabilities(examples, log_scores), expected / sum(weights.values()), atol=1e-3
    )
    assert tuple(chain.path(examples, log_scores)) == max(weights, key=weights.get)


def test_covariates_drive_transitions_and_durations():
    rng, order = np.random.default_rng(0), [0]
    wind = rng.normal(size=900)
    for own in wind[1:]:
        order.append(0 if order[-1] else 1 + (rng.random() < 1 / (1 + np.exp(-2 * own))))
    counts = np.ceil(rng.gamma(20, 0.6 * np.exp(0.4 * wind))).astype(int)
    chain = Chain.fit(examples_of(np.repeat(order, counts), None, np.repeat(wind, counts)[None]), 3, True)
    assert chain.logits[0, 2, 1] - chain.logits[0, 1, 1] == pytest.approx(2, abs=0.4)
    assert chain.durations[0].slopes == pytest.approx(0.4, abs=0.05)

    # With nothing else to go by, the wind sets how long the first bout lasts, and what follows.
    chain = replace(chain, first=np.array([0.998, 0.001, 0.001]))
    for level, following in ((-1.5, 1), (1.5, 2)):
        examples = examples_of([-1] * 40, None, np.full((1, 40), level))
        states = chain.probabilities(examples, np.zeros((3, 40))).argmax(0)
        assert (states > 0).argmax() == pytest.approx(12.5 * np.exp(0.4 * level), rel=0.15)
        assert states[states > 0][0] == following


def test_scores_by_step_and_by_segment():
    true, decoded = np.array([0, 0, 0, 0, 1, 1, 0, 0, 2, 2]), np.array([0, 0, 1, 0, 1, 0, 0, 0, 0, 0])
    probabilities = np.where(decoded == np.arange(4)[:, None], 0.7, 0.1)
    found = scores(Outcome(true, decoded, probabilities, np.arange(10) % 8 == 0, np.ones(10)), list("abcd"))
    assert found["mean_state_accuracy"] == pytest.approx(metrics.balanced_accuracy_score(true, decoded))
    assert found["macro_f1"] == pytest.approx(metrics.f1_score(true, decoded, average="macro"))
    assert found["log_loss"] == pytest.approx(metrics.log_loss(true, probabilities.T, labels=range(4)))
    assert (found["accuracy"], found["calibration_error"]) == pytest.approx((0.6, 0.1))
    # Of a: inferred segments of 2, 1, 3 and 2 steps, the last wrong; true ones of 4 and 2, both matched.
    assert found[["segment_precision[a]", "segment_recall[a]"]].tolist() == [0.75, 1]
    assert found["duration[a]"] == pytest.approx((5 * 0.25**2 + 0.5**2 - 0.25**2) / 6)
    # Half of the true segment of b agrees, which is not more than half.
    assert found[["segment_precision[b]", "segment_recall[b]"]].tolist() == [0.5, 0]
    assert found["segment_f1"] == pytest.approx(2 * 0.75 / 1.75 / 3)
    assert np.isnan(found["recall[d]"])


def test_the_randomisation_test_agrees_with_the_exact_one():
    differences = np.random.default_rng(0).normal(0.3, 1, 10)
    exact = stats.permutation_test([differences], np.mean, permutation_type="samples").pvalue
    assert paired_p_value(differences, np.random.default_rng(0)) == pytest.approx(exact, abs=0.015)
