"""The results as one picture: each ratio beside its goal, and how time grows with rows, tracks and states."""

from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullFormatter

from benchmarks import ratios

CURVES = {
    "rows": ("hmmm", "step-turn", "hsmm-fit"),
    "tracks": ("batch", "random-effects"),
    "states": ("kernel-gradient", "kernel-smoothing", "kernel-viterbi"),
}
PLAIN = FuncFormatter(lambda number, _: f"{number:,.10g}")


def draw(results, path):
    figure = Figure(figsize=(10, 8.5), layout="constrained")
    panels = figure.subplot_mosaic([3 * ["ratios"], list(CURVES)], height_ratios=(3, 2))
    _ratios(
        panels["ratios"],
        [record for record in results.values() if "cases" in record and ratios.compared(record)],
    )
    for key, names in CURVES.items():
        _curves(panels[key], key, {name: results[name] for name in names if name in results})
    panels["rows"].set_ylabel("Seconds, repeat call (dashed: the peer)")
    for panel in panels.values():
        panel.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=100)


def _ratios(panel, records):
    marks = {
        "Goal": (lambda own: [own["goal"]], {"marker": "|", "color": "black", "s": 220}),
        "Repeat call": (lambda own: [ratios.ratio(own["cases"][0])], {"color": "C0", "s": 55}),
        "At other sizes": (
            lambda own: map(ratios.ratio, own["cases"][1:]),
            {"color": "C0", "s": 14, "alpha": 0.6},
        ),
        "Default starts": (
            lambda own: [ratios.ratio(own["cases"][0], "default")],
            {"marker": "D", "color": "C2", "s": 22},
        ),
        "First call, empty cache": (
            lambda own: [ratios.ratio(own["cases"][0], time="first")],
            {"marker": "x", "color": "C3"},
        ),
    }
    for label, (values, style) in marks.items():
        points = [(value, line) for line, record in enumerate(records) for value in values(record) if value]
        panel.scatter([x for x, _ in points], [y for _, y in points], label=label, **style)
    labels = [
        f"{own['title'].replace('`', '')} / {ratios.fastest_peer(own['cases'][0])[0]}" for own in records
    ]
    panel.set_yticks(range(len(records)), labels)
    panel.axvline(1, color="grey", linewidth=1)
    panel.set(
        xscale="log",
        xlabel="The peer's time over movejax's: left of 1 the peer wins",
        ylim=(len(records), -1),
    )
    panel.xaxis.set_major_formatter(PLAIN)
    panel.grid(axis="y", alpha=0.25)
    panel.legend(
        loc="lower center",
        bbox_to_anchor=(0.45, 1),
        ncols=5,
        frameon=False,
        columnspacing=0.8,
        handletextpad=0.1,
    )


def along(record, key):
    """The cases that differ from the headline one in nothing but `key`, in rising order."""
    head = record["cases"][0]["size"]
    same = [case for case in record["cases"] if case["size"] | {key: None} == head | {key: None}]
    return sorted(same, key=lambda case: case["size"][key])


def _curves(panel, key, records):
    for number, (name, record) in enumerate(records.items()):
        cases, style = along(record, key), {"color": f"C{number}", "marker": "o", "markersize": 3}
        panel.plot(
            [case["size"][key] for case in cases],
            [case["movejax"]["repeat"] for case in cases],
            label=name,
            **style,
        )
        beside = [case for case in cases if case["peers"]]
        panel.plot(
            [case["size"][key] for case in beside],
            [ratios.fastest_peer(case)[1] for case in beside],
            "--",
            **style,
        )
    panel.set_xlabel(key.capitalize())
    if records:
        panel.set(xscale="linear" if key == "states" else "log", yscale="log")
        panel.xaxis.set(major_formatter=PLAIN, minor_formatter=NullFormatter())
        panel.yaxis.set(major_formatter=PLAIN, minor_formatter=NullFormatter())
        panel.legend(frameon=False, fontsize="small")
