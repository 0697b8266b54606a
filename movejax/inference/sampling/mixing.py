"""Whether chains agree, and how many independent draws they are worth (Vehtari et al. 2021).

In NumPy, since compiling these for each shape would take longer than a small run of the sampler.
Draws are shaped [quantity, chain, draw].
"""

import numpy as np


def diagnose(draws: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rank-normalised split r_hat and the bulk effective sample size; NaN for a constant."""
    half = draws.shape[2] // 2
    halves = np.concatenate([draws[..., :half], draws[..., -half:]], axis=1)
    bulk, tails = _scores(halves), _scores(np.abs(halves - np.median(halves, (1, 2), keepdims=True)))
    with np.errstate(invalid="ignore", divide="ignore"):
        r_hat, ess = np.fmax(_r_hat(bulk), _r_hat(tails)), _ess(bulk)
    varies = draws.max((1, 2)) > draws.min((1, 2))
    return np.where(varies, r_hat, np.nan), np.where(varies, ess, np.nan)


def _scores(draws: np.ndarray) -> np.ndarray:
    """The normal quantiles of the ranks. Ties, as from a chain that stays put, share their mean rank."""
    from scipy.special import ndtri

    flat = draws.reshape(len(draws), draws.shape[1] * draws.shape[2])
    count, order = flat.shape[1], flat.argsort(1)
    ordered, places = np.take_along_axis(flat, order, 1), np.arange(count)
    rises = np.diff(ordered, prepend=np.nan, append=np.nan) != 0
    first = np.maximum.accumulate(np.where(rises[:, :-1], places, 0), axis=1)
    last = np.minimum.accumulate(np.where(rises[:, 1:], places, count)[:, ::-1], axis=1)[:, ::-1]
    quantiles = ndtri((np.arange(2 * count - 1) / 2 + 5 / 8) / (count + 1 / 4))
    scores = np.empty_like(flat)
    np.put_along_axis(scores, order, quantiles[first + last], 1)
    return scores.reshape(draws.shape)


def _variances(draws: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Within the chains, and of the whole posterior."""
    within = draws.var(2, ddof=1).mean(1)
    return within, within * (1 - 1 / draws.shape[2]) + draws.mean(2).var(1, ddof=1)


def _r_hat(draws: np.ndarray) -> np.ndarray:
    within, whole = _variances(draws)
    return np.sqrt(whole / within)


def _ess(draws: np.ndarray) -> np.ndarray:
    """By Geyer's initial monotone sequence of paired autocorrelations."""
    count, length = draws.shape[1] * draws.shape[2], draws.shape[2]
    spectrum = np.fft.rfft(draws - draws.mean(2, keepdims=True), 2 * length)
    covariances = np.fft.irfft((spectrum.real**2 + spectrum.imag**2).mean(1))[:, : length // 2 * 2] / length
    within, whole = _variances(draws)
    correlations = 1 - (within[:, None] - covariances) / whole[:, None]
    correlations[:, 0] = 1
    pairs = np.minimum.accumulate(correlations[:, ::2] + correlations[:, 1::2], axis=1)
    # The even lag of the first pair to be dropped still counts, which steadies antithetic chains.
    dropped = correlations[np.arange(len(pairs)), 2 * (pairs <= 0).argmax(1)] * (pairs[:, -1] <= 0)
    time = 2 * np.maximum(pairs, 0).sum(1) - 1 + np.maximum(dropped, 0)
    return count / np.maximum(time, 1 / np.log10(count))
