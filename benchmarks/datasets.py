"""Public labelled streams, read from a folder of the user's. docs/results.md credits them."""

from dataclasses import dataclass

import pandas as pd

from monitor import Reference


@dataclass(frozen=True)
class Stream:
    features: pd.DataFrame
    label: pd.Series
    reference_rows: int
    """The first rows are the reference, and the rest are live."""

    def reference(self):
        return Reference.fit(self.features[: self.reference_rows])

    def live(self):
        return self.features[self.reference_rows :].copy()


def beijing(folder):
    table = pd.read_csv(folder / "PRSA_data_2010.1.1-2014.12.31.csv")
    weather = ["hour", "DEWP", "TEMP", "PRES", "cbwd", "Iws", "Is", "Ir"]
    return Stream(table[weather], table["pm"], int((table["year"] <= 2011).sum()))


def bikes(folder):
    table = pd.read_csv(folder / "hour.csv")
    weather = ["hr", "weekday", "weathersit", "temp", "atemp", "hum", "windspeed"]
    return Stream(table[weather], table["cnt"], int((table["yr"] == 0).sum()))


def electricity(folder):
    table = pd.read_csv(folder / "elec.csv")
    return Stream(table.drop(columns="class"), table["class"] == 1, 10_000)


def bank(folder):
    table = pd.read_csv(folder / "bank-full.csv", sep=";")
    # A call's duration is known only after its outcome.
    return Stream(table.drop(columns=["y", "duration"]), table["y"] == "yes", 10_000)


def occupancy(folder):
    parts = [pd.read_csv(folder / name) for name in ("datatraining.txt", "datatest2.txt")]
    table = pd.concat(parts, ignore_index=True)
    return Stream(table.drop(columns=["date", "Occupancy"]), table["Occupancy"] == 1, len(parts[0]))
