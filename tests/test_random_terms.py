"""Random terms short of fitting: their syntax, spline bases, layout, and the density given the effects."""

from dataclasses import replace

import jax
import numpy as np
import pandas as pd
import pytest
from scipy.interpolate import CubicSpline

import movejax as mj
from movejax.models.custom.problem import CustomProblem
from movejax.models.formulas.design import Coding
from movejax.models.formulas.splines import Spline
from movejax.models.formulas.syntax import parse
from movejax.models.mixed.bundles import Bundled
from movejax.models.mixed.problem import Joint, MixedProblem
from movejax.models.parameters.naming import find
from movejax.models.problem import Problem
from movejax.models.specification import as_rows


def gaussian(transitions=None, mean=None, states=2, **options):
    return mj.HMM(states, {"y": mj.Normal(mean=mean)}, transitions=transitions, **options)


@pytest.fixture(scope="module")
def table():
    rng, rows = np.random.default_rng(0), np.arange(360)
    columns = {"id": rows // 60, "day": rows // 2, "wet": rows % 2, "site": np.where(rows % 3, "bay", "sea")}
    return pd.DataFrame(columns | {"x": rng.normal(size=360), "y": rng.normal(size=360)})


def problem_of(model, data):
    return Problem(model, as_rows(model, data))


@pytest.mark.parametrize(
    ("formula", "fixed", "random"),
    [
        ("~ (1|id)", "1", ["(1 | id)"]),
        ("~ temp + (x | `tag id`) - 1", "temp", ["(1 + x | tag id)"]),
        ("~ (1 + x || id)", "1", ["(1 | id)", "(0 + x | id)"]),
        ("~ (1 | colony/id)", "1", ["(1 | colony)", "(1 | colony:id)"]),
        ("~ x + s(x) + s(log(d), k=5)", "1 + x + log(d)", ["s(x)", "s(log(d), k=5)"]),
        ("~ s(hour, period = 24.0, k=9)", "1", ["s(hour, period=24)"]),
        ("~ cos(x) + `s(x) | y`", "1 + cos(x) + s(x) | y", []),
    ],
)
def test_random_terms_are_cut_from_the_fixed_ones(formula, fixed, random):
    parsed = parse(formula)
    assert (str(parsed.formula), [term.label for term in parsed.random]) == (fixed, random)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("~ x:(1 | id)", "a term of its own"),
        ("~ site * s(x)", "a term of its own"),
        ("~ x - (1 | id)", "not taken away"),
        ("~ (1 | )", r"is written \(1 \| id\)"),
        ("~ (s(x) | id)", "cannot hold another"),
        ("~ s(x, by=site)", "one covariate"),
        ("~ s(x, period=0)", "positive period"),
        ("~ s(x, k=500)", "from 4 to 50"),
        ("~ s(site)", "one column of numbers"),
        ("~ s(wet)", "3 distinct values"),
        ("~ (1 | tag)", "no column 'tag'"),
        ("~ (1 | id) + (1 + x | id)", r"both have beta\[1,2\].sd\(intercept\|id\)"),
        ("~ (poly(x, 7) | id)", "the limit is 6"),
        ("~ (1 | day)", "360 random effects that are not independent"),
        ("~ s(__import__('os').getpid())", "not arithmetic"),
        ("~ (I(open('x')) | id)", "not arithmetic"),
        ("~ (1 | print(id))", "is written"),
    ],
)
def test_random_terms_that_cannot_work_are_refused(table, formula, message):
    with pytest.raises(mj.InputError, match=message):
        mj.fit(gaussian(formula), table)


def test_one_individual_has_no_variance_to_estimate(table):
    with pytest.raises(mj.InputError, match="two or more levels of id"):
        mj.fit(gaussian("~ (1 | id)"), table[:60])


def test_products_of_bases_are_refused_before_they_are_built(table):
    with pytest.raises(mj.InputError, match="27,001 columns"):
        Coding.learn("~ poly(x, 30):poly(y, 30):poly(day, 30)", table)


@pytest.mark.parametrize("formula", ["~ s(x)", "~ s(x, period=2.5, k=7)"])
def test_a_basis_is_cubic_splines_that_are_orthonormal_under_the_penalty(table, formula):
    (term,) = parse(formula).random
    spline, columns = Spline.learn(term, table)
    curves = CubicSpline(spline.knots, spline.values, 1, "periodic" if term.period else "natural")
    np.testing.assert_allclose(columns, curves(table["x"]), atol=1e-12)
    fine = np.linspace(spline.knots[0], spline.knots[-1], 100_001)
    penalty = np.trapezoid(curves(fine, 2)[:, None] * curves(fine, 2), fine)
    np.testing.assert_allclose(penalty / penalty[0, 0], np.eye(term.knots - 2), atol=1e-6)
    np.testing.assert_allclose([*columns.mean(1), (columns**2).sum(0).mean() - 1], 0, atol=1e-12)
    end = spline.knots[-1]
    beyond = curves(7.0) if term.period else curves(end) + 7 * curves(end, 1)
    np.testing.assert_allclose(spline.apply(pd.DataFrame({"x": [end + 7]}))[:, 0], beyond, atol=1e-9)


def test_only_a_factor_that_is_constant_along_segments_is_independent_by_level(table):
    structure = MixedProblem(problem_of(gaussian("~ (1 + x | id) + (1 | site)"), table)).surface.structure
    assert (structure.local.shape, structure.shared.shape) == ((4, 6), (4,))


