"""Files of every format version still load whole, and answer as they did when they were saved."""

import json
import runpy
from pathlib import Path

import numpy as np
import pytest

import movejax as mj

HERE = Path(__file__).parent
MAKER = runpy.run_path(str(HERE / "make_files.py"))


@pytest.mark.parametrize("name", MAKER["RESULTS"])
def test_version_1(name, tmp_path):
    path, model = HERE / "version_1" / f"{name}.json", MAKER["CUSTOM"] if name == "custom" else None
    result = mj.load(path, model=model)
    expected, found = json.loads(path.with_suffix(".answers").read_text()), MAKER["answers"](result)
    for table, numbers in expected.items():
        np.testing.assert_allclose(found[table], numbers, rtol=1e-6, atol=1e-8, err_msg=table)
    result.save(tmp_path / "again.json")
    assert str(mj.load(tmp_path / "again.json", model=model)) == str(result)


def test_what_the_data_decided_comes_back():
    fit = mj.load(HERE / "version_1/semi-markov.json")
    assert fit.horizon > 64
    assert {"depth.zero_mass[1]", "prey.probability[2,fish]"} <= {*fit.estimates.index}
    assert list(mj.load(HERE / "version_1/batch.json").failures) == ["3"]
