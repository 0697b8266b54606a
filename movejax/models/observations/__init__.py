"""Observation models: what each state says of a row."""
