"""Supervised models on the labelled trips in ../shared. Times are processor time.

python benchmarks/supervised.py compare [MODELS [SET]]   the reference splits, beside the forest baseline
python benchmarks/supervised.py train                    each model's training time
python benchmarks/supervised.py million [MODEL]          decode a million uneven fixes
"""

import json
import resource
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from timing import print_header, print_row

import movejax as mj
from movejax.supervised.evaluation import MODELS

SHARED = Path(__file__).resolve().parents[2] / "shared"
SETS = ("italy_pots", "scotland_creels", "france_nets")
SCORES = ("accuracy", "macro_f1", "segment_f1", "calibration_error")


def read(name):
    return mj.read_tracks(SHARED / "data" / "labelled" / f"{name}.csv")


def clocked(call, *arguments, **options):
    began = time.process_time()
    return call(*arguments, **options), f"{time.process_time() - began:.1f} s"


def compare(models=None, *names):
    tasks = json.loads((SHARED / "reference" / "labelled.json").read_text())["tasks"]
    models = MODELS if models in (None, "all") else models.split(",")
    print_header("Set", "Model", *SCORES, "Fewer errors", "Splits won")
    for name in names or SETS:
        forest, splits = tasks[name]["forest"], tasks[name]["test_ids"]
        table, seconds = clocked(mj.evaluate, read(name), "behaviour", models=models, splits=splits)
        print_row(name, "baseline", *(f"{100 * forest[score]:.1f}" for score in SCORES[:3]), "", "", "")
        for model, row in table.iterrows():
            fewer = 1 - (1 - row["accuracy"]) / (1 - forest["accuracy"])
            won = (table.by_split["accuracy"][model] > forest["accuracy_by_split"]).sum()
            print_row(name, model, *(f"{100 * row[score]:.1f}" for score in SCORES), f"{fewer:.1%}", won)
        print(f"{name}: {seconds}", file=sys.stderr)


def train():
    tracks = read("italy_pots")
    print_header("Model", "First call", "Repeat")
    for model in MODELS:
        print_row(model, *(clocked(mj.train, tracks, "behaviour", model=model)[1] for _ in range(2)))


def million(model="hybrid"):
    tracks = read("italy_pots")
    trained, copies = mj.train(tracks, "behaviour", model=model), -(-1_000_000 // len(tracks))
    frame = tracks.frame[["id", "time", "x", "y"]].iloc[np.tile(np.arange(len(tracks)), copies)]
    frame["id"] = pd.Categorical(frame["id"].cat.codes + 100 * np.repeat(np.arange(copies), len(tracks)))
    frame["time"] += pd.to_timedelta(np.random.default_rng(0).integers(0, 3, len(frame)), "s")
    fleet = mj.Tracks(frame.reset_index(drop=True), geographic=True)
    seconds = clocked(trained.decode, fleet)[1]
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"{model}: {len(fleet):,} fixes in {seconds}; the process peaked at {peak:.2f} GB")


if __name__ == "__main__":
    if not SHARED.is_dir():
        sys.exit("The labelled trips (../shared) are absent.")
    mode, *arguments = sys.argv[1:] or ["compare"]
    {"compare": compare, "train": train, "million": million}[mode](*arguments)
