"""What the notebooks share: where the real tracks are, and how much work to do.

MOVEJAX_DATA names the folder of real tracks; the default is ``../shared/data`` beside the checkout.
MOVEJAX_REDUCED=1 shrinks every analysis, as the tests do.
"""

import os
from pathlib import Path

DATA = Path(os.environ.get("MOVEJAX_DATA", Path(__file__).resolve().parents[2] / "shared" / "data"))
REDUCED = os.environ.get("MOVEJAX_REDUCED") == "1"


def size(full, reduced):
    """Whichever of two settings suits the size of this run."""
    return reduced if REDUCED else full


def real_file(name, credit):
    """The path of a real data file, or None if the notebook must simulate instead. Prints which it is."""
    path = DATA / name
    if path.is_file():
        print(f"Data: real, {name}. Credit: {credit}.")
        return path
    print(f"Data: simulated, because {name} is absent.")
    return None
