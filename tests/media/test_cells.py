import numpy as np
import pandas as pd
import pytest

from drivegaze import InputError
from drivegaze.media.cells import numbers


def column(*cells):
    return pd.Series(cells, range(2, len(cells) + 2), object, name="x")


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (("1.5", " 2 ", "1e3", "\u22124", "1.234"), [1.5, 2, 1000, -4, 1.234]),
        (("1,5", "942,340"), [1.5, 942.34]),
        (("1.234,5", "1 234,5"), [1234.5, 1234.5]),
        (("1,234.5", "1,234,567"), [1234.5, 1234567]),
        (("", "NaN", "NA", "#N/A"), [np.nan] * 4),
    ],
)
def test_numbers_are_read_with_either_decimal_mark(cells, values):
    np.testing.assert_array_equal(numbers(column(*cells)), values)


@pytest.mark.parametrize(
    "cells",
    [("7", "1,234"), ("1,5", "1.234"), ("1.5", "1,234"), ("7", "12 px"), ("7", "1e999"), ("7", "1_0")],
)
def test_a_doubtful_number_is_named_with_its_line(cells):
    with pytest.raises(InputError, match=f"Line 3: '{cells[1]}' under 'x'"):
        numbers(column(*cells))
