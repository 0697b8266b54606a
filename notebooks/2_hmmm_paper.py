# %% [markdown]
# # The HMMM paper
#
# Whoriskey et al. (2017), *A hidden Markov movement model for rapidly identifying behavioral states from
# animal tracks* (doi:10.1002/ece3.2795), fit three methods to three animals and to 50 simulated tracks.
# This notebook repeats all of it, beside the printed figures.
#
# | Method | In the paper | Here |
# |---|---|---|
# | HMMM | Maximum likelihood in TMB (the package swim); Viterbi states | `mj.fit(HMMM, ...)` |
# | Bayesian | The same model in JAGS (DCRWS_NOME); each row's median state | `mj.sample(HMMM, ...)` |
# | Step/turn | moveHMM, with Weibull steps and von Mises turns; Viterbi states | `mj.fit(STEP_TURN, ...)` |
#
# The paper treats degrees as planar, scores the first displacement as if the animal had been at rest, and
# starts in either state with equal chance. None of these is movejax's default, so the model names them.

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.collections import LineCollection
from pyproj import Geod
from scipy.special import expit, logit

import movejax as mj
import published
from movejax.report import COLOURS
from published import INTERVAL
from support import real_file, size

pd.set_option("display.float_format", "{:.3f}".format, "display.width", 110)

HMMM = mj.HMMM(states=2, units="degrees", first_step="zero", initial="uniform")
STEP_TURN = mj.StepTurn(states=2, step=mj.Weibull(), turn=mj.VonMises(), initial="estimate")
NAMES = list(published.SIMULATION.index)


def three_methods(track, draws, seed=0):
    chains = {"chains": 2, "draws": draws, "warmup": size(300, 75), "seed": seed}
    posterior = mj.sample(HMMM, track, priors="paper", **chains)
    return {"HMMM": posterior.fit, "Bayesian": posterior, "step/turn": mj.fit(STEP_TURN, track)}


def states(method, result):
    """With 1 for travel. A step/turn fit numbers its states by rising speed."""
    state = result.decode()["state"].to_numpy()
    return 3 - state if method == "step/turn" else state


# %% [markdown]
# ## Three animals
#
# The tracks come with swim, under the GPL, and are not part of movejax. The paper interpolates across every
# gap. Where the files are absent, stand-ins are simulated from the paper's HMMM estimates: they should give
# those back within sampling error, but not the printed digits, and they say nothing of the step/turn columns.

# %%
ANIMALS = {  # file, time step, rows, owner, and where a stand-in sets out
    "seal": ("greyseal", "6h", 1227, "Fisheries and Oceans Canada, Dalhousie University", (-62, 46)),
    "trout": ("laketrout", "15min", 2187, "Great Lakes Acoustic Telemetry Observation System", (-84, 46)),
    "shark": ("blueshark", "12h", 393, "Ocean Tracking Network", (-63, 40)),
}

tracks, real = {}, True
for animal, (file, step, rows, owner, start) in ANIMALS.items():
    if path := real_file(f"tracks/{file}.csv", credit=owner):
        tracks[animal] = mj.read_tracks(path, duplicates="mean").regularize(step, max_gap=None)
    else:
        parameters, real = published.SPECIES["HMMM", "estimate"][animal].to_dict(), False
        tracks[animal] = mj.simulate(HMMM, parameters, size(rows, 500), step=step, lonlat=start, seed=rows)

results = {animal: three_methods(track, draws=size(5000, 150)) for animal, track in tracks.items()}
pd.DataFrame(
    {
        animal: {
            "rows": len(tracks[animal]),
            "HMMM log-likelihood": own["HMMM"].loglik,
            "largest r_hat": own["Bayesian"].estimates["r_hat"].max(),
            "step/turn log-likelihood": own["step/turn"].loglik,
        }
        for animal, own in results.items()
    }
).T

# %% [markdown]
# ### Figures 1 to 3: the decoded tracks

