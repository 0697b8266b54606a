"""`mj.evaluate`, the commands, and the manual's page."""

import json
import sys

import numpy as np
import pandas as pd
import pytest

import movejax as mj
from movejax.cli import main
from movejax.fitting.batch import workers
from movejax.supervised import evaluation, sharing
from movejax.supervised.splits import draw_splits, split_groups

QUICK = {"features": ["speed", "turn_size_before"], "search": "none"}


def test_the_table_holds_what_training_and_decoding_by_hand_give(labelled):
    splits = [["t0", "t1"], ["t2", "t5"]]
    table = mj.evaluate(labelled, "behaviour", models=["svm+hsmm", "svm"], splits=splits, **QUICK)
    tested = []
    for names in splits:
        trained = mj.train(labelled.select(set(labelled.ids) - {*names}), "behaviour", model="svm", **QUICK)
        tested.append(trained.decode(labelled.select(names)).query("hours > 0"))
    accuracies = [(own["state"] == own["behaviour"]).mean() for own in tested]
    pooled = pd.concat(tested, ignore_index=True)
    counts = pd.crosstab(pooled["behaviour"], pooled["state"])

    assert table.loc["svm", ["accuracy", "accuracy_sd"]].tolist() == pytest.approx(
        [np.mean(accuracies), np.std(accuracies, ddof=1)]
    )
    np.testing.assert_array_equal(table.confusion["svm"], counts)
    assert table.loc["svm", "confusion[setting,steaming]"] == counts.loc["setting", "steaming"]
    assert table.loc["svm+hsmm", "segment_f1"] > table.loc["svm", "segment_f1"] + 0.1
    assert table.loc["svm", "p_value"] == pytest.approx(0.5, abs=0.02)


def test_with_shuffled_labels_the_score_falls_to_chance(labelled, edited, accuracy):
    labels = np.random.default_rng(0).permutation(np.resize(["a", "b", "c"], len(labelled)))
    shuffled = edited(labelled, behaviour=labels)
    table = mj.evaluate(
        shuffled, "behaviour", models=["hybrid", "hsmm", "forest"], splits=1, features=["speed", "heading"]
    )
    np.testing.assert_allclose(table["accuracy"], 1 / 3, atol=0.06)
    assert (table["calibration_error"] < 0.08).all()
    # A forest learns noise by heart, so a test trip that reached training would show.
    assert accuracy(mj.train(shuffled, "behaviour", model="forest", search="none"), shuffled) > 0.95


def test_nothing_of_a_test_trip_changes_the_model(labelled, edited, monkeypatch, tmp_path):
    saved, score = [], evaluation._outcome

    def spy(trained, *arguments):
        trained.save(tmp_path / "model.json")
        saved.append((tmp_path / "model.json").read_text())
        return score(trained, *arguments)

    monkeypatch.setattr(evaluation, "_outcome", spy)
    frame, tested = labelled.frame, labelled.frame["boat"] == "b1"
    other = edited(
        labelled,
        x=frame["x"].mask(tested, 3 * frame["x"]),
        behaviour=frame["behaviour"].mask(tested, "setting"),
    )
    for tracks in (edited(labelled), other):
        mj.evaluate(
            tracks, "behaviour", models="svm+hsmm", splits=[["b1"]], by="boat", features=["speed", "heading"]
        )
    assert saved[0] == saved[1]


def test_the_default_splits_are_the_reference_ones(shared):
    task = json.loads((shared / "reference/labelled.json").read_text())["tasks"]["italy_pots"]
    frame = mj.read_tracks(shared / task["file"]).frame
    drawn = draw_splits(split_groups(frame, "trip", np.ones(len(frame), bool)), 20, 0, "trip")
    assert [sorted(own) for own in drawn] == task["test_ids"]


def test_the_default_beats_the_forest_baseline_on_a_reference_split(shared):
    task = json.loads((shared / "reference/labelled.json").read_text())["tasks"]["scotland_creels"]
    table = mj.evaluate(shared / task["file"], "behaviour", models="hybrid", splits=task["test_ids"][:1])
    assert table.loc["hybrid", "accuracy"] > task["forest"]["accuracy_by_split"][0]


def test_a_class_of_one_trip_is_named(labelled, edited):
    frame = labelled.frame
    rare = frame["behaviour"].mask((frame["behaviour"] == "setting") & (frame["id"] != "t0"), "steaming")
    table = mj.evaluate(edited(labelled, behaviour=rare), "behaviour", models="svm", splits=[["t0"]], **QUICK)
    assert table.loc["svm", "recall[setting]"] == 0
    assert "'setting' occurs in only one trip" in str(table)


