"""Formulas as columns of numbers, coded once on the training data and alike ever after."""

import re
import warnings
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from movejax.distributions.discrete import plain_label
from movejax.errors import InputError
from movejax.models.formulas.syntax import MOST_COLUMNS, OWN_FUNCTIONS, parse
from movejax.models.rows import Rows
from movejax.tracks.wording import counted, listed

INTERCEPT = "intercept"


def as_table(given: Any) -> pd.DataFrame:
    """Covariates that a user gave as a DataFrame, a named Series, or a dict of columns or single values."""
    try:
        single = isinstance(given, Mapping) and not any(map(np.ndim, given.values()))
        return pd.DataFrame([given] if single else given).reset_index(drop=True)
    except (ValueError, TypeError):
        raise InputError("Give covariates as a DataFrame, or as a dict of columns of one length.") from None


def covariates(rows: Rows, names: Iterable[str], tz: str) -> tuple[pd.DataFrame, list[str]]:
    """The named columns with no value missing, and notes on those that were filled.

    A missing value takes the last one of its track, or at the track's start the first.
    """
    columns, notes = {}, []
    for name in names:
        column = rows.column(name, tz).reset_index(drop=True)
        if column.dtype.kind in "Mm":
            raise InputError(f"The covariate {name!r} holds times. Use hour or day_of_year, or convert it.")
        if missing := int(column.isna().sum()):
            column = column.groupby(rows.ids.codes).ffill().groupby(rows.ids.codes).bfill()
            if column.isna().any():
                raise InputError(
                    f"The covariate {name!r} is missing in a whole track, from "
                    f"{rows.locate(column.isna().to_numpy())}. Fill it in, or leave that track out."
                )
            notes.append(f"{counted(missing, 'missing value')} of {name!r} took the track's previous value")
        if column.dtype.kind == "O" and not isinstance(column.dtype, pd.CategoricalDtype):
            column = column.infer_objects()
        columns[name] = column
    return pd.DataFrame(columns), notes


@dataclass(frozen=True)
class Coding:
    """One formula, with the factor levels and polynomial bases of the training data."""

    text: str
    spec: Any  # formulaic's ModelSpec
    columns: tuple[str, ...]
    texts: tuple[str, ...]  # the variables that are not numbers

    @classmethod
    def learn(cls, text: str, table: pd.DataFrame) -> tuple[Self, np.ndarray]:
        """The coding, and the training data's columns as the rows of a matrix."""
        parsed = parse(text)
        texts = tuple(name for name in parsed.variables if table[name].dtype.kind not in "iufb")
        table = _plain(table[list(parsed.variables)], texts)
        _check_width(text, table)
        matrix = _evaluate(text, parsed.formula, table)
        coding = cls(text, matrix.model_spec, tuple(map(_tidy, matrix.model_spec.column_names)), texts)
        if len(coding.columns) > MOST_COLUMNS:
            raise _too_wide(text, len(coding.columns))
        return coding, coding._checked(matrix, table)

    def apply(self, table: pd.DataFrame) -> np.ndarray:
        from formulaic.errors import DataMismatchWarning

        table = _plain(table[list(parse(self.text).variables)], self.texts)
        for name, levels in self.levels.items():
            if name in table and len(unseen := table[name][~table[name].isin(levels)].unique()):
                raise InputError(
                    f"The factor {name!r} has the level {listed(unseen)}, which the fit has not seen. "
                    f"It knows {listed(levels)}. Recode those rows or leave them out."
                )
        with warnings.catch_warnings(action="error", category=DataMismatchWarning):
            return self._checked(_evaluate(self.text, self.spec, table), table)

    @property
    def levels(self) -> dict[str, list]:
        """The levels of each factor, by the name of its column."""
        return {
            re.sub(r"^C\(`?(.*?)`?\)$", r"\1", expression): state["categories"]
            for expression, (_, state) in self.spec.encoder_state.items()
            if "categories" in state
        }

    def _checked(self, matrix: Any, table: pd.DataFrame) -> np.ndarray:
        design = np.asarray(matrix, float).T
        if not np.isfinite(design).all():
            column, row = np.argwhere(~np.isfinite(design))[0]
            values = ", ".join(f"{name} is {value}" for name, value in table.iloc[row].items())
            raise InputError(
                f"The term {self.columns[column]} of {self.text!r} is {design[column, row]} where {values}. "
                "Change the term, or mend those rows."
            )
        return design


def _plain(table: pd.DataFrame, texts: Collection[str]) -> pd.DataFrame:
    """Text, or floats, since integer powers overflow. Factors keep their order, less unused levels."""
    plain = {}
    for name, column in table.items():
        if name not in texts:
            try:
                plain[name] = column.astype(float)
            except (ValueError, TypeError):
                raise InputError(
                    f"The covariate {name!r} was fitted as numbers, but here holds text."
                ) from None
        elif isinstance(column.dtype, pd.CategoricalDtype):
            plain[name] = column.cat.remove_unused_categories().cat.rename_categories(level_name)
        else:
            plain[name] = column.map({value: level_name(value) for value in column.unique()}).astype(object)
    return pd.DataFrame(plain, index=table.index)


def level_name(value: Any) -> str:
    return str(plain_label(value))


def _check_width(text: str, table: pd.DataFrame) -> None:
    """Refuse a matrix that is far too wide before building it."""
    total = 0
    for term in parse(text).formula:
        names = [re.sub(r"^C\(`?([^,`]*).*\)$", r"\1", factor.expr) for factor in term.factors]
        factors = [
            name
            for name, factor in zip(names, term.factors, strict=True)
            if name in table and (table[name].dtype.kind == "O" or name != factor.expr)
        ]
        widths = [table[name].nunique() - 1.0 for name in factors]
        if len(term.factors) > 1:  # bases multiply too
            bases = (f.expr for f in term.factors if re.search(r"\b(poly|bs|cr|cc|cosinor)\(", f.expr))
            widths += [_evaluate(text, parse(f"0 + {basis}").formula, table).shape[1] for basis in bases]
        total += np.prod(widths)
    if total > MOST_COLUMNS:
        raise _too_wide(text, int(total))


def _too_wide(text: str, width: int) -> InputError:
    return InputError(
        f"The formula {text!r} makes {width:,} columns; the limit is {MOST_COLUMNS}. "
        "A column with any text in it counts as a factor: check that numbers were read as numbers."
    )


def _evaluate(text: str, formula: Any, table: pd.DataFrame) -> Any:
    from formulaic.errors import FormulaicError, FormulaicWarning

    try:
        with np.errstate(all="ignore"):
            return formula.get_model_matrix(table, context=OWN_FUNCTIONS, output="numpy", na_action="ignore")
    except (FormulaicError, FormulaicWarning, TypeError, ValueError) as error:
        raise InputError(f"The formula {text!r} does not suit these data: {error}") from None


def _tidy(column: str) -> str:
    """`I(slope ** 2)` becomes `slope^2`, and `habitat[T.reef]` becomes `habitat[reef]`."""
    column = re.sub(r"\bI\((\w+) \*\* (\d+)\)", r"\1^\2", column).replace("[T.", "[")
    return INTERCEPT if column == "Intercept" else column
