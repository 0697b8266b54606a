"""`mj.train`, and what a trained model does with real fleets' data."""

import numpy as np
import pandas as pd
import pytest

import movejax as mj
from movejax.supervised.learners import DensityLearner

QUICK = {"model": "svm+hsmm", "features": ["speed", "turn_size_before"], "search": "none"}


def test_the_default_labels_new_trips_with_calibrated_probabilities(trained, unseen):
    decoded = trained.decode(unseen)
    chances = decoded[[f"p_{state}" for state in trained.states]]
    right = decoded["state"] == decoded["behaviour"]
    assert list(decoded)[:9] == ["id", "time", "x", "y", "state", *chances, "hours"]
    assert right.mean() > 0.95
    np.testing.assert_allclose(chances.sum(axis=1), 1)
    assert chances.max(axis=1).mean() == pytest.approx(right.mean(), abs=0.02)


@pytest.mark.parametrize("model", ["hybrid", "hsmm", "hmm", "forest", "svm+hmm", "network"])
def test_every_model_learns_and_decodes_the_same_after_loading(
    model, trained, labelled, unseen, accuracy, tmp_path
):
    if model != "hybrid":
        trained = mj.train(labelled, "behaviour", model=model, features=["speed", "turn_before"])
    trained.save(tmp_path / "model.json")
    loaded = mj.load(tmp_path / "model.json")
    assert accuracy(trained, unseen) > 0.85
    pd.testing.assert_frame_equal(loaded.decode(unseen), trained.decode(unseen), check_exact=True)
    pd.testing.assert_frame_equal(loaded.estimates, trained.estimates)
    assert str(loaded) == str(trained)


def test_the_same_seed_gives_the_same_model_in_any_unit(labelled, unseen, edited):
    def decoded(scale):
        known, new = (
            edited(own, x=own.frame["x"] * scale, y=own.frame["y"] * scale) for own in (labelled, unseen)
        )
        return mj.train(known, "behaviour", model="forest", features="context", seed=3).decode(new)

    pd.testing.assert_frame_equal(*(decoded(scale).drop(columns=["x", "y"]) for scale in (1, 1024)))


@pytest.mark.parametrize("search", ["exhaustive", "stepwise"])
def test_a_search_finds_the_users_telling_column(search, labelled, edited, accuracy):
    rng = np.random.default_rng(0)
    winch = labelled.frame["behaviour"].map({"hauling": "in", "setting": "out", "steaming": "off"})
    tracks = edited(labelled, winch=winch, speed=rng.normal(size=len(labelled)))
    trained = mj.train(tracks, "behaviour", model="hmm", features=["column:speed", "winch"], search=search)
    assert trained.features == ("column:winch",)
    assert accuracy(trained, tracks) > 0.99
    with pytest.raises(mj.InputError, match="no column 'speed' for this model"):
        trained.decode(labelled)


def test_covariates_enter_the_chain_and_may_be_missing(labelled, unseen, edited, accuracy):
    wind = np.where(np.arange(len(labelled)) % 9, np.random.default_rng(0).normal(size=len(labelled)), np.nan)
    trained = mj.train(edited(labelled, wind=wind), "behaviour", covariates="wind", **QUICK)
    assert {"duration.wind[hauling]", "transition.wind[hauling,setting]"} <= {*trained.estimates.index}
    assert accuracy(trained, edited(unseen, wind=wind)) > 0.9


def test_a_formula_gives_the_model_of_its_terms_as_columns(labelled, unseen, edited, tmp_path):
    def with_depth(tracks, shift):
        depth, time = shift + np.random.default_rng(0).uniform(size=len(tracks)), tracks.frame["time"].dt
        phase = 2 * np.pi * (time.hour + time.minute / 60) / 24
        # The centre is that of training, also for new trips.
        centred = depth - np.random.default_rng(0).uniform(size=len(labelled)).mean() - 10
        return edited(tracks, depth=depth, centred=centred, cos=np.cos(phase), sin=np.sin(phase))

    known, new = with_depth(labelled, 10), with_depth(unseen, 10.5)
    trained = mj.train(known, "behaviour", covariates="~ center(depth) + cosinor(hour, 24)", **QUICK)
    by_hand = mj.train(known, "behaviour", covariates=["centred", "cos", "sin"], **QUICK)
    trained.save(tmp_path / "model.json")
    assert "duration.center(depth)[hauling]" in trained.estimates.index
    for own in (trained, mj.load(tmp_path / "model.json")):
        pd.testing.assert_frame_equal(own.decode(new), by_hand.decode(new), atol=1e-4)
    with pytest.raises(mj.InputError, match="no column 'depth'"):
        trained.decode(unseen)


