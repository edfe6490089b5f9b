"""Reads files of format version 1, so that their models keep their answers. Its key names appear only here.

Version 1 stored every table, under the name of the attribute that showed it, and not the hyperparameters of the fit.
So a model's parameters are taken as they are, and are stored whole until it learns again.
"""

from collections.abc import Callable
from dataclasses import replace
from types import SimpleNamespace
from typing import Any

import numpy as np

from bayesfast._core.attributes import FittedAttribute
from bayesfast._core.state import Draft, FittedState, PriorChange, Schema
from bayesfast._errors import SingularCovariance, TooLittleData
from bayesfast._input.alphabet import Alphabet
from bayesfast._input.tokenisation import Tokenisation
from bayesfast._kernels.strings.vocabulary import Vocabulary
from bayesfast._parameters.centroids import CentroidParameters
from bayesfast._parameters.chains import Chains
from bayesfast._parameters.columns.base import Distribution
from bayesfast._parameters.columns.categorical import Bernoulli, Categorical
from bayesfast._parameters.columns.parametric import Gaussian, LogNormal, Poisson
from bayesfast._parameters.columns.piecewise import KernelDensity
from bayesfast._parameters.columns.table import TableParameters
from bayesfast._parameters.counts import (
    BernoulliParameters,
    CategoricalParameters,
    ComplementParameters,
    MultinomialParameters,
)
from bayesfast._parameters.gaussian import GaussianParameters
from bayesfast._parameters.linear import Discriminants, LinearParameters, SharedNormals
from bayesfast._parameters.markov import MarkovParameters
from bayesfast._parameters.priors import Priors
from bayesfast._parameters.quadratic import PrincipalAxes, QuadraticParameters
from bayesfast._parameters.text import TextParameters
from bayesfast._persistence.json_codec import Decoder
from bayesfast._persistence.models import MODEL_TYPES, is_users_attribute, restored
from bayesfast._persistence.validation import validate
from bayesfast._statistics.centroids import CentroidStatistics
from bayesfast._statistics.columns import Categories, ColumnStatistics, ColumnSummary
from bayesfast._statistics.counts import CategoryCounts, Counts
from bayesfast._statistics.densities import Densities
from bayesfast._statistics.moments import Moments
from bayesfast._statistics.ngrams import NgramCounts
from bayesfast._statistics.roots import Whitening, canonical_root
from bayesfast._statistics.scatter import Scatter
from bayesfast._statistics.sparse_table import SparseTable
from bayesfast._statistics.words import WordCounts
from bayesfast._typing import Floats
from bayesfast.decision._calibration import CalibratedParameters
from bayesfast.decision._calibration_maps import IsotonicMap, SoftmaxMap
from bayesfast.decision._inner import snapshot
from bayesfast.decision._minimax import MinimaxParameters
from bayesfast.decision._minimum_risk import MinimumRiskParameters
from bayesfast.decision._neyman_pearson import NeymanPearsonParameters

type Attributes = dict[str, Any]

_N_KNOTS = 1025
_ERRORS = {"too_little_data": TooLittleData, "singular_covariance": SingularCovariance}


def _moments(**fields: Any) -> Moments:
    """The origin was each class's first row."""
    moments = Moments(**fields)
    validate(moments, {})
    return moments.recentred()


def _scatter(roots: list[Floats], overall_root: Floats | None, **fields: Any) -> Scatter:
    """A root could be the training rows themselves."""
    overall_root = None if overall_root is None else canonical_root(overall_root)
    return Scatter(roots=[canonical_root(root) for root in roots], overall_root=overall_root, **fields)


def _densities(centre: float, scale: float, log_densities: Floats) -> Densities:
    """The knots lay evenly from -1 to 1 in z / (1 + |z|), for z = (x - centre) / scale. A constant had a scale of 0."""
    if not scale:
        return Densities(np.zeros(0), log_densities[:, :0], None)
    return Densities(np.linspace(-scale, scale, _N_KNOTS), log_densities, None, centre, 1 / scale)


