"""Real tracks against the answers of swim and moveHMM, within the tolerances that come with them."""

import json

import numpy as np
import pandas as pd
import pytest

import movejax as mj

ANIMALS = ["greyseal", "laketrout", "blueshark"]


def load(shared, name):
    return json.loads((shared / "reference" / name).read_text())


def on_the_papers_grid(shared, animal):
    step = load(shared, "hmmm.json")["tracks"][animal]["step"]
    return mj.read_tracks(shared / f"data/tracks/{animal}.csv", duplicates="mean").regularize(
        step, max_gap=None
    )


def distance(name, ours, theirs):
    is_angle = name.startswith(("theta", "turn.mean"))
    return abs(np.angle(np.exp(1j * (ours - theirs))) if is_angle else ours - theirs)


def assert_matches(fit, reference):
    assert fit.converged
    assert fit.loglik == pytest.approx(reference["loglik"], abs=1e-3)
    table = fit.estimates.combine_first(fit.coefficients)
    for name, theirs in reference["estimates"].items():
        ours = table.loc[name]
        if theirs["se"] is None:
            assert name in fit.on_boundary
            assert ours["estimate"] < 1e-5
            continue
        assert distance(name, ours["estimate"], theirs["estimate"]) < 0.02 * theirs["se"], name
        assert ours["se"] == pytest.approx(theirs["se"], rel=0.02), name
        if "lower" in theirs and not name.startswith(("theta", "turn")):  # theirs are not Wald intervals
            link = np.log if name.startswith(("step", "sigma")) else lambda p: np.log(p / (1 - p))
            link = (lambda value: value) if name.startswith("beta") else link
            ends = link(np.array([[ours["lower"], ours["upper"]], [theirs["lower"], theirs["upper"]]]))
            assert np.abs(ends[0] - ends[1]).max() < 0.05 * np.ptp(ends[1]) / 3.92, name


@pytest.mark.parametrize("initial", ["uniform", "stationary"])
@pytest.mark.parametrize("animal", ANIMALS)
def test_hmmm_matches_swim(shared, animal, initial):
    reference = load(shared, "hmmm.json")["tracks"][animal][initial]
    model = mj.HMMM(states=2, units="degrees", first_step="zero", initial=initial)
    fit = mj.fit(model, on_the_papers_grid(shared, animal))
    assert_matches(fit, reference)
    assert fit.aic == pytest.approx(reference["aic"], abs=2e-3)
    assert (fit.decode()["state"][:-1] != reference["viterbi"]).sum() <= 2


@pytest.mark.parametrize("animal", ANIMALS)
def test_hmmm_rounds_to_the_papers_tables(shared, animal):
    model = mj.HMMM(states=2, units="degrees", first_step="zero", initial="uniform")
    estimates = mj.fit(model, on_the_papers_grid(shared, animal)).estimates
    for name, cells in load(shared, "hmmm.json")["tracks"][animal]["paper"]["estimates"].items():
        for column in ["estimate"] if name.startswith("theta") else cells:
            assert distance(name, estimates.loc[name, column], cells[column]) < 0.00051, (name, column)


def step_turn_case(shared, name, initial="estimate"):
    """The model, the tracks and moveHMM's answer."""
    reference = load(shared, "step_turn.json")["fits"][name]
    if name in ANIMALS:
        model = mj.StepTurn(2, step=mj.Weibull(), initial=initial)
        reference = reference | reference["geodesic"]
        if name == "laketrout":  # moveHMM's steps are in metres, ours in kilometres
            for key in ("loglik", "loglik_stationary"):
                reference[key] += 2186 * np.log(1000)
            for state in (1, 2):
                cells = reference["estimates"][f"step.scale[{state}]"]
                cells.update({column: value / 1000 for column, value in cells.items()})
        return model, on_the_papers_grid(shared, name), reference
    fixes, formula = pd.read_csv(shared / "data/tracks" / reference["data"]), None
    if name.startswith("elk"):
        fixes[["Easting", "Northing"]] /= 1000
        fixes["dist_water"] = (fixes["dist_water"] - fixes["dist_water"].mean()) / fixes["dist_water"].std()
    if name != "elk":
        formula = "~ dist_water" if name.startswith("elk") else "~ slope + I(slope^2)"
    return mj.StepTurn(2, transitions=formula, initial=initial), mj.read_tracks(fixes), reference


@pytest.mark.parametrize("name", ["elk", "elk_dist_water", "haggis_slope", *ANIMALS])
def test_step_turn_matches_movehmm_from_every_seed(shared, name):
    model, tracks, reference = step_turn_case(shared, name)
    for seed in range(20):
        fit = mj.fit(model, tracks, seed=seed)
        assert_matches(fit, reference)
    assert fit.n_parameters == reference["n_parameters"]
    assert (fit.decode()["state"] != reference["viterbi"]).sum() <= 2


@pytest.mark.parametrize("name", ["elk", *ANIMALS])
def test_step_turn_with_a_stationary_start_matches_movehmm(shared, name):
    model, tracks, reference = step_turn_case(shared, name, initial=None)
    geodesic = {"loglik": reference.get("loglik_stationary"), "estimates": {}}
    assert_matches(mj.fit(model, tracks), reference["stationary"] if name == "elk" else geodesic)


@pytest.mark.parametrize("name", ["elk", "elk_dist_water"])
def test_probabilities_and_residuals_match_movehmm(shared, name):
    model, tracks, reference = step_turn_case(shared, name)
    fit = mj.fit(model, tracks)
    np.testing.assert_allclose(fit.decode()[["p_1", "p_2"]], reference["state_probabilities"], atol=1e-3)
    theirs, ours = pd.DataFrame(reference["residuals"], dtype=float), fit.residuals()[["step", "turn"]]
    differ_by_design = [190, 724, 729]  # two reversals and the zero step
    np.testing.assert_allclose(ours.drop(differ_by_design), theirs.drop(differ_by_design), atol=1e-3)
    assert np.isfinite([ours["turn"][190], ours["turn"][724], ours["step"][729]]).all()
