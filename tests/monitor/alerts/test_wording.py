import numpy as np
import pytest

from monitor.alerts.wording import MAX_TEXT, numbers, percents, quoted, range_labels

LONG = "https://shop.example.com/catalogue/autumn/{}/" + "same-ending/" * 4


def test_long_values_show_where_they_differ():
    values = [LONG.format(word) for word in ("boots", "coats", "hats")]
    for value, word in zip(values, ("boots", "coats", "hats"), strict=True):
        assert word in quoted(value, values)
        assert len(quoted(value, values)) < MAX_TEXT + 15
    assert len(set(map(quoted, values))) == 3


def test_what_does_not_print_is_spelled_out():
    assert [quoted(f"a{space}b") for space in "\xa0\t \u200b"] == [r"a\xa0b", r"a\tb", "a b", r"a\u200bb"]


@pytest.mark.parametrize("values", [(48.8566, 48.8712), (1.7e9, 1.7e9 + 0.5), (1e-9, 1.0001e-9), (2.0, 3.0)])
def test_different_numbers_read_differently(values):
    first, second = (float(text.replace(",", "")) for text in numbers(*values))
    assert first < second
    assert first == pytest.approx(values[0], rel=0.005)


def test_narrow_ranges_and_near_shares_read_differently():
    labels = list(filter(None, range_labels(np.linspace(48.85, 48.87, 17))))
    assert len(set(labels)) == len(labels) == 20
    assert percents(0.501, 0.504) == "50.10% -> 50.40%"
