# %% [markdown]
# # A custom model
#
# The built-in models want even time steps. Here are two that take fixes as they come, each a short
# log-likelihood written in JAX. `mj.Custom` does the rest: gradients, the search, standard errors and random
# effects. The first has hidden states, and the second hidden positions.

# %%
import jax.numpy as jnp
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from jax.scipy.stats import norm
from pyproj import Proj

import movejax as mj
from movejax.report import COLOURS
from support import real_file, size

credit = "Fisheries and Oceans Canada with Dalhousie University; Whoriskey et al. 2017, doi:10.1002/ece3.2795"
rng, count = np.random.default_rng(0), size(2000, 600)
if path := real_file("tracks/greyseal.csv", credit):
    seal = mj.read_tracks(path).frame.head(count)
    hours = ((seal["time"] - seal["time"][0]) / pd.Timedelta("1h")).to_numpy()
    to_km = Proj(proj="aeqd", lon_0=seal["x"].mean(), lat_0=seal["y"].mean(), units="km")
    fixes = np.column_stack(to_km(seal["x"], seal["y"]))
else:
    hours = np.cumsum(0.3 + rng.exponential(1, count))
gaps = np.diff(hours)
print(f"{count:,} fixes, from {gaps.min():.1f} to {gaps.max():.1f} hours apart.")

# %% [markdown]
# ## States in continuous time
#
# The animal is slow or fast, and each state's speeds are log-normal. It may switch at any moment: bouts are
# exponential, with a mean of `bout` hours. After a gap of t hours, the chain has forgotten its state with
# probability 1 − exp(−t / bout₁ − t / bout₂), so every row has a transition matrix of its own. We take the
# state to hold throughout one interval, which is fair if bouts are much longer than intervals.
#
# `mj.forward` sums over all the paths of states. Time is the last axis of each array.


# %%
def chain(p, data):
    """The first state's probabilities, the transitions [from, to, row] and log densities [state, row]."""
    share = p["bout"] / p["bout"].sum()
    memory = jnp.exp(-data["lag"] * (1 / p["bout"]).sum())
    transition = memory * jnp.eye(2)[..., None] + (1 - memory) * share[:, None]
    return share, transition, norm.logpdf(data["log_speed"], p["level"][:, None], p["spread"][:, None])


def switching(p, data):
    return mj.forward(*chain(p, data))


# %%
middles = hours[:-1] + gaps / 2
if path:
    log_speed = np.log(np.hypot(*np.diff(fixes, axis=0).T) / gaps + 0.001)  # + 1 m/h, for a step of zero
else:
    truth = {"level": np.array([-1.5, 1]), "spread": np.array([1, 0.5]), "bout": np.array([10, 15])}
    switches = np.cumsum(rng.exponential(np.tile(truth["bout"], count)))
    true_state = np.searchsorted(switches, middles) % 2
    log_speed = rng.normal(truth["level"][true_state], truth["spread"][true_state])
speeds = {"log_speed": log_speed, "lag": np.diff(middles, prepend=0)}

# %% [markdown]
# Each parameter gets a range and a starting value. `ordered` keeps the slow state first.

# %%
parameters = {"level": mj.ordered([-1, 1]), "spread": mj.positive([1, 1]), "bout": mj.positive([5, 5])}
fit = mj.fit(mj.Custom(switching, parameters), speeds, starts=5)
print(fit)

# %% [markdown]
# `fit.values` holds the estimates as the function takes them, so the same arrays give the state
# probabilities. `derive` gives any function of the parameters an interval.

# %%
fast = np.asarray(mj.jit(lambda *both: mj.smooth(*chain(*both)).probabilities)(fit.values, speeds))[1]

figure, (left, right) = plt.subplots(
    1, 2, figsize=(11, 3.5), width_ratios=[4, 1], sharey=True, layout="tight"
)
grid = np.linspace(log_speed.min(), log_speed.max(), 200)
right.hist(log_speed, bins=40, density=True, orientation="horizontal", color="lightgrey")
for state, name in enumerate(["Slow", "Fast"]):
    rows = ((fast > 0.5) == state) & (middles < 14 * 24)
    left.plot(middles[rows] / 24, log_speed[rows], ".", color=COLOURS[state], label=name)
    level, spread, bout = (fit.values[key][state] for key in parameters)
    right.plot(bout / fit.values["bout"].sum() * norm.pdf(grid, level, spread), grid, color=COLOURS[state])
left.set(xlabel="Day", ylabel="Log of speed in km/h", title="The first fortnight")
left.legend()
right.set(xlabel="Density", title="All rows")
plt.show()

fit.derive(lambda p: p["bout"][1] / p["bout"].sum(), within=mj.unit).rename("share of time fast")

# %%
if not path:
    print(fit.estimates.assign(truth=np.concatenate(list(truth.values()))).round(2))
    agreement = np.mean((fast > 0.5) == true_state)
    print(f"\nThe likelier state is the true one in {agreement:.0%} of rows.")

