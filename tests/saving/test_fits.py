"""A loaded fit gives what the fit gave, to the last digit."""

import json

import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from jax.scipy.stats import norm

import movejax as mj
from movejax.cli.demo import SEAL
from movejax.fitting.saving.document import checksum
from movejax.inference.surface import Surface

same = pd.testing.assert_frame_equal


def seals(seed=0):
    rng, frame = (
        np.random.default_rng(seed),
        mj.simulate(mj.HMMM(2), SEAL, 250, 2, seed=seed, step="6h").frame,
    )
    temp = np.where(rng.random(500) < 0.02, np.nan, rng.normal(5, 3, 500))
    frame = frame.assign(temp=temp, ice=rng.choice(["open", "pack"], 500))
    return mj.read_tracks(frame.drop(range(100, 110)), crs="EPSG:32620").regularize("6h")


@pytest.fixture(scope="module")
def fit():
    model = mj.HMMM(["travel", "forage"], transitions="~ poly(temp, 2) + ice", fixed={"theta[travel]": 0})
    return mj.fit(model, seals(), starts=2)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "fit.json"


def forge(path, change):
    document = json.loads(path.read_text())
    change(document["content"])
    path.write_text(json.dumps(document | {"sha256": checksum(document)}))


def test_a_loaded_fit_is_the_same_without_refitting(fit, path, monkeypatch):
    fit.save(path)
    monkeypatch.setattr(Surface, "climb", None)
    monkeypatch.setattr(Surface, "examine", None)
    loaded, first = mj.load(path), path.read_bytes()
    assert str(loaded) == str(fit)
    new = mj.read_tracks(seals(1).frame.fillna(0), crs="EPSG:32620")
    for use in (
        lambda own: own.estimates,
        lambda own: own.coefficients,
        lambda own: own.decode(),
        lambda own: own.decode(new),
        lambda own: own.residuals(),
        lambda own: own.predict({"temp": [0, 9]}),
    ):
        same(use(loaded), use(fit), check_exact=True)
    loaded.save(path)
    assert path.read_bytes() == first


def test_decoded_rows_keep_the_users_columns(fit):
    decoded, given = fit.decode(), seals().frame
    assert [*decoded] == [
        "id",
        "time",
        "x",
        "y",
        "state",
        "p_travel",
        "p_forage",
        "state_original",
        "temp",
        "ice",
    ]
    same(decoded[["temp", "ice"]], given[["temp", "ice"]])
    assert decoded["state_original"].equals(given["state"])
    assert decoded.attrs["crs"] == "EPSG:32620"


def test_own_code_is_supplied_and_checked(path):
    def model(power=2, name="mu"):
        def density(p, data):
            return -(jnp.abs(data["y"] - p[name]) ** power) / 2

        return mj.HMM(1, density, parameters={name: mj.real(0.0)})

    table = pd.DataFrame(
        {"id": [7, 3] * 25, "y": np.random.default_rng(0).normal(size=50)}, np.arange(50)[::-1]
    )
    fit = mj.fit(model(), table, starts=1)
    fit.save(path)
    same(mj.load(path, model=model()).decode(), fit.decode(), check_exact=True)
    for given, words in [(None, "density"), (model(name="m"), "only one has"), (model(1), "log-likelihood")]:
        with pytest.raises(mj.InputError, match=words):
            mj.load(path, model=given)


def test_a_model_is_not_swapped_in_silence(fit, path):
    fit.save(path)
    assert mj.load(path, model=fit.model).loglik == fit.loglik
    with pytest.raises(mj.InputError, match="not the one that was fitted"):
        mj.load(path, model=mj.HMMM(2))


def test_a_formula_in_a_file_runs_no_code(fit, path):
    fit.save(path)
    formula = f"~ I(temp + len(open({str(path.with_name('ran'))!r}, 'w').name))"
    forge(path, lambda content: content["model"]["arguments"].update(transitions=formula))
    with pytest.raises(mj.InputError, match="formula"):
        mj.load(path)
    assert list(path.parent.iterdir()) == [path]


def test_a_term_that_comes_out_differently_is_refused(fit, path):
    fit.save(path)
    forge(path, lambda content: content["learnt"]["terms"].update({"ice[pack]": [0.1, 0.3]}))
    with pytest.raises(mj.InputError, match=r"ice\[pack\] does not come out"):
        mj.load(path)


def test_the_manuals_examples_run(fit, examples, tmp_path):
    pytest.importorskip("pyogrio")
    examples("docs/saving.md", fit=fit)
    assert {"seal.json", "states.gpkg", "states.geojson"} <= {path.name for path in tmp_path.iterdir()}


def test_a_custom_fit_keeps_its_effects_and_can_derive_and_profile(path):
    def loglik(p, data):
        y, group = data
        mean = p["mu"] + p["u"][group]
        return norm.logpdf(y, mean, p["sd"][0]).sum() + norm.logpdf(p["u"], 0, p["sd"][1]).sum()

    rng, group = np.random.default_rng(0), np.arange(60) % 6
    parameters = {"mu": mj.real(0.0), "sd": mj.positive([1, 1]), "u": mj.random(np.zeros(6))}
    model = mj.Custom(loglik, parameters)
    fit = mj.fit(model, (rng.normal(3 + rng.normal(size=6)[group]), group))
    fit.save(path)
    loaded = mj.load(path, model=model)
    assert str(loaded) == str(fit)
    same(loaded.effects, fit.effects, check_exact=True)
    same(*(own.derive(lambda p: p["mu"] + p["u"]) for own in (loaded, fit)), rtol=1e-8)
    np.testing.assert_allclose(loaded.profile("sd[2]"), fit.profile("sd[2]"), rtol=1e-5)
    with pytest.raises(mj.InputError, match="free parameters"):
        mj.load(path, model=model.restated(fixed={"mu": 3}))
