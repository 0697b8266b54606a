"""Results, printed for a person."""

import textwrap
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import pandas as pd

from movejax.fitting.description.jitter import jitter_sentences
from movejax.models.rows import Rows
from movejax.tracks.wording import counted

if TYPE_CHECKING:
    from movejax.fitting.results.custom import CustomFit
    from movejax.fitting.results.estimation import Estimation
    from movejax.fitting.results.fit import Fit

WIDTH = 100
INTERVAL_HEADINGS = {"lower": "2.5%", "upper": "97.5%"}
_FORMATS: dict[Any, Any] = {"r_hat": "{:.3f}".format, "ess": "{:.0f}".format}


def describe(fit: "Fit") -> str:
    unit, shares = fit.specification.unit, zip(fit.model.states.labels, fit.shares, strict=True)
    data = [*size_of(fit.series.rows), f"{fit.n_observations:,} observed"]
    data += [f"distances in {unit}"] if unit else []
    sentences = [
        "Share of time: " + ", ".join(f"state {label} {share:.0%}" for label, share in shares),
        fit.message,
        f"{fit.starts_reaching_best} of {counted(fit.starts, 'start')} reached this optimum.",
        *jitter_sentences(*fit.applied()),
        *(f"Data: {note}" for note in fit.notes),
    ]
    return page([f"{fit.model!r}: {', '.join(data)}", likelihood_of(fit)], fit.estimates, sentences)


def describe_custom(fit: "CustomFit") -> str:
    reached = f"{fit.starts_reaching_best} of {fit.starts} starts reached this optimum."
    sentences = [fit.message, *[reached] * (fit.starts > 1)]
    return page([repr(fit.model), likelihood_of(fit)], fit.estimates, sentences)


def size_of(rows: Rows) -> list[str]:
    """Such as '2 tracks', '5 segments', '1,000 rows every 6h'."""
    tracks, segments = rows.track_starts.sum(), rows.starts.sum()
    return [
        counted(tracks, "track") if rows.tracks else counted(tracks, "series", "series"),
        *[counted(segments, "segment")] * int(segments > tracks),
        counted(len(rows), "row") + (f" every {rows.step_text}" if rows.step else ""),
    ]


def likelihood_of(fit: "Estimation") -> str:
    kind = "Log-likelihood" if fit.summit.effects is None else "Marginal log-likelihood"
    fine, coarse = (",.3f", ",.2f") if abs(fit.loglik) < 1e15 else (".3g", ".3g")
    return f"{kind} {fit.loglik:{fine}}, AIC {fit.aic:{coarse}}, {counted(fit.n_parameters, 'parameter')}"


def page(heading: Iterable[str], estimates: pd.DataFrame, sentences: Iterable[str]) -> str:
    """Some lines, a table with intervals, and then the sentences."""
    if (estimates["lower"] > estimates["upper"]).any():
        sentences = [*sentences, "An angle's interval runs anticlockwise, so it may cross pi."]
    tables = [] if estimates.empty else [as_text(estimates)]
    return "\n\n".join(["\n".join(heading), *tables, paragraphs(sentences)])


def paragraphs(sentences: Iterable[str]) -> str:
    return "\n".join(textwrap.fill(sentence, WIDTH, subsequent_indent="  ") for sentence in sentences)


def as_text(table: pd.DataFrame) -> str:
    table = table.rename(columns=INTERVAL_HEADINGS).rename_axis(index=None, columns=None)
    return table.to_string(float_format="{:.4g}".format, formatters=_FORMATS, na_rep="-", col_space=10)
