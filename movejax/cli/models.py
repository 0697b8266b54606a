"""A model from command-line options."""

from collections.abc import Mapping
from typing import Any

import movejax as mj
from movejax import distributions
from movejax.models.model import Model
from movejax.models.processes.dwell import DwellOption, Dwells
from movejax.tracks.wording import listed

FAMILIES = {name.lower(): getattr(mj, name) for name in distributions.__all__ if name != "Distribution"}


def build_model(
    kind: str,
    states: str,
    formulas: list[str],
    fixed: list[str],
    dwell: str | None,
    common: Mapping[str, Any],
    walk: Mapping[str, Any],
    streams: Mapping[str, Any],
) -> Model:
    """`walk` holds the HMMM's options and `streams` those of step and turn; None where not given."""
    foreign = streams if kind == "hmmm" else walk
    if misplaced := [name for name, value in foreign.items() if value]:
        raise mj.InputError(f"--{misplaced[0].replace('_', '-')} is not an option of --model {kind}.")
    labels = (
        [name.strip() for name in states.split(",")] if "," in states else _number(states, int, "--states")
    )
    values = {name: _number(text, float, "--fix") for name, text in _pairs(fixed, "=", "--fix").items()}
    options: dict[str, Any] = {name: value for name, value in {**common, **walk}.items() if value} | {
        "fixed": values
    }
    by_parameter = _formulas(formulas)
    if dwell or kind == "hsmm":
        names = [name for name in by_parameter if name.partition(".")[0] in ("dwell", "duration")]
        on_dwell = {name: by_parameter.pop(name) for name in names}
        options["dwell"] = _dwells(dwell or "negative-binomial", labels, on_dwell)
    if kind == "hmmm":
        _check_owners(by_parameter, ("gamma", "theta", "sigma_x", "sigma_y"))
        return mj.HMMM(labels, **by_parameter, **options)
    families = {
        "step": streams["step_distribution"] or "gamma",
        "turn": streams["turn_distribution"] or "von-mises",
    }
    families |= _pairs(streams["observe"] or [], "=", "--observe")
    _check_owners([name.rpartition(".")[0] or name for name in by_parameter], families)
    observe = {column: _distribution(column, family, by_parameter) for column, family in families.items()}
    return mj.StepTurn(labels, observe=observe, **options)


def _formulas(items: list[str]) -> dict[str, Any]:
    """By parameter: one formula, or for names such as `step.mean[2]` a dict by state."""
    formulas: dict[str, Any] = {}
    for target, text in _pairs(items, "~", "--formula").items():
        name, _, state = target.removesuffix("]").partition("[")
        if name in formulas and not (state and isinstance(formulas[name], dict)):
            raise mj.InputError(f"--formula is given both for all states of {name} and for one. Keep either.")
        formulas[name] = formulas.get(name, {}) | {state: f"~ {text}"} if state else f"~ {text}"
    return formulas


def _dwells(text: str, states: int | list[str], formulas: Mapping[str, Any]) -> DwellOption:
    """One family for all states, or one each. A formula goes to the states that have its parameter."""
    families = [family.strip() for family in text.split(",")]
    plain = Dwells.of([_dwell(family, {}) for family in families], len(families))
    names = [{plain.name(state, p): p for p in own.constraints} for state, own in enumerate(plain.families)]
    _check_owners(formulas, {name: None for own in names for name in own})
    if len(families) == 1:
        return _dwell(families[0], formulas)
    labels = states if isinstance(states, list) else [str(state + 1) for state in range(len(families))]
    chosen: list[dict[str, str]] = [{} for _ in families]
    for name, given in formulas.items():
        owners = {label: state for state, label in enumerate(labels[: len(names)]) if name in names[state]}
        by_state = given if isinstance(given, dict) else dict.fromkeys(owners, given)
        _check_owners([f"{name}[{label}]" for label in by_state], [f"{name}[{label}]" for label in owners])
        for label, formula in by_state.items():
            chosen[owners[label]][f"dwell.{names[owners[label]][name]}"] = formula
    return list(map(_dwell, families, chosen))


def _dwell(family: str, formulas: Mapping[str, str]) -> mj.Distribution:
    name, _, rows = family.partition(":")
    if name != "free":
        return _distribution("dwell", family, formulas)
    own = {name.removeprefix("dwell."): text for name, text in formulas.items()}
    return mj.FreeDwell(_number(rows or "5", int, "--dwell free:"), **own)


def _distribution(column: str, family: str, formulas: Mapping[str, str]) -> mj.Distribution:
    key = family.lower().replace("-", "").replace("_", "")
    if key not in FAMILIES:
        raise mj.InputError(f"There is no distribution {family!r}. Choose from {', '.join(FAMILIES)}.")
    own = {
        name.removeprefix(f"{column}."): text
        for name, text in formulas.items()
        if name.startswith(column + ".") or name == column
    }
    return FAMILIES[key](**own)


def _check_owners(names: Any, allowed: Any) -> None:
    if unknown := [name for name in names if name not in allowed]:
        raise mj.InputError(f"--formula names {listed(unknown)}, but the model has only {listed(allowed)}.")


def _pairs(items: list[str], sign: str, flag: str) -> dict[str, str]:
    parts = [(item.rpartition if flag == "--fix" else item.partition)(sign) for item in items]
    if wrong := [item for item, part in zip(items, parts, strict=True) if not all(map(str.strip, part))]:
        raise mj.InputError(f"{flag} takes a name, then {sign}, then a value; not {wrong[0]!r}.")
    return {name.strip(): value.strip() for name, _, value in parts}


def _number(text: str, kind: type, flag: str) -> Any:
    try:
        return kind(text)
    except ValueError:
        raise mj.InputError(f"{flag} needs a number, not {text!r}.") from None
