"""Training on labelled trips, decoding others, and scoring. Nothing here knows of files."""
