"""The results as one picture: each ratio beside its goal, and how time grows with rows, tracks and states."""

from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullFormatter

from benchmarks import ratios

CURVES = {
    "rows": ("hmmm", "step-turn", "hsmm-fit"),
    "tracks": ("batch", "random-effects"),
    "states": ("kernel-gradient", "kernel-smoothing", "kernel-viterbi"),
}
MARKS = {
    "Goal": {"marker": "|", "color": "black", "s": 220},
    "Repeat call": {"color": "C0", "s": 55},
    "At other sizes": {"color": "C0", "s": 14, "alpha": 0.6},
    "Default starts": {"marker": "D", "color": "C2", "s": 22},
    "First call, warm cache": {"marker": "+", "color": "C1"},
    "Empty cache": {"marker": "x", "color": "C3"},
}
PLAIN = FuncFormatter(lambda number, _: f"{number:,.10g}")


def draw(results, path):
    figure = Figure(figsize=(10, 8.5), layout="constrained")
    above, below = figure.subfigures(2, height_ratios=(3, 2))
    panels = above.subplot_mosaic([["ratios"]]) | below.subplot_mosaic([list(CURVES)])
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


def _marks(record):
    """For each key of MARKS, where this row has one."""
    head, *others = record["cases"]
    return {
        "Goal": [record["goal"]],
        "Repeat call": [ratios.ratio(head)],
        "At other sizes": map(ratios.ratio, others),
        "Default starts": [ratios.ratio(head, "default")],
        "First call, warm cache": [ratios.ratio(head, time="warm")],
        "Empty cache": [ratios.ratio(head, time="first")],
    }


def _ratios(panel, records):
    for label, style in MARKS.items():
        points = [(x, line) for line, record in enumerate(records) for x in _marks(record)[label] if x]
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
    panel.figure.legend(loc="outside upper center", ncols=len(MARKS), frameon=False, handletextpad=0.1)


def along(record, key):
    """The cases that differ from the headline one in nothing but `key`, in rising order."""
    head = record["cases"][0]["size"]
    same = [case for case in record["cases"] if case["size"] | {key: None} == head | {key: None}]
    return sorted(same, key=lambda case: case["size"][key])


def _curves(panel, key, records):
    curves = {name: cases for name, record in records.items() if len(cases := along(record, key)) > 1}
    for number, (name, cases) in enumerate(curves.items()):
        ours = {case["size"][key]: case["movejax"]["repeat"] for case in cases}
        theirs = {case["size"][key]: ratios.fastest_peer(case)[1] for case in cases if case["peers"]}
        panel.loglog(list(ours), list(ours.values()), ".-", color=f"C{number}", label=name)
        panel.loglog(list(theirs), list(theirs.values()), ".--", color=f"C{number}")
    panel.set_xlabel(key.capitalize())
    if key == "states":
        panel.set_xticks(sorted({case["size"][key] for cases in curves.values() for case in cases}))
    for axis in (panel.xaxis, panel.yaxis):
        axis.set(major_formatter=PLAIN, minor_formatter=NullFormatter())
    if curves:
        panel.legend(frameon=False, fontsize="small", loc="lower right")
