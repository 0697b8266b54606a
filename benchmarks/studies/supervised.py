"""Supervised models on the labelled trips in ../shared: the reference splits, beside the forest baseline.

python -m benchmarks.studies.supervised [MODELS [SET ...]]      MODELS is `all`, or names with commas
"""

import json
import sys
from pathlib import Path

import movejax as mj
from benchmarks.markdown import header, row
from movejax.supervised.evaluation import MODELS

SHARED = Path(__file__).resolve().parents[3] / "shared"
SETS = ("italy_pots", "scotland_creels", "france_nets")
SCORES = ("accuracy", "macro_f1", "segment_f1", "calibration_error")


def compare(models="all", *names):
    tasks = json.loads((SHARED / "reference" / "labelled.json").read_text())["tasks"]
    models = MODELS if models == "all" else models.split(",")
    print(header("Set", "Model", *SCORES, "Fewer errors", "Splits won"))
    for name in names or SETS:
        forest, splits = tasks[name]["forest"], tasks[name]["test_ids"]
        trips = mj.read_tracks(SHARED / "data" / "labelled" / f"{name}.csv")
        table = mj.evaluate(trips, "behaviour", models=models, splits=splits)
        print(row(name, "baseline", *(f"{100 * forest[score]:.1f}" for score in SCORES[:3]), "", "", ""))
        for model, own in table.iterrows():
            fewer = 1 - (1 - own["accuracy"]) / (1 - forest["accuracy"])
            won = (table.by_split["accuracy"][model] > forest["accuracy_by_split"]).sum()
            print(
                row(name, model, *(f"{100 * own[score]:.1f}" for score in SCORES), f"{fewer:.1%}", won),
                flush=True,
            )


if __name__ == "__main__":
    if not SHARED.is_dir():
        sys.exit("The labelled trips (../shared) are absent.")
    compare(*sys.argv[1:])
