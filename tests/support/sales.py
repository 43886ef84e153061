"""A small stream with segments and costs."""

import numpy as np

REGIONS = np.array(["eu", "us", "apac"])


def sales(count, seed, mix=(0.5, 0.3, 0.2), shift=0.0, error_rate=0.1):
    """`amount` depends strongly on `region`, and `shift` moves `score` in one. An error loses 20."""
    random = np.random.default_rng(seed)
    region = random.choice(3, count, p=mix)
    return {
        "region": REGIONS[region],
        "amount": (random.normal(50, 10, count) + 60 * region).round(2),
        "score": (random.normal(size=count) + shift * (region == 1)).round(4),
        "loss": 20.0 * (random.random(count) < error_rate),
    }
