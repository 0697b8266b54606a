import gc
import re
import shlex
import shutil
from pathlib import Path

import pytest

import movejax as mj
from movejax.cli import app

ROOT = Path(__file__).resolve().parents[1]

# Tracing makes many objects, and searching them for garbage was a tenth of the tests' time.
gc.set_threshold(100_000)


@pytest.fixture(scope="session")
def shared():
    """The folder of real tracks and reference results, which is not part of the repository."""
    folder = ROOT.parent / "shared"
    if not folder.is_dir():
        pytest.skip("the real tracks and reference results (../shared) are absent")
    return folder


@pytest.fixture
def examples(tmp_path, monkeypatch):
    """Runs a page's Python and shell blocks in order, in a folder with seal.csv, and returns their names.

    test_docs.py runs every page that no other test passes to this.
    """
    monkeypatch.chdir(tmp_path)
    shutil.copy(ROOT / "docs/seal.csv", tmp_path)

    def run_command(program, *arguments):
        if program == "make":  # CI itself runs these
            assert re.search(rf"^{arguments[0]}:", (ROOT / "Makefile").read_text(), re.MULTILINE)
            return
        assert program == "movejax"
        with pytest.raises(SystemExit) as ended:
            app(list(arguments))
        assert ended.value.code == 0, arguments

    def run(page, **given):
        names = {"mj": mj, "tracks": mj.read_tracks("seal.csv").regularize("6h"), **given}
        text = (ROOT / page).read_text(encoding="utf-8")
        for language, code in re.findall(r"^```(\w*)\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
            assert language in ("python", "sh", "text", "console"), f"Name the language of: {code}"
            if language == "python":
                exec(code, names)
            elif language == "sh":
                for line in code.replace("\\\n", "").splitlines():
                    if words := shlex.split(line, comments=True):
                        run_command(*words)
        return names

    return run
