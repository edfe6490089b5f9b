"""Fast Bayesian classifiers and Bayes decision rules.

Models are imported on first use, because they need scikit-learn and that takes over a second.
"""

import importlib
from typing import TYPE_CHECKING, Any, TypedDict

from bayesfast import _kernels
from bayesfast._threads import get_num_threads, set_num_threads, threads

if TYPE_CHECKING:
    from bayesfast import dask as dask
    from bayesfast import (
        decision,
        diagnostics,
        discriminant_analysis,
        io,
        markov,
        metrics,
        naive_bayes,
        neighbors,
        reference,
        scorecard,
        taxonomy,
        text,
    )
    from bayesfast import plot as plot
    from bayesfast._core.explanation import Explanation
    from bayesfast._core.reasons import Reason
    from bayesfast._drift import ColumnDrift, DriftReport, drift
    from bayesfast._persistence.archive import load, save
    from bayesfast.decision import (
        CalibratedClassifier,
        MinimaxClassifier,
        MinimumRiskClassifier,
        NeymanPearsonClassifier,
        evaluate,
    )
    from bayesfast.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
    from bayesfast.markov import MarkovClassifier
    from bayesfast.naive_bayes import BernoulliNB, CategoricalNB, ComplementNB, GaussianNB, MultinomialNB, NaiveBayes
    from bayesfast.neighbors import NearestCentroid
    from bayesfast.scorecard import ScorecardClassifier
    from bayesfast.taxonomy import TaxonomyClassifier
    from bayesfast.text import TextClassifier

_NAMES_BY_MODULE = {
    "decision": [
        "CalibratedClassifier",
        "MinimaxClassifier",
        "MinimumRiskClassifier",
        "NeymanPearsonClassifier",
        "evaluate",
    ],
    "discriminant_analysis": ["LinearDiscriminantAnalysis", "QuadraticDiscriminantAnalysis"],
    "_persistence.archive": ["load", "save"],
    "dask": [],
    "diagnostics": [],
    "plot": [],
    "io": [],
    "markov": ["MarkovClassifier"],
    "metrics": [],
    "naive_bayes": ["BernoulliNB", "CategoricalNB", "ComplementNB", "GaussianNB", "MultinomialNB", "NaiveBayes"],
    "neighbors": ["NearestCentroid"],
    "reference": [],
    "scorecard": ["ScorecardClassifier"],
    "taxonomy": ["TaxonomyClassifier"],
    "text": ["TextClassifier"],
    "_drift": ["ColumnDrift", "DriftReport", "drift"],
    "_core.explanation": ["Explanation"],
    "_core.reasons": ["Reason"],
}

__all__ = [
    "BernoulliNB",
    "CalibratedClassifier",
    "CategoricalNB",
    "ColumnDrift",
    "ComplementNB",
    "DriftReport",
    "Explanation",
    "GaussianNB",
    "LinearDiscriminantAnalysis",
    "MarkovClassifier",
    "MinimaxClassifier",
    "MinimumRiskClassifier",
    "MultinomialNB",
    "NaiveBayes",
    "NearestCentroid",
    "NeymanPearsonClassifier",
    "QuadraticDiscriminantAnalysis",
    "Reason",
    "ScorecardClassifier",
    "TaxonomyClassifier",
    "TextClassifier",
    "decision",
    "diagnostics",
    "discriminant_analysis",
    "drift",
    "evaluate",
    "get_num_threads",
    "io",
    "load",
    "markov",
    "metrics",
    "naive_bayes",
    "neighbors",
    "reference",
    "runtime_info",
    "save",
    "scorecard",
    "set_num_threads",
    "taxonomy",
    "text",
    "threads",
]


class RuntimeInfo(TypedDict):
    isa: str
    available_isas: list[str]
    threads: int


def runtime_info() -> RuntimeInfo:
    """Report how bayesfast runs on this machine.

    Returns
    -------
    dict
        `isa` is the instruction set in use, `available_isas` lists those that this processor can run, and `threads`
        is the current thread limit.

    Examples
    --------
    >>> runtime_info()["isa"] in runtime_info()["available_isas"]
    True
    """
    return {"isa": _kernels.isa, "available_isas": list(_kernels.available_isas), "threads": get_num_threads()}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return importlib.import_module("importlib.metadata").version(__name__)
    for module, names in _NAMES_BY_MODULE.items():
        if name == module or name in names:
            imported = importlib.import_module(f"{__name__}.{module}")
            return globals().setdefault(name, imported if name == module else getattr(imported, name))
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
