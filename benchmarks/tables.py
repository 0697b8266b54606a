"""The results as Markdown. Each table is a function of all rows' records, by name."""

from collections import defaultdict

from benchmarks import ratios
from benchmarks.markdown import duration, memory, table, times
from benchmarks.results import MOST_OTHER_LOAD

SIZE_WORDS = {
    "horizon": "horizon {}",
    "transitions": "`{}`",
    "shortest": "shortest {:,}",
    "jags_draws": "{:,} draws of JAGS",
}


def size_in_words(size):
    return ", ".join(
        SIZE_WORDS.get(key, "{}" if isinstance(value, str) else f"{{:,}} {key}").format(value)
        for key, value in size.items()
    )


def measured(results):
    """The benchmarks that ran, with the case of their headline size."""
    return [(record, record["cases"][0]) for record in results.values() if record.get("cases")]


def ratio_cell(case, side="movejax"):
    faults = case.get(side, {}).get("faults")
    return f"does not count: {faults[0]}" if faults else times(ratios.ratio(case, side))


def goals(results):
    rows = []
    for name, record in results.items():
        if "calls" in record:
            continue
        head = record["cases"][0] if record["cases"] else {"size": {}, "peers": {}}
        if record["limits"]:
            goal = "{:g} s cold, {:g} s warm".format(*record["limits"])
            reached = "{} cold, {} warm".format(
                *(duration(head["movejax"][time]) for time in ("first", "repeat"))
            )
        else:
            goal, reached = f"{record['goal']:,}×" if record["goal"] else "", ratio_cell(head)
        counted = [*filter(None, map(ratios.ratio, record["cases"]))]
        spread = f"{times(min(counted))} to {times(max(counted))}" if len(counted) > 1 else ""
        peer = ratios.fastest_peer(head)[0] if head["peers"] else ""
        work = f"{record['title']} ({name})", size_in_words(head["size"]), peer
        rows.append((*work, goal, reached, ratios.verdict(record), spread, ratio_cell(head, "default")))
    return table(
        ("Work (row)", "Size", "Peer", "Goal", "Reached", "Met", "At all sizes", "Default starts"), rows
    )


def first_calls(results):
    rows = []
    for record, head in measured(results):
        own = head["movejax"]
        cold, warm, repeat = own["first"], own.get("warm"), own["repeat"]
        seconds = (cold, repeat, None) if record["limits"] else (cold, warm, repeat)
        peers = [
            f"{name} {duration(peer['first'])}, {memory(peer['peak'])}"
            for name, peer in head["peers"].items()
        ]
        rows.append((record["title"], *map(duration, seconds), memory(own["peak"]), "; ".join(peers)))
    names = "Work", "Empty cache", "New process, warm cache", "Repeat call", "Peak memory"
    return table((*names, "Peers' first call and memory"), rows)


def peer_wins(results):
    rows = []
    for record, _ in measured(results):
        first, later = dict.fromkeys(ratios.FIRST_CALLS, ""), []
        for case, side, time, ratio in ratios.losses(record):
            if time in first:
                first[time] = f"{ratios.fastest_peer(case, 'first')[0]} {times(1 / ratio)}"
            else:
                where = size_in_words(case["size"]) + ", default starts" * (side == "default")
                later.append(f"{ratios.fastest_peer(case)[0]} {times(1 / ratio)} at {where}")
        if later or any(first.values()):
            rows.append((record["title"], *first.values(), "; ".join(later)))
    return table(
        ("Work", *(f"First call, {cache}" for cache in ratios.FIRST_CALLS.values()), "Repeat call"), rows
    )


def sizes(results):
    rows = [
        (
            record["title"] if case is head else "",
            size_in_words(case["size"]),
            "; ".join(f"{name} {duration(peer['repeat'])}" for name, peer in case["peers"].items()),
            duration(case["movejax"]["repeat"]),
            ratio_cell(case),
            duration(case.get("default", {}).get("repeat")),
            ratio_cell(case, "default"),
            memory(case["movejax"]["peak"]),
        )
        for record, head in measured(results)
        for case in record["cases"]
    ]
    return table(
        ("Work", "Size", "Peers", "movejax", "Ratio", "Default starts", "Ratio", "Peak memory"), rows
    )


def calls(results):
    rows = []
    for name, record in results.items():
        by_call = defaultdict(list)
        for entry in record.get("calls", ()):
            size = f"{entry['rows']:,}" if entry["rows"] else ""
            by_call[entry["call"]].append(
                [size, duration(entry["first"]), duration(entry["repeat"]), memory(entry["peak"])]
            )
        for number, (call, (small, *large)) in enumerate(by_call.items()):
            workflow = "" if number else name.removeprefix("calls-")
            rows.append((workflow, f"`{call}`", *small[:3], *(large[0] if large else ["", "", "", small[3]])))
    return table(("Workflow", "Call", *(2 * ("Rows", "First", "Repeat")), "Peak memory"), rows)


def conditions(results):
    """Machines, versions and seeds; and the rows to distrust."""
    records, lines = results.values(), []
    machines = {
        "One core of {cores}, {processor}, {0} of memory, on {date}.".format(memory(own["memory"]), **own)
        for own in (record["machine"] for record in records)
    }
    versions = dict.fromkeys(
        f"{package} {version}"
        for record in records
        for package, version in (record["machine"]["versions"] | record.get("versions", {})).items()
    )
    seeds = ", ".join(sorted({str(record["seed"]) for record in records}))
    lines.append(f"{' '.join(sorted(machines))} Seed {seeds}. Versions: {', '.join(versions)}.")
    if absent := sorted({peer for record in records for peer in record.get("absent", ())}):
        lines.append(f"Skipped as absent: {', '.join(absent)}.")
    timed = {name: record for name, record in results.items() if record.get("cases") or record.get("calls")}
    if busy := [name for name, record in timed.items() if record["other_load"] > MOST_OTHER_LOAD]:
        lines.append(f"**The machine was busy with other work during: {', '.join(busy)}.**")
    return "\n\n".join(lines)


SECTIONS = {
    "Conditions": conditions,
    "Goals": goals,
    "First calls": first_calls,
    "Where a peer wins": peer_wins,
    "Every size": sizes,
    "Every call": calls,
}


def sections(results):
    """Each section's text, unless it is a table with no rows."""
    texts = {title: section(results) for title, section in SECTIONS.items()}
    return {title: text for title, text in texts.items() if not text.endswith("---|")}


def page(results):
    return "".join(f"## {title}\n\n{text}\n\n" for title, text in sections(results).items())


def one_row(name, record):
    """What the terminal shows when a row ends."""
    texts = sections({name: record})
    shown = [texts[title] for title in ("First calls", "Every size", "Every call") if title in texts]
    return "\n\n".join([*shown, *texts["Conditions"].split("\n\n")[1:]])
