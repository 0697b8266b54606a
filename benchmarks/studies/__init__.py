"""Statistical studies of whether answers are right. Run one as `python -m benchmarks.studies.NAME`."""