# %%
figure, grid = plt.subplots(3, 3, figsize=(11, 10), layout="constrained")
for row, (animal, own) in zip(grid, results.items(), strict=True):
    points = tracks[animal].frame[["x", "y"]].to_numpy()
    for axes, (method, result) in zip(row, own.items(), strict=True):
        state = states(method, result)
        colours = np.array(COLOURS)[state[:-1] - 1]
        axes.add_collection(LineCollection(np.stack([points[:-1], points[1:]], 1), colors=colours, lw=1))
        axes.set_title(f"{animal}, {method}: {np.mean(state == 2):.0%} in state 2")
        axes.set_aspect(1 / np.cos(np.radians(points[:, 1].mean())), "datalim")
        axes.locator_params(nbins=4)
        axes.autoscale()
legend = [plt.Line2D([], [], color=colour) for colour in COLOURS[:2]]
figure.legend(legend, ["State 1: directed", "State 2: tortuous"], loc="outside upper center", ncols=2)
figure.supxlabel("Longitude")
figure.supylabel("Latitude")
plt.show()
# %% [markdown]
# ### Tables 1 to 3: the HMMM
#
# swim cuts the circle, at ±π for θ₁ and at 0 for θ₂, and makes an angle's interval on a logit scale between
# the cut ends. movejax needs no cut, so `swim_table` adds one to compare like with like.

# %%
CIRCLE, CUTS = 2 * np.pi, {"theta[1]": -np.pi, "theta[2]": 0}


def swim_table(fit):
    table = fit.estimates.loc[NAMES, INTERVAL]
    for name, cut in CUTS.items():
        angle, se = fit.estimates.loc[name, ["estimate", "se"]]
        share = (angle - cut) % CIRCLE / CIRCLE
        half = 1.96 * se / (CIRCLE * share * (1 - share))
        table.loc[name] = cut + CIRCLE * expit(logit(share) + np.array([0, -half, half]))
    return table


def beside(ours, paper):
    return pd.concat({"movejax": ours.reindex(paper.index), "paper": paper}, axis=1)


likelihood = beside(
    pd.concat({animal: swim_table(own["HMMM"]) for animal, own in results.items()}), published.SPECIES["HMMM"]
)
same_digits = (likelihood["movejax"].round(3) == likelihood["paper"]).sum(axis=None)
print(f"{same_digits} of {likelihood['paper'].size} cells round to the printed figure.")
likelihood

# %% [markdown]
# ### Tables 1 to 3: the Bayesian model
#
# The paper's Bayesian angles turn clockwise, against its equation 1 and its HMMM: in all three tables θ₁ has
# the opposite sign. So ours are mirrored here. The shark's θ₂ is printed between −π and π, with a median
# below its lower end; we read the two as swapped. `gap` is the largest of a row's three differences, less the
# paper's rounding, in posterior standard deviations. The paper's 2,000 draws alone leave an error of 0.06 or
# more at an interval's end.

# %%
printed = published.SPECIES["Bayesian"].copy()
printed.loc[("shark", "theta[2]"), :] = printed.loc[("shark", "theta[2]")].to_numpy()[[1, 0, 2]]
SHARK_CUTS = CUTS | {"theta[2]": -np.pi}


def jags_table(draws, cuts=CUTS):
    mirrored = draws[NAMES].assign(
        **{name: (-draws[name] - cut) % CIRCLE + cut for name, cut in cuts.items()}
    )
    return mirrored.quantile([0.5, 0.025, 0.975]).T.set_axis(INTERVAL, axis=1).assign(sd=mirrored.std())


def beside_printed(animal, draws):
    ours = jags_table(draws, SHARK_CUTS if animal == "shark" else CUTS)
    table = beside(ours[INTERVAL], printed.loc[animal])
    largest = (table["movejax"] - table["paper"]).abs().max(axis=1)
    table["gap", ""] = (largest - 0.0005).clip(lower=0) / ours["sd"]
    return table


bayesian = pd.concat(
    {animal: beside_printed(animal, own["Bayesian"].draws) for animal, own in results.items()}
)
bayesian

