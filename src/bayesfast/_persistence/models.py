"""Models to the entries of a file's document, and back.

An entry leaves out parameters that follow from the statistics. It has the hyperparameters of the fit instead, and the
fields that were changed afterwards.
"""

import typing
from operator import attrgetter
from typing import Any

import bayesfast
from bayesfast._core.attributes import FittedAttribute, with_field
from bayesfast._core.estimator import Estimator
from bayesfast._core.learner import Learner
from bayesfast._core.state import Draft, FittedState, PriorChange, Schema, Summary
from bayesfast._errors import TooLittleData
from bayesfast._persistence.json_codec import Decoder, Encoder
from bayesfast._persistence.validation import Sizes, validate
from bayesfast._records import Record
from bayesfast._sklearn_compat import ATTRIBUTES_IN_VARS, without_warnings
from bayesfast._statistics.batch import Statistics
from bayesfast.decision._labelled_costs import plain_loss
from bayesfast.decision._scores import unfrozen
from bayesfast.naive_bayes._importances import ImportanceAttribute

MODEL_TYPES = {
    name: kind
    for name in bayesfast.__all__
    if name[0].isupper() and issubclass(kind := getattr(bayesfast, name), Estimator)
}


def is_users_attribute(kind: type, name: str) -> bool:
    """Of what a user puts on a model, a file keeps what is named like a fitted attribute."""
    is_free = not hasattr(kind, name) or isinstance(getattr(kind, name), ImportanceAttribute)
    return name.endswith("_") and not name.startswith("_") and name not in ATTRIBUTES_IN_VARS and is_free


class ModelEncoder(Encoder):
    def entry(self, model: Any) -> dict[str, Any]:
        kind = type(model)
        if MODEL_TYPES.get(kind.__name__) is not kind:
            raise TypeError(
                f"A model file holds bayesfast's own estimators, not a {kind.__name__}. Use pickle for that."
            )
        hyperparameters = model.get_params(deep=False)
        if "loss" in hyperparameters:
            hyperparameters["loss"] = plain_loss(hyperparameters["loss"])
        users = {name: value for name, value in vars(model).copy().items() if is_users_attribute(kind, name)}
        return {
            "class": kind.__name__,
            "hyperparameters": self.named(hyperparameters),
            "state": self._state(model._state_to_store()),
            "user_attributes": self.named(users),
            "transform_output": getattr(model, "_sklearn_output_config", {}).get("transform"),
        }

    def _state(self, state: FittedState[Any, Any] | Draft) -> dict[str, Any]:
        if isinstance(state, Draft):
            return {"assigned_attributes": self.named(state.attributes)}
        encoded = self.named(
            {"schema": state.schema, "statistics": state.statistics, "prior_change": state.prior_change}
        )
        if state.parameters is None:
            return encoded | {"pending_error": self.value(state.pending_error)}
        if state.derivation is None:
            return encoded | {"parameters": self.value(state.parameters)}
        paths = sorted(".".join(path) for path in state.derivation.changed_fields)
        return encoded | {
            "fitted_with": self.named(state.derivation.hyperparameters),
            "changed_fields": self.named({path: attrgetter(path)(state.parameters) for path in paths}),
        }


class ModelDecoder(Decoder):
    def model(self, entry: dict[str, Any]) -> Any:
        kind = MODEL_TYPES[entry["class"]]
        model = kind(**self.named(entry["hyperparameters"]))
        state = self._state(kind, self.named_values(entry["state"]))
        return restored(model, state, self.named(entry["user_attributes"]), entry["transform_output"])

    def named_values(self, state: dict[str, Any]) -> dict[str, Any]:
        by_name = ("assigned_attributes", "fitted_with", "changed_fields")
        return {key: self.named(value) if key in by_name else self.value(value) for key, value in state.items()}

    def _state(self, kind: Any, stored: dict[str, Any]) -> FittedState[Any, Any] | Draft:
        match stored:
            case {"assigned_attributes": attributes}:
                return Draft(attributes)
            case {"pending_error": TooLittleData() as error, "statistics": Statistics() as statistics}:
                return FittedState(stored["schema"], None, statistics, error, stored["prior_change"])
            case {"parameters": Record() as parameters}:
                return FittedState(stored["schema"], parameters, stored["statistics"], None, stored["prior_change"])
        summary = Summary(stored["schema"], stored["statistics"], stored["prior_change"])
        _validate_summary(kind, summary)
        learner = Learner(kind(**stored["fitted_with"]))
        learner.check_hyperparameters()
        with without_warnings():  # the fit gave them already
            state = learner.estimate(summary, is_all=True)
        for path, value in stored["changed_fields"].items():
            state = state.with_parameters(with_field(state.parameters, tuple(path.split(".")), value))
        return state


def restored(
    model: Any, state: FittedState[Any, Any] | Draft, user_attributes: dict[str, Any], transform_output: str | None
) -> Any:
    """The model, once it has checked and taken what a file held for it."""
    kind = type(model)
    for name, value in user_attributes.items():
        if not is_users_attribute(kind, name):
            raise ValueError(f"{name} is no attribute of a model")
        setattr(model, name, value)
    if transform_output is not None:
        model.set_output(transform=transform_output)
    if isinstance(state, Draft):
        for name, value in state.attributes.items():
            if not isinstance(getattr(kind, name), FittedAttribute):
                raise ValueError(f"{name} is no attribute of a model")
            setattr(model, name, value)
        return model
    sizes = _validate_summary(kind, Summary(state.schema, state.statistics, state.prior_change))
    if state.parameters is not None:
        _validate_part(state.parameters, _declared_types(kind)[1], sizes)
    if kind._wraps_estimator and state.usable_parameters.estimator is not None:  # a rule on a marker has none
        inner = unfrozen(state.usable_parameters.estimator)
        if not isinstance(inner, Estimator) or len(inner.classes_) != len(state.schema.classes):
            raise ValueError("the estimator does not suit the wrapper")
    return model._publish(state)


def _declared_types(kind: type) -> tuple[type, type]:
    """The types of a model's statistics and parameters, which its bases name: `BayesClassifier[Moments, ...]`."""
    named = [
        argument
        for base in kind.__mro__
        for generic in vars(base).get("__orig_bases__", ())
        for argument in typing.get_args(generic)
        if isinstance(argument, type) and issubclass(argument, Record)
    ]
    statistics_type = next((each for each in named if issubclass(each, Statistics)), type(None))
    return statistics_type, next(each for each in named if not issubclass(each, Statistics))


def _validate_summary(kind: type, summary: Summary[Any]) -> Sizes:
    sizes: Sizes = {}
    _validate_part(summary.schema, Schema, sizes)
    if summary.statistics is not None:
        _validate_part(summary.statistics, _declared_types(kind)[0], sizes)
    if summary.prior_change is not None:
        _validate_part(summary.prior_change, PriorChange, sizes)
    return sizes


def _validate_part(part: Any, expected: type, sizes: Sizes) -> None:
    if not isinstance(part, Record) or type(part) is not expected:
        raise ValueError(f"it has a {type(part).__name__} in place of a {expected.__name__}")
    validate(part, sizes)
