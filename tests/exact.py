"""Expected values from rational arithmetic."""

import math
from fractions import Fraction as F

import numpy as np

from tests.support import with_col


def rational(a):
    return np.vectorize(F, otypes=[object])(np.asarray(a, float))


def solve_exact(A, B):
    """(A^-1 B, det A) for a positive definite rational A."""
    M, det = np.hstack([A, B]), F(1)
    for i in range(len(A)):
        det *= M[i, i]
        M[i] = M[i] / M[i, i]
        for r in range(len(A)):
            if r != i:
                M[r] = M[r] - M[r, i] * M[i]
    return M[:, len(A) :], det


def gauss_exact(X, y, Q, kind, priors=None, shrink=0, log=False):
    """Posterior of the maximum-likelihood Gaussian model, in rationals up to the last log."""
    X, Q, y = rational(X), rational(Q), np.asarray(y)
    eye = rational(np.eye(X.shape[1]))

    def cov(A):
        A = A - A.sum(0) / len(A)
        return A.T @ A / len(A)

    groups = [X[y == c] for c in np.unique(y)]
    freq = [F(len(g), len(X)) for g in groups]
    covs = [cov(g) for g in groups]
    if kind == "nb":
        covs = [(c + F(1e-9) * max(cov(X).diagonal())) * eye for c in covs]
    if kind == "lda":
        S = sum(f * c for f, c in zip(freq, covs, strict=False))
        covs = [(1 - F(shrink)) * S + F(shrink) * S.trace() / len(S) * eye] * len(groups)
    quad, const = [], []
    for g, c, p in zip(groups, covs, freq if priors is None else priors, strict=False):
        D = (Q - g.sum(0) / len(g)).T
        Z, det = solve_exact(c, D)
        quad.append((D * Z).sum(0))
        const.append(math.log(p) - (math.log(det.numerator) - math.log(det.denominator)) / 2)
    quad = np.array(quad).T
    s = np.array(const) - (quad - quad.min(1, keepdims=True)).astype(float) / 2
    s -= s.max(1, keepdims=True)
    s -= np.log(np.exp(s).sum(1, keepdims=True))
    return s if log else np.exp(s)


def auc_exact(y, s, w=None):
    rows = list(zip(y, s, map(F, w or [1] * len(y)), strict=False))
    pairs = [(u * v, F(int(a > b) + int(a >= b), 2)) for p, a, u in rows if p for n, b, v in rows if not n]
    return float(sum(m * c for m, c in pairs) / sum(m for m, _ in pairs))


def ap_exact(y, s, w=None):
    rows = [r for r in zip(y, s, map(F, w or [1] * len(y)), strict=False) if r[2]]

    def prec(t):
        return sum(u for p, a, u in rows if p and a >= t) / sum(u for _, a, u in rows if a >= t)

    return float(sum(u * prec(a) for p, a, u in rows if p) / sum(u for p, _, u in rows if p))


def platt_exact(s, y):
    """Newton's method on Platt's convex objective, certified by a zero gradient."""
    s, y = np.asarray(s, float), np.asarray(y)
    t = np.where(y == 1, (y.sum() + 1) / (y.sum() + 2), 1 / (len(y) - y.sum() + 2))
    A, b = with_col((s - s.mean()) / s.std(), 1), np.zeros(2)
    for _ in range(40):
        p = 1 / (1 + np.exp(-A @ b))
        b -= np.linalg.solve(A.T * (p * (1 - p)) @ A, A.T @ (p - t))
    assert abs(A.T @ (p - t)).max() < 1e-10
    return p
