"""`movejax fit --bayes`: the posterior in place of the maximum likelihood."""

import re
from pathlib import Path
from typing import Any

import typer

import movejax as mj
from movejax.cli.output import check_folder, report

FILES = ("draws.csv",)

FAMILIES: dict[str, Any] = {
    "beta": mj.Beta,
    "dirichlet": mj.Dirichlet,
    "exponential": mj.Exponential,
    "gamma": mj.Gamma,
    "log-normal": mj.LogNormal,
    "normal": mj.Normal,
    "student-t": mj.StudentT,
    "uniform": mj.Uniform,
    "von-mises": mj.VonMises,
}


def sampling_options(
    bayes: bool, chains: int | None, draws: int | None, priors: list[str] | None
) -> dict[str, Any]:
    """The keywords of `mj.sample` that were given."""
    given = {"chains": chains, "draws": draws, "priors": priors and list(map(_prior, priors))}
    options = {name: value for name, value in given.items() if value is not None}
    if options and not bayes:
        raise mj.InputError("--chains, --draws and --prior are for the posterior. Add --bayes.")
    return options


def sample(model: Any, tracks: mj.Tracks, out: Path | None, **options: Any) -> bool:
    posterior = mj.sample(model, tracks, **options)
    return report(posterior, out, {FILES[0]: posterior.draws})


def sample_each(model: Any, tracks: mj.Tracks, files: list[Path], out: Path | None, **options: Any) -> bool:
    """A posterior for each track, each with a folder of its own. Whether all were sampled and have mixed."""
    folders = {name: out and out / _folder_name(number, name) for number, name in enumerate(tracks.ids, 1)}
    for folder in folders.values():
        check_folder(folder, files, FILES)
    mixed, failures = [], []
    for name, folder in folders.items():
        typer.echo(f"Track {name!r}")
        try:
            mixed.append(sample(model, tracks.select(name), folder, **options))
        except mj.InputError as error:
            failures.append(error)
            typer.echo(f"It could not be sampled. {error}")
        typer.echo()
    if not mixed:
        raise mj.InputError(f"No track could be sampled. {failures[0]}")
    return all(mixed) and not failures


def _folder_name(number: int, id: str) -> str:
    """Numbered, since ids may differ only in what a file's name cannot hold."""
    return f"{number}-" + re.sub(r"[^\w-]+", "_", id)[:50]


def _prior(text: str) -> Any:
    if text == "paper":
        return text
    match = re.fullmatch(r"\s*(.+?)\s*~\s*([\w-]+)\s*\((.*)\)\s*", text)
    if not match or match[2].lower() not in FAMILIES:
        raise mj.InputError(
            f"--prior is 'paper', or has the form 'gamma[1] ~ beta(2, 1.5)'; not {text!r}. "
            f"The families are {', '.join(FAMILIES)}."
        )
    family = FAMILIES[match[2].lower()]
    names = list(family.parameters) or ["lower", "upper"]
    try:
        values = dict(zip(names, map(float, match[3].split(",")), strict=True))
    except ValueError:
        raise mj.InputError(
            f"In --prior {text!r}, {match[2]} takes a number for each of {', '.join(names)}."
        ) from None
    return {match[1]: family(**values)}