def test_values_outside_every_support_leave_a_trip_possible(labelled, unseen, edited):
    trained = mj.train(labelled, "behaviour", model="hsmm", features="speed")
    row = np.arange(len(unseen))
    decoded = trained.decode(edited(unseen, x=unseen.frame["x"] + 1e6 * (row > 50)))
    assert decoded.filter(like="p_").notna().all(axis=None)
    assert (decoded["state"] == decoded["behaviour"]).mean() > 0.9
    at_rest = trained.decode(edited(unseen, x=5.0, y=5.0))
    np.testing.assert_allclose(at_rest.filter(like="p_").sum(axis=1), 1)


def test_a_gap_is_unobserved_and_never_effort(trained, unseen, edited):
    tracks = unseen.select(["t0", "t1"])
    row = np.arange(len(tracks))
    cut = np.flatnonzero(tracks.frame["behaviour"] == "hauling")[5]
    time = tracks.frame["time"] + pd.to_timedelta(11 * ((row > cut) & (row < 180)), "h")
    tracks = edited(tracks, trip=tracks.frame["id"], id="v", time=time)
    decoded, bouts, effort = trained.decode(tracks), trained.bouts(tracks), trained.effort(tracks)

    assert np.flatnonzero(decoded["state"].isna()).tolist() == [cut]
    assert decoded["hours"].sum() == pytest.approx(357 / 60)
    gaps = bouts[bouts["state"] == "unobserved"]
    assert gaps[["trip", "start", "end"]].to_numpy().tolist() == [["t0", time[cut], time[cut + 1]]]
    assert effort.index.tolist() == [("v", "t0"), ("v", "t1")]
    np.testing.assert_allclose(effort["unobserved"], [11 + 1 / 60, 0])
    np.testing.assert_allclose(effort.sum(axis=1), [11 + 179 / 60, 179 / 60])
    np.testing.assert_allclose(bouts.groupby("state")["hours"].sum()[effort.columns], effort.sum())
    assert trained.effort(tracks, max_gap="12h")["unobserved"].sum() == 0


@pytest.fixture(scope="module")
def moored(fleet):
    """Trips in metres. Those that are named end with 90 minutes of jitter, labelled as time in port."""

    def tracks(seed, names):
        frame = fleet(seed=seed).frame
        in_port = frame["id"].isin(names) & (frame.index % 180 >= 90)
        places = 1000 * frame[["x", "y"]].mask(in_port).ffill() + 500_000
        places += np.random.default_rng(seed).normal(0, 5, places.shape)
        frame = frame.assign(**places, behaviour=frame["behaviour"].mask(in_port, "port"))
        return mj.read_tracks(frame, crs="EPSG:32630")

    return tracks


def test_a_stay_in_port_is_never_effort(moored):
    at_sea, fleet = mj.train(moored(0, []), "behaviour", **QUICK), moored(1, ["t0", "t1"])
    with pytest.warns(UserWarning, match=r"within 100 m for 3\.\d hours"):
        decoded = at_sea.decode(fleet)
    in_port, effort = decoded["behaviour"] == "port", at_sea.effort(fleet)
    assert decoded.loc[in_port, "state"].isna().all()
    assert (decoded["state"] == decoded["behaviour"])[~in_port].mean() > 0.9
    np.testing.assert_allclose(effort["unobserved"], [1.5, 1.5, 0, 0, 0, 0], atol=0.1)
    np.testing.assert_allclose(effort.sum(axis=1), 179 / 60)

    scores = mj.evaluate(fleet, "behaviour", models="svm", splits=[["t0", "t1"]], features="speed")
    assert scores.confusion["svm"].loc["port"].sum() == 2 * 89


def test_a_model_that_was_shown_a_stay_decodes_it(moored, edited):
    known = moored(0, ["t0", "t1", "t2"])
    known = edited(known, behaviour=known.frame["behaviour"].replace("port", "steaming"))
    decoded = mj.train(known, "behaviour", **QUICK).decode(moored(1, ["t0"]))
    assert (decoded.loc[decoded["behaviour"] == "port", "state"] == "steaming").mean() > 0.9


