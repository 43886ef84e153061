import csv
import io

import numpy as np


def payments(rows, seed=0):
    random = np.random.default_rng(seed)
    return {
        "amount": np.round(random.lognormal(3, 1, rows), 2),
        "score": np.round(random.normal(size=rows), 4),
        "country": random.choice(["PT", "DE", "FR", "Côte d'Ivoire"], rows, p=[0.5, 0.25, 0.15, 0.1]),
        "zip": random.choice(["01234", "10115", "00100"], rows),
    }


def rows_of(columns):
    values = zip(*(np.asarray(column).tolist() for column in columns.values()), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in values]


def as_csv(columns, **format):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(columns), **{"lineterminator": "\n", **format})
    writer.writeheader()
    writer.writerows(rows_of(columns))
    return text.getvalue()


def assert_same_events(actual, expected):
    np.testing.assert_array_equal(actual.valid, expected.valid)
    actual, expected = actual[actual.valid], expected[expected.valid]
    for name in ("numbers", "codes", "vectors", "times"):
        np.testing.assert_array_equal(getattr(actual, name), getattr(expected, name), err_msg=name)


def merchant_visits(rows, seed):
    """Long-tailed merchants, each time for three rows running on average."""
    random = np.random.default_rng(seed)
    merchants = np.char.add("m", random.zipf(1.2, rows).astype(str))
    return np.repeat(merchants, random.geometric(1 / 3, rows))[:rows]
