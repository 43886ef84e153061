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


REAL_STREAMS = (
    *("elec", "bank", "bikes", "beijing", "occupancy", "rain"),
    *("shoppers", "gas", "turbine", "houses", "traffic", "fuel"),
)
MAX_ROWS = 50_000
PAST_SHARE = 0.4


def real_stream(folder, name):
    """One of `REAL_STREAMS` in stream order: its features and a column `label`, cut to `MAX_ROWS`."""
    match name:
        case "elec":
            table = pd.read_csv(folder / "elec.csv").rename(columns={"class": "label"})
        case "bank":
            calls = bank(folder)
            table = calls.features.drop(columns=["day", "month"]).assign(label=calls.label.astype(int))
        case "bikes":
            kept = ["hr", "weekday", "workingday", "weathersit", "temp", "hum", "windspeed", "cnt"]
            table = pd.read_csv(folder / "hour.csv")[kept].rename(columns={"cnt": "label"})
        case "beijing":
            air = beijing(folder)
            table = air.features.assign(label=(air.label > 150).astype(int))[air.label.notna()]
        case "occupancy":
            days = [pd.read_csv(folder / f"data{part}.txt") for part in ("test", "training", "test2")]
            table = pd.concat(days).drop(columns="date").rename(columns={"Occupancy": "label"})
        case _:
            table = pd.read_csv(folder / "labelled" / f"{name}.csv.gz")
    return table.drop(columns="time", errors="ignore").head(MAX_ROWS).reset_index(drop=True)


def past_and_live(table):
    """The first `PAST_SHARE` of the rows, and the rest, each numbered from 0."""
    rows = int(PAST_SHARE * len(table))
    return table[:rows], table[rows:].reset_index(drop=True)
