"""The figures that the two papers print, under movejax's names for the parameters and the models.

Whoriskey et al. (2017), Ecology and Evolution 7: 2112-2121, doi:10.1002/ece3.2795.
Joo, Bertrand, Tam and Fablet (2013), PLoS ONE 8: e71246, doi:10.1371/journal.pone.0071246.
"""

from io import StringIO

import pandas as pd

INTERVAL = ["estimate", "lower", "upper"]


def _table(text, keys, columns):
    table = pd.read_csv(StringIO(text), sep=r"\s+", header=None, index_col=list(range(len(keys))))
    return table.rename_axis(keys).set_axis(columns, axis=1)


# Whoriskey et al., Tables 1 to 3. The shark's Bayesian theta[2] is as printed, outside its own interval.
SPECIES = _table(
    """
    seal   theta[1]          0.022 -0.023  0.066   -0.017 -0.060  0.027
    seal   theta[2]          4.662  2.441  5.835    1.831  0.275  5.980
    seal   gamma[1]          0.805  0.753  0.848    0.805  0.759  0.849
    seal   gamma[2]          0.055  0.013  0.201    0.048  0.003  0.128
    seal   sigma_x           0.071  0.068  0.074    0.071  0.068  0.074
    seal   sigma_y           0.050  0.048  0.053    0.050  0.048  0.053
    seal   transition[1,1]   0.890  0.827  0.932    0.885  0.835  0.929
    seal   transition[2,1]   0.198  0.133  0.285    0.204  0.141  0.292
    trout  theta[1]         -0.118 -0.155 -0.082    0.119  0.084  0.155
    trout  theta[2]          2.687  2.277  3.113    3.603  3.206  4.088
    trout  gamma[1]          0.821  0.786  0.851    0.821  0.788  0.853
    trout  gamma[2]          0.128  0.083  0.191    0.123  0.075  0.177
    trout  sigma_x           0.001  0.001  0.001    0.001  0.001  0.001
    trout  sigma_y           0.001  0.001  0.001    0.001  0.001  0.001
    trout  transition[1,1]   0.645  0.578  0.707    0.643  0.576  0.705
    trout  transition[2,1]   0.288  0.212  0.377    0.289  0.214  0.384
    shark  theta[1]         -0.021 -0.070  0.027    0.013 -0.040  0.062
    shark  theta[2]          0.528  0.232  1.131   -0.881 -0.006  0.157
    shark  gamma[1]          0.923  0.846  0.963    0.932  0.873  0.987
    shark  gamma[2]          0.289  0.199  0.400    0.303  0.188  0.423
    shark  sigma_x           0.045  0.042  0.049    0.046  0.043  0.049
    shark  sigma_y           0.042  0.039  0.045    0.042  0.038  0.045
    shark  transition[1,1]   0.904  0.794  0.958    0.880  0.732  0.955
    shark  transition[2,1]   0.722  0.385  0.915    0.742  0.437  0.925
    """,
    ["animal", "parameter"],
    pd.MultiIndex.from_product([["HMMM", "Bayesian"], INTERVAL]),
)

# The same tables' moveHMM columns. The paper's state 1 has the longer steps, and is state 2 here.
STEP_TURN = _table(
    """
    seal   turn.mean[2]            -0.010 -0.058  0.038
    seal   turn.mean[1]             0.495 -0.358  1.348
    seal   turn.concentration[2]    0.685  0.640  0.730
    seal   turn.concentration[1]    0.069  0.002  0.135
    seal   step.shape[2]            2.185  1.977  2.393
    seal   step.shape[1]            0.816  0.757  0.875
    seal   step.scale[2]           15.342 14.381 16.304
    seal   step.scale[1]            3.487  2.878  4.097
    seal   transition[2,2]          0.876  0.842  0.910
    seal   transition[1,2]          0.111  0.090  0.158
    trout  turn.mean[2]             0.021 -0.041  0.083
    trout  turn.mean[1]            -0.746 -2.042  0.447
    trout  turn.concentration[2]    3.123  2.488  3.763
    trout  turn.concentration[1]    0.113  0.033  0.238
    trout  step.shape[2]            2.324  2.119  2.550
    trout  step.shape[1]            0.838  0.786  0.894
    trout  step.scale[2]           16.128 15.274 17.029
    trout  step.scale[1]            4.084  3.621  4.606
    trout  transition[2,2]          0.853  0.811  0.887
    trout  transition[1,2]          0.102  0.077  0.132
    shark  turn.mean[2]            -0.003 -0.025  0.019
    shark  turn.mean[1]             0.013 -0.273  0.300
    shark  turn.concentration[2]   40.323 30.556 50.107
    shark  turn.concentration[1]    0.949  0.616  1.302
    shark  step.shape[2]            1.806  1.608  2.029
    shark  step.shape[1]            1.069  0.927  1.232
    shark  step.scale[2]           11.816 10.872 12.842
    shark  step.scale[1]            6.610  5.255  8.314
    shark  step.zero_mass[2]        0.029  0.014  0.059
    shark  step.zero_mass[1]        0.035  0.013  0.091
    shark  transition[2,2]          0.841  0.778  0.888
    shark  transition[1,2]          0.320  0.211  0.454
    """,
    ["animal", "parameter"],
    INTERVAL,
)

# Table 4: means over 50 simulated tracks.
SIMULATION = _table(
    """
    theta[1]          0.004 -0.035  0.042  0.020   -0.004 -0.043  0.035  0.020
    theta[2]          3.433  1.599  4.730  0.978    2.931  0.483  5.400  0.829
    gamma[1]          0.797  0.752  0.836  0.021    0.797  0.756  0.839  0.021
    gamma[2]          0.060  0.018  0.321  0.044    0.052  0.007  0.138  0.037
    sigma_x           0.070  0.067  0.073  0.002    0.070  0.067  0.073  0.002
    sigma_y           0.050  0.048  0.052  0.001    0.050  0.048  0.052  0.001
    transition[1,1]   0.890  0.844  0.924  0.018    0.886  0.842  0.922  0.018
    transition[2,1]   0.205  0.140  0.290  0.034    0.208  0.143  0.293  0.033
    """,
    ["parameter"],
    pd.MultiIndex.from_product([["HMMM", "Bayesian"], [*INTERVAL, "RMSE"]]),
)
HEADLINES = pd.Series(
    {
        ("state error", "HMMM"): 0.189,
        ("state error", "Bayesian"): 0.175,
        ("state error", "step/turn"): 0.362,
        ("RMSE", "HMMM"): 0.140,
        ("RMSE", "Bayesian"): 0.120,
    }
)

# Joo et al., Table 3, in percent. All but accuracy are by segment.
ANCHOVY = _table(
    """
    all        accuracy    80.3  79.1  79.0  76.4  79.2
    fishing    recall      86.6  84.7  88.3  85.5  88.5
    fishing    precision   69.3  69.4  65.8  64.5  65.7
    fishing    f1          77.0  76.3  75.4  73.5  75.4
    searching  recall      37.5  64.9  56.3  62.0  59.5
    searching  precision   56.9  56.1  57.6  47.5  54.3
    searching  f1          66.7  60.2  56.9  53.7  56.9
    cruising   recall      91.0  87.4  89.6  76.9  88.7
    cruising   precision   87.3  86.4  71.9  72.0  75.2
    cruising   f1          89.1  86.9  79.8  74.3  82.1
    """,
    ["behaviour", "score"],
    ["hsmm", "hmm", "svm", "forest", "network"],
)
