"""One module for each kind of plot. Each turns numbers into `Panel`s."""
