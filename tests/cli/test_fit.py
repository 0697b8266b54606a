"""`movejax demo` and `movejax fit`, as a shell sees them."""

import sys

import numpy as np
import pandas as pd
import pytest

import movejax as mj
from movejax.cli import main
from movejax.cli.demo import SEAL
from movejax.cli.models import build_model
from movejax.cli.output import CHECKSUMS, FILES, report


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["movejax", *arguments])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, *capsys.readouterr()

    return run


@pytest.fixture(scope="module")
def fixes():
    frame = mj.simulate(mj.HMMM(2), SEAL, 1000, step="6h", lonlat=(-60, 44)).frame
    temp = np.random.default_rng(0).normal(size=1000)
    return frame.drop(columns="state").rename(columns={"x": "lon", "y": "lat"}).assign(temp=temp)


def test_demo_recovers_the_simulated_seal(run):
    status, out, _ = run("demo", "--out", "results")
    estimates = pd.read_csv("results/estimates.csv", index_col=0)
    assert (status, "Converged" in out) == (0, True)
    assert estimates.loc["gamma[travel]", "estimate"] == pytest.approx(0.8, abs=0.06)


def test_fit_writes_the_librarys_tables_and_keeps_ids_as_text(run, fixes):
    fixes.assign(id="=1+1").to_csv("seal.csv", index=False)
    status, out, err = run("fit", "seal.csv", "--step", "6h", "--out", "deep/results")
    fit = mj.fit(mj.HMMM(2), mj.read_tracks("seal.csv").regularize("6h"))
    states = pd.read_csv("deep/results/states.csv")
    assert (status, out.strip(), "Wrote" in err) == (0, str(fit), True)
    np.testing.assert_allclose(pd.read_csv("deep/results/estimates.csv", index_col=0), fit.estimates)
    np.testing.assert_allclose(states[["x", "y", "state", "p_1"]], fit.decode()[["x", "y", "state", "p_1"]])
    assert set(states["id"]) == {"'=1+1"}


def test_step_turn_takes_distributions_and_formulas(run, fixes):
    fixes.to_csv("seal.csv", index=False)
    options = [
        "--model",
        "step-turn",
        "--step-distribution",
        "weibull",
        "--turn-distribution",
        "wrapped-cauchy",
    ]
    options += ["--transitions", "~ temp", "--formula", "step.scale ~ hour", "--fix", "turn.mean[fast]=0"]
    status, out, _ = run("fit", "seal.csv", *options, "--states", "slow,fast")
    step, turn = mj.Weibull(scale="~ hour"), mj.WrappedCauchy(mean={"fast": 0})
    model = mj.StepTurn(["slow", "fast"], step, turn, transitions="~ temp")
    assert (status, out.strip()) == (0, str(mj.fit(model, "seal.csv")))


@pytest.mark.parametrize(
    ("change", "options", "words"),
    [
        (lambda frame: frame.drop(columns="lat"), [], ["latitude", "--y"]),
        (lambda frame: pd.DataFrame(), [], ["empty"]),
        (lambda frame: frame[:6], [], ["too short", "Pool more tracks"]),
        (lambda frame: frame.assign(lon=3.0, lat=50.0), [], ["stationary", "Check"]),
        (lambda frame: frame.assign(lon=3.0, lat=50.0), ["--model", "step-turn"], ["stationary", "Check"]),
        (lambda frame: frame.assign(lat=frame["lat"].mask(frame.index == 4, 95)), [], ["95", "row 6"]),
        (lambda frame: frame, ["--step", "6"], ["no unit"]),
        (lambda frame: frame, ["--seed", "-1"], ["seed"]),
        (lambda frame: frame, ["--step-distribution", "weibull"], ["not an option of --model hmmm"]),
        (lambda frame: frame, ["--formula", "gama ~ temp"], ["'gama'", "'gamma'"]),
        (lambda frame: frame, ["--out", "states.csv"], ["not a folder"]),
        (lambda frame: frame, ["--out", "."], ["overwrite an input"]),
    ],
)
def test_bad_input_gives_one_message_and_writes_nothing(run, fixes, tmp_path, change, options, words):
    change(fixes).to_csv("states.csv", index=False)
    status, out, err = run("fit", "states.csv", "--out", "results", *options)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert all(word in err for word in words), err
    assert [path.name for path in tmp_path.iterdir()] == ["states.csv"]


def test_a_fit_that_does_not_converge_exits_with_3(run, fixes):
    options = ["--model", "step-turn", "--step", "6h", "--max-gap", "none", "--states", "1"]
    fixes[[True] + [False] * 998 + [True]].to_csv("line.csv", index=False)
    status, out, _ = run("fit", "line.csv", *options)
    assert (status, "Not converged" in out) == (3, True)


@pytest.mark.parametrize(
    ("dwell", "formula", "expected"),
    [
        ("poisson,gamma", "duration.mean ~ x", [mj.Poisson(), mj.Gamma(mean="~ x")]),
        ("poisson,geometric", "dwell.mean[2] ~ x", [mj.Poisson(), mj.Geometric(mean="~ x")]),
        ("free:3,weibull", "dwell.tail ~ x", [mj.FreeDwell(3, tail="~ x"), mj.Weibull()]),
    ],
)
def test_a_dwell_formula_goes_to_the_states_that_have_its_parameter(dwell, formula, expected):
    model = build_model("hmmm", "2", [formula], [], dwell, {}, {}, {})
    assert [family.distribution for family in model.process.dwells.families] == expected


def test_each_writes_a_row_for_every_track_and_clears_its_checkpoint(run, fixes, tmp_path):
    fixes.assign(id=np.repeat(["a", "b", "c", "short"], [330, 330, 335, 5])).to_csv("seals.csv", index=False)
    status, out, err = run("fit", "seals.csv", "--each", "--starts", "1", "--step", "6h", "--out", "results")
    table = pd.read_csv("results/estimates.csv", index_col="id")
    assert (status, "3 converged, 1 failed" in out) == (3, True)
    assert "Use this result with care: see report.html on failures" in err
    assert "too short" in table.loc["short", "message"]
    assert table["gamma[1]"].iloc[:3].to_numpy() == pytest.approx(0.8, abs=0.1)
    assert len(pd.read_csv("results/intervals.csv")) == 3 * 10
    assert len(pd.read_csv("results/states.csv")) == 995
    assert [path.name for path in tmp_path.glob("results/.*")] == [CHECKSUMS]


def test_a_reused_folder_loses_only_the_tables_that_movejax_wrote(fixes, tmp_path, capsys, monkeypatch):
    fit = mj.fit(mj.HMMM(2), mj.read_tracks(fixes))
    monkeypatch.setattr("movejax.report.rendering.page_of", lambda _: "a page")
    (tmp_path / "bouts.csv").write_text("the user's own")
    report(fit, tmp_path, dict.fromkeys(["draws.csv", "intervals.csv"], fit.estimates))
    (tmp_path / "intervals.csv").write_text("edited since")
    capsys.readouterr()
    report(fit, tmp_path)
    assert {path.name for path in tmp_path.iterdir()} == {*FILES, "bouts.csv", "intervals.csv"}
    assert (tmp_path / "intervals.csv").read_text() == "edited since"
    told = capsys.readouterr().err
    assert "Removed draws.csv" in told and "intervals.csv is not from this result" in told
