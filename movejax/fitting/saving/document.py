"""The saved file: a version, a kind of result, its content, and a checksum."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any, ClassVar, Self

from movejax.errors import InputError
from movejax.fitting.saving.values import RESULTS, TAG, Reader, Writer
from movejax.tracks.writing import drafting

FORMAT = "movejax"
VERSION = 1
OPENING = f'{{"format":"{FORMAT}"'.encode()
OPENED_LEVELS = 3  # of the JSON, that are laid out a key to a line


class Saveable:
    """A kind of result, such as `class Fit(Saveable, kind="fit")`, that `load` can bring back."""

    kind: ClassVar[str]

    def __init_subclass__(cls, kind: str | None = None, **options: Any) -> None:
        super().__init_subclass__(**options)
        if kind is not None:
            cls.kind, RESULTS[kind] = kind, cls

    def saved(self) -> dict[str, Any]:
        """All that it takes to bring the result back, in the types that `values` lists."""
        raise NotImplementedError

    @classmethod
    def restored(cls, content: dict[str, Any]) -> Self:
        raise NotImplementedError

    def save(self, path: str | os.PathLike) -> None:
        """Write the result as JSON, with the data that it was fitted to. `mj.load` reads it.

        An earlier saved result at `path` is replaced once the new one is complete.
        """
        from importlib.metadata import version

        path = Path(path).expanduser().resolve()
        if path.is_file() and path.suffix != ".json" and path.stat().st_size and not _is_ours(path):
            raise InputError(f"{path} is not a saved result, and is left as it is. Choose another name.")
        document = {"format": FORMAT, "version": VERSION, "written_by": version("movejax"), "kind": self.kind}
        writer = Writer()
        content = writer.write(self.saved())
        if writer.strays:
            raise InputError(
                f"The result holds {writer.strays[0]}, which is neither data nor part of the model, so "
                "it could not be loaded. Give the data as arrays and tables, in dicts, lists or tuples."
            )
        document |= {"sha256": checksum(document | {"content": content}), "content": content}
        with drafting(path.parent) as drafts:
            (drafts / path.name).write_text(_laid_out(document) + "\n", encoding="ascii")


def load(path: str | os.PathLike, *, model: Any = None) -> Any:
    """A result that `save` wrote. Nothing is refitted, and nothing in the file is run.

    Args:
        model: The model again, if it holds code of your own, which is not saved.

    Raises:
        InputError: If the file is cut off, was edited, or comes from a newer release.
    """
    document = _document(Path(path).expanduser())
    try:
        reader = Reader(model)
        result = reader.read({TAG: "result", "kind": document["kind"], "content": document["content"]})
        if model is not None and not reader.is_known:
            raise InputError(
                "The model is not the one that was fitted, which the file holds. Leave out model=."
            )
        return result
    except InputError as error:
        raise InputError(f"Cannot load {path}. {error}") from None
    except Exception as error:  # the checksum is right, yet the content may be anything
        raise InputError(
            f"{path} does not hold a result as movejax saves them ({type(error).__name__}: {error}). "
            "Use the original file, or fit again."
        ) from error


def fingerprint(value: Any) -> str | None:
    """A digest of models, data and options that is the same in every process; None if they hold code."""
    writer = Writer()
    written = writer.write(value)
    return None if writer.code else _digest(written)


def checksum(document: dict[str, Any]) -> str:
    """Of the values and their order, so that changes of spacing and line endings do not count."""
    return _digest({key: item for key, item in document.items() if key != "sha256"})


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, separators=(",", ":")).encode()).hexdigest()


def _is_ours(path: Path) -> bool:
    """Also true of a file that was cut off within its first words."""
    with path.open("rb") as file:
        opening = b"".join(file.read(200).split())
    return OPENING[1:] in opening or (opening != b"" and OPENING.startswith(opening))


def _document(path: Path) -> dict[str, Any]:
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give the saved file in it, such as {path / 'fit.json'}.")
    try:
        if not _is_ours(path):
            raise InputError(
                f"{path} is {'not a result that movejax saved' if path.stat().st_size else 'empty'}. "
                "Give the file from fit.save, or the fit.json from movejax fit --out."
            )
        document = json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Give the path of a saved fit.") from None
    except InputError:
        raise
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is cut off or damaged ({error}). Copy it again, or fit again.") from None
    version = document.get("version") if isinstance(document, dict) else None
    if isinstance(version, int) and version > VERSION:
        raise InputError(
            f"{path} has format version {version}, from a newer movejax; this one reads up to version "
            f"{VERSION}. Upgrade movejax."
        )
    if version != VERSION or document.get("sha256") != checksum(document):
        raise InputError(
            f"{path} was edited or damaged after it was saved: its checksum does not match. "
            "Use the original file. To try other parameter values, give a model fixed=."
        )
    return document


def _laid_out(value: Any, level: int = 0) -> str:
    if not isinstance(value, dict) or not value or level == OPENED_LEVELS:
        return json.dumps(value, allow_nan=False)
    indent = "  " * level
    lines = (f"{indent}  {json.dumps(key)}: {_laid_out(item, level + 1)}" for key, item in value.items())
    return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
