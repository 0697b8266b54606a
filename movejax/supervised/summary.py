"""A trained model as a table, and printed for a person."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from movejax.fitting.results.summary import paragraphs
from movejax.supervised.densities import Densities
from movejax.supervised.families import Fitted
from movejax.tracks.durations import about
from movejax.tracks.steps import HOUR
from movejax.tracks.wording import counted

if TYPE_CHECKING:
    from movejax.supervised.trained import Trained

MOST_NAMED_FEATURES = 8
BY_STATE = ("precision", "recall", "f1", "segment_f1")


def estimates(trained: "Trained") -> pd.DataFrame:
    rows = [*_densities(trained), *_chain(trained)]
    table = pd.DataFrame(
        rows, columns=pd.Index(["parameter", "estimate", "family", "aic", "cramer_von_mises"])
    )
    return table.set_index("parameter")


def _family(name: str, state: Any, fitted: Fitted, **more: float) -> Iterator[tuple]:
    """The family is that of (y − offset) / width, where those are listed."""
    scaling = {"offset": fitted.offset, "width": fitted.width}
    for parameter, value in (fitted.parameters | (scaling if fitted.width != 1 else {}) | more).items():
        yield (
            f"{name}.{parameter}[{state}]",
            value,
            fitted.distribution.name,
            fitted.aic,
            fitted.cramer_von_mises,
        )


def _densities(trained: "Trained") -> Iterator[tuple]:
    for density in trained.evidence.features if isinstance(trained.evidence, Densities) else []:
        name = trained.inputs.columns[density.column][1]
        for state, fitted, mass in zip(trained.states, density.states, density.zero_masses, strict=True):
            yield from _family(name, state, fitted, **({"zero_mass": mass} if mass else {}))


def _chain(trained: "Trained") -> Iterator[tuple]:
    """Transitions are at the mean of the covariates, whose slopes are per standard deviation."""
    chain, states, covariates = trained.decoder.chain, trained.states, trained.inputs.covariate_columns
    if chain is None:
        return
    for state, duration in zip(states, chain.durations, strict=False):
        slopes = dict(zip(covariates, duration.slopes, strict=True))
        yield from _family(
            "duration", state, replace(duration.fitted, width=trained.inputs.interval_us / HOUR), **slopes
        )
    transition = chain.transitions(np.zeros((len(covariates), 1)))[..., 0]
    blank = None, np.nan, np.nan
    for i, j in np.argwhere(transition > 0):
        yield f"transition[{states[i]},{states[j]}]", transition[i, j], *blank
        for name, slope in zip(covariates, chain.logits[i, j, 1:], strict=True):
            yield f"transition.{name}[{states[i]},{states[j]}]", slope, *blank
    for state, probability in zip(states, chain.first, strict=True):
        yield f"initial[{state}]", probability, *blank


def describe(trained: "Trained") -> str:
    scores, inputs, chain = trained.scores, trained.inputs, trained.decoder.chain
    table = pd.DataFrame(
        {name: [100 * scores[f"{name}[{state}]"] for state in trained.states] for name in BY_STATE},
        pd.Index(trained.states),
    )
    table.insert(0, "steps", trained.confusion.sum(axis=1).to_numpy())
    if chain is not None and chain.durations:
        table["durations"] = [own.fitted.distribution.name for own in chain.durations]
    steps = counted(table["steps"].sum(), "step")
    few = len(trained.features) <= MOST_NAMED_FEATURES
    sentences = [
        f"Features: {', '.join(trained.features) if few else len(trained.features)}.",
        *_families(trained),
        *([f"Covariates: {', '.join(inputs.covariates)}."] if inputs.covariates else []),
        *(f"Setting: {name} = {value}." for name, value in trained.settings.items()),
        f"For fixes {about(inputs.interval_us / 1e6)} apart; over {about(inputs.max_gap_us / 1e6)} is a gap.",
        *(f"Note: {note}" for note in trained.notes),
    ]
    return "\n".join(
        [
            f"{trained.model!r} trained on {steps} labelled by {trained.labels!r}",
            f"Held out within training: accuracy {scores['accuracy']:.1%}, "
            f"segment F1 {scores['segment_f1']:.1%}, calibration error {scores['calibration_error']:.1%}",
            "",
            table.to_string(float_format="{:.1f}".format, na_rep="-", col_space=10),
            "",
            paragraphs(sentences),
        ]
    )


def _families(trained: "Trained") -> Iterator[str]:
    for density in trained.evidence.features if isinstance(trained.evidence, Densities) else []:
        pairs = zip(trained.states, density.states, strict=True)
        families = ", ".join(f"{state} {fitted.distribution.name}" for state, fitted in pairs)
        yield f"  {trained.inputs.columns[density.column][1]}: {families}"
