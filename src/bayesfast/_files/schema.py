"""The type and shape of everything in a model file, checked on saving and before a loaded model is built.

In a shape, a letter is a size that must be the same wherever it appears, and "?" is any size:
K classes, D columns, A symbols or actions, N grams, V values of one column.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from sklearn.frozen import FrozenEstimator

from bayesfast._input.alphabet import Alphabet
from bayesfast._kernels.trie import Trie
from bayesfast._kernels.vocabulary import Vocabulary
from bayesfast._model.base import BayesClassifier
from bayesfast._model.fitted import Fitted, TooLittleData
from bayesfast._parameters.columns.categorical import Bernoulli, Categorical
from bayesfast._parameters.columns.parametric import Gaussian, LogNormal, Poisson
from bayesfast._parameters.columns.piecewise import KernelDensity, TwoValued
from bayesfast._parameters.columns.scorer import DISTRIBUTIONS, in_kernel_order
from bayesfast._statistics.centroids import CentroidStatistics
from bayesfast._statistics.columns import Categories, ColumnStatistics
from bayesfast._statistics.counts import CategoryCounts, Counts
from bayesfast._statistics.densities import Densities
from bayesfast._statistics.grams import Grams
from bayesfast._statistics.moments import Moments
from bayesfast._statistics.roots import Whitening
from bayesfast._statistics.scatter import Scatter
from bayesfast._statistics.words import WordCounts
from bayesfast.decision._calibration_maps import SoftmaxMap
from bayesfast.decision._labelled import LossFrame
from bayesfast.decision._wrapper import Wrapper
from bayesfast.naive_bayes._mixed import CHOICES

Sizes = dict[str, int]
Check = Callable[[Any, Sizes], bool]


def _has_size(letter: str, size: int, sizes: Sizes) -> bool:
    return letter == "?" or sizes.setdefault(letter, size) == size


def _array(shape: str, kinds: str = "iuf") -> Check:
    def check(value: Any, sizes: Sizes) -> bool:
        if not isinstance(value, np.ndarray if shape else np.ndarray | np.number | int | float):
            return False
        array = np.asarray(value)
        if (
            array.dtype.kind not in kinds
            or array.ndim != len(shape)
            or (array.dtype.kind == "f" and np.isnan(array).any())
        ):
            return False
        return all(_has_size(letter, size, sizes) for letter, size in zip(shape, array.shape, strict=True))

    return check


def _distinct(letter: str) -> Check:
    """Labels, names or categories."""

    def check(value: Any, sizes: Sizes) -> bool:
        items = value.tolist() if isinstance(value, np.ndarray) and value.ndim == 1 else value
        return (
            isinstance(items, list | tuple) and len(set(items)) == len(items) and _has_size(letter, len(items), sizes)
        )

    return check


def _instance(*kinds: type) -> Check:
    return lambda value, _: isinstance(value, kinds)


def _any(*checks: Check) -> Check:
    return lambda value, sizes: any(check(value, sizes) for check in checks)


def _all(*checks: Check) -> Check:
    return lambda value, sizes: all(check(value, sizes) for check in checks)


def _list(letter: str, check: Check) -> Check:
    return lambda value, sizes: (
        isinstance(value, list) and _has_size(letter, len(value), sizes) and all(check(item, sizes) for item in value)
    )


def _by_column(check: Check) -> Check:
    """A dict with an entry for some of the columns, each of which has its own sizes."""
    return lambda value, sizes: (
        isinstance(value, dict) and all(check(item, {"K": sizes["K"], "D": 1, "2": 2}) for item in value.values())
    )


def _record(*kinds: type) -> Check:
    def check(value: Any, sizes: Sizes) -> bool:
        fields = next(
            (record.fields for record in RECORDS.values() if type(value) is record.kind and record.kind in kinds), None
        )
        if fields is not None:
            # A text model's statistics cover more words than it scores.
            _require(
                {name: getattr(value, name) for name in fields},
                fields,
                {"K": sizes["K"]} if type(value) is WordCounts else sizes,
            )
        return fields is not None

    return check


def _require(values: dict[str, Any], checks: dict[str, Check], sizes: Sizes) -> None:
    for name, check in checks.items():
        if name in values and not check(values[name], sizes):
            raise ValueError(f"{name} has the wrong type, shape or values, given the sizes {sizes}")


def _is_trie(value: Any, sizes: Sizes) -> bool:
    return isinstance(value, Trie) and _has_size("N", len(value), sizes) and value.nodes[:, 1].max() < sizes["A"]


def _is_vocabulary(value: Any, sizes: Sizes) -> bool:
    return isinstance(value, Vocabulary) and _has_size("D", len(value), sizes)


def _is_centred(value: Any, sizes: Sizes) -> bool:
    return isinstance(value, tuple) and len(value) == 2 and _KD(value[0], sizes) and _K(value[1], sizes)


class Record(NamedTuple):
    kind: Any
    fields: dict[str, Check]


_NUMBER, _K, _D, _KD, _DD = _array(""), _array("K"), _array("D"), _array("KD"), _array("DD")
_NONE, _BOOL = _instance(type(None)), _instance(bool, np.bool_)
_WEIGHT = _all(_K, lambda value, _: bool(((value >= 0) & (value < np.inf)).all()))
_POSITIVE = _all(_NUMBER, lambda value, _: bool(value > 0))
_LABELS = _all(_instance(np.ndarray), _distinct("K"), lambda value, _: len(value) > 0)
_DISTRIBUTION: Check = lambda value, _: value in (*DISTRIBUTIONS, *CHOICES)  # noqa: E731
_SYMBOLS = _all(
    _array("A", "iO"), _distinct("A"), lambda value, _: Alphabet.of(value.tolist()).symbols.dtype == value.dtype
)
_VALUES = _all(_distinct("V"), _any(_list("V", _instance(str)), _list("V", _instance(int, float))))
_MOMENTS = {"weight": _WEIGHT, "origin": _KD, "offset": _KD, "variance": _KD}
_GAUSSIAN = {"means": _K, "variances": _K, "tail_shares": _K, "tail_variance": _NUMBER}
_CATEGORICAL = {"values": _all(_VALUES, lambda value, _: bool(value)), "log_probabilities": _array("KV")}
_GRAM_TABLE = _all(_array("NK", "f"), lambda value, _: value.dtype == np.float64)

# The names on the left are part of the file format, and so are the fields' names.
RECORDS = {
    "moments": Record(Moments, _MOMENTS),
    "centroids": Record(
        CentroidStatistics, {"moments": _record(Moments), "n_rows": _any(_NONE, _NUMBER), "medians": _any(_NONE, _KD)}
    ),
    "scatter": Record(
        Scatter,
        {
            "moments": _record(Moments),
            "roots": _any(_list("1", _array("?D")), _list("K", _array("?D"))),
            "n_rows": _K,
            "precision": _NUMBER,
            "overall_root": _any(_NONE, _array("?D")),
        },
    ),
    "counts": Record(Counts, {"weight": _WEIGHT, "per_class": _KD}),
    "category_counts": Record(CategoryCounts, {"weight": _WEIGHT, "per_column": _list("D", _array("K?"))}),
    "grams": Record(Grams, {"weight": _WEIGHT, "alphabet": _record(Alphabet), "trie": _is_trie, "counts": _GRAM_TABLE}),
    "word_counts": Record(
        WordCounts,
        {"words": _is_vocabulary, "counts": _record(Counts), "frequencies": _array("D", "i"), "n_documents": _NUMBER},
    ),
    "columns": Record(
        ColumnStatistics,
        {
            "weight": _WEIGHT,
            "distributions": _by_column(_any(_NONE, _DISTRIBUTION)),
            "summaries": _by_column(_any(_NONE, _record(Moments, Categories, Densities))),
            "from_dicts": _BOOL,
            "keeps_two_values": _BOOL,
        },
    ),
    "categories": Record(Categories, {"values": _VALUES, "counts": _array("KV")}),
    "densities": Record(
        Densities,
        {
            "knots": _array("G"),
            "log_ratios": _array("KG"),
            "overall": _any(_NONE, _array("G")),
            "centre": _NUMBER,
            "softness": _NUMBER,
        },
    ),
    "softmax_map": Record(
        SoftmaxMap,
        {"priors": _WEIGHT, "offsets": _K, "floor": _NUMBER, "scale": _POSITIVE, "slope": _NUMBER, "intercepts": _K},
    ),
    "loss_frame": Record(
        LossFrame,
        {
            "actions": _any(_NONE, _distinct("?")),
            "classes": _any(_NONE, _distinct("?")),
            "rows": _list("?", _instance(list)),
            "is_numbered": _BOOL,
        },
    ),
    "whitening": Record(Whitening, {"matrix": _array("D?"), "log_determinant": _NUMBER}),
    "alphabet": Record(Alphabet, {"symbols": _SYMBOLS, "name": lambda value, _: value in (None, "dna", "protein")}),
    "gaussian": Record(Gaussian, _GAUSSIAN),
    "lognormal": Record(LogNormal, _GAUSSIAN),
    "poisson": Record(Poisson, {"rates": _K}),
    "kernel": Record(KernelDensity, {"densities": _record(Densities)}),
    "two_valued": Record(TwoValued, {"values": _array("2"), "log_probabilities": _array("K2")}),
    "bernoulli": Record(Bernoulli, _CATEGORICAL),
    "categorical": Record(Categorical, _CATEGORICAL),
}

_MODEL_ATTRIBUTES: dict[str, Check] = {
    "classes_": _LABELS,
    "n_features_in_": lambda value, sizes: isinstance(value, int | np.integer) and _has_size("D", int(value), sizes),
    "feature_names_in_": _array("D", "OU"),
    "has_rows": _array("K", "b"),
    **dict.fromkeys(["single_precision", "declared_with_repeats", "interpolated", "lowercase"], _BOOL),
    **dict.fromkeys(["class_prior_", "class_count_", "priors_"], _WEIGHT),
    **dict.fromkeys(["class_log_prior_", "imposed_log_prior"], _K),
    **dict.fromkeys(["theta_", "var_", "feature_count_", "log_absent", "means_", "centroids_", "deviations_"], _KD),
    **dict.fromkeys(["feature_all_", "n_categories_", "centre", "xbar_", "within_class_std_dev_"], _D),
    "epsilon_": _NUMBER,
    "pooling_priors": _any(_NONE, _WEIGHT),
    "feature_log_prob_": _any(_KD, _list("D", _array("K?"))),
    "category_count_": _list("D", _array("K?")),
    "coef_": _array("CD"),
    "intercept_": _all(_array("C"), lambda value, sizes: len(value) == (1 if sizes["K"] == 2 else sizes["K"])),
    "centred": _is_centred,
    "covariance_": _any(_DD, _list("K", _DD)),
    "scalings_": _any(_array("D?"), _list("K", _D)),
    "rotations_": _list("K", _DD),
    "explained_variance_ratio_": _array("?"),
    "whitening": _record(Whitening),
    "whitenings": _list("K", _all(_record(Whitening), lambda value, sizes: _DD(value.matrix, sizes))),
    "symbols": _record(Alphabet),
    "alphabet_": _SYMBOLS,
    "trie": _is_trie,
    "log_probabilities": _GRAM_TABLE,
    "log_escapes": _GRAM_TABLE,
    "words": _is_vocabulary,
    "estimator_": lambda value, sizes: isinstance(value, BayesClassifier) and _LABELS(value.classes_, sizes),
    "ngram_range": _instance(tuple),
    "stop_words": _distinct("?"),
    "strip_accents": lambda value, _: value in (None, "ascii", "unicode"),
    "columns": _distinct("D"),
    "distributions_": _by_column(_DISTRIBUTION),
    "models": _by_column(_record(*DISTRIBUTIONS.values())),
}
_STATISTICS = {
    "statistics": _any(
        _NONE,
        _record(Moments, CentroidStatistics, Scatter, Counts, CategoryCounts, Grams, WordCounts, ColumnStatistics),
    ),
    "shortfall": _instance(type(None), TooLittleData),
}
_RULE_ATTRIBUTES: dict[str, Check] = {
    "classes_": _LABELS,
    "estimator_": lambda value, sizes: _LABELS(value.classes_, sizes),
    "actions_": _all(_instance(np.ndarray), _distinct("A")),
    "loss_": _array("AK"),
    **dict.fromkeys(["base_priors_", "calibration_priors_"], _WEIGHT),
    **dict.fromkeys(["log_prior_ratio_", "class_risks_", "offsets_", "intercepts_"], _K),
    "scale_": _POSITIVE,
    "calibration_": _any(_NONE, _record(SoftmaxMap)),
    **dict.fromkeys(["threshold_", "slope_", "floor_"], _NUMBER),
    "curves_": lambda value, sizes: _list(
        "1" if sizes["K"] == 2 else "K", _all(_array("2?"), lambda curve, _: curve.size > 0)
    )(value, sizes),
}


def _check_attributes(attributes: dict[str, Any], checks: dict[str, Check]) -> Sizes:
    sizes = {"1": 1, "2": 2}
    if attributes and "classes_" not in attributes:
        raise ValueError("classes_ is missing")
    if unknown := [
        name for name in attributes if name not in checks and (name.startswith("_") or not name.endswith("_"))
    ]:
        raise ValueError(f"{unknown[0]} is no attribute of a model")
    _require(attributes, checks, sizes)
    return sizes


def check_model(fitted: Fitted) -> None:
    attributes, statistics = fitted.attributes, fitted.statistics
    _require(
        {"statistics": statistics, "shortfall": fitted.shortfall},
        _STATISTICS,
        _check_attributes(attributes, _MODEL_ATTRIBUTES),
    )
    if "columns" in attributes:
        models, names = attributes.get("models", {}), set(attributes["columns"])
        is_ordered = list(models) == list(in_kernel_order(models))
        if not (is_ordered and set(models) <= names <= set(statistics.summaries) == set(statistics.distributions)):
            raise ValueError("the columns' names or order do not agree")


def check_rule(attributes: dict[str, Any]) -> None:
    inner = attributes.get("estimator_")
    inner = inner.estimator if isinstance(inner, FrozenEstimator) else inner
    if attributes and not isinstance(inner, BayesClassifier | Wrapper):
        raise TypeError(
            f"A model file holds rules around bayesfast's own models, not a {type(inner).__name__}. "
            "Use pickle for that."
        )
    _check_attributes(attributes, _RULE_ATTRIBUTES)
