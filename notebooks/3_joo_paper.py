# %% [markdown]
# # The Joo paper
#
# Joo, Bertrand, Tam and Fablet (2013), *Hidden Markov models: the best models for forager movements?*
# (doi:10.1371/journal.pone.0071246), train five models on fishing trips whose behaviour observers recorded,
# and find that the hidden semi-Markov model (HSMM) labels new trips best.
#
# **The paper's data are not public**: 242 trips of Peruvian anchovy seiners, with a fix an hour. So its
# figures cannot be reproduced, and a higher or lower score here says nothing for or against them. What can be
# repeated is its method, on other fleets, to see whether its conclusions carry over.

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import movejax as mj
import published
from movejax.report import COLOURS
from support import real_file, size

pd.set_option("display.float_format", "{:.1f}".format, "display.width", 110)
MODELS = list(published.ANCHOVY)

# %% [markdown]
# ## The trips
#
# Three public sets from small-scale fisheries have a behaviour at every fix. They have 26 trips in all, and
# their publishers appear to have moved the positions. Where the files are absent, seiners are simulated with
# invented parameters. Those follow an HSMM, so they show the method at work but are no test of it.

# %%
FILES = {
    "pots": ("italy_pots", "CNR-IRBIM, through the ICES workshop WKSSFGEO2"),
    "creels": ("scotland_creels", "Mendo, Smout, Photopoulou and James (2019)"),
    "nets": ("france_nets", "Ifremer, from the package iapesca"),
}


def simulated_seiners(trips):
    model = mj.StepTurn(states=["fishing", "searching", "cruising"], dwell=mj.NegativeBinomial())
    parameters = {
        "step.mean": [3, 8, 15],
        "step.sd": [2.5, 4.5, 4],
        "turn.mean": [0, 0, 0],
        "turn.concentration": [0.2, 0.8, 3],
        "dwell.mean": [3, 4, 7],
        "dwell.size": [50, 50, 50],
        "transition": [[0, 0.6, 0.4], [0.9, 0, 0.1], [0.1, 0.9, 0]],
    }
    tracks = mj.simulate(model, parameters, steps=40, tracks=trips, step="1h", lonlat=(-79, -10))
    return mj.read_tracks(tracks.frame.rename(columns={"state": "behaviour", "x": "lon", "y": "lat"}))


paths = {fleet: real_file(f"labelled/{file}.csv", credit) for fleet, (file, credit) in FILES.items()}
fleets = {fleet: mj.read_tracks(path) for fleet, path in paths.items() if path}
fleets = fleets or {"simulated": simulated_seiners(size(100, 50))}
for fleet, tracks in fleets.items():
    print(f"{fleet}: {len(tracks.ids)} trips; fixes {tracks.frame['behaviour'].value_counts().to_dict()}")

# %% [markdown]
# ## The method
#
# A step joins two successive fixes, with no interpolation. It has six observed variables: speed, heading,
# and the change of speed and the turn from the step before and to the step after.
#
# | `model=` | What it learns from the labelled steps |
# |---|---|
# | `"hmm"` | A density for each behaviour and variable, and which behaviour follows which, step by step |
# | `"hsmm"` | The same densities, how long each behaviour lasts, and which comes next |
# | `"svm"`, `"forest"`, `"network"` | A rule for each step alone, which knows nothing of their order |
#
# Each model keeps the subset of variables, and the settings, that label held-out trips best. The paper tries
# every subset, and does not say that it holds trips out for this. movejax does, within the training trips,
# and for the three classifiers it drops one variable at a time. A reduced run keeps all six.
#
# Here each model learns from half of the first fleet's trips.

# %%
SEARCH = size("auto", "none")
name, tracks = next(iter(fleets.items()))
training, testing = tracks.select(tracks.ids[::2]), tracks.select(tracks.ids[1::2])
trained = {model: mj.train(training, "behaviour", model=model, search=SEARCH) for model in MODELS}
for model, own in trained.items():
    print(f"{model:8}", ", ".join(own.features), own.settings or "")

# %% [markdown]
# ### Table 2: the densities
#
# Each is the family with the lowest AIC among those that the Cramér–von Mises test does not reject, or among
# all if it rejects all. The paper's 18 densities come from twelve families.

