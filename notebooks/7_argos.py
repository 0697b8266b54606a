# %% [markdown]
# # Argos
#
# An Argos fix can be kilometres from the animal. Taken as exact, such errors look like fast moves and sharp
# turns. Here we estimate the true path and the states together, and test the path against better positions.
#
# The real tag reported Fastloc GPS fixes as well as Argos ones. We fit the Argos fixes alone, and keep the
# GPS fixes as the reference. It is a hard case, since that animal stayed within a few kilometres of one
# place. The simulated animal travels, and its reference is the truth.

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.dates import DateFormatter
from pyproj import Geod

import movejax as mj
from movejax.report import COLOURS
from support import real_file, size

STEP = "2h"
model = mj.HMMM(states=2, sigma="state")

credit = "NOAA Alaska Fisheries Science Center, Marine Mammal Laboratory"
if path := real_file("exports/wc_locations_fastloc_argos.csv", credit):
    export = pd.read_csv(path).head(size(2000, 600))
    raw = mj.read_tracks(export[export["Type"] == "Argos"])
    reference = mj.read_tracks(export[export["Type"] == "FastGPS"]).frame.dropna(subset="x")
else:
    truth = {"gamma[1]": 0.8, "gamma[2]": 0.2, "theta[1]": 0, "theta[2]": 3}
    truth |= {"sigma_x[1]": 2, "sigma_y[1]": 2, "sigma_x[2]": 0.7, "sigma_y[2]": 0.7}
    truth |= {"transition[1,2]": 0.1, "transition[2,1]": 0.1}
    animal = mj.simulate(model, truth, steps=size(1000, 300), step=STEP, lonlat=(-170, 55), seed=1)
    raw, reference = mj.add_error(animal, "ellipse", every="40min"), animal.frame
print(raw)

# %% [markdown]
# ## Fit the raw fixes
#
# Do not filter or regularise them. movejax finds the columns of classes and error ellipses by name, and then
# takes the true positions on the time grid as unknown. Errors have heavy tails, so a wild fix counts for
# little. `sigma="state"` lets the states differ in speed, which an animal that rests needs.
#
# In the summary, `error.major`, `error.minor` and `error.class` are factors on the errors that Argos states.
# `error.wander` allows for straying from the straight line within a step.

# %%
fit = mj.fit(model, raw, step=STEP)
print(fit)

# %%
fit.plot("map")

# %% [markdown]
# Read the states with care. If `theta[1]` is near ±π, state 1 is not travel: it undoes each move, which is
# how this model keeps an animal in one place. The path can be good even so.
#
# `decode` gives the path, its standard deviations in km, and the states. `fixes` tells what became of each
# fix. A distant one is `implausible` only if its own ellipse does not allow for that distance.

# %%
decoded = fit.decode()
decoded.loc[:4, "time":"p_2"]

# %%
fit.fixes().nlargest(5, "distance")[["time", "x", "y", "kind", "distance", "implausible"]]

# %% [markdown]
# ## How near is the path?
#
# The usual alternatives are to join the fixes by straight lines, or first to drop those that would need an
# impossible speed. We measure each path's distance from the reference positions. As a floor, we add the
# guess that the animal never left its median position. With a real tag, expect the 95% band to hold fewer
# than 95%: it leaves out wandering within a step, and the errors that neighbouring fixes share.


# %%
def at(frame, times, column):
    """A column, interpolated to other times."""
    known = frame.dropna(subset=column)
    seconds = [(own - times.iloc[0]).dt.total_seconds() for own in (times, known["time"])]
    return np.interp(*seconds, known[column])


filtered = mj.read_tracks(raw.frame, crs="EPSG:4326", max_speed=3)
still = raw.frame.assign(x=raw.frame["x"].median(), y=raw.frame["y"].median())
paths = {
    "One place": still,
    "Raw fixes": raw.frame,
    "Speed filter, 3 m/s": filtered.frame,
    "Error model": decoded,
}
reference = reference[reference["time"].between(*decoded["time"].iloc[[0, -1]])]
misses = pd.DataFrame()
for name, frame in paths.items():
    lon, lat = (at(frame, reference["time"], axis) for axis in "xy")
    misses[name] = Geod(ellps="WGS84").inv(lon, lat, reference["x"], reference["y"])[2] / 1000

latitude, sd = (at(decoded, reference["time"], column) for column in ("y", "sd_y"))
covered = (111.2 * np.abs(latitude - reference["y"]) < 1.96 * sd).mean()
print(f"The error model's 95% band holds {covered:.0%} of the {len(reference):,} reference latitudes.")
print("Distances from the reference, in km:")
misses.describe(percentiles=[0.5, 0.95]).loc[["mean", "50%", "95%", "max"]].T.round(2)

# %%
start = decoded["time"].iloc[0]
fixes, found, best = (
    own[own["time"] < start + pd.Timedelta("7D")] for own in (raw.frame, decoded, reference)
)
margin = 1.96 * found["sd_y"] / 111.2  # km to degrees of latitude

figure, (left, right) = plt.subplots(1, 2, figsize=(11, 3.8), width_ratios=[2, 1], layout="constrained")
left.fill_between(found["time"], found["y"] - margin, found["y"] + margin, color=COLOURS[0], alpha=0.3, lw=0)
left.plot(found["time"], found["y"], color=COLOURS[0], label="Error model, with 95% band")
left.plot(best["time"], best["y"], ".", color="black", markersize=4, label="Reference")
left.set_ylim(left.get_ylim())  # wild fixes may fall outside
left.plot(fixes["time"], fixes["y"], "x", color="grey", markersize=4, label="Argos", zorder=1)
left.set(ylabel="Latitude", title="The first week")
left.xaxis.set_major_formatter(DateFormatter("%d %b"))
left.legend(fontsize="small")
for name, colour in zip(misses, ["lightgrey", "grey", COLOURS[1], COLOURS[0]], strict=True):
    right.ecdf(misses[name], color=colour, label=name)
right.set(xscale="log", xlim=(0.03, 100), xlabel="Distance from the reference (km)", ylabel="Share nearer")
right.xaxis.set_major_formatter("{x:g}")
right.legend(loc="lower right", fontsize="small")
plt.show()

# %% [markdown]
# ## What ignoring the errors does
#
# `error=None` takes the fixes as exact. The errors then pass for movement, and the `sigma`s swell. The states
# need no longer be the same ones: one may be spent on the wild fixes.

# %%
naive = mj.fit(mj.HMMM(states=2, sigma="state", error=None), raw, step=STEP)
estimates = pd.DataFrame({"errors ignored": naive.estimates["estimate"]})
estimates["error model"] = fit.estimates["estimate"]
(estimates if path else estimates.assign(truth=truth).dropna()).round(2)

# %% [markdown]
# Other models, such as `mj.StepTurn`, correct Argos fixes before they fit. The mean path is smoother than the
# true one, so for step lengths and turns use draws of it, from `fit.corrected(draws=...)`.
# See `docs/errors.md`.
