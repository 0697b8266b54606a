"""Keep Python's garbage collector from searching, again and again, the libraries' many lasting objects."""

import gc
from collections.abc import Generator
from contextlib import contextmanager


@contextmanager
def making_lasting_objects() -> Generator[None]:
    """What is made within goes to the oldest generation unsearched.

    For imports only: freezing resets the collector's counts, so in a loop no old garbage would ever be freed.
    """
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if not gc.get_freeze_count():  # a freeze of the user's is not ours to undo
            gc.freeze()
            gc.unfreeze()
        if collecting:
            gc.enable()