# %%
families = mj.train(training, "behaviour", model="hsmm", search="none").estimates["family"].dropna()
cells = families.index.str.extract(r"(?P<variable>\w+)\.\w+\[(?P<behaviour>.+)\]").assign(
    family=families.array
)
cells.pivot_table("family", "variable", "behaviour", "first", sort=False)

# %% [markdown]
# ### Figures 1 and 4: a trip that no model has seen

# %%
trip = testing.select(testing.frame["id"].value_counts().idxmax())
sequences = {"labels": trip.frame["behaviour"]} | {
    model: own.decode(trip)["state"] for model, own in trained.items()
}
colours = dict(zip(trained["hsmm"].states, COLOURS, strict=False))
hours = (trip.frame["time"] - trip.frame["time"].min()) / pd.Timedelta("1h")

figure, panels = plt.subplot_mosaic(
    [["labels", "hsmm", "forest"], ["time"] * 3],
    figsize=(11, 6.5),
    height_ratios=[3, 2],
    layout="constrained",
)
for source, sequence in sequences.items():
    shades = sequence.map(colours).to_numpy()
    panels["time"].barh(source, np.diff(hours), left=hours[:-1], color=shades[:-1])
    if axes := panels.get(source):
        axes.plot(trip.frame["x"], trip.frame["y"], color="0.8", lw=0.8, zorder=0)
        axes.scatter(trip.frame["x"], trip.frame["y"], c=shades, s=14)
        axes.set(title=f"{source}: {(sequence != sequence.shift()).sum()} bouts", xticks=[], yticks=[])
        axes.set_aspect(1 / np.cos(np.radians(trip.frame["y"].mean())), "datalim")
panels["time"].set(xlabel="Hours since the trip began", ylim=(len(sequences) - 0.5, -0.5))
patches = [plt.Rectangle((0, 0), 1, 1, color=colour) for colour in colours.values()]
figure.legend(patches, colours, loc="outside upper center", ncols=len(colours))
plt.show()
# %% [markdown]
# ### Figure 3: how long bouts last
#
# The paper finds that classifiers break bouts into pieces. That shows as a curve left of the labels'.

# %%
frame = testing.frame.assign(hours=trained["hsmm"].decode(testing)["hours"])
bout = (frame[["id", "behaviour"]] != frame[["id", "behaviour"]].shift()).any(axis=1).cumsum()
true_bouts = frame.groupby(bout).agg(state=("behaviour", "first"), hours=("hours", "sum")).query("hours > 0")
bouts = {"labels": true_bouts} | {model: own.bouts(testing) for model, own in trained.items()}
STYLES = {"labels": {"color": "black", "lw": 2.5}} | {
    model: {"color": colour, "ls": "-" if "mm" in model else "--"}
    for model, colour in zip(MODELS, COLOURS, strict=False)
}

figure, row = plt.subplots(1, len(colours), figsize=(11, 3.4), sharey=True, layout="constrained")
for axes, behaviour in zip(row, colours, strict=True):
    for source, own in bouts.items():
        axes.ecdf(own.loc[own["state"] == behaviour, "hours"], label=source, **STYLES[source])
    axes.set(title=behaviour, xlabel="Hours")
row[0].set_ylabel("Share of bouts no longer than this")
row[0].legend()
plt.show()
# %% [markdown]
# ## The comparison
#
# As in the paper, the trips are split in half at random, 20 times in a full run, and `mj.evaluate` scores
# each model on the half that it has not seen.
#
# - **Accuracy** is the share of steps labelled rightly.
# - **Precision, recall and F1** are of segments, which are bouts. One counts as right if over half of its
#   steps agree. That rule is ours: the paper's is in a supplement that we did not have.
# - **Duration** is the mean squared difference between the distribution functions of Figure 3; 0 is best.
#
# ### Table 3

# %%
evaluations = {
    fleet: mj.evaluate(tracks, "behaviour", models=MODELS, splits=size(20, 2), search=SEARCH)
    for fleet, tracks in fleets.items()
}


