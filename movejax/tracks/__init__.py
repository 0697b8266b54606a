"""Reading, cleaning, geometry and time grids. Nothing here knows of JAX."""

from movejax.tracks.diagnostics import diagnose
from movejax.tracks.reading import read_tracks
from movejax.tracks.tracks import Tracks

__all__ = ["Tracks", "diagnose", "read_tracks"]
