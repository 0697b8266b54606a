import io
import itertools
import subprocess
import sys
from dataclasses import replace

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex, to_rgba_array
from matplotlib.figure import Figure

import movejax as mj
from movejax.fitting.description.decoded import Decoded
from movejax.models.model import MOST_STATES
from movejax.models.rows import Rows
from movejax.report.colours import COLOURS
from movejax.report.panels import figure
from movejax.report.plots.maps import map_panels, unwrapped
from movejax.report.plots.timelines import timeline_panels


def decoded_track(x, y, path, times=None):
    times = pd.date_range("2020-01-01", periods=len(x), freq="1h", tz="UTC") if times is None else times
    frame = pd.DataFrame({"id": pd.Categorical(["a"] * len(x)), "time": times, "x": x, "y": y})
    rows = Rows.of_tracks(mj.Tracks(frame, True, pd.Timedelta("1h")))
    return Decoded(rows, (1, 2), np.eye(2)[path].T, np.asarray(path))


def only_axes(panels, decoded):
    (axes,) = figure(panels(decoded, np.ones(len(decoded.path), bool))).axes
    return axes


def test_the_overview_and_each_kind_are_figures(seal):
    titles = [axes.get_title("left") for axes in seal.plot().axes]
    assert titles == ["Map by state", "Step lengths", "Turning angles", "State probabilities over time"]
    assert seal.plot_kinds == ["map", "states", "histograms", "dwell", "residuals"]
    for kind in seal.plot_kinds:
        assert isinstance(seal.plot(kind), Figure)
    assert seal.plot("dwell")._repr_png_().startswith(b"\x89PNG")


@pytest.mark.filterwarnings("ignore:Glyph .* missing")
def test_names_are_not_read_as_mathematics(awkward):
    with mpl.rc_context({"svg.fonttype": "none"}):
        image = io.StringIO()
        awkward.plot().savefig(image, format="svg")
    for text in ("a$_$b", "_&lt;i&gt;$a^$", "&lt;s&gt;$n_$"):
        assert f">{text}</text>" in image.getvalue()


def test_a_state_has_one_colour_in_every_plot(seal):
    states = seal.decode()["state"].to_numpy()
    fills = seal.plot("map").axes[0].collections[0].get_facecolors()
    assert [to_hex(fill) for fill in fills] == [COLOURS[state - 1] for state in states]
    for kind in ("histograms", "dwell"):
        plot = seal.plot(kind)
        assert tuple(line.get_color() for line in plot.axes[0].lines[:2]) == COLOURS[:2]
        assert tuple(to_hex(patch.get_facecolor()) for patch in plot.legends[0].get_patches()) == COLOURS[:2]


# Machado, Oliveira and Fernandes (2009), at full severity, for linear RGB.
VISIONS = {
    "normal": np.eye(3),
    "protanopia": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    "deuteranopia": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    "tritanopia": [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
}


@pytest.mark.parametrize("vision", VISIONS)
def test_colours_differ_to_the_colour_blind(vision):
    rgb = to_rgba_array([*COLOURS, "white"])[:, :3]
    linear = np.where(rgb > 0.04045, ((rgb + 0.055) / 1.055) ** 2.4, rgb / 12.92)
    to_xyz = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])
    xyz = np.clip(linear @ np.transpose(VISIONS[vision]), 0, 1) @ to_xyz.T / to_xyz.sum(1)
    x, y, z = np.where(xyz > 0.008856, np.cbrt(xyz), 7.787 * xyz + 16 / 116).T
    lab = np.column_stack([116 * y, 500 * (x - y), 200 * (y - z)])
    assert len(COLOURS) == MOST_STATES
    assert min(np.linalg.norm(a - b) for a, b in itertools.combinations(lab, 2)) > 15


def test_a_map_crosses_the_date_line(seal):
    longitudes = seal.decode()["x"]
    assert longitudes.min() < -179 and longitudes.max() > 179
    plot = seal.plot("map")
    plot.draw_without_rendering()
    (axes,) = plot.axes
    assert np.ptp(axes.get_xlim()) < 40
    assert max(np.nanmax(np.abs(np.diff(line.get_xdata()))) for line in axes.lines) < 1
    labels = [label.get_text() for label in axes.get_xticklabels()]
    assert "180°" in labels and labels[0].endswith("E") and labels[-1].endswith("W")


