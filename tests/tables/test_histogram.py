"""The histograms that `drift` reads."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bayesfast as bf
from bayesfast._kernels.fit.histogram_bins import join_keys
from tests.support import close


def histogram_of(*batches):
    model = bf.NaiveBayes({0: "gaussian"})
    for batch in batches:
        model.partial_fit(np.array(batch)[:, None], np.arange(len(batch)) % 2, classes=[0, 1])
    return model._fitted_state().statistics.columns[0].histogram


NUMBERS = st.floats(-1e100, 1e100).filter(lambda number: not 0 < abs(number) < 1e-100)


@settings(max_examples=50)
@given(st.lists(st.lists(NUMBERS, min_size=1, max_size=20), min_size=1, max_size=3))
def test_each_bin_counts_the_numbers_between_its_edges(batches):
    histogram, numbers = histogram_of(*batches), np.concatenate(batches)
    close(
        histogram.counts[0],
        [((low <= numbers) & (numbers <= high)).sum() for low, high in zip(*histogram.edges(), strict=True)],
        1e-6,
    )
    close(histogram.counts[0].sum(), len(numbers))


def test_a_large_batch_has_few_bins_that_cover_all_its_rows():
    numbers = np.random.default_rng(0).standard_cauchy(100_000)
    histogram = histogram_of(numbers)
    lower, upper = histogram.edges()
    assert 128 <= len(lower) <= 256
    assert lower[0] <= numbers.min() < numbers.max() <= upper[-1]
    close(histogram.counts[0].cumsum() / 100_000, np.sort(numbers).searchsorted(upper) / 100_000, 0.04)


def test_a_small_sample_is_rounded():
    lower, upper = histogram_of(np.random.default_rng(0).lognormal(size=10)).edges()
    assert (upper / lower > 1.01).all()


@pytest.mark.parametrize(
    ("keys", "shape"), [([], (2, 0)), ([1, 2], (1, 2)), ([1, 2], (2, 1)), ([-1, 1] * 200, (2, 400))]
)
def test_the_kernel_refuses_malformed_input(keys, shape):
    with pytest.raises(ValueError, match="expected"):
        join_keys(np.array(keys, np.int64), np.ones(shape), True)
