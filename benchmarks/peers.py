"""Other libraries' versions of the models."""

from collections.abc import Callable
from typing import Any

import sklearn.discriminant_analysis
import sklearn.naive_bayes
import sklearn.neighbors

from bayesfast._typing import Array


def sklearn_model(name: str) -> Any:
    modules = (sklearn.naive_bayes, sklearn.discriminant_analysis, sklearn.neighbors)
    return next(getattr(module, name) for module in modules if hasattr(module, name))()


def in_onnx_runtime(model: Any, X: Array, threads: int = 1) -> Callable[[Array], Array]:
    """A fitted scikit-learn model's `predict_proba`, converted for input like X."""
    import onnxruntime
    import skl2onnx

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.inter_op_num_threads, options.log_severity_level = threads, 1, 3
    options.add_session_config_entry("session.force_spinning_stop", "1")  # or idle threads slow whatever is timed next
    graph = skl2onnx.to_onnx(
        model, X[:1], options={} if type(model).__name__.startswith("Quadratic") else {"zipmap": False}
    )
    session = onnxruntime.InferenceSession(graph.SerializeToString(), options, providers=["CPUExecutionProvider"])
    outputs = [session.get_outputs()[1].name]
    return lambda rows: session.run(outputs, {"X": rows})[0]
