"""What the report says of each kind of result."""

import html
import re

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex

import movejax as mj
from movejax.fitting.description.decoded import Decoded, Variable
from movejax.fitting.description.pooling import pooled
from movejax.fitting.description.residual_checks import check_residuals
from movejax.models.rows import Rows
from movejax.report import COLOURS, plot, snippet
from movejax.report.pages import subject_of
from movejax.report.pages.checks import residual_checks, state_checks
from movejax.report.pages.subject import Level
from movejax.report.pages.supervised import score_checks
from movejax.report.panels import figure
from movejax.report.plots.estimates import batch_panels, interval_panel


def words(result):
    return " ".join(
        html.unescape(re.sub(r"<style>.*?</style>|<[^>]*>", " ", result._repr_html_(), flags=re.S)).split()
    )


def test_a_true_model_passes_and_is_described(seal):
    text = words(seal)
    assert "The checks found nothing wrong" in text and "2 tracks · 1,000 rows every 6h" in text
    assert re.search(r"State 1: (fast and )?(fairly )?straight .* km/h .* State 2: (slow and )?winding", text)
    assert f"gamma[1] {seal.estimates.loc['gamma[1]', 'estimate']:.4g}" in text


def test_a_fit_that_has_not_converged_is_not_to_be_relied_on(seal, monkeypatch):
    monkeypatch.setattr(seal, "converged", False)
    assert "Do not rely on this result" in words(seal)


def decoded_as(first):
    rows = Rows(pd.DataFrame(index=range(len(first))), np.arange(len(first)) == 0)
    variables = {"y": Variable("y", np.zeros(len(first)))}
    return Decoded(rows, (1, 2), np.array([first, 1 - first]), (first < 0.5).astype(int), variables)


@pytest.mark.parametrize(
    ("first", "topics"),
    [
        (np.repeat([0.95, 0.05], 100), []),
        (np.repeat([0.6, 0.4], 100), ["Separation"]),
        (np.repeat([1.0, 0.0], [195, 5]), ["Rare states"]),
        (np.tile([1.0, 1, 1, 0], 50), ["Brief bouts"]),
    ],
)
def test_doubtful_states_are_named(first, topics):
    assert [
        check.topic for check in state_checks(decoded_as(first), []) if check.level < Level.NOTE
    ] == topics


def test_doubtful_residuals_are_named():
    noise, starts = np.random.default_rng(0).normal(size=1001), np.arange(1000) == 0
    cases = {"Residuals": noise[1:], "Shape": noise[1:] / 2, "Autocorrelation": np.diff(noise) / np.sqrt(2)}
    for topic, values in cases.items():
        assert [check.topic for check in residual_checks([check_residuals("y", values, starts)], "")] == [
            topic
        ]


def test_a_cycle_in_the_residuals_is_named_though_neighbours_are_unrelated():
    values = 0.7 * np.random.default_rng(0).normal(size=1000) + np.sin(np.arange(1000) * np.pi / 2 + 0.7)
    check = check_residuals("y", values, np.arange(1000) == 0)
    assert abs(check.autocorrelation[0]) < 0.05
    assert re.search(r"\(−?0.5\d* at lag \d*[02468] for y\)", residual_checks([check], "")[0].text)


def test_the_page_gives_the_fits_own_shares(seal):
    assert subject_of(seal).decoded.shares == pytest.approx(seal.shares)


def test_a_batch_shows_each_estimate_and_names_failures(batch):
    gamma = batch.plot().axes[0]
    assert gamma.get_title("left") == "gamma"
    for state, dots in enumerate(gamma.lines, 1):
        assert dots.get_xdata() == pytest.approx(batch.table[f"gamma[{state}]"].dropna().to_numpy())
    assert "1 of 3 tracks could not be fitted: '=1+1'" in words(batch)
    shown = batch.plot("map", track="a$_$b").axes[0].collections[0].get_offsets()
    assert shown[:, 1].tolist() == batch["a$_$b"].decode()["y"].tolist()


def test_an_angles_interval_is_drawn_across_pi():
    table = pd.DataFrame({"estimate": [3, -3], "lower": [2.5, 3], "upper": [-3, -2.5]}, ["a", "b"])
    drawn = np.array(figure([interval_panel("theta", table)]).axes[0].collections[0].get_segments())[..., 0]
    assert drawn == pytest.approx(np.array([[2.5, 2 * np.pi - 3], [3 - 2 * np.pi, -2.5]]))


def test_a_large_batch_is_ranked():
    estimate = np.random.default_rng(0).normal(size=5000)
    index = pd.MultiIndex.from_product([range(5000), ["mu"]])
    table = pd.DataFrame({"estimate": estimate, "lower": estimate - 1, "upper": estimate + 1}, index)
    (dots,) = figure(batch_panels(table, ())).axes[0].lines
    assert len(dots.get_xdata()) == 400
    assert dots.get_xdata() == pytest.approx(np.percentile(estimate, dots.get_ydata(), method="hazen"))