def table_3(scores):
    columns = {"recall": "segment_recall", "precision": "segment_precision", "f1": "segment_f1"}
    rows = {("all", "accuracy"): scores["accuracy"], ("all", "its SD over splits"): scores["accuracy_sd"]}
    for behaviour in scores.states:
        for score, column in (columns | {"duration": "duration"}).items():
            rows[behaviour, score] = scores[f"{column}[{behaviour}]"]
    return 100 * pd.DataFrame(rows).T


tables = {"paper": published.ANCHOVY} | {fleet: table_3(own) for fleet, own in evaluations.items()}
pd.concat(tables)

# %% [markdown]
# The paper's HSMM has a searching F1 of 66.7, which cannot follow from a precision of 56.9 and a recall of
# 37.5. Its text repeats the F1, so we take that as right.
#
# ### Do its conclusions carry over?
#
# The paper finds the HSMM a little ahead of every other model by step, and further ahead by segment. Below
# are the HSMM's leads, in points. `p` is the paper's paired randomisation test of accuracy. Splits share
# trips, so it is optimistic, and with the two splits of a reduced run it cannot be small.

# %%
summary = pd.concat(
    {
        "accuracy": pd.DataFrame({fleet: own.loc["all", "accuracy"] for fleet, own in tables.items()}).T,
        "segment F1": pd.DataFrame({fleet: own.xs("f1", level=1).mean() for fleet, own in tables.items()}).T,
    }
)
leads = summary.drop(columns="hsmm").rsub(summary["hsmm"], axis=0)
p_values = pd.DataFrame({fleet: own.tests["hsmm"].drop("hsmm") for fleet, own in evaluations.items()}).T
print(f"{leads}\n\np:\n{p_values.to_string(float_format='{:.4f}'.format)}")

figure, row = plt.subplots(1, 2, figsize=(11, 3.6), sharey=True, layout="constrained")
for axes, score in zip(row, ("accuracy", "segment F1"), strict=True):
    for at, model in enumerate(MODELS):
        places = np.arange(len(tables)) + 0.13 * (at - 2)
        axes.plot(
            places, summary.loc[score, model], "o" if "mm" in model else "s", c=COLOURS[at], label=model
        )
    axes.set_xticks(range(len(tables)), tables)
    axes.set(title=f"{score}, %", xlim=(-0.5, len(tables) - 0.5))
    axes.grid(axis="y", color="0.9")
figure.legend(*row[0].get_legend_handles_labels(), loc="outside upper center", ncols=len(MODELS))
plt.show()
# %% [markdown]
# On the three real fleets, at full size, the lead by segment carries over: both chains beat all three
# classifiers. The lead by step does so only for the pots, and on no fleet is the HSMM's accuracy clearly
# above the HMM's. With 5 to 13 trips, though, there are few bouts from which to learn durations.
#
# The paper closes by proposing a hybrid, in which a classifier supplies an HSMM's evidence. That is the
# default of `mj.train`, and `docs/accuracy.md` scores it on the same three fleets.
#
# ## The simulation: sampling rate
#
# The paper thins simulated sequences, and scores the mean of the behaviours' accuracies. As steps shrink from
# 30 minutes to 1, its HMM falls from 78% to 50%, and its HSMM, always above 80%, rises to 100%. The
# parameters are in a supplement that we did not have, so we ask what it takes to get that pattern.
#
# Two states alternate for a day, from the first, in bouts of two hours on average. We cross two things:
#
# - **The evidence.** A *sensor* reads N(0, 1) or N(0.3, 1), as well at any interval. *Velocity* along the
#   course is 10 or 10.4 km/h, and comes from fixes with an error of 100 m, which swamps short steps. We chose
#   that difference to put the HMM near the paper's figure at 30 minutes.
# - **The bouts.** They are gamma distributed, and *vary* with an SD of 24 minutes or are *fixed* to within 15
#   s.

# %%
SHAPES = {"bouts vary": 25, "bouts fixed": 250_000}
DAY = 24 * 60


