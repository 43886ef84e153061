"""A small mixed stream for tests of the monitor."""

import numpy as np

COUNTRIES = ["PT", "ES", "FR", "DE"]


def payments(rng, rows):
    amount = rng.lognormal(3.7, 0.6, rows)
    return {
        "amount": amount,
        "items": np.log(amount) + rng.normal(0, 0.5, rows),
        "age": np.where(rng.random(rows) < 0.05, np.nan, rng.normal(40, 10, rows)),
        "country": rng.choice(COUNTRIES, rows, p=[0.4, 0.3, 0.2, 0.1]).astype(object),
    }


def rows_of(table, start, stop):
    return {name: values[start:stop] for name, values in table.items()}


def joined(*tables):
    return {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}


def states(decisions):
    return [alert.state for alert in decisions.alerts]