# %% [markdown]
# On the real tracks the seal and the trout agree, and the shark does not. Its θ₂ lies close to the cut at 0,
# and the paper's prior runs from 0 to 2π, so a JAGS chain that settles on the wrong side cannot cross back.
# If one of the paper's two chains did, its table pools equal numbers of draws from the two sides, however
# little of the posterior lies on one of them. We can repeat that fault, with a prior for each side.

# %%
if real:
    sides = [["paper", {"theta[2]": mj.Uniform(*ends)}] for ends in ((-np.pi, 0), (0, np.pi))]
    halves = [mj.sample(HMMM, tracks["shark"], priors=side, draws=size(5000, 500)).draws for side in sides]
    stuck = beside_printed("shark", pd.concat(halves))
    far_side = (results["shark"]["Bayesian"].draws["theta[2]"] < 0).mean()
    print(
        f"{far_side:.1%} of the posterior is on the far side. With half of the draws from there:\n\n{stuck}"
    )
else:
    print("This check needs the real shark.")

# %% [markdown]
# ### Tables 1 to 3: the step/turn model
#
# These are the fits that the paper's text describes, with steps in kilometres. State 2 is the faster.

# %%
step_turn = beside(
    pd.concat({animal: own["step/turn"].estimates[INTERVAL] for animal, own in results.items()}),
    published.STEP_TURN,
)
step_turn

# %% [markdown]
# They do not match, on the real tracks either, although there they equal the fits of moveHMM 1.12 (the tests
# check that). The printed columns come from other fits: the "trout", for one, covers 16 km in 15 minutes.
# The next cell repeats them. *Compass* turns run clockwise. *Planar* turns are taken in raw degrees, and give
# a step of zero a heading due east. A distance is a fit's largest difference from a table, in that table's
# standard errors.


# %%
def moves(animal, kind):
    x, y = tracks[animal].frame[["x", "y"]].to_numpy().T
    bearings, _, metres = Geod(ellps="WGS84").inv(x[:-1], y[:-1], x[1:], y[1:])
    headings = {"compass": np.radians(bearings), "planar": np.angle(np.diff(x + 1j * y))}[kind]
    turns = np.angle(np.exp(1j * np.diff(headings)))
    return pd.DataFrame({"step": [*metres / 1000, np.nan], "turn": [np.nan, *turns, np.nan]})


def distance(fit, animal):
    paper = published.STEP_TURN.loc[animal]
    errors = (paper["upper"] - paper["lower"]) / (2 * 1.96)
    return ((fit.estimates["estimate"] - paper["estimate"]).abs() / errors).max()


if real:
    cauchy = mj.StepTurn(states=2, step=mj.Weibull(), turn=mj.WrappedCauchy(), initial="estimate")
    suspects = {
        "seal": ("seal; compass turns, wrapped Cauchy", mj.fit(cauchy, moves("seal", "compass"))),
        "trout": ("seal; planar turns", mj.fit(STEP_TURN, moves("seal", "planar"))),
        "shark": ("shark; planar turns", mj.fit(STEP_TURN, moves("shark", "planar"))),
    }
    origins = pd.DataFrame(
        [
            (distance(results[own]["step/turn"], own), name, distance(fit, own))
            for own, (name, fit) in suspects.items()
        ],
        index=[f"Table of the {animal}" for animal in suspects],
        columns=["distance as described", "another fit", "its distance"],
    )
    print(origins)
else:
    print("This check needs the real tracks.")

# %% [markdown]
# ## The simulation
#
# The paper draws 50 tracks from an HMMM like the seal's. Its *state error* is the share of rows decoded
# wrongly. Its *RMSE* is taken for each parameter over the tracks, and then averaged over the eight
# parameters, with θ₂ between 0 and 2π. It does not give the tracks' length. We take the seal's, and check
# that below. A full run draws 200 tracks, of which the first 50 are the study at the paper's size; a reduced
# run draws a few short ones, whose errors are larger.

