"""`--out`, `movejax decode` and `movejax simulate`, as a shell sees them."""

import io
import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import movejax as mj
from movejax.cli import main
from movejax.cli.demo import SEAL
from movejax.cli.output import FILES


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    """In a folder with seal.csv."""
    monkeypatch.chdir(tmp_path)

    def run(line):
        monkeypatch.setattr(sys, "argv", ["movejax", *line.split()])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, *capsys.readouterr()

    frame = mj.simulate(mj.HMMM(2), SEAL, 1000, step="6h", lonlat=(-60, 44)).frame
    frame.rename(columns={"x": "lon", "y": "lat", "state": "truth"}).to_csv("seal.csv", index=False)
    return run


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_a_saved_fit_decodes_and_simulates(run):
    assert run("fit seal.csv --starts 1 --out results")[0] == 0
    assert sorted(path.name for path in contents("results")) == sorted(FILES)
    states = Path("results/states.csv").read_text()
    assert states.startswith("id,time,x,y,state,p_1,p_2,truth,crs\n1,2020-01-01T00:00:00Z,")
    assert run("decode results/fit.json seal.csv")[:2] == run("decode results/fit.json")[:2] == (0, states)
    assert run("decode results/fit.json seal.csv --out new")[:2] == (0, "")
    assert Path("new/states.csv").read_text() == states
    run("decode results/fit.json --out states.geojson")
    first = json.loads(Path("states.geojson").read_text())["features"][0]
    assert first["geometry"]["coordinates"] == [-60, 44]

    drawn = pd.read_csv(io.StringIO(run("simulate results/fit.json --steps 500 --tracks 2 --seed 3")[1]))
    expected = mj.load("results/fit.json").simulate(500, 2, seed=3).frame
    np.testing.assert_allclose(drawn[["x", "y", "state"]], expected[["x", "y", "state"]])

    finer = pd.read_csv("seal.csv").assign(time=pd.date_range("2021", periods=1000, freq="3h"))
    finer.to_csv("finer.csv", index=False)
    status, out, err = run("decode results/fit.json finer.csv")
    assert (status, out.count("\n"), "regularised to 6h" in err) == (0, 501, True)


def test_lon_lat_in_our_own_files_is_read_back_as_lon_lat(run):
    run("fit seal.csv --starts 1 --out results")
    fit = mj.load("results/fit.json")
    assert run("fit results/states.csv --starts 1")[1].strip() == str(fit)
    states = fit.decode()
    centred = states.assign(x=states["x"] + 60, y=states["y"] - 44)
    assert mj.read_tracks(states).geographic and not mj.read_tracks(centred).geographic
    mj.write_tracks(centred, "centred.csv")
    assert not mj.read_tracks("centred.csv").geographic
    Path("piped.csv").write_text(run("simulate results/fit.json --steps 1000")[1])
    run("simulate results/fit.json --steps 1000 --out drawn.csv")
    mj.write_tracks(mj.fit_each(fit.model, "seal.csv", starts=1).decode(), "each.csv")
    for name in ("piped.csv", "drawn.csv", "each.csv"):
        status, out, _ = run(f"decode results/fit.json {name}")
        assert (status, out.partition("\n")[0].count("crs")) == (0, 1)


def test_planar_tracks_take_their_system_when_exported(run):
    planar = pd.read_csv("seal.csv").eval("x = 5e5 + 1e3 * (lon + 60)\ny = 1e3 * (lat - 44)")
    mj.fit(mj.HMMM(2), planar[["time", "x", "y"]], starts=1).save("planar.json")
    for command in ("decode", "simulate"):
        assert "--crs" in run(f"{command} planar.json --out map.geojson")[2]
        run(f"{command} planar.json --out map.geojson --crs EPSG:32631")
        first = json.loads(Path("map.geojson").read_text())["features"][0]
        assert first["geometry"]["coordinates"] == pytest.approx([3, 0])


def test_every_kind_of_result_decodes(run):
    folder = Path(__file__).parents[1] / "saving/version_1"
    pd.read_csv("seal.csv")[:80].to_csv("short.csv", index=False)
    for name, more in {"batch": [], "posterior": [], "trained": ["bouts.csv", "effort.csv"]}.items():
        shutil.copy(folder / f"{name}.json", ".")
        assert run(f"decode {name}.json short.csv --max-gap 12h --out {name}")[0] == 0
        assert sorted(path.name for path in contents(name)) == [*more, "states.csv"]
        assert pd.read_csv(f"{name}/states.csv")["truth"].equals(pd.read_csv("short.csv")["truth"])
    assert "Choose one with --id" in run("simulate batch.json")[2]
    assert "no model of movement" in run("simulate trained.json")[2]


def test_mistakes_and_interruptions_change_no_file(run, monkeypatch):
    run("fit seal.csv --starts 1 --out results")
    Path("cut.json").write_bytes(Path("results/fit.json").read_bytes()[:-20])
    Path("link.csv").symlink_to("seal.csv")
    before = contents(".")
    for line, words in {
        "decode results/fit.json seal.csv --out seal.csv": "overwrite an input",
        "decode results/fit.json link.csv --out new/../seal.csv": "overwrite an input",
        "decode results/fit.json results/states.csv --crs EPSG:4326 --out results": "overwrite an input",
        "decode results/fit.json seal.csv --out states.shp": "cannot be a .shp",
        "decode seal.csv seal.csv": "not a result that movejax saved",
        "decode cut.json seal.csv --out new": "cut off",
        "simulate nothing.json": "Cannot read nothing.json",
        "simulate results/fit.json --steps 0 --out new": "positive whole numbers",
        "simulate results/fit.json --id 1": "single result",
    }.items():
        status, out, err = run(line)
        assert (status, out, words in err) == (2, "", True), err

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(mj.Fit, "save", interrupt)
    assert run("fit seal.csv --states a,b --starts 1 --out results")[0] == 130
    assert contents(".") == before
