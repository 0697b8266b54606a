"""The real tracks are checked by the notebook's own last cell, and by tests/test_reference.py."""

import numpy as np


def test_the_papers_figures_come_back(run_notebook):
    ours, theirs, medians, wrong, z, implied_rows = run_notebook(
        "2_hmmm_paper",
        "likelihood['movejax'].to_numpy()",
        "likelihood['paper', 'estimate'].to_numpy()",
        "bayesian['movejax'].to_numpy()",
        "wrong.mean().to_dict()",
        "headline['z'].to_numpy()",
        "implied_rows.median(axis=None)",
    )
    (estimate, lower, upper), (_, least, most) = np.transpose(ours), np.transpose(medians)
    # The stand-ins are drawn from the paper's estimates, which 95% intervals should mostly cover.
    assert np.mean((lower < theirs) & (theirs < upper)) > 0.8
    not_angles = np.arange(24) % 8 >= 2
    assert ((least < estimate) & (estimate < most))[not_angles].all()
    assert max(wrong["HMMM"], wrong["Bayesian"]) < 0.22 < 0.32 < wrong["step/turn"] < 0.40
    assert np.abs(z).max() < 3
    assert 900 < implied_rows < 1500
