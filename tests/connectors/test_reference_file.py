import hashlib
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from connectors import reference_file
from connectors.atomic import replacing
from connectors.reference_file import DIGEST_BYTES, FORMAT, MAGIC, PREAMBLE
from monitor import InputError, Monitor, Reference
from tests.support.models import classified, fitted
from tests.support.samples import payments


def table(rows, seed):
    random = np.random.default_rng(seed)
    return payments(rows, seed) | {"e": random.normal(size=(rows, 4)), "at": np.arange(rows) + 1e6 * seed}


@pytest.fixture(scope="module")
def reference():
    return Reference.fit(table(2000, 0), time="at", segment="zip")


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("references") / "model.demur"


@pytest.fixture(scope="module")
def content(reference, path):
    reference_file.save(reference, path)
    return path.read_bytes()


def load(path, content):
    path.write_bytes(content)
    return reference_file.load(path)


def test_a_loaded_reference_decides_as_the_fitted_one(reference, path, content):
    loaded, live = load(path, content), table(2000, 1)
    live["score"] += 1
    before, after = Monitor(reference).decide(live), Monitor(loaded).decide(live)
    assert (loaded.id, loaded.schema, loaded.segment) == (reference.id, reference.schema, "zip")
    assert before.alerts == after.alerts != ()
    np.testing.assert_array_equal(before.accept_probability, after.accept_probability)
    reference_file.save(loaded, str(path))
    assert path.read_bytes() == content


@given(st.data())
def test_any_cut_or_changed_byte_is_refused_by_name(path, content, data):
    at = data.draw(st.integers(0, 64) | st.integers(0, len(content) - 1))
    changed = content[:at] + bytes([content[at] ^ data.draw(st.integers(1, 255))]) + content[at + 1 :]
    with pytest.raises(InputError, match=r"model\.demur"):
        load(path, data.draw(st.sampled_from([content[:at], changed, content + b"\n"])))


def resealed(content, edit, version=FORMAT):
    """As another program might write the file: a changed header under a right checksum."""
    end = PREAMBLE.size + PREAMBLE.unpack_from(content)[2]
    header = json.loads(content[PREAMBLE.size : end])
    edit(header)
    text = json.dumps(header).encode()
    body = PREAMBLE.pack(MAGIC, version, len(text)) + text + content[end:-DIGEST_BYTES]
    return body + hashlib.sha256(body).digest()


def test_a_newer_format_is_refused_as_such(path, content):
    with pytest.raises(InputError, match=f"format {FORMAT + 1}, newer"):
        load(path, resealed(content, lambda header: None, FORMAT + 1))


@given(
    st.sampled_from(
        ["rows", "sample_rows", "segment", "timed", "schema", "name", "kind", "width", "novelty"]
    ),
    st.integers(0, 4),
    st.sampled_from([-1, 2**70, 1e300, [], {}, [[1]]]),
)
def test_a_nonsensical_header_is_refused(path, content, key, feature, value):
    def edit(header):
        (header if key in header else header["schema"]["features"][feature])[key] = value

    with pytest.raises(InputError, match="damaged"):
        load(path, resealed(content, edit))


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda header: header.update(sample_rows=10**12), "size"),
        (lambda header: header.update(segment="amount"), "segment"),
        (lambda header: header["schema"]["features"][2]["categories"].pop(), "category"),
        (lambda header: header["schema"]["features"][1].update(name="amount"), "repeated"),
        (lambda header: header["schema"]["features"][2]["categories"].append("a" * 5000), "out of range"),
    ],
)
def test_a_header_that_contradicts_the_sample_is_refused(path, content, edit, message):
    with pytest.raises(InputError, match=message):
        load(path, resealed(content, edit))


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (old := tmp_path / "out").write_text("old")

    def write():
        with replacing(old) as file:
            file.write(b"half")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write()
    assert ([*tmp_path.iterdir()], old.read_text()) == ([old], "old")


def test_a_replaced_file_keeps_its_permissions_and_links(tmp_path):
    (old := tmp_path / "out").touch(0o600)
    (link := tmp_path / "link").symlink_to(old)
    with replacing(link) as file:
        file.write(b"new")
    assert (link.is_symlink(), old.read_text(), old.stat().st_mode & 0o777) == (True, "new", 0o600)


def test_a_file_of_the_first_release_opens_whole_and_keeps_the_worst_case_rule(path):
    """`format-1.bin` is what commit 1e3926d saved for this fit, and the id is the one that it gave."""
    stored = Path(__file__).with_name("format-1.bin").read_bytes()
    assert PREAMBLE.unpack_from(stored)[1] == 1
    opened, given = load(path, stored), released_table()
    assert (opened.id, opened.rows, opened.segment, opened.schema.time) == ("b40a8497", 400, "shop", "at")
    assert np.array_equal(opened.sample.numbers[0], given["amount"], equal_nan=True)
    assert np.array_equal(opened.sample.vectors.T, given["text"])
    assert np.array_equal(opened.sample.times, given["at"])
    assert [opened.schema.features[1].categories[code] for code in opened.sample.codes[0]] == list(
        given["shop"]
    )
    decisions = Monitor(opened).decide(
        {name: column[:3] for name, column in given.items()} | {"amount": [5, 6, 1e6]}
    )
    assert (decisions.accepted.tolist(), decisions.estimates) == ([True, True, False], None)
    reference_file.save(opened, path)
    assert reference_file.load(path).id == opened.id


def released_table():
    rows = np.arange(400)
    return {
        "amount": np.where(rows % 50, rows * 37 % 101 / 4, np.nan),
        "shop": np.where(rows * 7 % 5 < 3, "Lisboa", "Köln"),
        "text": ((rows[:, None] * [11, 13, 17]) % 23 / 8).astype(np.float32),
        "at": 1.7e9 + rows * 60.0,
    }


def test_the_models_columns_survive_the_file(path):
    table = classified(1500, 0)
    reference = fitted(table | {"loss": 3.0 * (table["label"] > table["prediction"])}, cost="loss")
    reference_file.save(reference, path)
    opened, live = reference_file.load(path), classified(300, 1)
    assert (opened.id, opened.model) == (reference.id, reference.model)
    assert list(Monitor(opened, abstain_cost=2).decide(live)) == list(
        Monitor(reference, abstain_cost=2).decide(live)
    )
    assert opened.id != fitted(table).id


@pytest.mark.parametrize(
    "change", [{"score": "noise"}, {"prediction": None}, {"positive": 7}, {"mean_cost": -1.0}]
)
def test_a_model_that_does_not_fit_its_sample_is_damage(path, change):
    reference = fitted(classified(600, 0))
    reference_file.save(replace(reference, model=replace(reference.model, **change)), path)
    with pytest.raises(InputError, match="damaged"):
        reference_file.load(path)
