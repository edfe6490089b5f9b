"""Naive Bayes for a whole table, with a distribution for each column and missing cells."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from bayesfast._core.attributes import (
    BY_CLASS,
    ColumnNamesAttribute,
    FixedAttribute,
    Hyperparameter,
    PriorAttribute,
    StatisticAttribute,
)
from bayesfast._core.classifier import BayesClassifier
from bayesfast._core.state import FittedState, Schema, Summary
from bayesfast._errors import TooLittleData
from bayesfast._input.constraints import (
    MAPPING,
    NON_NEGATIVE,
    NONE,
    PRIORS,
    Constraint,
    one_of,
)
from bayesfast._input.frames import require_known
from bayesfast._input.labels import show_labels
from bayesfast._parameters.columns.base import Alpha, Distribution
from bayesfast._parameters.columns.scorer import DISTRIBUTIONS
from bayesfast._parameters.columns.table import TableParameters
from bayesfast._parameters.priors import Priors
from bayesfast._scoring.frames import FrameReader, FrameRows
from bayesfast._statistics.batch import LabelledBatch
from bayesfast._statistics.columns import TWO_VALUED, ColumnStatistics
from bayesfast._text_table import TextTable
from bayesfast._typing import Array, Data, Floats
from bayesfast.naive_bayes._importances import ImportanceAttribute, mixed_information
from bayesfast.naive_bayes._listing import list_parameters

CHOICES = (*(name for name in DISTRIBUTIONS if name != TWO_VALUED), "ignore")

_SHOWN_COLUMNS = 40

_State = FittedState[ColumnStatistics, TableParameters]


class NaiveBayes(BayesClassifier[ColumnStatistics, TableParameters]):
    """One naive Bayes model for a table of numbers, strings, categories and booleans, with missing cells.

    X is a pandas, polars or Arrow table, an array, a list of dicts or one dict. Columns are matched by name.
    Missing cells and unseen categories are skipped, in training and in scoring.

    Parameters
    ----------
    distributions : mapping, optional
        From a column's name (or position, in an array) to "gaussian", "lognormal", "poisson", "kernel",
        "bernoulli", "categorical" or "ignore". Of the other columns, strings, categories, booleans and numbers
        that take only two values are categorical, and the rest are Gaussian.
    alpha : "auto" or float, default="auto"
        "auto" shrinks each class's category tables and variances toward those of the whole column, so that a rare
        value or a small class makes no evidence by itself. A number is added to each category's count, and leaves
        the variances as they are.
    priors : array-like of shape (n_classes,) or mapping, optional
        By default, the classes' shares of the data.

    Attributes
    ----------
    distributions_ : dict
        Each column's distribution.
    class_count_, class_prior_ : ndarray of shape (n_classes,)
        The total weight and the prior of each class.
    feature_importances_ : ndarray of shape (n_features,)
        How much each column alone says about the class. They sum to 1.

    References
    ----------
    John and Langley (1995), "Estimating continuous distributions in Bayesian classifiers".

    Examples
    --------
    >>> rows = [{"amount": 12.0, "card": "chip"}, {"amount": 30.0}, {"amount": 900.0, "card": "web"}, {"amount": 500.0}]
    >>> model = NaiveBayes({"amount": "lognormal"}).fit(rows, ["ok", "ok", "fraud", "fraud"])
    >>> model.predict({"amount": 650, "card": None}).tolist()
    ['fraud']
    """

    distributions = Hyperparameter(Constraint("a mapping from column to distribution", MAPPING.accepts) | NONE)
    alpha = Hyperparameter(one_of("auto") | NON_NEGATIVE)
    priors = Hyperparameter(PRIORS | NONE)

    distributions_ = FixedAttribute[dict[Any, str]]("distribution_names", "Set distributions and call fit.")
    class_count_ = StatisticAttribute[Floats]("weight", BY_CLASS)
    class_prior_ = PriorAttribute()
    feature_importances_ = ImportanceAttribute(mixed_information)
    feature_names_in_ = ColumnNamesAttribute()

    def __init__(
        self, distributions: Mapping[Any, str] | None = None, *, alpha: Alpha = "auto", priors: Data = None
    ) -> None:
        self.distributions = distributions
        self.alpha = alpha
        self.priors = priors

    def tables(self) -> dict[str, Array]:
        """The whole model, with a line for each parameter of each class, ready for a DataFrame.

        The priors come first. A column that is ignored, or a number that never varied, has no lines.

        Returns
        -------
        dict of ndarray
            `term` is "prior" or a column, and `distribution` is as in `distributions_`. `parameter` is such as "mean",
            "standard deviation", "rate", "probability" or "density". `bin` is the category of a probability or the
            point of a density, and otherwise None. `value` is the parameter's in `class`, after any smoothing.
        """
        state = self._fitted_state()
        return list_parameters(state.usable_parameters, state.schema.classes)

    def _why_not_mergeable(self) -> str | None:
        declared = self.distributions if isinstance(self.distributions, Mapping) else {}
        kernels = [name for name, distribution in declared.items() if distribution == "kernel"]
        return (
            f"the kernel densities of {show_labels(kernels)} need all the rows at once. Call fit." if kernels else None
        )

    def _training_reader(self, earlier: Summary[ColumnStatistics] | None) -> FrameReader:
        ignored = frozenset(
            name for name, distribution in (self.distributions or {}).items() if distribution == "ignore"
        )
        if earlier is None:
            return FrameReader("NaiveBayes", None, ignored)
        expects_names = earlier.schema.feature_names is not None
        return FrameReader("NaiveBayes", tuple(earlier.statistics.columns), ignored, expects_names=expects_names)

    def _scoring_reader(self, state: _State, n_features: int) -> FrameReader:
        return replace(state.usable_parameters.reader(), expects_names=state.schema.feature_names is not None)

    def _describe(self, rows: FrameRows, classes: Array) -> Schema:
        rows.frame.require_rows()
        return Schema(classes).with_columns(rows.frame.names)

    def _require_same_columns(self, first: Schema, second: Schema) -> None:
        """The statistics match columns by name, and say what is wrong."""

    def _grown_schema(self, schema: Schema, statistics: ColumnStatistics) -> Schema:
        return schema.with_columns(list(statistics.columns))

    def _collect(self, batch: LabelledBatch[FrameRows]) -> ColumnStatistics:
        frame, declared = batch.X.frame, self.distributions or {}
        names = dict.fromkeys(frame.names if batch.X.reader.names is None else batch.X.reader.names)
        if new := [name for name in frame.names if name not in names]:
            if not frame.is_records:
                raise ValueError(
                    f"X has the column {new[0]!r}, which the first batch lacked. Drop it, or give it to every batch."
                )
            names |= dict.fromkeys(new)
        for name, distribution in declared.items():
            if not frame.is_records:  # other dicts may have the key
                require_known(name, list(names), "distributions")
            if distribution not in CHOICES:
                raise ValueError(
                    f"Column {name!r} has the unknown distribution {distribution!r}. Choose from {CHOICES}."
                )
        return ColumnStatistics.of(batch, {name: declared.get(name) for name in names})

    def _estimate(self, summary: Summary[ColumnStatistics], priors: Priors) -> TableParameters:
        columns = summary.statistics.columns
        if not columns:
            raise TooLittleData("X has 0 feature(s), while a minimum of 1 is required.")
        try:
            for name in self.distributions or ():
                require_known(name, list(columns), "distributions")
        except ValueError as error:
            raise TooLittleData(*error.args) from None
        distributions: dict[Any, Distribution] = {}
        distribution_names = {}
        for name, column in columns.items():
            kind = DISTRIBUTIONS.get(column.distribution or "")
            try:
                if kind and (distribution := kind.estimate(column.statistics, self.alpha)):
                    distributions[name] = distribution
            except ValueError as error:
                raise ValueError(f"Column {name!r}: {error}") from None
            distribution_names[name] = column.distribution or "gaussian"
            if column.distribution == TWO_VALUED:
                distribution_names[name] = "categorical" if name in distributions else "gaussian"
        return TableParameters(priors, distribution_names, distributions)

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        distributions = list(getattr(self, "distributions_", {}).items())
        if not distributions:
            return super().__repr__(N_CHAR_MAX)
        shown, more = distributions[:_SHOWN_COLUMNS], len(distributions) - _SHOWN_COLUMNS
        table = TextTable.of("column", ["distribution"], (name for name, _ in shown), ([kind] for _, kind in shown))
        return f"{super().__repr__(N_CHAR_MAX)}\n{table}" + (
            f"\nand {more} more, in distributions_" if more > 0 else ""
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags
