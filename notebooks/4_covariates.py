# %% [markdown]
# # Covariates and random effects
#
# States say what an animal did; covariates ask why. First: do elk settle and move off at different rates
# near water? Then, in a larger herd: how does activity follow the day, and how much do individuals differ?

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.special import expit

import movejax as mj
from movejax.report import COLOURS
from support import real_file, size

STATES = ["encamped", "moving"]
MOVES = {"step.mean": [0.4, 3], "step.sd": [0.4, 3], "turn.mean": [3, 0], "turn.concentration": [0.6, 0.8]}
SETTLING, LEAVING = "beta[moving,encamped]", "beta[encamped,moving]"

by_water = mj.StepTurn(STATES, transitions="~ water", initial="uniform")

if path := real_file(
    "tracks/elk.csv", "Morales et al. 2004, Ecology; as distributed with the R package moveHMM"
):
    table = pd.read_csv(path).set_index("ID") / 1000  # metres to kilometres
    elk = mj.read_tracks(table.rename(columns={"dist_water": "water"}).reset_index())
else:
    slopes = {f"{LEAVING}.intercept": -1.5, f"{LEAVING}.water": -0.8}
    slopes |= {f"{SETTLING}.intercept": -2, f"{SETTLING}.water": 1}
    water = pd.DataFrame({"water": 1 - np.cos(np.arange(1000) / 15)})
    elk = mj.simulate(by_water, MOVES | slopes, steps=250, tracks=4, covariates=water, seed=0)
print(elk)

# %% [markdown]
# ## A covariate
#
# The step/turn model tells states apart by the length of steps and the angle between them. `water` is the
# distance to water in kilometres. The formula lets it change the odds of each switch: a coefficient is the
# change in their logarithm for one more kilometre. The elk share all parameters.

# %%
fit = mj.fit(by_water, elk)
print(fit)

# %%
fit.plot()

# %% [markdown]
# Does water earn its two parameters? Compare with a model that has none. The lower AIC is the better.

# %%
constant = mj.fit(mj.StepTurn(STATES, initial="uniform"), elk)
comparison = mj.compare({"water": fit, "constant": constant})
comparison[["loglik", "n_parameters", "aic", "delta_aic"]].round(1)

# %% [markdown]
# Coefficients on the logit scale are hard to read, so plot what they imply: the chance of each switch, and
# the share of time that an elk would spend in each state if it stayed at that distance. Mind the bands, which
# widen where the data are few. `predict` gives the same as a table.

# %%
fit.plot("effects")

# %%
table = fit.predict({"water": [0, 1, 2]})
table[table["parameter"] == "stationary[encamped]"]

# %%
if not path:
    print(fit.estimates.loc[list(slopes)].assign(truth=slopes).round(2))

# %% [markdown]
# ## A daily cycle, and individuals
#
# Four animals say little about the spread between animals, so this part always uses a simulated herd, with
# hourly fixes. Its members set off mostly at dawn and dusk, and some are more restless than others. We hand
# the simulation the log odds of setting off as a column. The fit will not see that column.

# %%
animals, days = size(25, 12), size(20, 10)
restlessness = np.random.default_rng(0).normal(0, 0.6, animals)


def daily(hour):
    """The log odds that a typical animal sets off."""
    return -2 + 1.2 * np.cos(2 * np.pi * (hour - 6) / 12)


odds = pd.DataFrame({"odds": np.add.outer(restlessness, daily(np.arange(24 * days))).ravel()})
herd = mj.simulate(
    mj.StepTurn(STATES, transitions={("encamped", "moving"): "~ 0 + odds"}, initial="uniform"),
    MOVES | {f"{LEAVING}.odds": 1, f"{SETTLING}.intercept": -1},
    steps=24 * days,
    tracks=animals,
    covariates=odds,
)
print(herd)

# %% [markdown]
# `s(hour, period=24)` is a smooth curve that joins up at midnight; the data choose how wiggly it is.
# `(1 | id)` gives each animal its own intercept, drawn from a normal distribution whose standard deviation is
# estimated. `hour` comes from the times. A dict puts the formula on one switch only.

# %%
formula = {("encamped", "moving"): "~ s(hour, period=24, k=13) + (1 | id)"}
mixed = mj.fit(mj.StepTurn(STATES, transitions=formula, initial="uniform"), herd)
print(mixed)

# %% [markdown]
# Without an `id`, `predict` gives a typical animal. `effects` holds how each one differs from that. They are
# drawn towards zero, the more so the less an animal's own track says.

# %%
curve = mixed.predict({"hour": np.linspace(0, 24, 97)})
curve = curve[curve["parameter"] == "transition[encamped,moving]"]
own = mixed.effects.query("factor == 'id'")
true_own = restlessness[own["level"].astype(int) - 1]

figure, (left, right) = plt.subplots(1, 2, figsize=(10, 3.8), layout="constrained")
left.fill_between(curve["hour"], curve["lower"], curve["upper"], color=COLOURS[0], alpha=0.25, linewidth=0)
left.plot(curve["hour"], curve["estimate"], color=COLOURS[0], label="Fitted, with 95% band")
left.plot(curve["hour"], expit(daily(curve["hour"])), "--", color="black", label="True")
left.set(xlabel="Hour", ylabel="Chance of setting off", xticks=range(0, 25, 6), ylim=(0, 0.6))
left.legend(ncols=2)
right.errorbar(true_own, own["estimate"], 1.96 * own["se"], fmt="o", color=COLOURS[0], linewidth=0.8)
right.axline((0, 0), slope=1, linestyle="--", color="black")
right.set(xlabel="True restlessness (log odds)", ylabel="Fitted, with 95% interval")

spread = mixed.estimates.loc[f"{LEAVING}.sd(intercept|id)"]
correlation = np.corrcoef(true_own, own["estimate"])[0, 1]
print(
    f"Standard deviation between animals: {spread.estimate:.2f} ({spread.lower:.2f} to {spread.upper:.2f})."
)
print(
    f"That of this herd is {restlessness.std():.2f}. Fitted and true effects correlate by {correlation:.2f}."
)

# %% [markdown]
# The same formulas go on any parameter, such as `step=mj.Gamma(mean="~ s(temp) + (1 | id)")`, and in any
# model. See `docs/formulas.md` and `docs/random-effects.md`.
