"""What the figures of a record come to: ratios, goals met, and where a peer wins."""

FIRST_CALLS = {"first": "empty cache", "warm": "warm cache"}


def fastest_peer(case, time="repeat"):
    """Its name and seconds, or None if no peer took part."""
    times = {name: figures[time] for name, figures in case["peers"].items()}
    return min(times.items(), key=lambda item: item[1], default=None)


def ratio(case, side="movejax", time="repeat"):
    """The fastest peer's time over ours. None if either is missing, or if our answer does not count."""
    own, peer = case.get(side, {}), fastest_peer(case, "repeat" if time == "repeat" else "first")
    return peer[1] / own[time] if peer and time in own and not own["faults"] else None


def compared(record):
    return [case for case in record["cases"] if case["peers"]]


def verdict(record):
    """Whether the goal is met, in words."""
    if record["limits"]:
        own = record["cases"][0]["movejax"]
        cold, warm = (
            own[time] <= limit for time, limit in zip(("first", "repeat"), record["limits"], strict=True)
        )
        return "yes" if cold and warm else "cold only" if cold else "warm only" if warm else "no"
    if not compared(record):
        return f"skipped for want of {' and '.join(record['absent'])}"
    if not record["goal"]:
        return ""
    met = [(ratio(case) or 0) >= record["goal"] for case in compared(record)]
    if all(met) or not any(met):
        return "yes" if all(met) else "no"
    return f"{'yes' if met[0] else 'no'}; at {sum(met)} of {len(met)} sizes"


def losses(record):
    """Each call of ours that is slower than a peer's: its case, side, kind of time and ratio."""
    for case in compared(record):
        first_calls = FIRST_CALLS if case is record["cases"][0] else ()
        for side, time in [*(("movejax", time) for time in (*first_calls, "repeat")), ("default", "repeat")]:
            found = ratio(case, side, time)
            if found and found < 1:
                yield case, side, time, found
