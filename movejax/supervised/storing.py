"""The parts of a trained model as plain values and back. Only the classes listed here are ever built."""

from dataclasses import fields
from typing import Any

from movejax.supervised.chain import Chain
from movejax.supervised.classifiers import Classifiers, Member, Network, SupportVectors
from movejax.supervised.decoder import Decoder
from movejax.supervised.densities import Densities, Density
from movejax.supervised.durations import Duration
from movejax.supervised.families import Fitted
from movejax.supervised.inputs import Inputs
from movejax.supervised.terms import Terms
from movejax.supervised.trees import Trees

TAG = "part"
PARTS: dict[str, Any] = {
    "inputs": Inputs,
    "terms": Terms,
    "densities": Densities,
    "density": Density,
    "family": Fitted,
    "classifiers": Classifiers,
    "member": Member,
    "trees": Trees,
    "network": Network,
    "support vectors": SupportVectors,
    "decoder": Decoder,
    "chain": Chain,
    "duration": Duration,
}
_NAMES = {kind: name for name, kind in PARTS.items()}


def to_plain(value: Any) -> Any:
    if isinstance(value, list):
        return [to_plain(item) for item in value]
    if type(value) not in _NAMES:
        return value
    return {
        TAG: _NAMES[type(value)],
        **{own.name: to_plain(getattr(value, own.name)) for own in fields(value)},
    }


def from_plain(value: Any) -> Any:
    if isinstance(value, list):
        return [from_plain(item) for item in value]
    if not (isinstance(value, dict) and isinstance(value.get(TAG), str)):
        return value
    return PARTS[value[TAG]](**{name: from_plain(item) for name, item in value.items() if name != TAG})
