"""Values and tables come back exactly; files that are wrong are refused."""

import collections
import datetime
import json
import subprocess
import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import movejax as mj
from movejax.fitting.saving import Saveable, fingerprint
from movejax.fitting.saving.document import checksum


class Box(Saveable, kind="box for tests"):
    def __init__(self, value):
        self.value = value

    def saved(self):
        return {"value": self.value}

    @classmethod
    def restored(cls, content):
        return cls(content["value"])


@pytest.fixture
def path(tmp_path):
    return tmp_path / "fit.json"


@pytest.fixture
def again(path):
    def again(value, **options):
        Box(value).save(path)
        json.loads(path.read_text(), parse_constant=pytest.fail)
        return mj.load(path, **options).value

    return again


def forge(path, value):
    """A file with any content and the right checksum."""
    document = {"format": "movejax", "version": 1, "kind": Box.kind, "content": {"value": value}}
    path.write_text(json.dumps(document | {"sha256": checksum(document)}))


@pytest.mark.parametrize("size", [0, 6, 6000])
@pytest.mark.parametrize("dtype", [bool, np.int8, np.int64, np.uint64, np.float32, ">f8", complex])
def test_arrays_are_exact(again, size, dtype):
    dtype, rng = np.dtype(dtype), np.random.default_rng(0)
    array = (
        np.frombuffer(rng.bytes(size * dtype.itemsize), dtype)
        if dtype.kind != "b"
        else rng.random(size) < 0.5
    )
    array = array.reshape(3, size // 3).T.copy()
    if dtype.kind == "f" and size:
        array[0] = np.nan, np.inf, -np.inf
    back = again(array)
    assert back.dtype.name == dtype.name
    np.testing.assert_array_equal(back, array)


@pytest.mark.parametrize("rows", [4, 2000])
def test_tables_keep_their_types_and_index(again, rows):
    row = np.arange(rows)
    times = pd.Series(pd.date_range("2020-03-28", periods=rows, freq="1441s", unit="us")).mask(row == 1)
    table = pd.DataFrame(
        {
            "id": pd.Categorical(np.where(row % 2, "007", "<b>ø</b>"), ["<b>ø</b>", "007", "unused"], True),
            "naive": times,
            "oslo": times.dt.tz_localize("UTC").dt.tz_convert("Europe/Oslo").dt.as_unit("ns"),
            "offset": times.dt.tz_localize(datetime.timezone(datetime.timedelta(hours=-5))),
            "lag": times - times[0],
            "text": pd.Series([f"海 {n}\0\n" for n in row]).mask(row == 2),
            "nothing": pd.Series([None] * rows, dtype="str"),
            "count": pd.Series(row, dtype="Int64").mask(row == 3),
            "flag": pd.Series(row % 2 == 0, dtype="boolean").mask(row == 3),
            "mixed": pd.Series([1, "1", 2.5, np.nan] * (rows // 4)),
            "$": row / 3,
            7: pd.Categorical(row % 3),
        }
    )
    for indexed in (table, table[::-1], table.set_index(["id", "oslo"]), table.set_index("naive"), table[:0]):
        pd.testing.assert_frame_equal(again(indexed), indexed)


def test_other_objects_in_a_table_are_kept_as_text(again):
    cells = [Decimal("1.5"), datetime.date(2020, 1, 2), [1, 2], pd.Interval(0, 1)]
    table = pd.DataFrame({"odd": cells, "bins": pd.cut([1, 2, 3, 4], 2)})
    assert again(table).to_numpy().tolist() == table.map(str).to_numpy().tolist()


def test_plain_values_come_back(again):
    value = {"$": "x", (1, 2): [None, True, 2**70, 0.1, -np.inf], 3: pd.Timedelta("6h")}
    value["when"] = pd.Timestamp("2020-06-01 12:00:00.5", tz="Europe/Oslo")
    assert again(value) == value


def test_records_keep_their_members_and_other_objects_are_refused(again, path):
    Counts = collections.namedtuple("Counts", "y shape")
    with pytest.raises(mj.InputError, match="holds print, which is neither data"):
        again(Counts([1], print))
    assert not path.exists()
    back = again(Counts([1], (2, 3)))
    assert (back.y, back.shape) == ([1], (2, 3))


def test_a_model_is_saved_as_it_was_stated(again):
    observe = {
        "prey": mj.Categorical(["a", "b"]),
        "depth": mj.Gamma(mean={"deep": "~ temp"}, zero_mass=False),
    }
    model = mj.HSMM(("top", "deep", "ice"), observe, mj.FreeDwell(7), forbid=zip([1], [3], strict=True))
    before = fingerprint(model)
    observe.clear()
    back = again(model)
    assert (back.observation, back.process, back.fixed) == (model.observation, model.process, model.fixed)
    assert fingerprint(back) == before != fingerprint(model.restated(dwell=mj.FreeDwell(6)))


def test_a_fingerprint_is_the_same_in_another_process():
    code = (
        "mj.StepTurn(3, shared={'step.sd', 'turn.mean', 'turn.concentration'}, transitions={(1, 2): '~ x'})"
    )
    imports = "import movejax as mj; from movejax.fitting.saving import fingerprint"
    other = subprocess.run(
        [sys.executable, "-c", f"{imports}; print(fingerprint({code}))"], capture_output=True
    )
    assert other.stdout.decode().strip() == fingerprint(eval(code))


def test_own_code_is_named_and_must_be_supplied(again):
    class Normal(mj.Normal):
        pass

    model = mj.HMM(2, {"y": Normal()})
    assert fingerprint(model) is None
    assert again(model, model=model) is model
    with pytest.raises(mj.InputError, match=r"code of your own \(Normal\).*model=model"):
        again(model)
    with pytest.raises(mj.InputError, match="class HMM, not HMMM"):
        again(model, model=mj.HMMM(2))


def test_every_cut_is_refused(path):
    Box(np.arange(3.0)).save(path)
    whole = path.read_bytes().strip()
    for length in range(len(whole)):
        path.write_bytes(whole[:length])
        with pytest.raises(mj.InputError, match=r"cut off|empty"):
            mj.load(path)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("0.25", "0.26", "edited"),
        ('"version": 1', '"version": 2', "version 2, from a newer movejax"),
        ('"version": 1', '"version": "1"', "edited"),
        ('"sha256"', '"sum"', "edited"),
        ('"movejax"', '"other"', "not a result that movejax saved"),
        ("0.25", "[" * 100_000, "damaged"),
    ],
    ids=range(6),
)
def test_an_edited_or_newer_file_is_refused(path, old, new, words):
    Box(0.25).save(path)
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(mj.InputError, match=words):
        mj.load(path)


def test_spacing_and_line_ends_are_not_edits(path):
    Box({"a": [0.1, "ø"]}).save(path)
    text = json.dumps(json.loads(path.read_text()), indent=4, ensure_ascii=False)
    path.write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert mj.load(path).value == {"a": [0.1, "ø"]}


@pytest.mark.parametrize(
    "value",
    [
        {"$": "model", "name": "os.system", "arguments": {"command": "touch ran"}},
        {"$": "distribution", "name": "__class__", "arguments": {}},
        {"$": "model", "name": "HMMM", "arguments": {"states": 10**9}},
        {"$": "result", "kind": "pickle", "content": {}},
        {"$": "pickle"},
        {"$": "record", "members": {"a=print()": 1}},
        {"$": "array", "dtype": "object", "shape": [1], "planes": [""] * 8},
        {"$": "array", "dtype": "uint8", "shape": [10**12], "planes": [""]},
        {"$": "table", "rows": 10**12, "columns": []},
        {"$": "time", "value": "2020-01-01T00:00Z", "zone": "../../ran"},
    ],
)
def test_only_known_things_are_built(path, value):
    forge(path, value)
    with pytest.raises(mj.InputError):
        mj.load(path)


def test_saving_leaves_other_files_and_earlier_results_whole(path, monkeypatch):
    tracks = path.with_name("seal.csv")
    tracks.write_text("id,time,x,y\n")
    with pytest.raises(mj.InputError, match="not a saved result"):
        Box(1).save(tracks)
    Box(1).save(path)

    def interrupt(_):
        raise KeyboardInterrupt

    monkeypatch.setattr("os.fsync", interrupt)
    with pytest.raises(KeyboardInterrupt):
        Box(2).save(path)
    assert (mj.load(path).value, tracks.read_text()) == (1, "id,time,x,y\n")
    assert sorted(path.parent.iterdir()) == [path, tracks]