# %% [markdown]
# ## Positions as random effects
#
# Where was the animal between fixes? In a continuous-time correlated random walk, its velocity wanders, and
# forgets its past over `memory` hours. `speed` is the velocity's standard deviation along each axis. Over a
# gap, the new velocity is normal given the old, and the move is normal given both. A fix is the position
# plus an `error`.


# %%
def walk(p, gaps):
    """For each gap: the share of velocity kept, the new one's sd, the hours each acts, the move's sd."""
    scaled = gaps[:, None] / p["memory"]
    kept, half = jnp.exp(-scaled), jnp.tanh(scaled / 2)
    move_sd = p["speed"] * p["memory"] * jnp.sqrt(2 * scaled - 4 * half)
    return kept, p["speed"] * jnp.sqrt(1 - kept**2), p["memory"] * half, move_sd


def correlated_walk(p, data):
    place, velocity = p["place"], p["velocity"]
    kept, velocity_sd, reach, move_sd = walk(p, data["gaps"])
    return (
        norm.logpdf(velocity[0], 0, p["speed"]).sum()
        + norm.logpdf(velocity[1:], kept * velocity[:-1], velocity_sd).sum()
        + norm.logpdf(jnp.diff(place, axis=0), reach * (velocity[1:] + velocity[:-1]), move_sd).sum()
        + norm.logpdf(data["fixes"], place[data["seen"]], p["error"]).sum()
    )


# %%
if not path:  # a new track, from this model
    true_walk = {"speed": 2, "memory": 4, "error": 0.2}
    kept, velocity_sd, reach, move_sd = map(np.asarray, walk(true_walk, gaps))
    velocity = np.zeros((count, 2))
    for row in range(count - 1):
        velocity[row + 1] = rng.normal(kept[row] * velocity[row], velocity_sd[row])
    moves = rng.normal(reach * (velocity[1:] + velocity[:-1]), move_sd)
    fixes = rng.normal(np.cumsum([[0, 0], *moves], axis=0), true_walk["error"])

# %% [markdown]
# `mj.random` marks what is to be integrated out: here four numbers for each fix. movejax finds that they form
# chains, so the cost grows only in step with the track. To test the model, we hide four fixes in every twenty
# and see how well it finds them again.

# %%
hidden = np.isin(np.arange(count) % 20, [8, 9, 10, 11])
seen = np.flatnonzero(~hidden)
straight = np.column_stack([np.interp(hours, hours[seen], axis) for axis in fixes[seen].T])

parameters = {"speed": mj.positive(1), "memory": mj.positive(2), "error": mj.positive(0.1)}
effects = {"place": mj.random(straight), "velocity": mj.random(np.zeros((count, 2)))}
data = {"gaps": gaps, "seen": seen, "fixes": fixes[seen]}
walked = mj.fit(mj.Custom(correlated_walk, parameters | effects), data)
print(walked)
if not path:
    print(f"\nThe truth: {true_walk}")

# %%
place = walked.values["place"]
place_se = walked.effects["se"].filter(like="place").to_numpy().reshape(count, 2)
misses = {"model": place - fixes, "straight line": straight - fixes}
misses = {name: np.hypot(*miss[hidden].T).mean() for name, miss in misses.items()}
covered = (np.abs(place - fixes) < 1.96 * np.hypot(place_se, walked.values["error"]))[hidden].mean()
for name, miss in misses.items():
    print(f"The {name} misses a hidden fix by {miss:.2f} km on average.")
print(f"{covered:.0%} of the hidden coordinates lie within their 95% intervals.")

figure, panels = plt.subplots(2, figsize=(10, 5), sharex=True, layout="constrained")
shown = np.arange(count) < 60
for axes, name, fix, mean, se in zip(panels, ["East", "North"], fixes.T, place.T, place_se.T, strict=True):
    band = (mean - 1.96 * se)[shown], (mean + 1.96 * se)[shown]
    axes.fill_between(hours[shown], *band, color=COLOURS[0], alpha=0.3, linewidth=0, label="95% interval")
    axes.plot(hours[shown & ~hidden], fix[shown & ~hidden], ".", color="black", label="Fix")
    axes.plot(hours[shown & hidden], fix[shown & hidden], "x", color=COLOURS[1], label="Hidden fix")
    axes.set(ylabel=f"{name} (km)")
panels[0].legend()
panels[1].set(xlabel="Hours")
plt.show()

# %% [markdown]
# The intervals above are symmetric on the log scale. A profile makes no such assumption: it fits the other
# parameters again at each value, and keeps the values that lose under 1.92 units of log-likelihood.

# %%
pd.DataFrame({"Wald": walked.estimates.loc["memory"].drop("se"), "profile": walked.profile("memory")})

# %% [markdown]
# Both models also go through `mj.fit_each` and `mj.sample`. If only the density within a state is new, there
# is a shorter way, which keeps decoding, gaps and formulas: see `docs/custom.md`.
