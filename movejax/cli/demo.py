"""`movejax demo`: the main job, on a simulated track."""

from pathlib import Path
from typing import Annotated

import typer

import movejax as mj
from movejax.cli.output import check_folder, exit_status, report

# A grey seal as Whoriskey et al. (2017) simulate it, with distances in kilometres.
SEAL = {
    "gamma": [0.8, 0.05],
    "theta": [0, 3.14],
    "sigma_x": 5.5,
    "sigma_y": 5.5,
    "transition": [[0.89, 0.11], [0.2, 0.8]],
}


def demo(
    out: Annotated[Path | None, typer.Option(metavar="DIR", description="Write the results here.")] = None,
    seed: Annotated[int, typer.Option(ge=0, description="Of the simulation.")] = 0,
) -> None:
    """Simulate a seal's track, fit the HMMM to it, and see how much of its behaviour is recovered."""
    check_folder(out)
    model = mj.HMMM(states=["travel", "forage"])
    track = mj.simulate(model, SEAL, steps=1000, seed=seed, step="6h", lonlat=(-60, 44))
    assert isinstance(track, mj.Tracks)
    fit = mj.fit(model, track)
    right = (fit.decode()["state"] == track.frame["state"]).mean()
    typer.echo(f"A seal simulated with {', '.join(f'{name} = {value}' for name, value in SEAL.items())}")
    typer.echo(f"The decoded state is the true one on {right:.0%} of its fixes.\n")
    raise exit_status(report(fit, out))
