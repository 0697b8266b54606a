"""Reading, cleaning, geometry and time grids. Nothing here knows of JAX."""

from movejax.tracks.reading import read_tracks
from movejax.tracks.tracks import Tracks

__all__ = ["Tracks", "read_tracks"]