def _parametric(distribution: str, a: Floats, b: Floats, constant: Floats) -> Distribution:
    """A column was its kernel terms: constant + b (x - a)², or constant + a x."""
    if distribution == "poisson":
        return Poisson(-constant)
    return {"gaussian": Gaussian, "lognormal": LogNormal}[distribution](a, -0.5 / b, np.zeros(len(b)), 1.0)


def _columns(weight: Floats, distributions: dict[Any, str | None], summaries: dict[Any, Any]) -> ColumnStatistics:
    columns = {name: ColumnSummary(distributions[name], summary) for name, summary in summaries.items()}
    return ColumnStatistics(weight, columns, from_dicts=False, keeps_two_values=False)


_RECORDS: dict[str, Callable[..., Any]] = {
    "moments": _moments,
    "medians": lambda median, **moments: CentroidStatistics(_moments(**moments), None, median),
    "scatter": _scatter,
    "counts": Counts,
    "category_counts": CategoryCounts,
    "grams": lambda counts, **fields: NgramCounts(counts=SparseTable.of(counts.T), **fields),
    "word_counts": SimpleNamespace,  # which needs the model's attributes
    "columns": _columns,
    "categories": Categories,
    "densities": _densities,
    "whitening": Whitening,
    "alphabet": Alphabet,
    "parametric": _parametric,
    "curve": lambda densities, distribution: KernelDensity(densities),
    "discrete": lambda distribution, **fields: {"bernoulli": Bernoulli, "categorical": Categorical}[distribution](
        **fields
    ),
}


def _numbers(values: Any) -> Floats:
    """An assigned attribute kept the dtype that it came with."""
    return np.asarray(values, np.float64)


def _priors(model: Any, attributes: Attributes, statistics: Any) -> Priors:
    """Version 1 did not record whether the user chose them, so any but the default ones count as chosen."""
    has_rows = attributes["has_rows"]
    if "class_log_prior_" in attributes:
        priors = Priors.from_logs(_numbers(attributes["class_log_prior_"]), has_rows, are_chosen=True)
    else:
        name = "priors_" if "whitening" in attributes or "means_" in attributes else "class_prior_"
        priors = Priors.of(_numbers(attributes[name]), has_rows, are_chosen=True)
    requested = model._requested_priors()
    if statistics is None or not (requested is None or isinstance(requested, str)):
        return priors
    if requested == "uniform":
        is_default = model._compat.uniform_priors_are_default and np.ptp(priors.logs) == 0
    else:
        is_default = np.allclose(priors.probabilities, statistics.weight / statistics.weight.sum(), rtol=1e-9, atol=0)
    return replace(priors, are_chosen=not is_default)


def _gaussian(model: Any, attributes: Attributes, priors: Priors) -> GaussianParameters:
    means, variances = _numbers(attributes["theta_"]), _numbers(attributes["var_"])
    return GaussianParameters(priors, means, variances, attributes["epsilon_"])


def _multinomial(model: Any, attributes: Attributes, priors: Priors) -> MultinomialParameters:
    return MultinomialParameters(priors, _numbers(attributes["feature_log_prob_"]))


def _complement(model: Any, attributes: Attributes, priors: Priors) -> ComplementParameters:
    weights = _numbers(attributes["feature_log_prob_"])
    parameters = ComplementParameters.ignoring(priors, weights, attributes["feature_all_"])
    if "imposed_log_prior" not in attributes:
        return parameters
    return replace(
        parameters, priors=Priors.from_logs(attributes["imposed_log_prior"], priors.has_rows, are_chosen=True)
    )


def _bernoulli(model: Any, attributes: Attributes, priors: Priors) -> BernoulliParameters:
    log_present = _numbers(attributes["feature_log_prob_"])
    return BernoulliParameters(priors, log_present, attributes.get("log_absent"), model.binarize)


def _categorical(model: Any, attributes: Attributes, priors: Priors) -> CategoricalParameters:
    return CategoricalParameters(priors, attributes["feature_log_prob_"], attributes["n_categories_"])


