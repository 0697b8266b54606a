"""A fit, printed for a person."""

import textwrap
from typing import TYPE_CHECKING

import pandas as pd

from movejax.fitting.description.jitter import jitter_sentences
from movejax.tracks.wording import counted

if TYPE_CHECKING:
    from movejax.fitting.results.custom import CustomFit
    from movejax.fitting.results.estimation import Estimation
    from movejax.fitting.results.fit import Fit

WIDTH = 100


def describe(fit: "Fit") -> str:
    rows, unit = fit.series.rows, fit.specification.unit
    tracks, segments = rows.track_starts.sum(), rows.starts.sum()
    data = [counted(tracks, "track") if rows.tracks else counted(tracks, "series", "series")]
    data += [counted(segments, "segment")] * int(segments > tracks)
    data += [counted(len(rows), "row") + (f" every {rows.step_text}" if rows.step else "")]
    data += [f"{fit.n_observations:,} observed", *([f"distances in {unit}"] if unit else [])]
    shares = zip(fit.model.states.labels, fit.shares, strict=True)
    sentences = [
        "Share of time: " + ", ".join(f"state {label} {share:.0%}" for label, share in shares),
        fit.message,
        f"{fit.starts_reaching_best} of {counted(fit.starts, 'start')} reached this optimum.",
        *jitter_sentences(*fit._on(None)),
        *(f"Data: {note}" for note in fit.notes),
    ]
    return _page(fit, f"{fit.model!r}: {', '.join(data)}", sentences)


def describe_custom(fit: "CustomFit") -> str:
    reached = f"{fit.starts_reaching_best} of {fit.starts} starts reached this optimum."
    return _page(fit, repr(fit.model), [fit.message, *[reached] * (fit.starts > 1)])


def _page(fit: "Estimation", title: str, sentences: list[str]) -> str:
    if (fit.estimates["lower"] > fit.estimates["upper"]).any():
        sentences = [*sentences, "An angle's interval runs anticlockwise, so it may cross pi."]
    kind = "Log-likelihood" if fit.summit.effects is None else "Marginal log-likelihood"
    shown = (",.3f", ",.2f") if abs(fit.loglik) < 1e15 else (".3g", ".3g")
    return "\n".join(
        [
            title,
            f"{kind} {fit.loglik:{shown[0]}}, AIC {fit.aic:{shown[1]}}, "
            f"{counted(fit.n_parameters, 'parameter')}",
            "",
            *[as_text(fit.estimates), ""] * (not fit.estimates.empty),
            *(textwrap.fill(sentence, WIDTH, subsequent_indent="  ") for sentence in sentences),
        ]
    )


def as_text(estimates: pd.DataFrame) -> str:
    table = estimates.rename(columns={"lower": "2.5%", "upper": "97.5%"}).rename_axis(None)
    return table.to_string(float_format="{:.4g}".format, na_rep="-", col_space=10)
