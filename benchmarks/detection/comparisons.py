"""The offline two-sample test: its error rates, and four one-dimensional experiments."""

import numpy as np

from benchmarks.figures import Figure, share
from monitor.comparison import ALPHA, compare

SIZES = (50, 100, 500, 1000, 2000)
ALLOWANCE = 0.05


def alike(rng, n):
    return {"x": rng.normal(size=n)}, {"x": rng.normal(size=n)}


def gaussian_and_student(rng, n):
    a, b = rng.normal(size=n), rng.standard_t(3, n)
    return {"x": (a - a.mean()) / a.std()}, {"x": (b - b.mean()) / b.std()}


def cosine_and_shuffled(rng, n):
    x, noise = rng.normal(size=(2, 2, n))
    y = np.cos(x) + 0.25 * noise
    return {"x": x[0], "y": y[0]}, {"x": x[1], "y": rng.permutation(y[1])}


PUBLISHED_TYPE_II = {
    gaussian_and_student: (0.87, 0.83, 0.12, 0.01, 0.0),
    cosine_and_shuffled: (0.76, 0.28, 0.0, 0.0, 0.0),
}
"""The neural C2ST of Lopez-Paz and Oquab (arXiv 1610.06545), read from their figure."""

EXPERIMENTS = {
    "N(0.8, 0.3²)": lambda rng, n: rng.normal(0.8, 0.3, n),
    "t(4) + 1.5": lambda rng, n: rng.standard_t(4, n) + 1.5,
    "N(0, 0.5²)": lambda rng, n: rng.normal(0, 0.5, n),
    "t(4) + 0.1": lambda rng, n: rng.standard_t(4, n) + 0.1,
}
"""Each is set against N(0, 0.5²), with 400 training rows in all."""


def repeat(draw, n, trials, **options):
    return [compare(*draw(np.random.default_rng([n, seed]), n), **options) for seed in range(trials)]


def rejections(draw, n, trials, **options):
    return np.mean([result.p_value <= ALPHA for result in repeat(draw, n, trials, **options)])


def error_rates(trials):
    sampling_error = 2 * np.sqrt(ALPHA * (1 - ALPHA) / trials)
    rates = {str(n): Figure(rejections(alike, n, trials), at_most=ALPHA + sampling_error) for n in SIZES}
    yield {"Error, by rows a side": "Type I"} | rates
    for draw, published in PUBLISHED_TYPE_II.items():
        yield {"Error, by rows a side": f"Type II, {draw.__name__.replace('_', ' ')}"} | {
            str(n): Figure(1 - rejections(draw, n, trials), at_most=theirs + ALLOWANCE)
            for n, theirs in zip(SIZES, published, strict=True)
        }


def experiment(name):
    return lambda rng, n: ({"x": rng.normal(0, 0.5, n)}, {"x": EXPERIMENTS[name](rng, n)})


def experiments(trials):
    for name in EXPERIMENTS:
        linear = repeat(experiment(name), 400, trials, classifier="logistic")
        yield {
            "N(0, 0.5²) against": name,
            "t-test rejects": share(np.mean([result.t_test_p_value <= ALPHA for result in linear])),
            "Logistic rejects": share(np.mean([result.p_value <= ALPHA for result in linear])),
            "Trees reject": share(rejections(experiment(name), 400, trials)),
            "Logistic accuracy": np.median([result.accuracy for result in linear]),
            "Two-sided bound vacuous": share(np.mean([result.bounds.vacuous for result in linear])),
            "Loss bound vacuous": share(np.mean([result.bounds.loss_vacuous for result in linear])),
        }
