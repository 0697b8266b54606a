"""Keep Python's garbage collector from searching, again and again, the libraries' many lasting objects."""

import gc
from collections.abc import Generator
from contextlib import contextmanager


@contextmanager
def sparing_old_objects() -> Generator[None]:
    """Only what is made within is searched. All else is then left in the oldest generation."""
    if gc.get_freeze_count():  # the user's, and not ours to undo
        yield
        return
    gc.freeze()
    try:
        yield
    finally:
        gc.unfreeze()


@contextmanager
def making_lasting_objects() -> Generator[None]:
    """What is made within goes to the oldest generation unsearched."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        with sparing_old_objects():
            if collecting:
                gc.enable()
