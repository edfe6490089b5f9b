"""Data and checks that many tests share."""

import tracemalloc

import numpy as np

import bayesfast as bf

DISCRETE = ["MultinomialNB", "BernoulliNB", "ComplementNB", "CategoricalNB"]
NB = ["GaussianNB", *DISCRETE]
ALL = [*NB, "LinearDiscriminantAnalysis", "QuadraticDiscriminantAnalysis", "NearestCentroid"]
SOLVERS = ["svd", "lsqr", "eigen"]
LDA, QDA = bf.LinearDiscriminantAnalysis, bf.QuadraticDiscriminantAnalysis
Y8 = [0, 0, 1, 0, 1, 0, 1, 1]
S8 = np.array([-2.0, -1.5, -0.5, -0.25, 0.25, 0.5, 1.0, 2.5])


def close(got, want, atol=1e-9, rtol=0.0):
    """Assert that `got` is not empty and is near `want`, which has the same shape or is one number for every cell."""
    got = np.asarray(got, float)
    want = np.asarray(want, float)
    assert got.size, "There is nothing to compare."
    assert want.ndim == 0 or got.shape == want.shape, f"Got shape {got.shape}, but expected {want.shape}."
    np.testing.assert_allclose(got, want, atol=atol, rtol=rtol, equal_nan=False)


def agree(got, want, atol=1e-9, rtol=0.0):
    """Assert that two routes through bayesfast give the same scores or labels, and that these vary from row to row.

    Without the second check, a scorer that ignored its input would agree with itself.
    """
    got = np.asarray(got)
    want = np.asarray(want)
    assert (want != want[:1]).any(), "Every row has the same answer, so agreeing shows nothing."
    if want.dtype.kind == "f":
        close(got, want, atol, rtol)
    else:
        assert got.tolist() == want.tolist()


def peak_mb(fn):
    """Peak traced allocation. Sees NumPy and PyMem_*, not a kernel's raw malloc."""
    tracemalloc.start()
    try:
        fn()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


def blobs(k=2, d=2, n=12, seed=0):
    """Overlapping classes on a 1/64 grid, so that large offsets add exactly."""
    y = np.arange(n * k) % k
    X = np.random.default_rng(seed).normal(size=(n * k, d)) + y[:, None]
    return np.round(X * 64) / 64, y


def counts(n=60):
    y = np.arange(n) % 3
    return (np.random.default_rng(1).integers(0, 4, (n, 3)) + np.eye(3)[y]), y


def big_float32():
    y = np.arange(400_000) % 2
    X = np.random.default_rng(2).standard_normal((len(y), 2), dtype=np.float32)
    X += (10_000 + y[:, None]).astype(np.float32)
    return X, y, np.array([X[y == c].mean(0, dtype=np.float64) for c in (0, 1)])


def with_col(X, value):
    return np.c_[X, np.broadcast_to(value, len(X))]


def proba(est, X, y, Q=None, **kw):
    return est.fit(X, y, **kw).predict_proba(X if Q is None else Q)
