def test_both_custom_models_recover_the_truth(run_notebook):
    agreement, errors, misses, covered = run_notebook(
        "5_custom_model",
        "agreement",
        "(walked.estimates['estimate'] - pd.Series(true_walk)) / walked.estimates['se']",
        "misses",
        "covered",
    )
    assert agreement > 0.95
    assert max(map(abs, errors)) < 2.5
    assert misses["model"] < 0.85 * misses["straight line"]
    assert 0.9 < covered < 0.99
