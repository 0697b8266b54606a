"""One fit for each of many tracks: `each` runs them, and `fits` is the result."""
