# %% [markdown]
# # A first analysis
#
# When was this seal travelling, and when was it searching? We read its GPS fixes, put them on an even time
# grid, fit two behavioural states, check the fit, and keep the result.
#
# Without the real file, the seal is simulated, and then we can also see how near the fit comes to the truth.

# %%
from pathlib import Path
from tempfile import TemporaryDirectory

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import movejax as mj
from support import real_file, size

credit = "Fisheries and Oceans Canada with Dalhousie University; Whoriskey et al. 2017, doi:10.1002/ece3.2795"
if path := real_file("tracks/greyseal.csv", credit):
    raw = mj.read_tracks(path)
else:
    truth = {"gamma[1]": 0.8, "gamma[2]": 0.2, "theta[1]": 0, "theta[2]": 3, "sigma_x": 5, "sigma_y": 5}
    truth |= {"transition[1,2]": 0.1, "transition[2,1]": 0.1}
    seal = mj.simulate(mj.HMMM(2), truth, steps=size(1200, 600), step="6h", lonlat=(-60, 44), seed=1)
    fixes = mj.add_error(seal, 0.05, every="30min").frame  # at random times, with errors of 50 m
    raw = mj.read_tracks(fixes[["id", "time", "x", "y"]], crs="EPSG:4326")
print(raw)

# %% [markdown]
# ## Choose a time step
#
# The model takes one step at a time, and all steps must last equally long. A tag's fixes do not come evenly.
# A step shorter than the usual interval leaves most rows empty, and a very long one blurs short bouts.
# Here six hours is longer than nearly all the intervals.

# %%
hours = raw.frame["time"].diff().dropna() / pd.Timedelta("1h")
figure, axes = plt.subplots(figsize=(7, 2.5), layout="constrained")
axes.hist(hours, bins=np.geomspace(0.02, 50, 50), color="grey")
axes.axvline(6, color="black", linestyle="--")
axes.set(xscale="log", xlabel="Hours between fixes", ylabel="Fixes")
axes.xaxis.set_major_formatter("{x:g}")

tracks = raw.regularize("6h")  # gaps stay gaps: no straight line is invented across them
print(tracks)

# %% [markdown]
# ## Fit two states
#
# In the hidden Markov movement model (HMMM), each move is the last one, turned by `theta` and shrunk by
# `gamma`, plus noise. A travelling animal keeps its course: `gamma` is near 1 and `theta` near 0. A searching
# one does not. State 1 is always the more persistent. No starting values are needed.

# %%
fit = mj.fit(mj.HMMM(states=2), tracks)
print(fit)

# %%
fit.plot()

# %% [markdown]
# ## Where and when
#
# `decode` gives each row its state on the likeliest path, and the probability of each state. The time budget
# sums these up. The names "travel" and "search" are ours: the model knows only how the seal moved.

# %%
states = fit.decode()
states.head()

# %%
fit.time_budget()

# %% [markdown]
# A function of the parameters gets its interval from `derive`. A bout ends with the chance of leaving its
# state, so its mean length is the step divided by that chance.

# %%
fit.derive(
    lambda p: {"hours of travel": 6 / p["transition[1,2]"], "hours of search": 6 / p["transition[2,1]"]},
    within=mj.positive,
)

# %% [markdown]
# ## Check the fit
#
# If the model is right, its pseudo-residuals are independent and normal: the quantiles follow the line, and
# the autocorrelations stay within the band. Tails that bend away mean more very long and very short moves
# than the model expects. A peak at every fourth row would be a daily rhythm.

# %%
fit.plot("residuals")

# %% [markdown]
# A second check is to simulate from the fit, and ask whether such seals go as far as this one did. The model
# has no coast and no home, so a seal that keeps returning to one place falls below the band in the long run.


# %%
def distances(frame, lags):
    """The median distance in km between rows that lie so many steps apart."""
    x, y = (frame.set_index("time")[axis].asfreq("6h") for axis in "xy")
    east = np.cos(np.radians(y))
    return [111.2 * np.hypot(east * x.diff(lag), y.diff(lag)).median() for lag in lags]


lags = 2 ** np.arange(9)
replicas = fit.simulate(steps=len(tracks.frame), tracks=size(100, 20), seed=0).frame
low, high = np.percentile([distances(one, lags) for _, one in replicas.groupby("id")], [2.5, 97.5], axis=0)

figure, axes = plt.subplots(figsize=(6, 3.5), layout="constrained")
axes.fill_between(lags / 4, low, high, color="lightgrey", label="95% of tracks from the fit")
axes.loglog(lags / 4, distances(tracks.frame, lags), "o-", color="black", label="This seal")
axes.set(xlabel="Days apart", ylabel="Median distance (km)")
axes.xaxis.set_major_formatter("{x:g}")
axes.yaxis.set_major_formatter("{x:g}")
axes.legend()
plt.show()

# %% [markdown]
# ## Try a rival
#
# So far the states share their noise, so they differ only in how a move carries on. A seal that lies still
# then fits both equally well. If it often does, the step lengths above pile up near zero, and a model whose
# states have their own noise will have a far lower AIC. Its states then divide fast from slow more than
# travel from search, so look at its map before you name them.

# %%
rival = mj.fit(mj.HMMM(states=2, sigma="state"), tracks)
comparison = mj.compare({"shared noise": fit, "own noise": rival})
comparison[["loglik", "n_parameters", "aic", "delta_aic"]].round(1)

# %%
rival.plot()

# %% [markdown]
# ## Beside the truth
#
# Only a simulated seal has one. Interpolating between fixes cuts corners, which shortens the moves a little.

# %%
if not path:
    print(fit.estimates.loc[list(truth)].assign(truth=truth).round(3))
    both = pd.merge_asof(states, seal.frame, on="time", direction="nearest", suffixes=("", "_true"))
    agreement = (both["state"] == both["state_true"]).mean()
    print(f"\nThe decoded state is the true one in {agreement:.0%} of rows.")

# %% [markdown]
# ## Keep it
#
# A saved fit is plain JSON, and does all that the fit did. The report is one page to send to a colleague.
# Both hold the animal's positions. From the shell, `movejax fit seal.csv --step 6h --out results` writes them
# and the tables.

# %%
with TemporaryDirectory() as folder:
    fit.report(Path(folder, "seal.html"))
    fit.save(Path(folder, "seal.json"))
    again = mj.load(Path(folder, "seal.json"))
print(f"Log-likelihood {fit.loglik:.3f} as fitted, and {again.loglik:.3f} as loaded.")
