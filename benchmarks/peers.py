"""Other libraries' versions of the models."""

from collections.abc import Callable
from typing import Any

import numpy as np
import sklearn.discriminant_analysis
import sklearn.naive_bayes
import sklearn.neighbors

from bayesfast import reference
from bayesfast._typing import Array, Data

GAUSSIANS = {"GaussianNB": "GaussianNB", "LDA": "LinearDiscriminantAnalysis", "QDA": "QuadraticDiscriminantAnalysis"}


def sklearn_model(name: str) -> Any:
    modules = (sklearn.naive_bayes, sklearn.discriminant_analysis, sklearn.neighbors)
    return next(getattr(module, name) for module in modules if hasattr(module, name))()


def lightgbm_model(**options: Any) -> Any:
    """A silent classifier on one thread."""
    import lightgbm

    return lightgbm.LGBMClassifier(n_jobs=1, verbose=-1, **options)


def in_onnx_runtime(model: Any, X: Array, threads: int = 1) -> Callable[[Array], Array]:
    """A fitted scikit-learn model's `predict_proba`, converted for input like X."""
    import onnxruntime
    import skl2onnx

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.inter_op_num_threads = 1
    options.log_severity_level = 3  # errors only
    options.add_session_config_entry("session.force_spinning_stop", "1")  # or idle threads slow whatever is timed next
    graph = skl2onnx.to_onnx(model, X[:1], options={"zipmap": False})
    session = onnxruntime.InferenceSession(graph.SerializeToString(), options, providers=["CPUExecutionProvider"])
    outputs = [session.get_outputs()[1].name]
    return lambda rows: session.run(outputs, {"X": rows})[0]


def reference_scores(model: Any, X: Data) -> Array:
    """A fitted bayesfast model's scores by the NumPy reference. LDA and QDA must store their covariances."""
    name = type(model).__name__
    if name == "GaussianNB":
        return reference.gaussian_diagonal(X, model.theta_, model.var_, model.class_prior_)
    if name == "LinearDiscriminantAnalysis":
        return reference.gaussian_linear(X, model.means_, model.covariance_, model.priors_)
    if name == "QuadraticDiscriminantAnalysis":
        return reference.gaussian_quadratic(X, model.means_, model.covariance_, model.priors_)
    if name == "NearestCentroid":
        covariance = np.mean(model.within_class_std_dev_**2) * np.eye(X.shape[1])
        return reference.gaussian_linear(X, model.centroids_, covariance, model.class_prior_)
    formula = {"BernoulliNB": reference.bernoulli, "CategoricalNB": reference.categorical}.get(
        name, reference.multinomial
    )
    priors = np.ones(len(model.classes_)) if name == "ComplementNB" else np.exp(model.class_log_prior_)
    return formula(X, model.feature_log_prob_, priors)


def auc_peers(y: Array, scores: Array, weights: Array | None) -> dict[str, Callable[[], float]]:
    """The compiled AUC libraries. They get boolean labels, on which they are fastest."""
    import rapidstats.metrics
    import scors

    is_positive = y.astype(bool)
    return {
        "scors": lambda: scors.roc_auc(
            is_positive, scores, weights=None if weights is None else weights.astype(scores.dtype)
        ),
        "rapidstats": lambda: rapidstats.metrics.roc_auc(is_positive, scores, weights),
    }
