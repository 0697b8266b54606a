"""The benchmarks: a module for each kind of work, with its data, both sides' calls and its sizes."""

from benchmarks.works import command, hmmm, kernels, laplace, mixed, posterior, semi_markov, step_turn

MODULES = (hmmm, step_turn, kernels, semi_markov, mixed, laplace, posterior, command)
BENCHMARKS = {benchmark.name: benchmark for module in MODULES for benchmark in module.BENCHMARKS}
