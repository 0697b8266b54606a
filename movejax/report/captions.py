"""The kinds of plot: what each needs, how to read it, and where it goes in the page."""

from typing import NamedTuple


class Caption(NamedTuple):
    needs: str
    text: str


CAPTIONS = {
    "map": Caption("tracks with positions", "A fix has the colour of the step that leaves it."),
    "states": Caption(
        "one result with states",
        "The share of a band's height is the probability of that state. Gaps are blank.",
    ),
    "histograms": Caption(
        "one result with states",
        "Grey bars are the data. Each curve is what the model expects of one state; their dashed sum "
        "should follow the bars.",
    ),
    "dwell": Caption(
        "decoded bouts that begin and end within the data",
        "Decoding passes over some brief bouts, so decoded bouts tend to be longer than fitted ones.",
    ),
    "effects": Caption(
        "a formula with a covariate",
        "Bands are 95% intervals. The other covariates are held at their means or commonest levels.",
    ),
    "individuals": Caption(
        "a formula with random effects, such as (1 | id)",
        "Each level's departure from the population, on the link scale.",
    ),
    "residuals": Caption(
        "a fitted model whose distributions have a CDF",
        "If the model is right, the quantiles lie on the line and most correlations inside the band.",
    ),
    "estimates": Caption("a batch, or a custom model", "Dots are estimates, and lines their 95% intervals."),
    "traces": Caption(
        "a posterior from mj.sample",
        "Each shade is a chain. Chains that have mixed overlap, with no drift and like histograms.",
    ),
    "replicates": Caption(
        "the result of fit.bootstrap",
        "Bars are the estimates from simulated data. Below them are the estimate and its two 95% intervals.",
    ),
    "scores": Caption("the result of mj.evaluate", "All scores are of trips that were held out of training."),
    "confusion": Caption(
        "the result of mj.train or mj.evaluate",
        "Each row shows how the held-out steps with one label were decoded.",
    ),
    "calibration": Caption(
        "the result of mj.train or mj.evaluate",
        "Probabilities can be taken at face value if the dots lie on the line. Larger dots hold more steps.",
    ),
}

SECTIONS = {
    "Models compared": ("scores",),
    "Right and wrong": ("confusion", "calibration"),
    "Estimates side by side": ("estimates",),
    "Where and when": ("map", "states"),
    "What each state does": ("histograms", "dwell"),
    "Covariate effects": ("effects",),
    "Random effects": ("individuals",),
    "Residuals": ("residuals",),
    "Posterior traces": ("traces",),
    "Replicates": ("replicates",),
}
