"""The manual's examples run, and what it says of the code holds."""

import pkgutil
import re
import tomllib
from pathlib import Path

import numpy as np
import pytest

import movejax as mj

ROOT = Path(__file__).parents[1]
PAGES = {
    path.relative_to(ROOT).as_posix(): path.read_text(encoding="utf-8")
    for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
}
# Some pages are run beside the tests whose data and compiled code they share. Any other is run below.
SPOKEN_FOR = {
    page
    for path in ROOT.glob("tests/**/test_*.py")
    for page in re.findall(r'\bexamples\(\s*"(docs/[\w-]+\.md)"', path.read_text(encoding="utf-8"))
}


@pytest.fixture(scope="module")
def fit():
    return mj.fit(mj.HMMM(2), ROOT / "docs/seal.csv", step="6h")


@pytest.mark.parametrize("page", [page for page in PAGES if "```" in PAGES[page] and page not in SPOKEN_FOR])
def test_examples_run(page, examples, fit):
    assert examples(page, fit=fit)["fit"].converged


def test_getting_started_shows_what_its_examples_give(examples):
    fit, page = examples("docs/index.md")["fit"], PAGES["docs/index.md"]
    shown = [
        re.search(rf"^{re.escape(name)} +(.*)", page, re.MULTILINE)[1].split() for name in fit.estimates.index
    ]
    np.testing.assert_allclose(np.array(shown, float), fit.estimates, rtol=5e-3)
    assert f"{fit.loglik:,.3f}" in page
    assert all(Path(name).exists() for name in ("results/report.html", "results/states.csv", "overview.png"))


def test_checking_a_fit_writes_its_report_and_map(examples, fit, tmp_path):
    examples("docs/checking.md", fit=fit)
    assert {path.name for path in tmp_path.iterdir()} == {"seal.csv", "report.html", "map.pdf"}


def test_every_page_is_in_the_site_and_the_readme():
    sections = tomllib.loads((ROOT / "zensical.toml").read_text(encoding="utf-8"))["project"]["nav"]
    in_site = {f"docs/{page}" for section in sections for pages in section.values() for page in pages}
    in_readme = set(re.findall(r"^\| \[.*?\]\((.*?)\)", PAGES["README.md"], re.MULTILINE))
    assert in_site == in_readme == PAGES.keys() - {"README.md"}


def test_the_api_page_lists_every_public_name():
    assert sorted(re.findall(r"^::: movejax\.(\w+)$", PAGES["docs/api.md"], re.MULTILINE)) == sorted(
        mj.__all__
    )


LIMITS = {
    "Rows read": "tracks.limits:MAX_ROWS",
    "Rows of a grid": "tracks.limits:MAX_GRID_ROWS",
    "Fixes and rows with latent positions": "tracks.latent:MOST_FIXES_AND_ROWS",
    "States": "models.model:MOST_STATES",
    "States with latent positions": "models.observations.latent_walk:MOST_STATES",
    "Parameters": "models.problem:MOST_PARAMETERS",
    "Categories of a `Categorical`": "distributions.discrete:MOST_CATEGORIES",
    "Semi-Markov horizon": "models.processes.semimarkov:LONGEST_HORIZON",
    "Lengths in a `FreeDwell`": "distributions.dwell:MOST_FREE_LENGTHS",
    "Characters in a formula": "models.formulas.syntax:LONGEST_FORMULA",
    "Columns of a formula": "models.formulas.syntax:MOST_COLUMNS",
    "Correlated effects in a term": "models.formulas.groupings:MOST_CORRELATED",
    "Knots of a smooth": "models.formulas.random_syntax:MOST_KNOTS",
    "Effects in formulas": "models.mixed.problem:MOST_SHARED",
    "Effects of a `Custom` model that all interact": "inference.laplace.sparsity:MOST_DENSE",
    "Derived quantities times random effects": "fitting.results.derivation:MOST_DERIVATIVES",
    "Starts": "fitting.fit:MOST_STARTS",
    "Bootstrap replicates": "fitting.batch.bootstrap:MOST_REPLICATES",
    "Draws of a corrected track": "fitting.measurement.positions:MOST_DRAWS",
    "Behaviours": "supervised.labels:MOST_STATES",
    "Categories of a column": "supervised.inputs:MOST_LEVELS",
    "Splits": "supervised.splits:MOST_SPLITS",
}


def test_the_stated_limits_are_those_of_the_code():
    stated = dict(re.findall(r"^\| (.+?) \| ([\d,]*\d)", PAGES["docs/limits.md"], re.MULTILINE))
    actual = {what: f"{pkgutil.resolve_name(f'movejax.{name}'):,}" for what, name in LIMITS.items()}
    assert {what: stated[what] for what in LIMITS} == actual
