"""Files that appear whole or not at all."""

import os
import tempfile
from collections.abc import Generator
from contextlib import contextmanager
from pathlib import Path

from movejax.errors import InputError


@contextmanager
def drafting(folder: Path) -> Generator[Path, None, None]:
    """A place to write files, which take their names in `folder` only once all of them are complete."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder, prefix=".writing-") as drafts:
            yield Path(drafts)
            finished = sorted(Path(drafts).iterdir())
            for draft in finished:
                if (folder / draft.name).is_dir():
                    raise InputError(f"{folder / draft.name} is a folder. Choose another name.")
                with draft.open("rb+") as file:
                    os.fsync(file.fileno())
            for draft in finished:
                draft.replace(folder / draft.name)
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}. Choose another place.") from None
