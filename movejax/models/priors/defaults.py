"""Weak priors for a model of states. They follow the data's units, and are the same for every state."""

from collections.abc import Iterator, Mapping

import numpy as np

from movejax.distributions import Distribution, LogNormal, Normal, StudentT
from movejax.inference.constraints import Angle, Bounded, Constraint, HalfBounded, Positive, Unit, real, unit
from movejax.models.mixed.effects import Component
from movejax.models.parameters.blocks import Block, SimplexBlock
from movejax.models.parameters.layout import Entry, Layout
from movejax.models.priors.families import Dirichlet, Flat
from movejax.models.priors.product import Term
from movejax.models.problem import Problem

LOG_SPREAD = 3  # of a positive parameter: 95% of its prior lies within a factor of 360 of the centre
SPREAD = 2.5  # of a location in the data's spreads, and of a slope in link units for one SD of its covariate
ANGLE_SLOPE = 1  # radians: with more, a formula can wind an angle round the circle to fit any noise
CONCENTRATION = 10
WIDER = 10  # than the one value that gives a hint of the units
# An optimum on a boundary starts this far from the prior's centre, on the scale of its logit or logarithm.
FARTHEST = 8
BOUT = 10  # rows: the centre for dwell times


def default_terms(problem: Problem, members: np.ndarray) -> list[Term]:
    """`members` is true, or 1, where a coefficient (row) is an axis of the free point (column)."""
    layout = problem.specification.layout
    width = layout.size + sum(len(b.formulas) for b in layout.blocks.values() if _is_constant_simplex(b))
    width += sum(len(part.spreads) for part in layout.effects.components)
    unrestricted = members @ (members.sum(0) == 1) > 0
    terms: dict[object, Term] = {}
    typical = _typical(problem)

    def add(position: int | None, term: Term) -> None:
        if position is None or members[position].any():
            key = (len(terms),) if position is None else int(members[position].argmax())
            names = terms[key].names + term.names if key in terms else term.names
            terms[key] = term._replace(names=names, row=np.pad(term.row, (0, width - len(term.row))))

    for block in (layout.blocks[name] for name in typical):
        entries = [entry for entry in layout.entries if entry.block.name == block.name]
        if _is_constant_simplex(block) and all(unrestricted[entry.positions[0]] for entry in entries):
            terms |= {term.names: term for term in _shares(layout, block, width)}
            continue
        for entry in entries:
            for position, term in _of_entry(layout, entry, problem.inspector.designs, *typical[block.name]):
                add(position, term)
    for part in layout.effects.components:
        for position, term in _of_spreads(problem, part, typical[part.block][1], width):
            add(position, term)
    return list(terms.values())


def mean_predictor(layout: Layout, entry: Entry, designs: Mapping[str, np.ndarray]) -> np.ndarray:
    """The weights of the coefficients that give an entry's link at the mean of its covariates."""
    row = np.zeros(layout.size)
    row[entry.positions] = 1 if entry.formula is None else designs[entry.formula].mean(1)
    return row


def _is_constant_simplex(block: Block) -> bool:
    return isinstance(block, SimplexBlock) and not block.varies


def _shares(layout: Layout, block: Block, width: int) -> Iterator[Term]:
    for names in np.reshape(block.entry_names, (-1, block.shape[-1])).tolist():
        free = tuple(name for name in names if name in layout.estimates)
        for name in free:
            position, constraint = layout.estimates[name]
            yield Term((name,), np.eye(1, width, position)[0], constraint, Dirichlet(), free)


