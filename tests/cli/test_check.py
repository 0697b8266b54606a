import json

import pytest
import typer
from typer.testing import CliRunner

from movejax.cli.check import check
from movejax.cli.reading import reads_tracks


def run(command, *arguments):
    app = typer.Typer()
    app.command()(command)
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


@pytest.fixture
def path(tmp_path):
    """Hourly by day for three days, with one repeated position and one failed fix."""
    rows = [
        f"[/x],2020-01-{day} {hour:02}:00,{day + min(hour, 18) / 100},50"
        for day in (13, 14, 15)
        for hour in range(5, 20)
    ]
    path = tmp_path / "seal.csv"
    path.write_text("\n".join(["animal,time,lon,lat", *rows, "[/x],2020-01-15 20:00,0,0"]))
    return path


def test_check_tells_what_was_read(path):
    lines = [" ".join(line.split()) for line in run(check, path).splitlines()]
    assert {
        "Columns id = 'animal', time = 'time', x = 'lon', y = 'lat'",
        "Dropped 1: position 0,0 (row 47)",
        "Kept 45 fixes in 1 track",
        "Tracks '[/x]' (45)",
        "Suggested step 1h, which leaves 100% of rows usable",
        "Gaps 2 of over 1.5 steps, 2 of them over 6 steps",
        "Zero steps 3",
    } <= set(lines)


def test_check_as_json_with_reading_options(path):
    report = json.loads(run(check, path, "--json", "--tz", "+02:00", "--id", "none"))
    assert (report["tracks"], report["fixes"], report["first"]) == (1, 45, "2020-01-13T03:00:00Z")
    assert report["by_track"][0]["id"] == "seal"
    assert report["files"][0]["dropped"] == {"position 0,0": [47]}


@pytest.mark.parametrize("text", ["x,y\n1,2", "time,x,y\n2020-01-01,1,2"])
def test_a_single_fix_has_no_step(tmp_path, text):
    (tmp_path / "one.csv").write_text(text)
    assert json.loads(run(check, tmp_path / "one.csv", "--json"))["suggested_step"] is None
    assert "1 fix in 1 track" in run(check, tmp_path / "one.csv")


def test_a_command_gets_its_tracks_its_files_and_its_own_options(path):
    @reads_tracks
    def command(tracks, files, states: int = 2):
        print(len(tracks), files[0].name, states)

    assert run(command, path, "--states", 3, "--duplicates", "mean") == "45 seal.csv 3\n"
