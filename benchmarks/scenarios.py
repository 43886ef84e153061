"""Generated streams whose drifts have a known density ratio. Arrays are (events, features)."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import signal, stats

FEATURES = 20
REFERENCE_ROWS = 10_000
NEIGHBOUR_CORRELATION = 0.5
DRIFTED = 7
CLUSTERED = [2, 7, 12, 17]
CLUSTER_SHARE = 0.05
CLUSTER = stats.norm(1.5, 0.2)
HEAVY_TAILED = stats.t(3, scale=3**-0.5)
LARGEST_LOG = 500
"""Keeps the ratio of a far outlier finite."""
XOR_KEPT = 1 / 9
DAY = 86_400
DAILY_FEATURES = 5
DAILY_AMPLITUDE = 0.7


def covariance(features=FEATURES):
    places = np.arange(features)
    return NEIGHBOUR_CORRELATION ** np.abs(places[:, None] - places)


def base(rng, rows, features=FEATURES, memory=0.0):
    """N(0, S) with S[i, j] = 0.5 ** |i - j|. With `memory`, each feature is AR(1) with the same marginal."""
    noise = rng.standard_normal((rows, features))
    if memory:
        noise[1:] *= np.sqrt(1 - memory**2)
        noise = signal.lfilter([1], [1, -memory], noise, axis=0)
    return noise @ np.linalg.cholesky(covariance(features)).T


def day_and_night(rng, seconds):
    """The base stream at the given times, with the first five means on a daily sine."""
    x = base(rng, len(seconds))
    x[:, :DAILY_FEATURES] += DAILY_AMPLITUDE * np.sin(2 * np.pi * seconds / DAY)[:, None]
    return x


def columns(x):
    """The table that demur takes, with features named x0, x1 ..."""
    return {f"x{place}": column for place, column in enumerate(np.ascontiguousarray(x.T))}


def log_density(x, without=()):
    """The base stream's log density, marginal over the features in `without`."""
    kept = np.delete(np.arange(FEATURES), list(without))
    return stats.multivariate_normal(cov=covariance()[np.ix_(kept, kept)]).logpdf(x[:, kept])


@dataclass(frozen=True)
class Drift:
    draw: Callable
    """(rng, rows) -> drifted events."""
    ratio: Callable
    """events -> the true p_live / p_ref of each."""
    feature: str | None = None
    """The feature to blame, where only one drifts."""


def affine(which, shift=0.0, scale=1.0):
    """x -> scale * x + shift in the feature or slice `which`."""
    shifts, scales = np.zeros(FEATURES), np.ones(FEATURES)
    shifts[which], scales[which] = shift, scale
    return Drift(
        lambda rng, rows: base(rng, rows) * scales + shifts,
        lambda x: np.exp(log_density((x - shifts) / scales) - log_density(x)) / np.abs(scales.prod()),
        f"x{which}" if isinstance(which, int) else None,
    )


def replaced(which, distribution, share=1.0):
    """In a share of events, the features `which` are drawn afresh from `distribution`."""

    def draw(rng, rows):
        x = base(rng, rows)
        hit = np.flatnonzero(rng.random(rows) < share)
        x[np.ix_(hit, which)] = distribution.rvs((len(hit), len(which)), random_state=rng)
        return x

    def ratio(x):
        log_live = distribution.logpdf(x[:, which]).sum(axis=1) + log_density(x, without=which)
        return 1 - share + share * np.exp(np.minimum(log_live - log_density(x), LARGEST_LOG))

    return Drift(draw, ratio, f"x{which[0]}" if len(which) == 1 else None)


def _xor_kept(x):
    return np.where(x[:, 0] * x[:, -1] < 0, XOR_KEPT, 1.0)


def _draw_xor(rng, rows):
    x = base(rng, 3 * rows + 100)
    return x[rng.random(len(x)) < _xor_kept(x)][:rows]


DRIFTS = {
    "mean": affine(DRIFTED, shift=0.5),
    "mean-1": affine(DRIFTED, shift=1),
    "spread": affine(DRIFTED, scale=1.5),
    "flip": affine(DRIFTED, scale=-1),
    "cluster": replaced(CLUSTERED, CLUSTER, CLUSTER_SHARE),
    "tails": replaced([DRIFTED], HEAVY_TAILED),
    "all-0.3": affine(slice(None), shift=0.3),
    "all-1": affine(slice(None), shift=1),
    # The first and last features are independent to within 2e-6, so half of all events are thinned.
    "xor": Drift(_draw_xor, lambda x: _xor_kept(x) / ((1 + XOR_KEPT) / 2)),
}


def reference_rows(seed, rows=REFERENCE_ROWS, **shape):
    return base(np.random.default_rng([seed, 0]), rows, **shape)


def live_generator(seed):
    """Independent of `reference_rows` for the same seed."""
    return np.random.default_rng([seed, 1])


def random_onset(rng):
    return int(rng.integers(2048, 4096))


def drifting_stream(name, seed, drifted_rows, calm_after=0):
    """Calm events, the named drift from a random onset, then calm again. Returns (events, onset)."""
    rng = live_generator(seed)
    onset = random_onset(rng)
    return np.vstack([base(rng, onset), DRIFTS[name].draw(rng, drifted_rows), base(rng, calm_after)]), onset
