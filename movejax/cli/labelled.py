"""`movejax train` and `movejax evaluate`: labelled trips in, a model or a comparison out."""

from pathlib import Path
from typing import Annotated, Any

import typer

from movejax.cli.output import check_folder, check_targets, report, write_folder
from movejax.cli.reading import reads_tracks
from movejax.supervised import evaluation, training
from movejax.tracks import Tracks

EVALUATION_FILES = ("scores.csv", "splits.csv", "report.html")


def _option(metavar: str | None, description: str) -> Any:
    return typer.Option(metavar=metavar, description=description)


Labels = Annotated[str, _option("COLUMN", "The column of behaviours; empty cells are unknown.")]
Features = Annotated[
    str | None, _option("NAMES", "Such as basic, context or speed,turn_before; your own columns too.")
]
Covariates = Annotated[
    str | None, _option("COLUMNS", "That drive transitions and durations: depth,wind; or a formula.")
]
Step = Annotated[str | None, _option("10min", "Thin the trips to this interval, for coarser data.")]
MaxGap = Annotated[str | None, _option("1h", "A longer silence is unobserved. Default: 3 intervals.")]
Search = Annotated[training.Search, _option(None, "How to search the subsets of the features.")]
Exact = Annotated[bool, typer.Option("--exact", description="Do not correct Argos fixes.")]
Seed = Annotated[int, _option("N", "Of the splits and the classifiers.")]


@reads_tracks
def train(
    files: list[Path],
    tracks: Tracks,
    labels: Labels,
    out: Annotated[
        Path | None, _option("DIR", "Write the model (fit.json), states, bouts, effort and a report here.")
    ] = None,
    model: Annotated[
        str, _option("NAME", "hybrid, hsmm, hmm, forest, svm or network; or a pairing such as svm+hsmm.")
    ] = "hybrid",
    features: Features = None,
    covariates: Covariates = None,
    step: Step = None,
    max_gap: MaxGap = None,
    search: Search = "auto",
    exact: Exact = False,
    seed: Seed = 0,
) -> None:
    """Learn behaviour from labelled trips. `movejax decode` applies the model to others."""
    check_folder(out, files, ["bouts.csv", "effort.csv"])
    options = _options(features, covariates, exact, step=step, max_gap=max_gap, search=search, seed=seed)
    trained = training.train(tracks, labels, model=model, **options)
    report(
        trained, out, None if out is None else {"bouts.csv": trained.bouts(), "effort.csv": trained.effort()}
    )
    if out is None:
        typer.echo("The model was not saved. Give --out DIR to keep it.", err=True)


@reads_tracks
def evaluate(
    files: list[Path],
    tracks: Tracks,
    labels: Labels,
    out: Annotated[Path | None, _option("DIR", "Write scores.csv, splits.csv and report.html here.")] = None,
    models: Annotated[str, _option("NAMES", "As for train.")] = ",".join(evaluation.MODELS),
    splits: Annotated[int, _option("N", "How many random halves of the trips to test on.")] = 20,
    by: Annotated[
        str, _option("COLUMN", "Keep together the trips that share this, such as vessel.")
    ] = "trip",
    features: Features = None,
    covariates: Covariates = None,
    step: Step = None,
    max_gap: MaxGap = None,
    search: Search = "auto",
    exact: Exact = False,
    seed: Seed = 0,
) -> None:
    """Compare supervised models on labelled trips that they have not seen."""
    if out is not None:
        check_targets([out / name for name in EVALUATION_FILES], files)
    options = _options(features, covariates, exact, step=step, max_gap=max_gap, search=search, seed=seed)
    table = evaluation.evaluate(tracks, labels, models=_names(models), splits=splits, by=by, **options)
    typer.echo(table)
    if out is not None:
        contents = table, table.by_split, str(table.report())
        write_folder(out, dict(zip(EVALUATION_FILES, contents, strict=True)))


def _options(features: str | None, covariates: str | None, exact: bool, **others: Any) -> dict[str, Any]:
    others["error"] = None if exact else "auto"
    return {
        "features": _names(features or "") or None,
        "covariates": covariates if "~" in (covariates or "") else _names(covariates or ""),
        **others,
    }


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]