# %%
TRUTH = pd.Series([0, np.pi, 0.8, 0.05, 0.07, 0.05, 0.89, 0.20], NAMES)
ROWS = size(1227, 500)
simulated = mj.simulate(HMMM, TRUTH.to_dict(), ROWS, tracks=size(200, 6), step="6h", lonlat=(0, 0), seed=1)


def study(number, track):
    """One track's tables, state errors, and estimates of θ₂."""
    own, true = three_methods(track, draws=size(500, 75), seed=number), track.frame["state"].to_numpy()
    fit, posterior = own["HMMM"], own["Bayesian"]
    tables = {"HMMM": swim_table(fit), "Bayesian": jags_table(posterior.draws)[INTERVAL]}
    decoded = {method: states(method, result) for method, result in own.items()}
    decoded["HMMM, row by row"] = fit.decode(method="local")["state"].to_numpy()
    theta = posterior.draws["theta[2]"]
    angles = {
        "maximum likelihood": fit.estimates.loc["theta[2]", "estimate"],
        "median, cut at 0 (the paper's)": (theta % CIRCLE).median(),
        "median, no cut": posterior.estimates.loc["theta[2]", "estimate"],
        "median, cut at π": theta.median(),
    }
    wrong = {method: np.mean(state != true) for method, state in decoded.items()}
    return pd.concat(tables, axis=1), wrong, angles


tables, wrong, angles = zip(
    *(study(int(name), simulated.select(name)) for name in simulated.ids), strict=True
)
tables, wrong = pd.concat(dict(enumerate(tables)), names=["track"]), pd.DataFrame(wrong)
estimates = tables.xs("estimate", axis=1, level=1).unstack()
squares = estimates.sub(TRUTH, level=1) ** 2

# %% [markdown]
# ### The headline figures
#
# A study of 50 tracks is itself a random draw. Its Monte Carlo error is found by resampling our tracks, and
# `z` is the paper's distance from our figure in the errors of the two together. The methods share their
# tracks, so the Bayesian model's *lead* over the HMMM is a sharper test than either's own figure.


# %%
def with_leads(figures):
    leads = figures.xs("HMMM", level=1) - figures.xs("Bayesian", level=1)
    return pd.concat([figures, pd.concat({"Bayesian lead": leads})])


def headlines(chosen):
    rmse = np.sqrt(squares.iloc[chosen].mean()).groupby(level=0).mean()
    figures = pd.concat({"state error": wrong.iloc[chosen].mean(), "RMSE": rmse})
    return with_leads(figures[published.HEADLINES.index])


rng, count = np.random.default_rng(0), len(wrong)
of_fifty = pd.DataFrame([headlines(rng.integers(count, size=50)) for _ in range(size(1000, 50))]).std()
headline = pd.DataFrame(
    {
        "paper": with_leads(published.HEADLINES),
        f"first {min(count, 50)} tracks": headlines(slice(50)),
        "error of 50 tracks": of_fifty,
        "all tracks": headlines(slice(None)),
        "their error": of_fifty * np.sqrt(50 / count),
    }
)
headline["z"] = (headline["paper"] - headline["all tracks"]) / np.hypot(of_fifty, headline["their error"])
headline

# %% [markdown]
# ### Table 4 and Figure 4

# %%
means = tables.groupby(level=1).mean()
for method in ("HMMM", "Bayesian"):
    means[method, "RMSE"] = np.sqrt(squares[method].mean())
table_4 = beside(means[published.SIMULATION.columns], published.SIMULATION)
pd.concat({method: table_4.xs(method, axis=1, level=1) for method in ("HMMM", "Bayesian")})

# %%
figure, grid = plt.subplots(2, 4, figsize=(11, 5.5), layout="constrained")
for axes, name in zip(grid.flat, NAMES, strict=True):
    both = estimates.xs(name, axis=1, level=1)
    axes.boxplot(both, tick_labels=both.columns, widths=0.5, medianprops={"color": "black"})
    truth = axes.axhline(TRUTH[name], color=COLOURS[0])
    (paper,) = axes.plot(
        [1, 2], published.SIMULATION.loc[name, (both.columns, "estimate")], "D", c=COLOURS[1]
    )
    axes.set_title(name)
