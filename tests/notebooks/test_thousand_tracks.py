import pytest


def test_a_batch_gives_honest_intervals(run_notebook):
    converged, gamma, covered, right = run_notebook(
        "6_thousand_tracks",
        "fits.converged",
        "table['gamma[1]'].median()",
        "intervals['covered'].mean()",
        "right.mean()",
    )
    assert converged
    assert gamma == pytest.approx(0.8, abs=0.03)
    assert 0.88 < covered < 0.99
    assert right > 0.83
