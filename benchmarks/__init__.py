"""The benchmark suite: `python -m benchmarks --help`. docs/performance.md gives its method and results."""