figure.legend([truth, paper], ["True value", "The paper's mean"], loc="outside upper center", ncols=2)
plt.show()
# %% [markdown]
# ### How long were the paper's tracks?
#
# An interval narrows with the root of the length. So each well-determined parameter's mean interval in
# Table 4, against ours, gives the length that the paper used.

# %%
widths = table_4.xs("upper", axis=1, level=2) - table_4.xs("lower", axis=1, level=2)
implied_rows = ROWS * (widths["movejax"] / widths["paper"]) ** 2
implied_rows = implied_rows.loc[["theta[1]", "gamma[1]", "transition[1,1]", "transition[2,1]"]]
implied_rows.round().astype(int)

# %% [markdown]
# ### Why does the Bayesian model come out ahead?
#
# **In states**, it takes each row's likeliest state, which is the rule that makes the fewest wrong rows.
# Viterbi takes the likeliest whole path. If that is the cause, the maximum likelihood fit should do as well
# once it is decoded row by row, with `decode(method="local")`.
#
# **In RMSE**, θ₂ is nearly nine tenths of the average: with γ₂ = 0.05 there is hardly a move left to turn.
# The paper credits the priors on θ₁ and γ₁ for the Bayesian gain. But a median of draws between 0 and 2π is
# pulled towards π, which happens to be the true value. If that is the cause, the same draws, under the same
# priors, should lose their lead when the cut is removed, and fall behind when it is moved to π.

# %%
misses = pd.DataFrame(angles) % CIRCLE - np.pi
theta_rmse = np.sqrt((misses**2).mean())


def compare(axes, values, spread, paper):
    """`spread` is that of one track. The paper's figures are for the first rows."""
    rows, margin = np.arange(len(paper)) + 0.25, 1.96 * spread
    axes.errorbar(values, values.index, xerr=margin / count**0.5, fmt="o", c=COLOURS[0], label="movejax")
    axes.errorbar(paper, rows, xerr=margin.iloc[: len(paper)] / 50**0.5, fmt="D", c=COLOURS[1], label="Paper")
    axes.set_ylim(len(values) - 0.5, -0.5)


figure, (left, right) = plt.subplots(1, 2, figsize=(11, 3), layout="constrained")
compare(left, wrong.mean(), wrong.std(), published.HEADLINES["state error"])
printed_rmse = published.SIMULATION.loc["theta[2]"].xs("RMSE", level=1)
compare(right, theta_rmse, (misses**2).std() / (2 * theta_rmse), printed_rmse)
left.set_xlabel("State error")
right.set_xlabel("RMSE of θ₂")
left.legend(title="With 95% Monte Carlo error")
plt.show()

gain = wrong[["Bayesian", "HMMM, row by row"]].rsub(wrong["HMMM"], axis=0)
print(f"Gain in state error over Viterbi:\n{gain.agg(['mean', 'sem']).round(4).to_string()}")
print(f"\nRMSE of θ₂:\n{theta_rmse.to_string()}")

# %% [markdown]
# At full size both explanations hold; a reduced run has too few tracks to tell.
#
# ## Does it hold?
#
# The notebook fails here if the real tracks, or the simulation at full size, no longer give the paper's
# figures. `docs/papers.md` has the results of such a run.

# %%
if real:
    assert same_digits == 72
    assert max(*bayesian["gap"][["seal", "trout"]], *stuck["gap"]) < size(0.25, 1)
    assert (origins["its distance"] < 0.2).all()
if ROWS == 1227:
    assert (headline["z"].abs() < 3).all()
    assert 1100 < implied_rows.median(axis=None) < 1350
    assert gain["HMMM, row by row"].mean() > 0.8 * gain["Bayesian"].mean() > 0
    _, cut_at_zero, uncut, cut_at_pi = theta_rmse / theta_rmse["maximum likelihood"]
    assert cut_at_zero < 0.8 < 0.9 < uncut < 1.1 < cut_at_pi
