import json
import runpy
from pathlib import Path

import jupytext
import nbformat
import pytest

NOTEBOOKS = Path(__file__).resolve().parents[2] / "notebooks"


@pytest.fixture
def run_notebook(tmp_path):
    """Execute a notebook at reduced size, and return the values of expressions in its variables.

    The notebook must draw pictures, name its data and raise no warning. It finds no real files unless
    ``data`` is their folder.
    """
    execute = runpy.run_path(str(NOTEBOOKS / "execute.py"))["execute"]

    def run(name, *expressions, data=None):
        notebook = jupytext.read(NOTEBOOKS / f"{name}.py")
        question = f"json.dumps([{', '.join(expressions)}], default=lambda array: array.tolist())"
        notebook.cells.append(nbformat.v4.new_code_cell(f"import json; print({question})"))
        execute(notebook, MOVEJAX_REDUCED="1", MOVEJAX_DATA=str(data or tmp_path), IPYTHONDIR=str(tmp_path))

        *outputs, answer = (output for cell in notebook.cells for output in cell.get("outputs", []))
        printed = "".join(output.get("text", "") for output in outputs)
        assert sum("image/png" in output.get("data", {}) for output in outputs) >= 2
        assert ("Data: real" if data else "Data: simulated") in printed
        assert "Warning:" not in printed
        return json.loads(answer.text)

    return run
