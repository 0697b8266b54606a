"""With one normal state, random effects and smooths make a model that is known in closed form."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import multivariate_normal

import movejax as mj

MODEL = mj.HMM(1, {"y": mj.Normal(mean="~ x + s(t, k=6) + (1 + x | id)")})


@pytest.fixture(scope="module")
def data():
    rng, ids = np.random.default_rng(0), np.arange(12).repeat(25)
    x, t = rng.normal(size=300), rng.uniform(0, 6, 300)
    u = rng.multivariate_normal([0, 0], [[1, 0.3], [0.3, 0.4]], 12)[ids]
    return pd.DataFrame(
        {"id": ids, "x": x, "t": t, "y": np.sin(t) + u[:, 0] + u[:, 1] * x + rng.normal(0, 0.5, 300)}
    )


@pytest.fixture(scope="module")
def fit(data):
    return mj.fit(MODEL, data)


def exact(fit, p, data, new):
    """The log-likelihood, and the mean and variance of the predictor at new rows, given the parameters."""
    a, b, rho, wiggle = (
        p[f"y.mean[1].{n}"] for n in ("sd(intercept|id)", "sd(x|id)", "cor(intercept,x|id)", "sd(s(t, k=6))")
    )
    rows, n = pd.concat([data, new], ignore_index=True), len(data)
    z, basis = (
        np.column_stack([np.ones(len(rows)), rows["x"]]),
        fit.specification.random["s(t, k=6)"].apply(rows),
    )
    ids = rows["id"].to_numpy()
    same = (ids[:, None] == ids) & np.isin(ids, data["id"])
    prior = same * (z @ [[a * a, rho * a * b], [rho * a * b, b * b]] @ z.T) + wiggle**2 * basis.T @ basis
    mean = (p["y.mean[1].intercept"] + p["y.mean[1].x"] * rows["x"] + p["y.mean[1].t"] * rows["t"]).to_numpy()
    total = prior[:n, :n] + p["y.sd[1]"] ** 2 * np.eye(n)
    gain = np.linalg.solve(total, prior[:n, n:]).T
    loglik = multivariate_normal.logpdf(data["y"], mean[:n], total)
    return loglik, mean[n:] + gain @ (data["y"] - mean[:n]), np.diag(prior[n:, n:] - gain @ prior[:n, n:])


def test_likelihood_curves_and_bands_are_exact(fit, data):
    new, p = pd.DataFrame({"id": [3, 7, 99], "x": [1.5, -1, 1], "t": [1, 7, 2.5]}), fit.estimates["estimate"]
    loglik, means, variances = exact(fit, p, data, new)
    assert fit.loglik == pytest.approx(loglik, abs=1e-6)
    shifts = 1e-5 * pd.DataFrame(np.eye(len(p)), p.index, p.index)
    moved = [exact(fit, p + shifts[name], data, new) for name in p.index]
    gradient, slopes = (
        np.array([m[0] - loglik for m in moved]) / 1e-5,
        (np.array([m[1] for m in moved]) - means) / 1e-5,
    )
    assert gradient @ fit.covariance @ gradient < 1e-4
    predicted = fit.predict(new).query("parameter == 'y.mean[1]'")
    np.testing.assert_allclose(predicted["estimate"], means, atol=1e-6)
    np.testing.assert_allclose(
        predicted["se"] ** 2, variances + np.diag(slopes.T @ fit.covariance @ slopes), rtol=1e-3
    )


def test_units_and_origins_change_nothing(fit, data):
    other = mj.fit(MODEL, data.assign(x=1000 * data["x"] + 1e6, t=data["t"] / 1e4 - 3, y=data["y"] * 1e3))
    assert other.converged
    assert other.loglik + 300 * np.log(1e3) == pytest.approx(fit.loglik, abs=1e-4)
    np.testing.assert_allclose(*(f.estimates.loc["y.mean[1].sd(x|id)"] for f in (other, fit)), rtol=5e-3)


def test_a_straight_line_and_a_perfect_correlation_are_on_the_boundary(data):
    noise = np.random.default_rng(1).normal(0, 0.5, 25)
    x, t = np.tile(data["x"][:25], 12), np.tile(data["t"][:25], 12)
    free = np.column_stack([np.ones(25), x[:25], *(t[:25] ** power for power in range(1, 9))])
    noise = np.tile(noise - free @ np.linalg.lstsq(free, noise)[0], 12)
    fit = mj.fit(MODEL, data.assign(x=x, t=t, y=t + (data["id"] - 5.5) * (1 - x / 2) + noise))
    ends = {"y.mean[1].sd(s(t, k=6))": 0, "y.mean[1].cor(intercept,x|id)": -1}
    assert (fit.converged, fit.on_boundary) == (True, list(ends))
    assert fit.estimates["estimate"][list(ends)].tolist() == list(ends.values())