def test_tracks_with_different_categories_are_pooled_by_name():
    parts = [decoded_as(np.ones(3)) for _ in range(2)]
    parts[0].modelled = {"y": Variable("y", np.array([0, 1, np.nan]), "category", ("a", "b"))}
    parts[1].modelled = {"y": Variable("y", np.array([0.0, 0, 1]), "category", ("b", "c"))}
    joined = pooled(parts, ["one", "two"]).variables["y"]
    assert joined.categories == ["a", "b", "c"]
    assert joined.values == pytest.approx([0, 1, np.nan, 1, 1, 2], nan_ok=True)


def test_a_trained_model_is_described_without_its_gaps(trained):
    decoded = subject_of(trained).decoded
    assert np.nanmax(decoded.variables["step"].values[decoded.seen]) < 2
    assert decoded.bouts.length.max() <= 16
    assert re.search(r"<b>haul</b>: slow.* st\$e_\$am: fast", words(trained))
    cells = [text.get_text().split("\n")[1] for text in trained.plot("confusion").axes[0].texts]
    assert cells == [f"{count:,.0f}" for count in trained.confusion.to_numpy().ravel()]


def test_an_evaluation_names_its_best_model(evaluation):
    assert f"The best model, {evaluation['accuracy'].idxmax()}," in words(evaluation)
    means = [line.get_xdata()[0] for line in evaluation.plot("scores").axes[0].lines[1::2]]
    assert means == pytest.approx(sorted(evaluation["accuracy"], reverse=True))


def test_a_model_that_always_names_one_behaviour_is_faulted():
    scores = pd.Series({"accuracy": 0.9, "mean_state_accuracy": 0.5, "calibration_error": 0.01})
    accuracy, recall, _ = score_checks(scores, pd.DataFrame([[90, 0], [10, 0]], ["a", "b"], ["a", "b"]))
    assert accuracy.level == Level.FAULT and "Only 0% of b is found" in recall.text


def test_a_custom_fit_shows_its_intervals(custom):
    means, _ = custom.plot().axes
    drawn = np.array(means.collections[0].get_segments())[..., 0]
    assert drawn == pytest.approx(custom.estimates[["lower", "upper"]][:3].to_numpy())
    with pytest.raises(mj.InputError, match="has none"):
        custom.plot(track=1)


def test_a_short_run_shows_its_chains_and_says_that_they_have_not_mixed(posterior):
    axes = next(own for own in posterior.plot("traces").axes if own.get_title("left") == "sd")
    for chain, line in enumerate(axes.lines[::2]):
        assert line.get_ydata().tolist() == posterior.draws.loc[chain, "sd"].tolist()
    assert "Do not rely on this result Not mixed" in words(posterior)


def test_a_posterior_maps_its_own_states(saved):
    posterior = saved("posterior")
    fills = posterior.plot("map").axes[0].collections[0].get_facecolors()
    assert [to_hex(fill) for fill in fills] == [COLOURS[state - 1] for state in posterior.decode()["state"]]
    assert {"The states", "Posterior traces", "Priors"} < {*re.findall(">([^>]*)</h2>", posterior.report())}


def test_an_error_model_maps_the_corrected_track_over_the_fixes(saved):
    fit = saved("argos")
    (axes,) = fit.plot("map").axes
    assert set(axes.collections[0].get_offsets()[:, 1]) <= set(fit.decode()["y"])
    assert sorted(y for line in axes.lines[-2:] for y in line.get_ydata()) == sorted(fit.fixes()["y"])
    assert "Grey dots are raw fixes" in fit.report()


def test_random_effects_are_drawn_by_individual(saved):
    fit = saved("mixed")
    departures = fit.effects["estimate"].to_numpy()
    assert fit.plot("individuals").axes[0].lines[0].get_xdata() == pytest.approx(departures)
    (axes,) = fit.plot("effects").axes
    *individuals, population = (line.get_ydata() for line in axes.lines)
    assert (np.array(individuals) - population)[:, 0] == pytest.approx(departures)


def test_a_bootstrap_is_drawn_and_judged_by_its_replicates(seal):
    own = seal.estimates
    noise = np.random.default_rng(0).normal(size=(400, len(own)))
    draws = pd.DataFrame(own["estimate"].to_numpy() + own["se"].to_numpy() * noise, columns=own.index)
    assert "The checks found nothing wrong" in snippet(mj.Bootstrap(seal, draws, 400))
    draws["gamma[1]"] += own.loc["gamma[1]", "se"]
    draws["sigma_x"] += 3 * own.loc["sigma_x", "se"] * noise[:, 0]
    doubtful = mj.Bootstrap(seal, draws[:100], 150)
    text = html.unescape(snippet(doubtful))
    assert "100 of 150 replicates converged" in text and "has rough ends" in text
    assert "Refits miss 'gamma[1]' by" in text and "too narrow for 'sigma_x':" in text
    drawn = np.array(plot(doubtful).axes[0].collections[0].get_segments())[..., 0]
    ends = [table.loc["gamma[1]", ["lower", "upper"]] for table in (doubtful.estimates, own)]
    assert drawn == pytest.approx(np.array(ends))


def test_a_report_replaces_nothing_but_a_page(seal, tmp_path):
    (tmp_path / "seal.csv").write_text("data")
    with pytest.raises(mj.InputError, match=r"ends in \.html"):
        seal.report(tmp_path / "seal.csv")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["data"]
