"""Python values as JSON and back. An object with a "$" key stands for a value that JSON lacks.

Reading builds only the types that are listed here, and movejax's own models and distributions.
"""

import datetime
import inspect
import math
import os
from collections import namedtuple
from collections.abc import Callable, Iterator, Mapping, Set
from dataclasses import dataclass, field, is_dataclass
from numbers import Integral, Real
from typing import Any

import jax
import numpy as np
import pandas as pd

from movejax.distributions import Distribution
from movejax.errors import InputError
from movejax.fitting.saving import tables
from movejax.fitting.saving.arrays import read_array, write_array
from movejax.models.model import Stated
from movejax.models.rows import Rows
from movejax.tracks import Tracks

TAG = "$"
RESULTS: dict[str, Any] = {}  # the class of each kind of result


@dataclass
class Writer:
    code: list[str] = field(default_factory=list)  # the names of the user's own objects, which are left out
    strays: list[str] = field(default_factory=list)  # those outside any model, which none could supply
    within_model: int = 0

    def write(self, value: Any) -> Any:
        match value:
            case None | bool() | str():
                return value
            case np.ndarray() | jax.Array() if value.dtype.kind in "biufc":
                return {TAG: "array", **write_array(np.asarray(value))}
            case np.bool_():
                return bool(value)
            case datetime.timedelta() | np.timedelta64():
                return self._tagged("duration", _write_duration(pd.Timedelta(value)))
            case datetime.datetime() | np.datetime64():
                return self._tagged("time", _write_time(pd.Timestamp(value)))
            case os.PathLike():
                return os.fspath(value)
            case Integral():
                return int(value)
            case Real():
                return float(value) if math.isfinite(value) else {TAG: "number", "value": str(float(value))}
            case _ if type(value) in RESULTS.values():
                return self._tagged("result", {"kind": value.kind, "content": value.saved()})
            case Mapping() if all(isinstance(key, str) and key != TAG for key in value):
                return {key: self.write(item) for key, item in value.items()}
            case Mapping():
                return self._tagged("mapping", {"pairs": list(map(list, value.items()))})
            case np.ndarray() if value.dtype.kind in "OUT":
                return self._tagged("labels", {"values": value.tolist()})
            case Stated() | Distribution():
                return self._stated(value)
            case list() | range() | pd.Index():
                return [self.write(item) for item in value]
            case tuple() if not hasattr(value, "_fields"):
                return self._tagged("tuple", {"items": list(value)})
            case Set():
                return self.write(sorted(value, key=str))
        for tag, (kind, write, _) in _TYPES.items():
            if isinstance(value, kind):
                return self._tagged(tag, write(value))
        is_record = isinstance(value, tuple) or (is_dataclass(value) and not callable(value))
        if is_record and not self.within_model:
            names = getattr(value, "_fields", None) or list(value.__dataclass_fields__)
            if not any(name.startswith("_") for name in names):  # which a named tuple could not bring back
                return self._tagged("record", {"members": {name: getattr(value, name) for name in names}})
        return self._code(value)

    def _tagged(self, tag: str, fields: Mapping[str, Any]) -> dict[str, Any]:
        return {TAG: tag, **self.write(fields)}

    def _stated(self, value: Stated | Distribution) -> dict[str, Any]:
        kind, before = type(value), len(self.code)
        if isinstance(value, Distribution):
            if not _is_ours(kind):
                return self._code(value)
            return self._tagged("distribution", {"name": kind.__name__, "arguments": _arguments(value)})
        self.within_model += 1
        written = self._tagged("model", {"name": kind.__name__, "arguments": value.stated})
        if not _is_ours(kind):
            self._code(value)
        self.within_model -= 1
        if own := self.code[before:]:
            written["code"] = [name for name in dict.fromkeys(own) if name != "Parameter"]
        return written

    def _code(self, value: Any) -> dict[str, Any]:
        self.code.append(getattr(value, "__name__", type(value).__name__))
        if not self.within_model:
            self.strays.append(self.code[-1])
        return {TAG: "code", "name": self.code[-1]}


