"""A state process and an observation model, turned into the arrays that the kernels take."""