def test_a_split_with_too_few_labels_is_skipped(labelled, edited):
    frame = labelled.frame
    known = (frame["id"] == "t0") | ((frame["id"] == "t1") & (frame.index % 25 == 0))
    tracks = edited(labelled, behaviour=frame["behaviour"].where(known))
    table = mj.evaluate(tracks, "behaviour", models="svm", splits=[["t0"], ["t1"]], **QUICK)
    assert table.by_split.index.tolist() == [("svm", 1)]
    assert any(note.startswith("1 more lack") for note in table.notes)


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"fleet": "a"}, {"by": "fleet"}, "All the labels are in one fleet"),
        ({"half": np.arange(1080) % 2}, {"by": "half"}, "one value for each whole trip"),
        ({"behaviour": ["a"] * 20 + ["b"] * 1060}, {"splits": [["t0"]]}, "lack two classes"),
        ({}, {"models": None}, "models is empty"),
        ({}, {"splits": 0}, "splits is a number"),
        ({}, {"splits": [["t9"]]}, "no labelled trip 't9'"),
        ({}, {"models": ["svm", "lstm"]}, "no supervised model 'lstm'"),
    ],
)
def test_bad_input_names_its_cause(columns, options, message, labelled, edited):
    with pytest.raises(mj.InputError, match=message):
        mj.evaluate(edited(labelled, **columns), "behaviour", **options)


def test_train_decode_and_evaluate_from_the_shell(labelled, unseen, monkeypatch, capsys, tmp_path):
    def run(line):
        monkeypatch.setattr(sys, "argv", ["movejax", *line.split()])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, *capsys.readouterr()

    monkeypatch.chdir(tmp_path)
    labelled.frame.to_csv("known.csv", index=False)
    unseen.frame.drop(columns="behaviour").rename(columns={"id": "outing"}).to_csv("fleet.csv", index=False)
    options = "known.csv --labels behaviour --features speed,turn_size_before --search none"
    assert run(f"train {options} --model svm+hsmm --out model")[0] == 0
    assert run("decode model/fit.json fleet.csv --id boat --trip outing --out fleet")[0] == 0
    effort = pd.read_csv("fleet/effort.csv", index_col=["id", "trip"]).droplevel("id")
    truth = pd.crosstab(unseen.frame["id"], unseen.frame["behaviour"]) / 60
    np.testing.assert_allclose(effort.loc[truth.index, truth.columns], truth, atol=0.15)
    assert pd.read_csv("fleet/bouts.csv")["hours"].sum() == pytest.approx(6 * 179 / 60)

    status, out, _ = run(f"evaluate {options} --models svm,svm+hsmm --splits 2 --by boat --out scores")
    assert (status, "2 splits by boat" in out) == (0, True)
    assert pd.read_csv("scores/scores.csv")["model"].tolist() == ["svm", "svm+hsmm"]
    status, _, err = run(f"train {options} --covariates ~cosinor(tide,12)")
    assert (status, "no column 'tide'" in err) == (2, True)
    status, _, err = run("train known.csv --labels state")
    assert (status, "no column 'state'" in err) == (2, True)


def test_the_manuals_examples_run(fleet, examples):
    frame = fleet(trips=4, minutes=90).frame.rename(columns={"boat": "vessel"})
    frame["depth"] = np.random.default_rng(0).gamma(4, 5, len(frame))
    frame.to_csv("observed.csv", index=False)
    frame.drop(columns="behaviour").to_csv("fleet.csv", index=False)
    names = examples("docs/supervised.md")
    assert names["table"]["accuracy"].min() > 0.7


def test_processes_change_no_score(labelled, monkeypatch):
    def scores():
        return mj.evaluate(labelled, "behaviour", models="svm", features="speed", splits=4).by_split

    monkeypatch.setattr(sharing, "cores", lambda: 1)
    alone, crews = scores(), []
    monkeypatch.setattr(sharing, "cores", lambda: 2)
    monkeypatch.setattr(sharing, "WORTHWHILE_SECONDS", 0)
    monkeypatch.setattr(sharing, "processes", lambda count: crews.append(count) or workers.processes(count))
    pd.testing.assert_frame_equal(scores(), alone, check_exact=True)
    assert crews == [1]
