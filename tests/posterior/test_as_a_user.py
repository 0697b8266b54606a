"""The manual's examples, and `movejax fit --bayes`."""

import sys

import pandas as pd
import pytest

import movejax as mj
from movejax.cli import main
from movejax.cli.demo import SEAL


@pytest.fixture(scope="module")
def tracks():
    return mj.simulate(mj.HMMM(2), SEAL, 300, step="6h", lonlat=(-60, 44))


@pytest.fixture
def run(monkeypatch, capsys, tmp_path, tracks):
    monkeypatch.chdir(tmp_path)
    tracks.frame.rename(columns={"x": "lon", "y": "lat"}).to_csv("seal.csv", index=False)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["movejax", "fit", "seal.csv", *arguments])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, *capsys.readouterr()

    return run


def test_the_manuals_examples_run(tracks, examples):
    mj.write_tracks(tracks.frame.rename(columns={"x": "lon", "y": "lat"}), "seal.csv")  # shares compiled code
    assert examples("docs/posteriors.md", tracks=tracks)["posterior"].converged


def test_the_command_writes_draws_under_the_given_prior(run):
    status, out, _ = run(
        "--bayes", "--chains", "2", "--draws", "1500", "--prior", "gamma[2] ~ uniform(0, 0.3)", "--out", "out"
    )
    draws = pd.read_csv("out/draws.csv")
    assert (status, "Mixed" in out, len(draws)) == (0, True, 3000)
    assert draws["gamma[2]"].max() < 0.3
    assert pd.read_csv("out/estimates.csv")["r_hat"].max() < 1.01
    assert mj.load("out/fit.json").draws["sigma_x"].to_numpy() == pytest.approx(draws["sigma_x"])


def test_each_track_gets_a_posterior_in_a_folder_of_its_own(run, tracks, tmp_path, monkeypatch):
    monkeypatch.setattr("movejax.report.rendering.page_of", lambda _: "a page")
    frame = tracks.frame.rename(columns={"x": "lon", "y": "lat"})
    pd.concat([frame.assign(id="../a b"), frame[:5].assign(id="short")]).to_csv("seal.csv", index=False)
    status, out, _ = run("--bayes", "--each", "--draws", "20", "--out", "out")
    assert (status, "could not be sampled. The data are too short" in out) == (3, True)
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["1-_a_b"]
    assert len(pd.read_csv("out/1-_a_b/draws.csv")) == 4 * 20


def test_chains_that_have_not_mixed_exit_with_3(run):
    status, out, _ = run("--bayes", "--draws", "20")
    assert (status, "Not mixed" in out) == (3, True)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--draws", "100"], "Add --bayes"),
        (["--bayes", "--each", "--workers", "2"], "without --bayes"),
        (["--bayes", "--prior", "gamma=beta"], "has the form"),
        (["--bayes", "--prior", "gamma ~ beta(2)"], "shape1, shape2"),
    ],
)
def test_mistakes_exit_with_2(run, arguments, words):
    status, _, error = run(*arguments)
    assert (status, words in error) == (2, True)
