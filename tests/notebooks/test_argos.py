import pytest


def test_the_error_model_beats_a_speed_filter(run_notebook):
    misses, covered, sigma, naive = run_notebook(
        "7_argos",
        "misses.mean().to_dict()",
        "covered",
        "estimates.loc['sigma_y[1]', 'error model']",
        "estimates.loc['sigma_y[1]', 'errors ignored']",
    )
    assert 2 * misses["Error model"] < misses["Speed filter, 3 m/s"] < misses["Raw fixes"]
    assert 0.88 < covered < 0.99
    assert sigma == pytest.approx(2, rel=0.2)
    assert naive > 2 * sigma
