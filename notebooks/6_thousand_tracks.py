# %% [markdown]
# # A thousand tracks
#
# How long must a tag last before its track tells travel from search, and can its intervals be trusted? We
# take the estimates from one seal, simulate many like it whose tags fail at different times, and fit each
# track alone. The same call fits a thousand real tracks.

# %%
import time

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import movejax as mj
from movejax.report import COLOURS
from support import real_file, size

model = mj.HMMM(states=2)

credit = "Fisheries and Oceans Canada with Dalhousie University; Whoriskey et al. 2017, doi:10.1002/ece3.2795"
if path := real_file("tracks/greyseal.csv", credit):
    pilot = mj.fit(model, mj.read_tracks(path), step="6h")
    truth = pilot.estimates["estimate"].drop(["transition[1,1]", "transition[2,2]"]).to_dict()
else:
    truth = {"gamma[1]": 0.8, "gamma[2]": 0.2, "theta[1]": 0, "theta[2]": 3, "sigma_x": 5, "sigma_y": 5}
    truth |= {"transition[1,2]": 0.1, "transition[2,1]": 0.1}
pd.Series(truth, name="truth").round(3)

# %% [markdown]
# ## Simulate the deployments
#
# These tracks are always simulated, with four fixes a day. Each is cut where its tag fails.

# %%
count, shortest, longest = size(1000, 60), size(15, 40), size(300, 120)  # tags, and the days that they last
simulated = mj.simulate(model, truth, steps=4 * longest, tracks=count, step="6h", lonlat=(-60, 44), seed=0)
days = pd.Series(np.geomspace(shortest, longest, count), simulated.ids, name="days")

frame = simulated.frame
frame = frame[frame.groupby("id").cumcount() < 4 * days[frame["id"]].to_numpy()]
tracks = mj.read_tracks(frame.rename(columns={"state": "true_state"}), crs="EPSG:4326")
print(tracks)

# %% [markdown]
# ## Fit each
#
# `mj.fit` would pool the tracks into one fit. `mj.fit_each` gives each its own, from several starts, on all
# cores. A track that fails gets a row with the reason, and does not stop the rest.

# %%
began = time.perf_counter()
fits = mj.fit_each(model, tracks)
print(f"{len(fits):,} fits took {time.perf_counter() - began:.0f} s, with compiling.\n")
print(fits)

# %%
fits.table.loc[:, :"theta[2]"].head()

# %% [markdown]
# ## Precision against the life of a tag
#
# Each point is one track's estimate, and the line is the truth. All the tracks come from the same animal, so
# to speak: this scatter is chance alone. Real animals differ only if they scatter more.

# %%
table = fits.table.join(days)
shown = ["gamma[1]", "gamma[2]", "transition[1,2]", "sigma_x"]

figure, panels = plt.subplots(2, 2, figsize=(10, 6), sharex=True, layout="constrained")
for axes, name in zip(panels.flat, shown, strict=True):
    axes.plot(table["days"], table[name], ".", color=COLOURS[0], markersize=4, alpha=0.5)
    axes.axhline(truth[name], color="black")
    axes.set(ylabel=name)
figure.supxlabel("Days that the tag lasted", fontsize="medium")
plt.show()

# %% [markdown]
# ## Are the intervals honest, and the states right?
#
# A 95% interval should hold the truth for 95% of tracks. An estimate on a boundary has no interval, and
# counts here as a miss. Then we decode every track under its own fit, and compare with the true states.

# %%
life = pd.qcut(days, size(5, 2), precision=0)

intervals = fits.estimates.reset_index().query("parameter in @shown")
intervals["covered"] = intervals["parameter"].map(truth).between(intervals["lower"], intervals["upper"])
coverage = intervals.join(life, on="id").pivot_table("covered", "days", "parameter")

states = fits.decode()
right = (states["state"] == states["true_state"]).groupby(states["id"]).mean()
coverage.assign(**{"states right": right.groupby(life).mean()}).round(2)

# %%
figure, axes = plt.subplots(figsize=(7, 3.5), layout="constrained")
axes.plot(days[right.index], right, ".", color=COLOURS[0], markersize=4, alpha=0.5, label="One track")
axes.plot(days.groupby(life).mean(), right.groupby(life).mean(), "o-", color="black", label="Mean")
axes.set(xlabel="Days that the tag lasted", ylabel="Share of states decoded rightly")
axes.legend()
plt.show()

# %% [markdown]
# Even the true parameters would not decode every row rightly, since the states overlap. Once a track is long
# enough to fix the parameters, a longer one gains nothing more. If tracks are shorter than that, pool them
# with `mj.fit`, and let individuals differ by a random effect.
#
# ## One track from the batch
#
# Each is an ordinary fit. Here is the one that was decoded worst. States are numbered within each track, by
# falling `gamma`. A short track that hardly visits one state can get them the other way round, so check that
# "state 1" means the same in all before you average over animals.

# %%
worst = fits[right.idxmin()]
print(worst)
worst.plot("map")
