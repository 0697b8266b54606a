"""Which formulas are allowed. Formulaic evaluates Python, so every factor is checked before it runs."""

import ast
import re
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from movejax.errors import InputError
from movejax.models.formulas.random_syntax import Grouped, Smooth, separate

if TYPE_CHECKING:
    from formulaic import SimpleFormula

LONGEST_FORMULA = 1000
MOST_COLUMNS = 200


def cosinor(values: np.ndarray, period: float) -> dict[str, np.ndarray]:
    phase = 2 * np.pi * np.asarray(values, float) / period
    return {"cos": np.cos(phase), "sin": np.sin(phase)}


OWN_FUNCTIONS = {"cosinor": cosinor, "sqrt": np.sqrt, "abs": np.abs, "sin": np.sin, "cos": np.cos}
FUNCTIONS = (*OWN_FUNCTIONS, "I", "C", "poly", "log", "log10", "exp", "scale", "center", "bs", "cr", "cc")
_SYNTAX = (
    *(ast.Expression, ast.Call, ast.keyword, ast.Name, ast.Load, ast.Constant, ast.List),
    *(ast.BinOp, ast.Add, ast.Sub, ast.Mult, ast.Div, ast.Mod, ast.Pow, ast.UnaryOp, ast.USub),
    *(ast.Compare, ast.Eq, ast.NotEq, ast.Lt, ast.LtE, ast.Gt, ast.GtE),
)


class Parsed(NamedTuple):
    formula: "SimpleFormula"  # without the random terms
    variables: tuple[str, ...]  # those of `formula`
    cycles: set[tuple[str, float]]  # the variable and the period of each cyclic term
    random: tuple[Grouped | Smooth, ...]

    @property
    def covariates(self) -> tuple[str, ...]:
        """The variables of all terms, but for the factors that effects vary by."""
        inner = (name for term in self.random for name in parse(term.formula).variables)
        return tuple(dict.fromkeys([*self.variables, *inner]))

    @property
    def factors(self) -> tuple[str, ...]:
        return tuple(name for term in self.random if isinstance(term, Grouped) for name in term.by)


@lru_cache(maxsize=256)
def parse(text: str) -> Parsed:
    from formulaic import Formula, SimpleFormula
    from formulaic.errors import FormulaicError

    def refuse(reason: str) -> InputError:
        return InputError(f"The formula {text[:200]!r} cannot be used: {reason}")

    unquoted = re.sub(r"`[^`]*`", "name", text)
    if len(text) > LONGEST_FORMULA or unquoted.count("*") - 2 * unquoted.count("**") > 12:
        raise refuse(f"it is past the limit of {LONGEST_FORMULA} characters and 12 '*' signs.")
    try:
        fixed, random = separate(text)
    except ValueError as error:
        raise refuse(str(error)) from None
    if re.search(r"\^|\*\*", _outside_calls(unquoted)):
        raise refuse("a power goes inside I(), as in I(x^2), or use poly(x, 2).")
    try:
        formula = Formula.from_spec(re.sub(r"(`[^`]*`)|\^", lambda match: match[1] or "**", fixed))
    except (FormulaicError, SyntaxError) as error:
        raise refuse(f"{str(error).splitlines()[0]} An example is '~ temp + cosinor(hour, 24)'.") from None
    if not isinstance(formula, SimpleFormula) or not len(formula):
        raise refuse("write only a right-hand side with an intercept or a term, such as '~ temp'.")
    variables, cycles = {}, set()
    for factor in (factor for term in formula for factor in term.factors):
        if factor.eval_method.name == "LOOKUP":
            variables[factor.expr] = None
        elif factor.eval_method.name == "PYTHON":
            try:
                _read_python(factor.expr, variables, cycles)
            except (ValueError, SyntaxError, TypeError) as error:
                raise refuse(str(error)) from None
    for term in random:
        inner = parse(term.formula)
        if inner.random:
            raise refuse("a random effect or a smooth cannot hold another.")
        cycles |= inner.cycles
        if isinstance(term, Smooth) and term.period:
            cycles.add((term.argument.strip("`"), term.period))
    return Parsed(formula, tuple(variables), cycles, random)


def _outside_calls(text: str) -> str:
    kept, inside = [], []
    for before, character in zip(f" {text}", text, strict=False):
        if character in "({":
            inside.append(character == "{" or before.isalnum())
        if not any(inside):
            kept.append(character)
        if character in ")}" and inside:
            inside.pop()
    return "".join(kept)


def _read_python(code: str, variables: dict[str, None], cycles: set[tuple[str, float]]) -> None:
    """Note the variables and cycles of one factor. Raises ValueError for anything not allowed."""
    quoted = {f"_quoted{number}": name for number, name in enumerate(re.findall(r"`([^`]*)`", code))}
    aliases = iter(quoted)
    nodes = list(ast.walk(ast.parse(re.sub(r"`[^`]*`", lambda _: next(aliases), code), mode="eval")))
    called = [node.func for node in nodes if isinstance(node, ast.Call)]
    for node in nodes:
        if not isinstance(node, _SYNTAX) or (node in called and ast.unparse(node) not in FUNCTIONS):
            raise ValueError(f"{code} is not arithmetic on columns and the functions {', '.join(FUNCTIONS)}.")
        if isinstance(node, ast.Name) and node not in called:
            variables[quoted.get(node.id, node.id)] = None
        elif isinstance(node, ast.BinOp):
            _check_arithmetic(node)
        elif isinstance(node, ast.Call):
            _check_call(node, cycles, quoted)


def _check_arithmetic(node: ast.BinOp) -> None:
    parts = list(ast.walk(node))
    if any(
        isinstance(part, ast.List) or isinstance(getattr(part, "value", 0), str | bytes) for part in parts
    ):
        raise ValueError("arithmetic takes numbers, not text or lists.")
    if isinstance(node.op, ast.Pow) and not any(isinstance(part, ast.Name) for part in parts):
        raise ValueError(f"write {ast.unparse(node)} as a plain number.")


def _check_call(call: ast.Call, cycles: set[tuple[str, float]], quoted: dict[str, str]) -> None:
    function, settings = ast.unparse(call.func), [*call.args[1:], *call.keywords]
    if function == "cosinor":
        match [*call.args, *(keyword.value for keyword in call.keywords)]:
            case [ast.Name(id=name), ast.Constant(value=int() | float() as period)] if period > 0:
                cycles.add((quoted.get(name, name), period))
            case _:
                raise ValueError("cosinor takes a column and a positive period, as in cosinor(hour, 24).")
    if function == "cc":
        bounds = {k.arg: ast.literal_eval(k.value) for k in call.keywords if str(k.arg).endswith("_bound")}
        if len(bounds) < 2 or not (call.args and isinstance(call.args[0], ast.Name)):
            raise ValueError(
                "cc takes a column and its cycle: cc(hour, df=5, lower_bound=0, upper_bound=24)."
            )
        cycles.add(
            (quoted.get(call.args[0].id, call.args[0].id), bounds["upper_bound"] - bounds["lower_bound"])
        )
    if function in ("poly", "bs", "cr", "cc"):
        sizes = [s for s in settings if getattr(s, "arg", "df") in ("df", "degree")]
        for size in (s.value if isinstance(s, ast.keyword) else s for s in sizes):
            if not (isinstance(size, ast.Constant) and size.value in range(MOST_COLUMNS)):
                raise ValueError(f"the size of {function} must be a whole number below {MOST_COLUMNS}.")
