"""A model's parameters: their blocks, their places in one vector, and the space they are optimised in."""