def test_scales_can_be_fixed_or_shared(table):
    restrictions = {"shared": "beta.sd(intercept|id)", "fixed": {"y.mean[2].sd(s(x))": 0.25}}
    mixed = MixedProblem(problem_of(gaussian("~ (1 | id)", "~ s(x)", **restrictions), table))
    coordinates, layout = mixed.surface.coordinates, mixed.specification.layout
    assert coordinates.rank == mixed.plain.surface.coordinates.rank + 2
    coefficients = np.array(jax.jit(coordinates.chart.coefficients)(1.0 + np.arange(coordinates.size)))
    up, down = (
        coefficients[find(layout, f"beta[{move}].sd(intercept|id)").position] for move in ("1,2", "2,1")
    )
    assert up == down != 0
    assert coefficients[find(layout, "y.mean[2].sd(s(x))").position] == 0.25


def test_relabelling_carries_the_effects(table):
    model = gaussian("~ (1 + x | id)", "~ s(x, k=4) + (1 | site)", states=3)
    problem = problem_of(model, table[:130])
    layout, design = problem.specification.layout, problem.series.arrays["design"]
    whole = np.random.default_rng(1).normal(size=layout.size + layout.effects.size)
    whole[layout.unused], order = 0, np.array([2, 0, 1])
    values = jax.jit(layout.values)
    before, after = (
        values(whole, design),
        values(layout.effects.positive(layout.permuted(whole, order)), design),
    )
    np.testing.assert_allclose(after["transition"], np.array(before["transition"])[np.ix_(order, order)])
    np.testing.assert_allclose(after["y.mean"], np.array(before["y.mean"])[order])
    lopsided = problem_of(gaussian({(1, 2): "~ (1 | id)"}), table).specification.layout
    assert lopsided.permuted(np.ones(lopsided.size + 6), np.array([1, 0])) is None


def test_effects_with_a_forbidden_move_are_a_factor_by_another_name(table):
    coded = table.assign(id=table["id"].astype(str))
    random, plain = (
        problem_of(gaussian(f, states=3, forbid=[(1, 3), (2, 2)]), coded) for f in ("~ (1 | id)", "~ 0 + id")
    )
    layout, other = random.specification.layout, plain.specification.layout
    whole, coefficients = (
        np.random.default_rng(2).normal(size=layout.size + layout.effects.size),
        np.zeros(other.size),
    )
    whole[layout.unused] = 0
    for component in layout.effects.components:
        (entry,) = (own for own in other.entries if own.name == component.entry)
        mean = whole[find(layout, f"{entry.name}.intercept").position]
        coefficients[entry.positions] = mean + whole[component.scales] * whole[component.noise]
    np.testing.assert_allclose(
        jax.jit(layout.values)(whole, random.series.arrays["design"])["transition"],
        jax.jit(other.values)(coefficients, plain.series.arrays["design"])["transition"],
    )


def test_bundles_give_the_same_density_and_derivatives(table, monkeypatch):
    monkeypatch.setattr("movejax.models.mixed.bundles.BUNDLE_ROWS", 1)
    uneven = pd.concat([table] * 4, ignore_index=True).assign(id=np.sqrt(np.arange(1440)) // 4)
    problem = problem_of(gaussian("~ (1 + x | id)", {1: "~ s(x, k=4) + (1 | site)"}), uneven)
    likelihood, layout = problem.specification.likelihood, problem.specification.layout
    point = np.split(np.random.default_rng(3).normal(size=layout.size + layout.effects.size), [layout.size])

    def derivatives(joint, arrays):
        evaluate = jax.value_and_grad(joint, (0, 1), has_aux=True)
        return jax.jvp(lambda effects: evaluate(point[0], effects, arrays), point[1:], [np.cos(point[1])])

    results = []
    for way in (likelihood, Bundled.of(likelihood, problem.series.arrays)):
        arrays = way.pack(problem.series.arrays)
        results.append(jax.jit(derivatives, static_argnums=0)(Joint(way), arrays))
    assert len(arrays["starts"]) > 2
    for whole, bundled in zip(*map(jax.tree.leaves, results), strict=True):
        np.testing.assert_allclose(bundled, whole, rtol=1e-9, atol=1e-9)


def test_simulation_draws_effects_with_the_given_covariance():
    model = gaussian(mean="~ (1 + x | id)", states=1)
    spreads = {"y.mean.sd(intercept|id)": 2, "y.mean.sd(x|id)": 0.5, "y.mean.cor(intercept,x|id)": -0.6}
    drawn = mj.simulate(model, {"y.mean": 1, "y.sd": 1e-6} | spreads, 2, 3000, covariates={"x": [0, 1]})
    at_zero, at_one = drawn["y"].to_numpy().reshape(-1, 2).T
    np.testing.assert_allclose(np.cov(at_zero, at_one - at_zero), [[4, -0.6], [-0.6, 0.25]], rtol=0.1)
    with pytest.raises(mj.InputError, match=r"needs a value for .*sd\(x\|id\)"):
        mj.simulate(model, {"y.mean": 1, "y.sd": 1}, 2, covariates={"x": [0, 1]})
    with pytest.raises(mj.InputError, match="between -1 and 1"):
        mj.simulate(model, spreads | {"y.mean.cor(intercept,x|id)": 2}, 2, covariates={"x": [0, 1]})


def test_a_climb_ends_near_a_pole_of_the_laplace_approximation():
    def splitting(p, _):  # the effect has the variance 1 / (1 - a), and past a = 1 two modes
        return -(1 - p["a"]) * p["u"] ** 2 / 2 - p["u"] ** 4

    model = mj.Custom(splitting, {"a": mj.real(0.0), "u": mj.random(0.0)})
    problem = CustomProblem(model, np.zeros(1), {})
    surface, start = problem.surface, problem.surface.coordinates.point(problem.start)
    chased, ended = surface.climb(start), replace(surface, widest=10).climb(start)
    assert 0.9 < ended.coefficients[0] < chased.coefficients[0] <= 1
    assert ended.evaluations < chased.evaluations / 2