def test_lone_and_unlocated_fixes_and_later_edits(trained, unseen, edited):
    tracks = edited(unseen, slice(181), x=unseen.frame["x"].mask(unseen.frame.index == 7))
    decoded = trained.decode(tracks)
    assert decoded["state"].isna().tolist() == [False] * 180 + [True]
    assert trained.effort(tracks).loc["t1"].sum() == 0
    tracks.frame.loc[:, ["x", "y"]] /= 8
    assert (trained.decode(tracks)["state"] != decoded["state"]).mean() > 0.3
    assert trained.bouts(edited(unseen, slice(1))).empty


def test_coarser_data_need_a_model_trained_for_them(trained, labelled, unseen, edited, accuracy):
    row = np.arange(len(unseen))
    coarse = edited(unseen, row % 3 == 0)
    with pytest.raises(mj.InputError, match=r"3 min apart.*interval of 60 s.*step='3min'"):
        trained.decode(coarse)
    with pytest.raises(mj.InputError, match=r"The fixes of 't0'.*leave those trips out"):
        trained.decode(edited(unseen, (row % 3 == 0) | (row >= 180)))
    assert trained.decode(edited(unseen, row % 2 == 0))["state"].notna().all()

    thinned = mj.train(labelled, "behaviour", step="3min", **QUICK)
    assert (thinned.interval, thinned.confusion.sum(axis=None)) == (pd.Timedelta("3min"), 6 * 60)
    assert accuracy(thinned, coarse) > 0.85
    assert accuracy(thinned, unseen) > 0.8


def test_the_adriatic_gap_is_not_hauling(shared):
    pots = mj.read_tracks(shared / "data/labelled/italy_pots.csv")
    tracks = mj.read_tracks(shared / "data/exports/vessel_ais_adriatic_trips.csv")
    bouts = mj.train(pots, "behaviour", step="6min", **QUICK).bouts(tracks)
    longest = bouts.loc[bouts["hours"].idxmax()]
    assert (bouts["trip"].nunique(), longest["state"], round(longest["hours"])) == (10, "unobserved", 11)


@pytest.mark.parametrize("known", ["every eighth row", "first halves", "one trip"])
def test_labels_on_only_some_rows(known, labelled, unseen, edited, accuracy):
    row = np.arange(len(labelled))
    kept = {"every eighth row": row % 8 == 0, "first halves": row % 180 < 90, "one trip": row < 180}[known]
    tracks = edited(labelled, behaviour=labelled.frame["behaviour"].where(kept))
    trained = mj.train(tracks, "behaviour", **QUICK)
    assert accuracy(trained, unseen) > 0.92
    hauls = trained.decoder.chain.durations[0]
    assert hauls.survival(np.array([10.0, 22])) == pytest.approx([0.9, 0.45], abs=0.3)


def test_unlabelled_trips_sharpen_the_densities(labelled, unseen, edited, accuracy, monkeypatch):
    row, options = labelled.frame.index, QUICK | {"model": "hmm"}
    tracks = edited(labelled, behaviour=labelled.frame["behaviour"].where((row < 360) & (row % 12 == 0)))
    helped = mj.train(tracks, "behaviour", **options)
    monkeypatch.setattr(DensityLearner, "rounds", 0)
    assert accuracy(helped, unseen) > accuracy(mj.train(tracks, "behaviour", **options), unseen) + 0.04
    assert any("unlabelled steps too" in note for note in helped.notes)


def test_a_label_that_no_step_has_is_left_out(labelled, edited):
    behaviour = labelled.frame["behaviour"].mask(labelled.frame.index % 180 == 179, "landing")
    trained = mj.train(edited(labelled, behaviour=behaviour), "behaviour", **QUICK)
    assert (trained.states, "'landing'" in trained.notes[0]) == (("hauling", "setting", "steaming"), True)


