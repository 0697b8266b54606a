"""`movejax fit`: track files in, estimates and states out."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

import movejax as mj
from movejax.cli import bayes as posterior
from movejax.cli.batch import fit_each
from movejax.cli.models import build_model
from movejax.cli.output import check_folder, exit_status, report
from movejax.cli.reading import reads_tracks


def _option(panel: str, metavar: str | None, description: str) -> Any:
    return typer.Option(metavar=metavar, description=description, rich_help_panel=panel)


@reads_tracks
def fit(
    files: list[Path],
    tracks: mj.Tracks,
    out: Annotated[
        Path | None,
        _option("Options", "DIR", "Write estimates.csv, states.csv, fit.json and report.html here."),
    ] = None,
    step: Annotated[
        str | None, _option("Grid", "6h", "The time step. Chosen for you if fixes are uneven.")
    ] = None,
    max_gap: Annotated[
        str,
        _option("Grid", "12h", "Interpolate only across gaps this short; 'none' for all. auto: 1.5 steps."),
    ] = "auto",
    model: Annotated[
        Literal["hmmm", "step-turn", "hsmm"], _option("Model", None, "hsmm is step-turn with dwell times.")
    ] = "hmmm",
    states: Annotated[str, _option("Model", "N", "The number of states, or their names: rest,travel.")] = "2",
    dwell: Annotated[
        str | None,
        _option(
            "Model", "NAME", "Bout lengths: negative-binomial (hsmm's default), poisson, gamma, free:5 …"
        ),
    ] = None,
    transitions: Annotated[
        str | None, _option("Model", "FORMULA", "Such as '~ temp + cosinor(hour, 24)'.")
    ] = None,
    formula: Annotated[
        list[str] | None, _option("Model", "FORMULA", "For one parameter: 'step.mean ~ temp'. Repeatable.")
    ] = None,
    fix: Annotated[
        list[str] | None, _option("Model", "NAME=VALUE", "Such as 'turn.mean[2]=0'. Repeatable.")
    ] = None,
    known: Annotated[str | None, _option("Model", "COLUMN", "The column of known states.")] = None,
    initial: Annotated[
        Literal["stationary", "estimate", "uniform"] | None, _option("Model", None, "The first row's state.")
    ] = None,
    local_tz: Annotated[
        str, _option("Model", "ZONE", "The zone of hour and day_of_year in formulas.")
    ] = "UTC",
    error: Annotated[
        str,
        _option(
            "Model",
            "KIND",
            "Of the fixes: argos, class, ellipse, estimate, a column of SDs, or none. auto: by the file.",
        ),
    ] = "auto",
    sigma: Annotated[Literal["shared", "state"] | None, _option("HMMM", None, "Default: shared.")] = None,
    units: Annotated[
        Literal["km", "degrees"] | None, _option("HMMM", None, "For lon/lat. Default: km.")
    ] = None,
    first_step: Annotated[
        Literal["condition", "zero"] | None, _option("HMMM", None, "Default: condition.")
    ] = None,
    step_distribution: Annotated[
        str | None, _option("Step and turn", "NAME", "gamma (default), weibull, log-normal or exponential.")
    ] = None,
    turn_distribution: Annotated[
        str | None, _option("Step and turn", "NAME", "von-mises (default) or wrapped-cauchy.")
    ] = None,
    observe: Annotated[
        list[str] | None,
        _option("Step and turn", "COLUMN=NAME", "A further stream: dives=poisson. Repeatable."),
    ] = None,
    starts: Annotated[
        int | None, _option("Fitting", "N", "How many starts. Default: as many as it takes.")
    ] = None,
    seed: Annotated[int, _option("Fitting", "N", "Of the random starts.")] = 0,
    optimizer: Annotated[
        Literal["bfgs", "lbfgs"], _option("Fitting", None, "The first optimiser to try.")
    ] = "bfgs",
    device: Annotated[
        str | None, _option("Fitting", "NAME", "cpu, gpu or gpu:1. Default: a GPU if JAX has one.")
    ] = None,
    bayes: Annotated[
        bool,
        typer.Option(
            "--bayes", description="Sample the posterior. --out adds draws.csv.", rich_help_panel="Posterior"
        ),
    ] = False,
    chains: Annotated[int | None, _option("Posterior", "N", "Default: 4.")] = None,
    draws: Annotated[int | None, _option("Posterior", "N", "From each chain. Default: 1000.")] = None,
    prior: Annotated[
        list[str] | None,
        _option("Posterior", "PRIOR", "'paper', or such as 'gamma ~ beta(2, 2)'. Repeatable."),
    ] = None,
    each: Annotated[
        bool,
        typer.Option(
            "--each",
            description="Fit each track on its own. With --out and no --bayes, it resumes if interrupted.",
            rich_help_panel="Batch",
        ),
    ] = False,
    workers: Annotated[int | None, _option("Batch", "N", "How many cores to use. Default: all.")] = None,
    scheduler: Annotated[str | None, _option("Batch", "ADDRESS", "Fit on this Dask cluster.")] = None,
) -> None:
    """Fit a model to tracks, pooled or each alone. Exit status: 0 done, 2 bad input, 3 not converged."""
    check_folder(out, files, posterior.FILES * bayes)
    sampling = posterior.sampling_options(bayes, chains, draws, prior)
    if (bayes or not each) and (workers is not None or scheduler):
        raise mj.InputError(
            "--workers and --scheduler share out the fits of --each without --bayes. Leave them out."
            if bayes
            else "--workers and --scheduler share out the fits of --each. Add it, or leave them out."
        )
    chosen = build_model(
        model,
        states,
        formula or [],
        fix or [],
        dwell,
        common={"transitions": transitions, "initial": initial, "known": known, "tz": local_tz},
        walk={"sigma": sigma, "units": units, "first_step": first_step},
        streams={
            "step_distribution": step_distribution,
            "turn_distribution": turn_distribution,
            "observe": observe,
        },
    )
    chosen = chosen.restated(error=None if error.lower() == "none" else error)
    if max_gap != "auto":
        tracks, step = tracks.regularize(step, max_gap=None if max_gap.lower() == "none" else max_gap), None
    options: dict[str, Any] = {
        "step": step,
        "starts": starts,
        "seed": seed,
        "optimizer": optimizer,
        "device": device,
    }
    if each and bayes:
        converged = posterior.sample_each(chosen, tracks, files, out, **options, **sampling)
    elif each:
        converged = fit_each(chosen, tracks, files, out, scheduler, workers=workers, **options)
    elif bayes:
        converged = posterior.sample(chosen, tracks, out, **options, **sampling)
    else:
        converged = report(mj.fit(chosen, tracks, **options), out)
    raise exit_status(converged)