def simulated_days(minutes, shape, seed):
    """About the same number of fixes at any interval."""
    rng, times = np.random.default_rng(seed), np.arange(0, DAY + 1, minutes)
    days = size(130_000, 2048) // len(times)
    ends = rng.gamma(shape, 120 / shape, (days, 30)).cumsum(axis=1) - 0.5
    state = np.array([np.searchsorted(own, np.arange(DAY + 1)) % 2 for own in ends])
    moves = (10 + 0.4 * state) / 60
    fixes, state = rng.normal((moves.cumsum(axis=1) - moves)[:, times], 0.1), state[:, times].ravel()
    columns = {
        "id": np.repeat(np.arange(days), len(times)),
        "time": pd.Timestamp("2020-01-01") + pd.to_timedelta(np.tile(times, days), "min"),
        "x": 1000 + fixes.ravel(),
        "y": 1000.0,
        "velocity": np.diff(fixes, append=np.nan).ravel() * 60 / minutes,
        "sensor": rng.normal(0.3 * state),
        "truth": state,
    }
    return mj.read_tracks(pd.DataFrame(columns))


def mean_accuracy(model, feature, training, testing):
    """In percent, with its Monte Carlo error over days."""
    decoded = mj.train(training, "truth", model=model, features=feature).decode(testing).query("hours > 0")
    right = (decoded["state"] == decoded["truth"]).groupby([decoded["id"], decoded["truth"]]).mean()
    return (100 * right.astype(float).groupby("id").mean()).agg(["mean", "sem"])


rates = {}
for kind, shape in SHAPES.items():
    for minutes in size([1, 2, 5, 10, 30], [5, 30]):
        days = [simulated_days(minutes, shape, seed) for seed in (0, 1)]
        for feature in ("sensor", "velocity"):
            for model in ("hsmm", "hmm"):
                rates[f"{feature}, {kind}", model, minutes] = mean_accuracy(model, feature, *days)
rates = pd.DataFrame(rates).T.rename_axis(["case", "model", "minutes"])
accuracy = rates["mean"].unstack()
accuracy

# %% [markdown]
# ### Figure 5

# %%
PRINTED = {"hsmm": {1: 100}, "hmm": {1: 50, 30: 78}}
cases = rates.index.unique("case")
figure, row = plt.subplots(1, len(cases), figsize=(11, 3.4), sharey=True, layout="constrained")
for axes, case in zip(row, cases, strict=True):
    for (model, printed), colour in zip(PRINTED.items(), COLOURS, strict=False):
        own = rates.xs(case).xs(model)
        axes.errorbar(own.index, own["mean"], 1.96 * own["sem"], marker="o", ms=4, c=colour, label=model)
        axes.plot(printed.keys(), printed.values(), "D", c=colour, mfc="none", ms=9, label=f"{model}, paper")
    axes.set(title=case, xscale="log")
    axes.set_xticks([1, 2, 5, 10, 30], [1, 2, 5, 10, 30])
figure.supxlabel("Minutes between fixes")
row[0].set_ylabel("Mean accuracy, %")
figure.legend(*row[0].get_legend_handles_labels(), loc="outside upper center", ncols=4)
plt.show()
# %% [markdown]
# The HSMM leads in every case, because it knows how long bouts last. The rest of the paper's pattern takes
# more. Its HMM gains from longer steps only if those are better evidence, as with velocities from inexact
# fixes; and its HSMM nears 100% only if bouts are so regular that the clock gives the state away. The last
# panel has both. That shows that such a simulation gives the paper's figures, not that the paper's was one.
#
# ## Does it hold?
#
# The notebook fails here if the pattern is gone. `docs/papers.md` has the results of a full run.

# %%
hsmm, hmm = (accuracy.xs(model, level="model") for model in ("hsmm", "hmm"))
finest = accuracy.columns.min()
if SEARCH == "auto":
    assert (leads.loc["segment F1", ["svm", "forest", "network"]] > 0).all(axis=None)
assert (hsmm > hmm).all(axis=None)
assert hmm.loc["velocity, bouts fixed", finest] < 55 < 75 < hmm.loc["velocity, bouts fixed", 30]
assert hsmm.loc["velocity, bouts vary", finest] < 85 < 98 < hsmm.loc["velocity, bouts fixed", finest]