@dataclass
class Reader:
    model: Any = None  # stands in for a saved model that holds the user's own code
    is_known: bool = False  # whether the file has a place for that model

    def read(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self.read(item) for item in value]
        if not isinstance(value, dict):
            return value
        tag, fields = value.get(TAG), {key: item for key, item in value.items() if key != TAG}
        if tag == "array":
            return read_array(**fields)
        if tag == "model" and "code" in fields:
            return self._supplied(fields["name"], fields["code"])
        if tag == "model" and getattr(type(self.model), "__name__", None) == fields["name"]:
            self.is_known |= Writer().write(self.model) == value
        fields = {key: self.read(item) for key, item in fields.items()}
        match tag:
            case None:
                return fields
            case "number":
                return float(fields["value"])
            case "mapping":
                return dict(fields["pairs"])
            case "tuple":
                return tuple(fields["items"])
            case "record":  # namedtuple takes only identifiers for names
                return namedtuple("Record", list(fields["members"]))(**fields["members"])
            case "time":
                return _read_time(**fields)
            case "duration":
                return pd.Timedelta(np.timedelta64(fields["value"], fields["unit"]))
            case "labels":
                cells = np.array(fields["values"], object)
                return cells.astype(str) if all(isinstance(cell, str) for cell in cells.flat) else cells
            case "model" | "distribution":
                family = Stated if tag == "model" else Distribution
                known = {kind.__name__: kind for kind in _descendants(family) if _is_ours(kind)}
                return _known(known, fields["name"], tag)(**fields["arguments"])
            case "result":
                return _known(RESULTS, fields["kind"], "kind of result").restored(fields["content"])
        return _known(_TYPES, tag, "type of value")[2](**fields)

    def _supplied(self, kind: str, names: list[str]) -> Any:
        if self.model is None:
            raise InputError(
                f"Its model holds code of your own ({', '.join(names)}), which a file never does. "
                "In Python, build the model again and pass it: mj.load(path, model=model)."
            )
        if type(self.model).__name__ != kind:
            raise InputError(
                f"Its model is of the class {kind}, not {type(self.model).__name__}. Give that one."
            )
        self.is_known = True
        return self.model


def _known(known: Mapping[str, Any], name: str, what: str) -> Any:
    if name not in known:
        raise InputError(f"This movejax has no {what} {name!r}. If a newer one wrote the file, upgrade.")
    return known[name]


def _is_ours(kind: type) -> bool:
    return kind.__module__.startswith("movejax.")


def _descendants(family: type) -> Iterator[type]:
    for kind in family.__subclasses__():
        yield kind
        yield from _descendants(kind)


def _arguments(distribution: Distribution) -> dict[str, Any]:
    parameters = inspect.signature(type(distribution)).parameters.values()
    named = {p.name: getattr(distribution, p.name) for p in parameters if p.kind != p.VAR_KEYWORD}
    has_options = any(p.kind == p.VAR_KEYWORD for p in parameters)
    return {**named, **distribution.options} if has_options else named


def _write_time(time: Any) -> dict[str, Any]:
    return {"value": time.isoformat(), "zone": tables.zone_name(time.tzinfo)}


def _read_time(value: str, zone: str | int | None) -> Any:
    return pd.Timestamp(value) if zone is None else pd.Timestamp(value).tz_convert(tables.zone_named(zone))


def _write_duration(duration: Any) -> dict[str, Any]:
    return {"value": int(duration.to_timedelta64().view(np.int64)), "unit": duration.unit}


_TYPES: dict[str, tuple[type, Callable[[Any], Mapping[str, Any]], Callable[..., Any]]] = {
    "table": (pd.DataFrame, tables.write_table, tables.read_table),
    "series": (
        pd.Series,
        lambda series: {"name": series.name, "table": series.to_frame("values")},
        lambda name, table: table["values"].rename(name),
    ),
    "tracks": (Tracks, tables.write_tracks, tables.read_tracks),
    "rows": (Rows, tables.write_rows, tables.read_rows),
}
