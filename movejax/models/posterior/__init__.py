"""A fitted model as a posterior density for the sampler."""
