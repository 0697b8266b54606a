"""The terms of a formula whose coefficients are random: `(1 + x | id)` and `s(x)`.

They are cut out of the text here. What they hold goes through the allow-list like any other formula.
"""

import re
from typing import NamedTuple

NAME = r"`[^`]+`|[^\W\d][\w.]*"
MOST_KNOTS = 50
USUAL_KNOTS = 10
USUAL_CYCLIC_KNOTS = 9  # one every three hours of a day


class Grouped(NamedTuple):
    """Columns whose coefficients vary between the levels of a factor."""

    formula: str
    by: tuple[str, ...]  # several columns make a level of each combination

    @property
    def label(self) -> str:
        return f"({self.formula.removeprefix('~ ')} | {':'.join(self.by)})"


class Smooth(NamedTuple):
    """A penalised spline."""

    argument: str
    period: float | None
    knots: int  # as mgcv's k: both ends of a cycle count

    @property
    def formula(self) -> str:
        return f"~ 0 + {self.argument}"

    @property
    def label(self) -> str:
        usual = USUAL_CYCLIC_KNOTS if self.period else USUAL_KNOTS
        period = f", period={self.period:.15g}" if self.period else ""
        return f"s({self.argument}{period}{f', k={self.knots}' * (self.knots != usual)})"


def separate(text: str) -> tuple[str, tuple[Grouped | Smooth, ...]]:
    """The formula of the fixed effects, and the random terms. Raises ValueError for a malformed one."""
    left, tilde, right = text.partition("~") if "~" in _masked(text) else ("", "~", text)
    fixed, random = [], []
    for sign, piece in _split(right, "+-"):
        if re.fullmatch(r"s ?\(_*\)", _masked(piece)):
            terms = [smooth := _smooth(piece[piece.index("(") + 1 : -1])]
            # The penalty leaves a straight line free, so that part is an ordinary term.
            fixed += [] if smooth.period else [f"+ {smooth.argument}"]
        elif re.fullmatch(r"\(_*\)", _masked(piece)) and "|" in _masked(piece[1:-1]):
            terms = _grouped(piece[1:-1])
        else:
            if re.search(r"\||(?<![\w.])s ?\(", re.sub(r"`[^`]*`|'[^']*'|\"[^\"]*\"", "", piece)):
                raise ValueError("add each of (1 | id) and s(x) as a term of its own: '~ s(x) + (1 | id)'.")
            fixed.append(f"{sign} {piece}")
            continue
        if sign == "-":
            raise ValueError(f"{piece} can be added to a formula, but not taken away.")
        random += terms
    if not random:
        return text, ()
    rest = " ".join(piece if piece[0] in "+-" else f"+{piece}" for piece in fixed)
    return f"{left}{tilde} 1 {rest}".strip(), tuple(dict.fromkeys(random))


def _smooth(inside: str) -> Smooth:
    argument, *settings = [piece for _, piece in _split(inside, ",")] or [""]
    options = [re.fullmatch(r"(period|k) *= *(\d+\.?\d*)", setting) for setting in settings]
    given = {option[1]: float(option[2]) for option in options if option}
    if not argument or "=" in _masked(argument) or len(given) < len(settings) or 0 in given.values():
        raise ValueError(
            "s takes one covariate, and perhaps a positive period and a number of knots: "
            "s(depth), s(hour, period=24, k=9)."
        )
    knots = given.get("k", USUAL_CYCLIC_KNOTS if "period" in given else USUAL_KNOTS)
    if knots not in range(4, MOST_KNOTS + 1):
        raise ValueError(f"k, the number of knots of s, is a whole number from 4 to {MOST_KNOTS}.")
    is_one_term = re.fullmatch(NAME, argument) or re.fullmatch(r"\w+\(_*\)", _masked(argument))
    if "period" in given and not re.fullmatch(NAME, argument):
        raise ValueError("a cyclic s takes a column as it is, as in s(hour, period=24).")
    return Smooth(argument if is_one_term else f"I({argument})", given.get("period"), int(knots))


def _grouped(inside: str) -> list[Grouped]:
    bars = re.search(r"\|\|?", _masked(inside))
    assert bars
    left, right = inside[: bars.start()].strip(), inside[bars.end() :].strip()
    nests = [[name for _, name in _split(nest, ":")] for _, nest in _split(right, "/")]
    if not (left and re.fullmatch(rf"(?:{NAME})(?: *[:/] *(?:{NAME}))*", right)):
        raise ValueError("a random effect is written (1 | id), or with a slope (1 + temp | id).")
    pieces = _split(left, "+-")
    slopes = [f"{sign or '+'} {piece}" for sign, piece in pieces if piece not in ("0", "1")]
    intercept = not any(piece == "0" or (sign, piece) == ("-", "1") for sign, piece in pieces)
    if bars[0] == "||":
        formulas = ["~ 1"] * intercept + [f"~ 0 {slope}" for slope in slopes]
    else:
        formulas = [" ".join([f"~ {int(intercept)}", *slopes])]
    names = [[name.strip("`") for name in nest] for nest in nests]
    factors = [tuple(name for nest in names[: depth + 1] for name in nest) for depth in range(len(names))]
    return [Grouped(formula, by) for by in factors for formula in formulas or ["~ 0"]]


def _split(text: str, signs: str) -> list[tuple[str, str]]:
    """The pieces between those of `signs` that stand outside brackets, each with the sign before it."""
    cuts = [at for at, character in enumerate(_masked(text)) if character in signs]
    pieces = [
        (text[begin] if begin >= 0 else "", text[begin + 1 : end].strip())
        for begin, end in zip([-1, *cuts], [*cuts, len(text)], strict=True)
    ]
    return pieces if pieces[0][1] else pieces[1:]


def _masked(text: str) -> str:
    """With an underscore for each character inside brackets or quotes."""
    text = re.sub(r"`[^`]*`|'[^']*'|\"[^\"]*\"", lambda quoted: "_" * len(quoted[0]), text)
    kept, depth = [], 0
    for character in text:
        depth -= character in ")]}"
        kept.append("_" if depth > 0 else character)
        depth += character in "([{"
    return "".join(kept)
