def test_the_first_analysis_finds_the_simulated_states(run_notebook):
    agreement, gamma, gain, loglik, loaded = run_notebook(
        "1_first_analysis",
        "agreement",
        "fit.estimates.loc['gamma[1]', ['lower', 'upper']]",
        "rival.loglik - fit.loglik",
        "fit.loglik",
        "again.loglik",
    )
    assert agreement > 0.85
    assert gamma[0] < 0.8 < gamma[1]
    assert 0 <= gain < 6  # the simulated states share their noise
    assert loaded == loglik