def _linear(model: Any, attributes: Attributes, priors: Priors) -> LinearParameters:
    """Assigning `coef_` or `intercept_` removed "centred"."""
    given = Discriminants(
        np.atleast_2d(_numbers(attributes["coef_"])), np.atleast_1d(_numbers(attributes["intercept_"]))
    )
    return LinearParameters(
        priors,
        SharedNormals(attributes["means_"], attributes["whitening"], attributes["centre"]),
        given_discriminants=None if "centred" in attributes else given,
        given_covariance=attributes.get("covariance_"),
        overall_mean=attributes.get("xbar_"),
        directions=attributes.get("scalings_"),
        explained_variance_ratios=attributes.get("explained_variance_ratio_"),
    )


def _quadratic(model: Any, attributes: Attributes, priors: Priors) -> QuadraticParameters:
    """Assigning `scalings_` or `rotations_` removed "whitenings"."""
    shapes = attributes.get("whitenings") or PrincipalAxes(attributes["scalings_"], attributes["rotations_"])
    return QuadraticParameters(priors, _numbers(attributes["means_"]), shapes, attributes.get("covariance_"))


def _centroids(model: Any, attributes: Attributes, priors: Priors) -> CentroidParameters:
    centroids, deviations = _numbers(attributes["centroids_"]), _numbers(attributes["within_class_std_dev_"])
    return CentroidParameters(priors, centroids, deviations, model.metric, attributes.get("deviations_"))


def _markov(model: Any, attributes: Attributes, priors: Priors) -> MarkovParameters:
    """The logarithms were dense."""
    alphabet = attributes["symbols"]
    logs = attributes["log_probabilities"], attributes["log_escapes"]
    chains = Chains.from_logs(attributes["trie"], *logs, len(alphabet), interpolated=attributes["interpolated"])
    return MarkovParameters(priors, alphabet, chains, model.start, model.both_strands)


def _table(model: Any, attributes: Attributes, priors: Priors) -> TableParameters:
    names = {name: attributes["distributions_"][name] for name in attributes["columns"]}
    return TableParameters(priors, names, attributes["models"])


def _tokenisation(attributes: Attributes) -> Tokenisation:
    names = ("lowercase", "ngram_range", "stop_words", "strip_accents")
    return Tokenisation("word", *(attributes[name] for name in names))


def _text(attributes: Attributes) -> TextParameters:
    inner = attributes["estimator_"]
    counts = inner._fitted_state().usable_parameters
    blank = type(inner)(**inner.get_params())
    return TextParameters(counts.priors, _tokenisation(attributes), attributes["words"], counts, blank)


def _calibrated(estimator: Any, attributes: Attributes) -> CalibratedParameters:
    """The scores were neither moved nor compressed, and nothing was added after an isotonic curve."""
    priors = attributes["calibration_priors_"]
    zeros = np.zeros(len(priors))
    if "curves_" in attributes:
        return CalibratedParameters(estimator, IsotonicMap(priors, zeros, attributes["curves_"], zeros))
    calibration = SoftmaxMap(
        priors, zeros, attributes["floor_"], np.inf, attributes["slope_"], attributes["intercepts_"]
    )
    return CalibratedParameters(estimator, calibration)


def _minimum_risk(estimator: Any, attributes: Attributes) -> MinimumRiskParameters:
    return MinimumRiskParameters(estimator, attributes["actions_"], _numbers(attributes["loss_"]), None)


def _minimax(estimator: Any, attributes: Attributes) -> MinimaxParameters:
    numbers = (_numbers(attributes[name]) for name in ("loss_", "base_priors_", "log_prior_ratio_", "class_risks_"))
    return MinimaxParameters(estimator, attributes["actions_"], *numbers)


def _neyman_pearson(estimator: Any, attributes: Attributes) -> NeymanPearsonParameters:
    return NeymanPearsonParameters(estimator, attributes["threshold_"], attributes["pos_label_"])


