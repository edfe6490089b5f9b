"""Which of the arguments of a wrapper's `fit` go on to its estimator, and which to its splitter."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import sklearn
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import MetadataRouter, get_routing_for_object, process_routing
from sklearn.utils.validation import has_fit_parameter

from bayesfast._typing import Positions
from bayesfast.decision._rows import count_rows, in_memory, take_rows


def is_routing_enabled() -> bool:
    return bool(sklearn.get_config()["enable_metadata_routing"])


def _asks_for_groups(splitter: Any) -> bool:
    return bool(get_routing_for_object(splitter).consumes("split", ["groups"]))


def fit_argument(estimator: Any, name: str) -> str | None:
    """What the estimator's `fit` calls "sample_weight" or "groups" when there is no routing, if it takes them."""
    if isinstance(estimator, Pipeline):
        step, last = estimator.steps[-1]
        inner = fit_argument(last, name)
        return inner and f"{step}__{inner}"
    if isinstance(estimator, FrozenEstimator) or not hasattr(estimator, "fit"):
        return None
    is_search = hasattr(estimator, "refit") and hasattr(estimator, "cv")  # which hands groups to its splitter
    takes_it = has_fit_parameter(estimator, name) or (name == "groups" and is_search and _asks_for_groups(estimator.cv))
    return name if takes_it else None


def _has_a_value_for_each_row(value: Any, n_rows: int) -> bool:
    if isinstance(value, str | bytes | Mapping):
        return False
    has_rows = len(value.shape) > 0 if hasattr(value, "shape") else hasattr(value, "__len__")
    return has_rows and count_rows(value) == n_rows


class Metadata(NamedTuple):
    """Keyword arguments."""

    for_estimator: dict[str, Any]  # of its `fit`
    for_splitter: dict[str, Any]  # of its `split`

    def take(self, rows: Positions, n_rows: int) -> Self:
        """For fitting the estimator on some of the rows."""
        taken = {
            name: take_rows(in_memory(value), rows) if _has_a_value_for_each_row(value, n_rows) else value
            for name, value in self.for_estimator.items()
        }
        return self._replace(for_estimator=taken, for_splitter={})

    def own_weights_argument(self, estimator: Any) -> str | None:
        """The argument by which a wrapper can give the estimator weights that no user asked for, if there is one."""
        name = fit_argument(estimator, "sample_weight")
        if is_routing_enabled() and isinstance(get_routing_for_object(estimator), MetadataRouter):
            return None  # it would refuse weights that its parts have not asked for
        return None if name in self.for_estimator else name


def route(wrapper: Any, given: dict[str, Any], others: dict[str, Any]) -> Metadata:
    """Share out the checked "sample_weight" and "groups", either of which may be None, and any other arguments."""
    given = {name: value for name, value in given.items() if value is not None}
    splitter = getattr(wrapper, "cv", None)
    if is_routing_enabled():
        routed = process_routing(wrapper, "fit", **given, **others)
        return Metadata(dict(routed["estimator"]["fit"]), dict(routed["splitter"]["split"]))
    if others:
        raise TypeError(
            f"{type(wrapper).__name__}.fit got the unexpected argument {next(iter(others))!r}. To pass it on to the "
            "estimator, request it there and call sklearn.set_config(enable_metadata_routing=True)."
        )
    arguments = {name: fit_argument(wrapper.estimator, name) for name in given}
    for_estimator = {argument: given[name] for name, argument in arguments.items() if argument}
    # scikit-learn's own splitters warn of groups that they have no use for.
    has_use_for_groups = "groups" in given and (
        _asks_for_groups(splitter) or not type(splitter).__module__.startswith("sklearn.")
    )
    return Metadata(for_estimator, {"groups": given["groups"]} if has_use_for_groups else {})
