"""Tables whose columns have the shapes that mislead a test for drift."""

import numpy as np
import pandas as pd

START = np.datetime64("2024-01-01T00:00")


def _words(prefix, numbers):
    distinct, positions = np.unique(numbers, return_inverse=True)
    return np.array([f"{prefix}{number}" for number in distinct], object)[positions]


def awkward_table(n_rows, seed, *, with_dates=False):
    """Rows of one distribution, and their labels, which few of the columns say anything about."""
    rng = np.random.default_rng(seed)
    y = rng.random(n_rows) < 0.15
    y[:2] = [False, True][:n_rows]
    columns = {
        "normal": rng.normal(size=n_rows) + 2 * y,
        "skewed": rng.lognormal(3, 2, n_rows),
        "heavy": rng.standard_cauchy(n_rows),
        "mostly zero": np.where(rng.random(n_rows) < 0.85, 0, rng.exponential(500, n_rows)),
        "count": rng.poisson(3, n_rows),
        "year": rng.integers(2010, 2025, n_rows),
        "latitude": np.where(rng.random(n_rows) < 0.02, 0, rng.normal(40.7, 0.05, n_rows)),
        "holes": np.where(rng.random(n_rows) < 0.3 + 0.4 * y, np.nan, rng.random(n_rows)),
        "flag": (rng.random(n_rows) < 0.3).astype(float),
        "rare": (rng.random(n_rows) < 0.005).astype(int),
        "boolean": rng.random(n_rows) < 0.5,
        "card": np.where(rng.random(n_rows) < 0.2 + 0.6 * y, "web", rng.choice(["chip", "swipe"], n_rows)),
        "region": _words("r", rng.integers(30, size=n_rows)),
        "shop": _words("s", rng.zipf(1.3, n_rows)),
        "device": _words("d", rng.integers(1000, size=n_rows)),
        "key": _words("k", rng.integers(2**60, size=n_rows)),
    }
    if with_dates:
        minutes = rng.integers(365, size=n_rows) * 1440 + rng.normal(780, 180, n_rows).astype(int)
        columns["time"] = (START + minutes.astype("m8[m]")).astype("M8[s]")
    return pd.DataFrame(columns), y
