"""The pattern of the paper's simulation is checked by the notebook's own last cell."""


def test_the_hsmm_leads_on_trips_that_follow_one(run_notebook):
    leads, durations, sensor_leads = run_notebook(
        "3_joo_paper",
        "leads.xs('simulated', level=1).to_dict('index')",
        "evaluations['simulated']['duration'].to_dict()",
        "(hsmm - hmm).loc['sensor, bouts vary'].to_numpy()",
    )
    assert min(leads["accuracy"].values()) > 0
    assert min(leads["segment F1"].values()) > 3
    assert durations["hsmm"] < durations["hmm"] < min(durations[own] for own in ("svm", "forest", "network"))
    assert min(sensor_leads) > 10
