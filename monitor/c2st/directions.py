"""Mixtures of features along which live rows stand out.

Trees and sparse terms are slow to find a change that is spread thinly over many features.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri, expit

from monitor.arrays import Flags, Floats, on_grid
from monitor.c2st.logistic import P_VALUE
from monitor.views.joint import MIN_VARIANCE

STARTS, STEPS = 16, 6
"""Of the search for a cluster: more find no more."""


@dataclass(frozen=True)
class Directions:
    """Where the mean moved, where the spread grew and where a cluster formed, if each beats chance."""

    weights: Floats
    """(directions, channels)."""
    offset: float | None = None
    """Makes the last direction a cluster's log odds, if there is a cluster."""

    @staticmethod
    def fit(reference: Floats, live: Floats, own: Flags) -> "Directions":
        """Both are (channels, n). Only the `own` channels, which are no mixtures themselves, are used."""
        width, found, offset = np.count_nonzero(own), [], None
        if width > 1:
            centre = reference[own].mean(axis=1, keepdims=True)
            variances, axes = np.linalg.eigh(np.cov(reference[own], dtype=np.float32))
            whiten = (axes / np.sqrt(variances.clip(0) + MIN_VARIANCE)).T
            white = whiten.astype(np.float32) @ (live[own] - centre)
            noise, chance = 1 / live.shape[1] + 1 / reference.shape[1], chdtri(width, P_VALUE)
            shift = white.mean(axis=1, dtype=float)
            if shift @ shift / noise > chance:
                found.append(shift / np.linalg.norm(shift) @ whiten)
            spreads, axes = np.linalg.eigh(np.cov(white, dtype=np.float32))
            # Marchenko and Pastur's edge, with a margin: how large the largest variance gets by chance.
            if spreads[-1] > (1 + np.sqrt(width * noise) + np.sqrt(noise)) ** 2:
                found.append(axes[:, -1] @ whiten)
            gain, mean, odds = _cluster(white, axes[:, -3:])
            if 2 * gain > chance + shift @ shift * live.shape[1] and odds + mean @ mean / 2 < 0:
                found.append(mean @ whiten)
                offset = float(odds - found[-1] @ centre[:, 0])
        weights = np.zeros((len(found), len(own)))
        weights[:, own] = np.reshape(found, (len(found), width))
        return Directions(on_grid(weights, 16), offset)

    def channels(self, channels: Floats) -> Floats:
        """(directions, n). A cluster's channel is the log density ratio that it causes, up to a constant."""
        used = self.weights.any(axis=0)
        result: Floats = self.weights[:, used] @ on_grid(channels[used], 8)
        if self.offset is not None:
            result[-1] = np.logaddexp(0, result[-1] + self.offset)
        return result


def _cluster(white: Floats, axes: Floats) -> tuple[float, Floats, float]:
    """Fit (1 - s) N(0, I) + s N(m, I) by expectation-maximisation, from each of the rows furthest on `axes`.

    Returns the best fit's gain in log likelihood, its m, and the log odds of its cluster at 0.
    """
    starts = white[:, np.argsort(np.sum((axes.T @ white) ** 2, axis=0))[-STARTS:]].T
    logits = STEPS * (starts / (np.linalg.norm(starts, axis=1, keepdims=True) + 1e-9) @ white - 2)
    for _ in range(STEPS):
        members = expit(logits)
        size = members.sum(axis=1, keepdims=True) + 1
        means, share = members @ white.T / size, size / (white.shape[1] + 2)
        odds = np.log(share / (1 - share)) - np.sum(means**2, axis=1, keepdims=True) / 2
        logits = means @ white + odds
    gains = np.sum(np.logaddexp(0, logits) + np.log1p(-share), axis=1)
    best = gains.argmax()
    return float(gains[best]), means[best], float(odds[best, 0])
