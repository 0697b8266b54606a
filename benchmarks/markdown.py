"""Markdown tables and the numbers in them, for the suite and the studies."""


def row(*cells):
    return "| " + " | ".join(str(cell).replace("|", r"\|") for cell in cells) + " |"


def header(*names):
    return row(*names) + "\n|" + "---|" * len(names)


def table(names, rows):
    return "\n".join([header(*names), *(row(*cells) for cells in rows)])


def rounded(number):
    """To two digits, but no coarser than whole numbers."""
    return f"{number:,.0f}" if number >= 9.95 else f"{number:#.2g}"


def duration(seconds):
    if seconds is None:
        return ""
    scale, unit = (1, "s") if seconds >= 0.1 else (1e3, "ms") if seconds >= 1e-4 else (1e6, "µs")
    return f"{rounded(scale * seconds)} {unit}"


def times(ratio):
    return "" if ratio is None else f"{rounded(ratio)}×"


def memory(size):
    return f"{rounded(size / 1e9)} GB"
