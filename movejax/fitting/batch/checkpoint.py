"""Finished fits on disk, from which an interrupted batch resumes."""

import os
import uuid
from collections.abc import Hashable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any, Self

from movejax.errors import InputError
from movejax.fitting.batch.outcomes import Outcome
from movejax.fitting.fit import Method
from movejax.fitting.saving import Saveable, fingerprint, load


@dataclass
class Finished(Saveable, kind="checkpoint"):
    outcomes: Mapping[Hashable, dict[str, Any]]  # as `Outcome.saved` gives them

    def saved(self) -> dict[str, Any]:
        return {"outcomes": self.outcomes}

    @classmethod
    def restored(cls, content: dict[str, Any]) -> Self:
        return cls(**content)


class Checkpoint:
    """Files are named by a digest of the data, the model, the options and the release that made them."""

    def __init__(self, folder: str | os.PathLike, method: Method, data: Any) -> None:
        digest = fingerprint([version("movejax"), method._asdict(), data])
        if digest is None:
            raise InputError(
                "A checkpoint cannot tell whether code of your own has changed, so it might serve old "
                "results. Leave out checkpoint=, and fit the tracks in several calls."
            )
        self._folder, self._prefix = Path(folder).expanduser(), f"fits-{digest[:32]}"

    def read(self) -> dict[Hashable, Outcome]:
        outcomes: dict[Hashable, Outcome] = {}
        for path in self._folder.glob(f"{self._prefix}-*.json"):
            with suppress(InputError):  # the tracks of a damaged file are fitted again
                outcomes |= {name: Outcome(**fields) for name, fields in load(path).outcomes.items()}
        return outcomes

    def add(self, outcomes: Mapping[Hashable, dict[str, Any]]) -> None:
        """A failure is not kept, as its cause may pass: a want of memory, or a missing file."""
        if fitted := {name: fields for name, fields in outcomes.items() if not Outcome(**fields).failed}:
            Finished(fitted).save(self._folder / f"{self._prefix}-{uuid.uuid4().hex}.json")
