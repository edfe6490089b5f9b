"""The shared checks fail when they should."""

import numpy as np
import pytest

from tests.support import agree, close


@pytest.mark.parametrize(
    ("got", "want", "message"),
    [
        ([], 5, "nothing to compare"),
        (np.empty((0, 2)), np.empty((0, 2)), "nothing to compare"),
        ([[1, 2], [1, 2]], [1, 2], "Got shape"),
        (1, [1, 1], "Got shape"),
        ([np.nan], [np.nan], "Not equal"),
        ([1, 2], 1, "Not equal"),
    ],
)
def test_close_refuses_empty_misshapen_and_unequal_values(got, want, message):
    with pytest.raises(AssertionError, match=message):
        close(got, want)


@pytest.mark.parametrize("answers", [[], [[0.2, 0.8]] * 3, ["a", "a"]])
def test_agree_refuses_answers_that_never_vary(answers):
    with pytest.raises(AssertionError, match="same answer"):
        agree(answers, answers)


@pytest.mark.parametrize("answers", [[[0.2, 0.8], [0.6, 0.4]], ["a", "b"]])
def test_agree_tells_equal_answers_from_unequal_ones(answers):
    agree(answers, answers)
    with pytest.raises(AssertionError):
        agree(answers[::-1], answers)