def test_spellings_are_merged_and_numbers_stay_numbers(labelled, edited):
    behaviour, row = labelled.frame["behaviour"], np.arange(len(labelled))
    untidy = behaviour.mask(row % 5 == 0, behaviour.str.upper()).mask(row % 7 == 0, " " + behaviour + "  ")
    tidy, merged = (
        mj.train(own, "behaviour", **QUICK) for own in (labelled, edited(labelled, behaviour=untidy))
    )
    pd.testing.assert_series_equal(merged.decode()["state"], tidy.decode()["state"])
    assert "differ only in case or spacing" in merged.notes[0]
    codes = behaviour.map({"hauling": 10, "setting": 2, "steaming": 3}).mask(row == 4)
    numbered = mj.train(edited(labelled, behaviour=codes), "behaviour", **QUICK)
    assert numbered.states == (2, 3, 10)
    across_gaps = numbered.decode(edited(labelled, row % 60 < 50))["state"]
    assert (across_gaps.hasnans, {*map(str, across_gaps.dropna())}) == (True, {"2", "3", "10"})


@pytest.mark.parametrize("model", ["ensemble+hsmm", "hsmm"])
def test_a_class_with_a_single_bout(model, labelled, edited):
    frame = labelled.frame
    later = frame.index > np.flatnonzero(frame["behaviour"] == "setting")[0] + 15
    tracks = edited(
        labelled, behaviour=frame["behaviour"].mask(later & (frame["behaviour"] == "setting"), "steaming")
    )
    trained = mj.train(tracks, "behaviour", model=model, features="speed")
    assert "'setting' has a single bout" in trained.notes[0]
    assert (trained.decode()["state"] == tracks.frame["behaviour"]).mean() > 0.92


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"behaviour": "hauling"}, {}, "only one class, 'hauling'"),
        ({"behaviour": ["Haul", "haul "] * 540}, {}, "only one class"),
        ({"behaviour": ["S", "s", "F"] * 360}, {}, "'S', 's'.*differ only in case"),
        ({"behaviour": np.nan}, {}, "has no labels"),
        ({"behaviour": ["a"] * 1079 + ["b"]}, {}, "The steps have only one class, 'a'"),
        ({"behaviour": np.arange(1080)}, {}, "the limit is 20"),
        ({"behaviour": ["a", "unobserved"] * 540}, {}, "kept for time in gaps"),
        ({"depth": np.inf}, {"features": "depth"}, "infinite"),
        ({}, {"labels": "behavior"}, "no column 'behavior'"),
        ({}, {"labels": "id"}, "defines the tracks"),
        ({}, {"covariates": None, "features": 3}, "'3' is neither a feature nor a column"),
        ({}, {"model": "svm+lstm"}, "no supervised model"),
        ({}, {"features": "sped"}, "neither a feature nor a column"),
        ({}, {"covariates": "behaviour"}, "holds the labels"),
        ({}, {"covariates": "~ C(behaviour)"}, "holds the labels"),
        ({}, {"covariates": "~ (1 | boat)"}, "only mj.fit estimates"),
        ({}, {"covariates": "~ dpeth"}, "no column 'dpeth'"),
        ({}, {"step": "10s"}, "over 2 times the model's interval"),
        ({}, {"max_gap": "10s"}, "below the interval"),
        ({}, {"search": "exhaustive"}, "up to 12 features"),
    ],
)
def test_bad_input_names_its_cause(columns, options, message, labelled, edited):
    with pytest.raises(mj.InputError, match=message):
        mj.train(edited(labelled, **columns), **{"labels": "behaviour"} | options)


def test_a_state_whose_bouts_are_all_cut_short_is_named(labelled, edited):
    frame = labelled.frame
    tracks = edited(
        labelled,
        behaviour=frame["behaviour"].mask(frame.index % 180 >= 170, "docking").replace("setting", "steaming"),
    )
    assert [note for note in mj.train(tracks, "behaviour", **QUICK).notes if "exponential" in note] == [
        "too few bouts of 'docking' were seen to begin and end, so its durations are exponential"
    ]


def test_interpolated_rows_never_pass_for_fixes(trained, unseen, edited):
    grid = edited(unseen, slice(None, None, 30)).regularize("1min", max_gap=None)
    for use in (trained.effort, lambda tracks: mj.train(tracks, "behaviour")):
        with pytest.raises(mj.InputError, match="Leave out regularize"):
            use(grid)


def test_units_must_be_comparable(trained, unseen):
    with pytest.raises(mj.InputError, match="known unit of length"):
        trained.decode(mj.read_tracks(unseen.frame, crs="EPSG:32630"))