@pytest.mark.parametrize(
    ("longitudes", "expected"),
    [([-1, 1], [-1, 1]), ([359, 1], [-1, 1]), ([179, -179], [179, 181]), ([100, -100, 170], [100, 260, 170])],
)
def test_the_globe_is_cut_where_nothing_is_drawn(longitudes, expected):
    assert unwrapped(np.array(longitudes, float), np.array(longitudes, float)).tolist() == expected


def test_no_line_crosses_a_gap_or_the_whole_globe():
    hours = np.delete(np.arange(800), range(100, 110))
    x = (hours * 0.9 + 180) % 360 - 180
    times = pd.Timestamp("2020-01-01", tz="UTC") + pd.to_timedelta(hours, "h")
    axes = only_axes(map_panels, decoded_track(x, np.full(790, -60.0), hours % 2, times))
    assert max(np.nanmax(np.abs(np.diff(line.get_xdata()))) for line in axes.lines) == pytest.approx(0.9)


def test_many_fixes_are_painted_by_the_commonest_state():
    rng = np.random.default_rng(0)
    x, y = rng.integers(0, 21, (2, 200_000)) / 10
    path = ((x > 1) ^ (rng.random(len(x)) < 0.2)).astype(int)
    axes = only_axes(map_panels, decoded_track(x, y, path))
    image = axes.images[0].get_array()
    assert not axes.lines and not axes.collections
    for half, colour in zip((image[:, :250], image[:, 260:]), COLOURS, strict=False):
        assert {to_hex(pixel / 255) for pixel in half[half[..., 3] > 0]} == {colour}


def test_the_timeline_stacks_probabilities_and_leaves_gaps_blank():
    times = pd.Timestamp("2020-01-01", tz="UTC") + pd.to_timedelta([*range(40), *range(60, 100)], "h")
    decoded = decoded_track(np.arange(80.0), np.zeros(80), np.zeros(80, int), times)
    first = np.repeat([0.25, 0.9], 40)
    axes = only_axes(timeline_panels, replace(decoded, probabilities=np.array([first, 1 - first])))
    image = np.asarray(axes.images[0].get_array())
    is_first = (image == np.round(255 * to_rgba_array(COLOURS[0]))).all(2)
    early, gap, late = (int(share * image.shape[1]) for share in (0.2, 0.5, 0.8))
    assert is_first[:, [early, late]].mean(0) == pytest.approx([0.25, 0.9])
    assert is_first[-1, early] and not image[:, gap, 3].any()
    assert mpl.dates.num2date(axes.get_xlim()[0]) == times[0]


def test_chosen_tracks_and_other_data(seal):
    assert len(seal.plot("map", track=2).axes[0].collections[0].get_offsets()) == 500
    other = seal.simulate(1000, seed=5)
    shown = seal.plot("map", data=other).axes[0].collections[0].get_offsets()
    assert shown[:, 1].tolist() == other.frame["y"].tolist()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kind": "mpa"}, "no plot 'mpa'. It has 'map'"),
        ({"kind": "effects"}, "needs a formula with a covariate"),
        ({"kind": ["map"]}, "no plot"),
        ({"track": "7"}, "no track '7'. The ids are '1', '2'"),
    ],
)
def test_mistakes_are_named(seal, options, message):
    with pytest.raises(mj.InputError, match=message):
        seal.plot(**options)


def test_the_users_style_shapes_figures_but_not_the_page(seal):
    usual = seal.report()
    with mpl.rc_context({"axes.facecolor": "black", "font.size": 14, "text.color": "white"}):
        before = dict.copy(mpl.rcParams)
        assert to_hex(seal.plot("dwell").axes[0].get_facecolor()) == "#000000"
        assert seal.report() == usual
        assert dict.copy(mpl.rcParams) == before


def test_matplotlib_is_imported_on_use_and_pyplot_never(seal, tmp_path):
    seal.save(tmp_path / "fit.json")
    program = """
import sys, movejax as mj
fit = mj.load("fit.json")
str(fit)
assert not {"matplotlib", "jinja2"} & {*sys.modules}
fit.plot("dwell").savefig("dwell.png"), fit.report("report.html")
assert "matplotlib.pyplot" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
    assert (tmp_path / "report.html").read_text(encoding="utf-8") == seal.report()