def _of_entry(
    layout: Layout, entry: Entry, designs: Mapping[str, np.ndarray], prior: Distribution, scale: float
) -> Iterator[tuple[int | None, Term]]:
    """With a formula, the parameter's own prior holds at the mean covariates, and slopes get theirs."""
    names = {
        own.position: name for name, own in layout.coefficients.items() if own.position in entry.positions
    }
    constraint = unit if isinstance(entry.block, SimplexBlock) else entry.block.constraint
    design = np.ones((1, 1)) if entry.formula is None else designs[entry.formula]
    mean, is_intercept = mean_predictor(layout, entry, designs), (design == 1).all(1)
    # Without an intercept, as with one column for each level of a factor, the columns stand in for it.
    constants = is_intercept if is_intercept.any() else np.linalg.lstsq(design.T, np.ones(design.shape[1]))[0]
    if not is_intercept.any() and np.allclose(constants @ design, 1):
        levels = tuple(
            names[at] for at, own in zip(entry.positions, constants, strict=True) if abs(own) > 1e-6
        )
        yield None, Term((), mean, constraint, prior, mean_of=levels)
    elif not is_intercept.any():
        constants = 0 * constants
    for position, column, constant in zip(entry.positions, design, constants, strict=True):
        if is_intercept.any() and constant:
            yield position, Term((names[position],), mean, constraint, prior)
        else:
            row = np.eye(1, layout.size, position)[0] - constant * mean
            spread = column.std() if np.ptp(column) else abs(column[0]) or 1
            yield position, Term((names[position],), row, real, Normal(mean=0, sd=scale / spread))


def _of_spreads(problem: Problem, part: Component, scale: float, width: int) -> Iterator[tuple[int, Term]]:
    """Standard deviations are half-t, and correlations uniform. Positions are those of `Scales`."""
    layout, extent = problem.specification.layout, part.extent
    columns = problem.inspector.designs[extent.term.label][:-1] if extent.factor else np.ones((1, 1))
    priors: list[Distribution] = [
        StudentT(mean=0, scale=scale / size, df=3) for size in np.sqrt((columns**2).mean(1))
    ]
    rows = part.root(np.arange(layout.size))
    positions = [row[0] for row in rows] + [position for row in rows for position in row[1:]]
    priors += [Flat(-1, 1)] * (len(positions) - len(priors))
    for (name, constraint), position, prior in zip(part.spreads.items(), positions, priors, strict=True):
        yield position, Term((name,), np.eye(1, width, layout.estimates[name].position)[0], constraint, prior)


def _typical(problem: Problem) -> dict[str, tuple[Distribution, float]]:
    """By block, its prior and the size of a large change in its link."""
    likelihood, observed = problem.specification.likelihood, problem.series.observed
    layout, observation, states = likelihood.layout, likelihood.observation, likelihood.states
    with np.errstate(all="ignore"):
        pooled = observation.start(observed, np.ones((states, len(problem.series.rows)), bool))
    pooled |= likelihood.process.start(layout.blocks, np.arange(100 * BOUT * states) // BOUT % states)
    scales, strengths = observation.scales(observed), {strength for _, strength in observation.polar()}
    typical = {}
    for name, block in {entry.block.name: entry.block for entry in layout.entries}.items():
        values = np.asarray(pooled[name], float)
        # A function's own starting values may differ by state.
        scale = SPREAD * (scales.get(name, 1) + np.ptp(values)) if block.constraint == real else SPREAD
        prior = _weak_prior(block.constraint, values, scale)
        if name in strengths and isinstance(block.constraint, Positive):
            prior = StudentT(mean=0, scale=CONCENTRATION, df=3)
        if name in likelihood.penalties:  # of the fit, which the sampler omits
            prior = LogNormal(meanlog=np.log(likelihood.penalties[name]), sdlog=1)
        typical[name] = prior, ANGLE_SLOPE if isinstance(block.constraint, Angle) else scale
    return typical


def flat_prior(constraint: Unit | Angle) -> Flat:
    if isinstance(constraint, Bounded):
        return Flat(constraint.low, constraint.high)
    return Flat(0, 1) if isinstance(constraint, Unit) else Flat(-np.pi, np.pi)


def _weak_prior(constraint: Constraint, typical: np.ndarray, scale: float) -> Distribution:
    if isinstance(constraint, Unit | Angle):
        return flat_prior(constraint)
    if isinstance(constraint, HalfBounded):
        return StudentT(mean=constraint.end, scale=WIDER * np.abs(typical - constraint.end).max(), df=3)
    if isinstance(constraint, Positive):
        usable = typical[(typical > 0) & (typical < np.inf)]
        return LogNormal(meanlog=np.log(usable).mean() if len(usable) else 0, sdlog=LOG_SPREAD)
    return StudentT(mean=typical.mean(), scale=scale, df=3)
