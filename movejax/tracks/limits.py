"""The sizes beyond which movejax refuses, instead of running out of memory."""

MAX_ROWS = 20_000_000
MAX_UNPACKED_BYTES = 2_000_000_000
MAX_GRID_ROWS = 20_000_000