_MODEL_PARAMETERS: dict[str, Callable[[Any, Attributes, Priors], Any]] = {
    "GaussianNB": _gaussian,
    "MultinomialNB": _multinomial,
    "ComplementNB": _complement,
    "BernoulliNB": _bernoulli,
    "CategoricalNB": _categorical,
    "LinearDiscriminantAnalysis": _linear,
    "QuadraticDiscriminantAnalysis": _quadratic,
    "NearestCentroid": _centroids,
    "MarkovClassifier": _markov,
    "NaiveBayes": _table,
}
_WRAPPER_PARAMETERS: dict[str, Callable[[Any, Attributes], Any]] = {
    "CalibratedClassifier": _calibrated,
    "MinimumRiskClassifier": _minimum_risk,
    "MinimaxClassifier": _minimax,
    "NeymanPearsonClassifier": _neyman_pearson,
}


def _old_defaults(name: str, hyperparameters: dict[str, Any]) -> dict[str, Any]:
    """The hyperparameters that give what version 1 did without being asked."""
    if name == "MinimumRiskClassifier":
        return {"calibrate": False}
    if name == "MarkovClassifier" and hyperparameters["priors"] is None and hyperparameters["start"] == "anywhere":
        return {"priors": "empirical"}
    if name == "TextClassifier":
        return {"analyzer": "word"}
    return {}


def _statistics(name: str, statistics: Any, attributes: Attributes) -> Any:
    if name == "NearestCentroid" and isinstance(statistics, Moments):
        return CentroidStatistics(statistics, None, None)  # rows were not counted, so weights go on standing for them
    if name == "TextClassifier" and statistics is not None:
        return WordCounts(_tokenisation(attributes), **vars(statistics))
    return statistics


def _model_state(model: Any, attributes: Attributes, statistics: Any, pending_error: Any) -> FittedState[Any, Any]:
    name = type(model).__name__
    schema = Schema(
        attributes["classes_"],
        attributes.get("n_features_in_"),
        attributes.get("feature_names_in_"),
        attributes.get("single_precision", False),
        attributes.get("declared_with_repeats", False),
    )
    statistics = _statistics(name, statistics, attributes)
    prior_change = None
    if "imposed_log_prior" in attributes:
        prior_change = PriorChange(None, np.exp(attributes["imposed_log_prior"]) / len(schema.classes))
    if pending_error is not None:
        if not isinstance(pending_error, TooLittleData) or statistics is None:
            raise ValueError("its pending error is of the wrong type")
        return FittedState(schema, None, statistics, pending_error, prior_change)
    if name == "TextClassifier":
        parameters = _text(attributes)
    else:
        parameters = _MODEL_PARAMETERS[name](model, attributes, _priors(model, attributes, statistics))
    return FittedState(schema, parameters, statistics, None, prior_change)


class Version1Decoder(Decoder):
    def record(self, name: str, fields: dict[str, Any]) -> Any:
        return _RECORDS[name](**fields)

    def value(self, value: Any) -> Any:
        match value:
            case {"shortfall": name, "message": str(message)}:
                return _ERRORS[name](message)
            case {"vocabulary": words} if len(vocabulary := Vocabulary(words)) == len(words):
                return vocabulary
        return super().value(value)

    def model(self, entry: dict[str, Any]) -> Any:
        name = entry["class"]
        kind = MODEL_TYPES[name]
        hyperparameters, attributes = self.named(entry["parameters"]), self.named(entry["attributes"])
        model = kind(**hyperparameters | _old_defaults(name, hyperparameters))
        state: FittedState[Any, Any] | Draft
        if name in _WRAPPER_PARAMETERS and attributes:
            parameters = _WRAPPER_PARAMETERS[name](snapshot(attributes["estimator_"]), attributes)
            state = FittedState(Schema(attributes["classes_"]), parameters)
        elif "has_rows" in attributes:
            state = _model_state(model, attributes, self.value(entry["statistics"]), self.value(entry["shortfall"]))
        else:  # unfitted, or put together by hand
            state = Draft(
                {
                    key: value
                    for key, value in attributes.items()
                    if isinstance(getattr(kind, key, None), FittedAttribute)
                }
            )
        users = {key: value for key, value in attributes.items() if is_users_attribute(kind, key)}
        return restored(model, state, users, entry.get("transform_output"))
