"""Each kind of column gets its type, or is left out with a reason."""

import uuid

import numpy as np
import pandas as pd
import pytest

from monitor.errors import InputError
from monitor.inference.inference import infer_schema
from monitor.limits import MAX_COLUMNS, MAX_EMBEDDING_WIDTH, MAX_NESTING
from monitor.schema.events import UNSEEN
from tests.support.samples import merchant_visits

N = 3000
random = np.random.default_rng(0)
NOISE = random.normal(size=N)
TIMES = pd.Timestamp("2025-01-01") + pd.to_timedelta(random.integers(0, 10**7, N), "s")
WORDS = np.array(["late", "parcel", "refund", "never", "came", "great", "broken", "thanks"])
IDS = [str(uuid.UUID(bytes=random.bytes(16))) for _ in range(N)]

COLUMNS = [
    ("floats", NOISE, "numeric", "numbers"),
    ("sorted_floats", np.sort(NOISE), "numeric", "numbers"),
    ("sorted_cents", np.sort(random.lognormal(13, 1, N).astype(int)), "numeric", "numbers"),
    ("income", random.integers(0, 10**7, N), "numeric", "numbers"),
    ("age", random.integers(18, 90, N), "numeric", "numbers"),
    ("sorted_age", np.sort(random.integers(18, 90, N)), "numeric", "numbers"),
    ("mostly_zero", np.where(random.random(N) < 0.95, 0, NOISE), "numeric", "numbers"),
    ("halves", random.choice([0.5, 1.5], N), "numeric", "numbers"),
    ("steady", np.full(N, 0.25), "numeric", "constant"),
    ("with_infinity", np.where(NOISE > 2, np.inf, NOISE), "numeric", "numbers"),
    ("with_a_word", ["?" if x > 1 else str(x) for x in NOISE], "numeric", "missing: '?'"),
    ("typeset", [str(x).replace("-", "\N{MINUS SIGN}") for x in NOISE], "numeric", "numbers"),
    ("term", random.choice(["36 mo", "60 mo"], N), "categorical", "2 values"),
    ("hour", random.integers(0, 24, N), "categorical", "24 values"),
    ("sorted_label", np.sort(random.integers(0, 2, N)), "categorical", "2 values"),
    ("flag", NOISE > 0, "categorical", "true or false"),
    ("rooms", [[1, "2", 3.0, "4+"][i % 4] for i in range(N)], "categorical", "4 values"),
    ("area", [f"{i:05}" for i in random.integers(0, 300, N)], "categorical", "leading zeros"),
    ("merchant_id", random.integers(1000, 1300, N), "categorical", "named as a code"),
    ("merchant", [f"m{i}" for i in random.zipf(1.2, N)], "categorical", "new ones expected"),
    ("region", ["EU", "NA", "APAC"] * (N // 3), "categorical", "missing: 'NA' (1,000 rows)"),
    ("nothing", [None] * N, "categorical", "always missing"),
    ("vector", random.normal(size=(N, 8)), "embedding", "8 numbers"),
    ("vector_text", [str(row) for row in random.normal(size=(N, 3)).tolist()], "embedding", "3 numbers"),
    ("band", ["[20-30]", "[30-40]", "[redacted]"] * (N // 3), "categorical", "3 values"),
    (
        "gaps",
        [[None] * 3 if x > 1 else list(np.sin([9 * x, 70 * x, 300 * x])) for x in NOISE],
        "embedding",
        "3",
    ),
    ("ragged", [[1.0] * (i % 5 + 1) for i in range(N)], None, "varying length"),
    ("tags", [["a", "b"]] * N, None, "lists"),
    ("when", TIMES.to_numpy(), None, "timestamps"),
    ("when_iso", TIMES.strftime("%Y-%m-%dT%H:%M:%SZ").tolist(), None, "timestamps"),
    ("day_first", TIMES.strftime("%d/%m/%Y").tolist(), None, "timestamps"),
    ("day_named", TIMES.strftime("%b %d, %Y").tolist(), None, "timestamps"),
    ("day_number", TIMES.strftime("%Y%m%d").astype(int).to_numpy(), None, "timestamps"),
    ("partition", ["2025-03"] * N, None, "timestamps"),
    ("iso_week", TIMES.strftime("%G-W%V").tolist(), None, "timestamps"),
    ("period", TIMES.to_period("Q").astype(str).tolist(), None, "timestamps"),
    ("epoch_ms", TIMES.as_unit("ms").astype(int).to_numpy(), None, "timestamps"),
    ("year", np.repeat([2024, 2025], N // 2), None, "part of the date"),
    ("month", np.repeat(["may", "jun"], N // 2), None, "part of the date"),
    ("Month", np.arange(N) // 100 % 12, "categorical", "12 values"),
    ("row", np.arange(N), None, "counter"),
    ("shuffled_row", random.permutation(N), None, "counter"),
    ("odometer", random.exponential(size=N).cumsum(), None, "counter"),
    ("overtaking", 3 * np.arange(N) + np.random.default_rng(1).integers(-30, 30, N), None, "counter"),
    ("elapsed", np.arange(N) // 10, None, "counter"),
    ("Unnamed: 0", random.integers(0, 10**6, N), None, "index"),
    ("request", IDS, None, "an id"),
    ("request_in_duplicated_rows", IDS[: N // 5] * 5, None, "an id"),
    ("request_in_resampled_rows", random.choice(IDS[: N // 2], N), None, "an id"),
    ("session", np.repeat(IDS[: N // 10], 10), None, "an id of a session"),
    ("serial", np.repeat([f"s{i:04}" for i in range(N // 10)], 10), None, "an id of a session"),
    ("sorted_token", np.sort(np.repeat(IDS[: N // 10], 10)), None, "an id of a session"),
    ("shop", sorted(f"m{i}" for i in np.random.default_rng(1).zipf(1.3, N)), "categorical", "new ones"),
    ("shop_id", np.sort(np.random.default_rng(1).zipf(1.3, N) % 10**6)[::-1], "categorical", "new ones"),
    ("town", np.repeat(sorted(a + b for a in WORDS for b in WORDS[:6]), 63)[:N], "categorical", "48 values"),
    ("order_id", random.integers(0, 10**8, N), None, "an id"),
    ("card", random.integers(4 * 10**15, 5 * 10**15, N), None, "an id"),
    ("comment", [" ".join(random.choice(WORDS, 7)) for _ in range(N)], None, "free text"),
]


@pytest.mark.parametrize(("name", "values", "kind", "why"), COLUMNS, ids=[column[0] for column in COLUMNS])
def test_column_types(name, values, kind, why):
    # Where the rows are duplicated, they are so in every column.
    other = NOISE[np.unique(values, return_inverse=True)[1]] if name.endswith("_rows") else NOISE
    finding = infer_schema({name: values, "other": other})[1][0]
    assert (finding.name, finding.kind) == (name, kind)
    assert why in finding.why


def test_options_override_the_choice():
    table = {
        "row": np.arange(N),
        "request": IDS,
        "hour": np.arange(N) % 24,
        "At": TIMES.to_numpy(),
        "y": NOISE,
    }
    schema, _ = infer_schema(table, numeric=["row", "HOUR"], categorical=["request"], ignore="y", time="at")
    kinds = {feature.name: feature.kind for feature in schema.features}
    assert (kinds, schema.time) == ({"row": "numeric", "request": "categorical", "hour": "numeric"}, "At")


def test_the_type_does_not_depend_on_how_values_are_typed():
    codes = random.integers(1, 4, N)
    schemas = {
        infer_schema({"x": x})[0] for x in (codes, codes * 1.0, codes.astype(str), (codes * 1.0).astype(str))
    }
    assert len(schemas) == 1


@pytest.mark.parametrize("copies", [1, 4])
def test_novelty_predicts_the_rate_of_new_values(copies):
    old, new = ([f"m{i}" for i in np.random.default_rng(seed).zipf(1.3, 10_000)] for seed in (1, 2))
    amounts = np.random.default_rng(3).normal(size=10_000)
    schema, _ = infer_schema({"merchant": old * copies, "amount": np.tile(amounts, copies)})
    seen = np.mean(schema.coerce({"merchant": new}).codes == UNSEEN)
    assert schema.features[0].novelty == pytest.approx(seen, rel=0.15)


def test_novelty_allows_for_visits_even_if_only_the_time_column_shows_them():
    old, new = (merchant_visits(10_000, seed) for seed in (1, 2))
    order = np.random.default_rng(3).permutation(10_000)
    schema, _ = infer_schema({"merchant": old[order], "at": 1.7e9 + order}, time="at")
    seen = np.mean(schema.coerce({"merchant": new}).codes == UNSEEN)
    assert schema.features[0].novelty == pytest.approx(seen, rel=0.15)


@pytest.mark.parametrize("named", [[], ["m"]])
def test_a_table_sorted_by_a_category_is_no_series_of_visits(named):
    merchants = [f"m{i}" for i in np.random.default_rng(1).zipf(1.3, N)]
    in_order, as_they_came = (
        infer_schema({"m": column}, categorical=named)[0].features[0].novelty
        for column in (sorted(merchants), merchants)
    )
    assert in_order == pytest.approx(as_they_came, abs=0.01)


def test_nested_objects_become_dotted_paths_and_can_be_ignored_whole():
    rows = [{"after": {"amount": x, "geo": {"lat": -x}}, "source": {"db": "a", "lsn": 1}} for x in NOISE]
    schema, _ = infer_schema(rows, ignore=["source"])
    assert [feature.name for feature in schema.features] == ["after.amount", "after.geo.lat"]


def nested(depth):
    return {"a": nested(depth - 1)} if depth else 1.5


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        ({"amount": NOISE}, {"ignore": ["amont"]}, "Did you mean 'amount'"),
        ({"x": NOISE}, {"numeric": ["x"], "categorical": ["x"]}, "both"),
        ({"x": ["a", "b"]}, {"numeric": ["x"]}, "holds 'a'"),
        ({"x": NOISE[:2], "t": ["01/02/2025"] * 2}, {"time": "t"}, "'01/02/2025'.*ISO 8601"),
        ({"x": ["1,5", "2,25", "3"]}, {}, "Write plain numbers"),
        ({"x": [f"${x:.2f}" for x in np.abs(NOISE)]}, {}, "plain numbers"),
        ({"x": [f"({-x})" if x < -2 else x for x in NOISE]}, {}, "plain numbers"),
        ({"x": []}, {}, "no rows"),
        ({"row": np.arange(N)}, {}, "No column is left"),
        ({f"c{i}": [1] for i in range(MAX_COLUMNS + 1)}, {}, "limit"),
        ({"e": np.ones((2, MAX_EMBEDDING_WIDTH + 1))}, {}, "limit"),
        ([nested(MAX_NESTING + 2)], {}, "nesting"),
    ],
)
def test_refusals_name_the_cause(table, options, message):
    with pytest.raises(InputError, match=message):
        infer_schema(table, **options)


def test_the_deepest_path_that_fits_is_found_again():
    event = nested(MAX_NESTING + 1)
    assert infer_schema([event])[0].coerce_one(event).numbers.item() == 1.5
