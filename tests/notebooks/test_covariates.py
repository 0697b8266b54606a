def test_covariates_and_individuals_are_recovered(run_notebook):
    gain, errors, spread, correlation, curve_error = run_notebook(
        "4_covariates",
        "constant.aic - fit.aic",
        "(fit.estimates['estimate'][list(slopes)] - pd.Series(slopes)) / fit.estimates['se'][list(slopes)]",
        "spread[['lower', 'upper']]",
        "correlation",
        "(curve['estimate'] - expit(daily(curve['hour']))).abs().mean()",
    )
    assert gain > 10
    assert max(map(abs, errors)) < 2.5
    assert spread[0] < 0.6 < spread[1]
    assert correlation > 0.7
    assert curve_error < 0.04  # a flat line is off by 0.09
