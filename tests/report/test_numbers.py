"""What is drawn, against SciPy and plain loops."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import movejax as mj
from movejax.fitting.description.decoded import Decoded, Variable
from movejax.fitting.description.dwell_times import decoded_survival, fitted_survival
from movejax.fitting.description.effects import effects
from movejax.fitting.description.fitted import Fitted
from movejax.fitting.description.histograms import histogram
from movejax.fitting.description.measures import number
from movejax.fitting.description.portraits import portraits
from movejax.fitting.description.residual_checks import check_residuals
from movejax.models.rows import Rows


def drawn(fit, name):
    fitted = Fitted(*fit.applied())
    return histogram(fitted.decoded, fitted.decoded.variables[name], fitted)


def weights(fit, known):
    return fit.decode().filter(like="p_").to_numpy().T * np.asarray(known)


def test_step_curves_are_the_fitted_gamma_densities(awkward):
    steps, estimate = drawn(awkward, "step"), awkward.estimates["estimate"]
    totals = weights(awkward, ~np.isnan(steps.variable.values)).sum(1)
    assert steps.counts.sum() + steps.outside == pytest.approx(998)
    for label, total, curve in zip(awkward.model.states.labels, totals, steps.expected, strict=True):
        mean, sd = estimate[f"step.mean[{label}]"], estimate[f"step.sd[{label}]"]
        density = stats.gamma(mean**2 / sd**2, scale=sd**2 / mean).pdf(steps.grid)
        width = steps.grid * np.diff(np.log(steps.edges))[0] if steps.logarithmic else np.diff(steps.edges)[0]
        assert curve == pytest.approx(total * density * width)


def test_a_curve_with_a_covariate_is_averaged_over_its_states_rows(awkward):
    counts, temp = drawn(awkward, "<s>$n_$"), awkward.series.rows.frame["temp"].to_numpy()
    for label, own, curve in zip(
        awkward.model.states.labels, weights(awkward, True), counts.expected, strict=True
    ):
        intercept, slope = (
            awkward.estimates["estimate"][f"<s>$n_$.mean[{label}].{t}"] for t in ("intercept", "temp")
        )
        exact = stats.poisson.pmf(counts.grid[:, None], np.exp(intercept + slope * temp)) @ own
        assert curve == pytest.approx(exact, abs=0.02 * exact.max())


def test_categories_are_counted_and_expected(awkward):
    modes = drawn(awkward, "mode")
    observed = awkward.series.rows.frame["mode"].value_counts()[list(modes.variable.categories)]
    assert modes.counts.sum(0) == pytest.approx(observed.to_numpy())
    assert modes.expected == pytest.approx(modes.counts, rel=1e-3)  # as at any maximum of the likelihood


@pytest.mark.parametrize("name", ["step", "turn"])
def test_a_true_hmmm_expects_its_own_histograms(seal, name):
    own = drawn(seal, name)
    expected = own.expected.sum(0)[1::3]  # at the bins' centres
    assert expected.sum() == pytest.approx(own.counts.sum(), rel=0.01)
    assert stats.chi2(len(expected)).sf(((own.counts.sum(0) - expected) ** 2 / expected).sum()) > 0.01


def test_zeros_and_orders_of_magnitude():
    values = np.append(np.geomspace(1e-3, 1e3, 500), [0, 0, np.nan])
    decoded = of_path(np.zeros(503, int), [0])
    own = histogram(decoded, Variable("y", values))
    assert own.logarithmic and own.zeros == 2 and own.counts.sum() + own.outside == 500


def of_path(path, firsts):
    rows = Rows(pd.DataFrame(index=range(len(path))), np.isin(np.arange(len(path)), firsts))
    return Decoded(rows, (1, 2), np.eye(2)[path].T, path)


def test_decoded_dwell_times_allow_for_bouts_cut_short():
    rng = np.random.default_rng(0)
    path, firsts = (rng.random(600) < 0.15).cumsum() % 2, np.arange(0, 600, 20)
    whole, cut = [], []
    for segment in path.reshape(-1, 20):
        *complete, last = np.split(segment, np.flatnonzero(np.diff(segment)) + 1)
        whole += [len(bout) for bout in complete[1:] if bout[0] == 0]
        cut += [len(last) - 1] if complete and last[0] == 0 else []
    reference = stats.ecdf(stats.CensoredData(whole, right=cut)).sf.evaluate(np.arange(max(whole)))
    assert decoded_survival(of_path(path, firsts))[0, : max(whole)] == pytest.approx(reference)


def test_bouts_of_uneven_rows_are_measured_in_time():
    times = pd.Timestamp("2020-01-01") + pd.to_timedelta([0, 1, 2, 3, 7, 8, 9], "h")
    rows, path = Rows(pd.DataFrame({"time": times}), np.arange(7) == 0), np.array([0, 0, 1, 1, 0, 0, 0])
    assert Decoded(rows, (1, 2), np.eye(2)[path].T, path).bouts.length.tolist() == [2, 5, 3]


def test_markov_dwell_times_are_geometric(seal):
    staying = seal.estimates["estimate"][["transition[1,1]", "transition[2,2]"]].to_numpy()
    assert fitted_survival(Fitted(*seal.applied()), 30) == pytest.approx(staying[:, None] ** np.arange(30))


def test_semi_markov_dwell_times_are_the_fitted_distribution():
    given = {"value.mean": [0, 4], "value.sd": [1, 1], "dwell.mean": [4, 12]}
    model = mj.HSMM(2, {"value": mj.Normal()}, dwell=mj.Poisson(), fixed=given)
    fit = mj.fit(model, pd.DataFrame({"value": np.tile(np.repeat([0, 4], [4, 12]), 10)}))
    reference = stats.poisson.sf(np.arange(100) - 1, [[3], [11]])
    assert fitted_survival(Fitted(*fit.applied()), 100) == pytest.approx(reference, abs=1e-9)
    assert fit.plot_kinds == ["states", "histograms", "dwell", "residuals"]
    assert "State 2: high value" in fit.report()


def test_residuals_are_correlated_within_segments_only():
    rng = np.random.default_rng(0)
    values = np.convolve(rng.normal(size=401), [0.6, 0.8], "valid")
    values[::17] = np.nan
    check = check_residuals("y", values, np.arange(400) % 10 == 0)
    centred = (values - np.nanmean(values)).reshape(-1, 10)
    reference = [np.nanmean(centred[:, lag:] * centred[:, :-lag]) / np.nanvar(values) for lag in (1, 2, 3)]
    assert check.autocorrelation[:3] == pytest.approx(reference)
    assert np.isnan(check.autocorrelation[9:]).all()
    assert check.distance == pytest.approx(stats.kstest(values, "norm", nan_policy="omit").statistic)
    assert check.observed[[0, -1]].tolist() == [np.nanmin(values), np.nanmax(values)]


def test_effects_are_those_that_the_formulas_have(awkward):
    found = {(own.covariate, own.quantity): own for own in effects(awkward.specification, awkward.predict)}
    assert {*found} == {("temp", "<s>$n_$.mean"), ("habitat", "stationary"), ("habitat", "transition")}
    effect, name = found["temp", "<s>$n_$.mean"], f"<s>$n_$.mean[{awkward.model.states.labels[1]}]"
    intercept, slope = awkward.estimates["estimate"][[f"{name}.intercept", f"{name}.temp"]]
    assert effect.curves[1].table["estimate"].to_numpy() == pytest.approx(
        np.exp(intercept + slope * effect.values)
    )


def test_states_are_described_in_words_and_units(awkward):
    slow, fast = portraits(Fitted(*awkward.applied()).decoded)
    assert slow.character == "slow and winding" and fast.character == "fast and straight"
    steps = awkward.series.observed["step"]
    median = np.nanmedian(steps[awkward.series.rows.frame["state"] == 2])
    assert f"{median:.1f} km, or {median:.1f} km/h" in fast.facts["Step"]
    assert [slow.share, fast.share] == pytest.approx(awkward.shares)


def test_interleaved_series_are_described_in_their_own_order():
    table = pd.DataFrame({"id": ["a", "b"] * 200, "value": np.tile([0, 9], 200) + np.sin(np.arange(400))})
    fit = mj.fit(mj.HMM(2, {"value": mj.Normal()}, initial="uniform"), table, starts=1)
    decoded = Fitted(*fit.applied()).decoded
    assert decoded.means(decoded.variables["value"].values) == pytest.approx([0, 9], abs=0.05)
    assert decoded.bouts.length.tolist() == [200, 200]
    assert "dwell" not in fit.plot_kinds


@pytest.mark.parametrize(
    ("value", "text"),
    [(12345.6, "12,300"), (-0.012345, "−0.0123"), (999.9, "1,000"), (-0.0, "0"), (np.nan, "–")],
)
def test_numbers_are_rounded_for_reading(value, text):
    assert number(value) == text
