"""Trims the API page to what users call, and shows `mj.positive` and its kin as functions."""

import inspect
from typing import Any

import griffe

import movejax as mj
from movejax.inference.constraints import Constraint

# Users get these from a function, so their constructors are of no interest.
RESULTS = ("Bootstrap", "CustomFit", "Fit", "Fits", "Posterior", "Tracks", "Trained")


class Reference(griffe.Extension):
    def on_package(self, *, pkg: griffe.Module, **_: Any) -> None:
        for name in mj.__all__:
            value = getattr(mj, name)
            if isinstance(value, Constraint):
                call = pkg["inference.constraints.Constraint.__call__"]
                text = griffe.Docstring(inspect.getdoc(value) or "")
                parameters = griffe.Parameters(*list(call.parameters)[1:])
                pkg.set_member(name, griffe.Function(name, parameters=parameters, docstring=text))
                continue
            entry = pkg[name].final_target
            if name in RESULTS:
                entry.members.pop("__init__", None)
            elif entry.is_class and mj.Distribution in value.__mro__[1:]:
                entry.bases = []
                entry.members = {key: member for key, member in entry.members.items() if key == "__init__"}
                names = ", ".join(f"`{parameter}`" for parameter in value.parameters) or "none"
                own = inspect.cleandoc(value.__doc__ or "")
                entry.docstring = griffe.Docstring(f"{own}\n\nIts parameters: {names}.", parent=entry)
