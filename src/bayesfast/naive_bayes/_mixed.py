"""Naive Bayes for a whole table, with a distribution for each column and missing cells."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from bayesfast._input.frames import require_known
from bayesfast._input.labels import show_labels
from bayesfast._input.options import NON_NEGATIVE, NONE, PRIORS, Option, one_of
from bayesfast._input.priors import normalised, read_priors
from bayesfast._model.base import BayesClassifier, Purpose, Tables, log_priors
from bayesfast._model.explanation import Pair, Parts, difference
from bayesfast._model.fitted import Attributes, Fitted, TooLittleData
from bayesfast._parameters.columns.base import Alpha, Distribution
from bayesfast._parameters.columns.scorer import DISTRIBUTIONS, MixedReader, MixedRows, MixedScorer, in_kernel_order
from bayesfast._statistics.columns import TWO_VALUED, ColumnStatistics
from bayesfast._statistics.sample import Sample
from bayesfast._text_table import TextTable
from bayesfast._threads import row_blocks
from bayesfast._typing import Data, Floats

CHOICES = (*(name for name in DISTRIBUTIONS if name != TWO_VALUED), "ignore")

_SHOWN_COLUMNS = 40


class NaiveBayes(BayesClassifier[ColumnStatistics]):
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

    Examples
    --------
    >>> rows = [{"amount": 12.0, "card": "chip"}, {"amount": 30.0}, {"amount": 900.0, "card": "web"}, {"amount": 500.0}]
    >>> model = NaiveBayes({"amount": "lognormal"}).fit(rows, ["ok", "ok", "fraud", "fraud"])
    >>> model.predict({"amount": 650, "card": None}).tolist()
    ['fraud']
    """

    distributions_: dict[Any, str]
    class_count_: Floats
    class_prior_: Floats

    _options: ClassVar[dict[str, Option]] = {
        "distributions": Option("a mapping from column to distribution", lambda value: isinstance(value, Mapping))
        | NONE,
        "alpha": one_of("auto") | NON_NEGATIVE,
        "priors": PRIORS | NONE,
    }
    _lasting_attributes = ("columns",)
    _differences_that_merge: ClassVar[set[str]] = BayesClassifier._differences_that_merge | {
        "columns",
        "feature_names_in_",
        "n_features_in_",
    }

    def __init__(
        self, distributions: Mapping[Any, str] | None = None, *, alpha: Alpha = "auto", priors: Data = None
    ) -> None:
        self.distributions = distributions
        self.alpha = alpha
        self.priors = priors

    def predict_joint_log_proba(self, X: Data) -> Floats:
        """log p(x, class) of the cells that are present, of shape (n_samples, n_classes)."""
        predictor = self._predictor()

        def with_shared_terms(rows: Any) -> Floats:
            scores = predictor.score_rows(rows, "scores")
            for name, distribution in rows.reader.columns.items():
                for start, stop in row_blocks(rows.n_rows, rows.max_block_rows):
                    if (shared := distribution.log_shared(rows.cells(name, start, stop))) is None:
                        break
                    scores[start:stop] += shared[:, None]
            return scores

        return predictor.reader.read(X).through_kernel(with_shared_terms)

    def _why_not_mergeable(self) -> str | None:
        declared = self.distributions if isinstance(self.distributions, Mapping) else {}
        kernels = [name for name, distribution in declared.items() if distribution == "kernel"]
        return (
            f"the kernel densities of {show_labels(kernels)} need all the rows at once. Call fit." if kernels else None
        )

    def _reader(self, attributes: Attributes, *, fitting: bool) -> MixedReader:
        distributions = (self.distributions or {}) if fitting else attributes["distributions_"]
        ignored = frozenset(name for name, distribution in distributions.items() if distribution == "ignore")
        return MixedReader(attributes.get("columns"), ignored, {} if fitting else attributes["models"])

    def _describe(self, X: MixedRows) -> Attributes:
        if not X.n_rows:
            raise ValueError("X has 0 sample(s), while a minimum of 1 is required.")
        return _about_columns(tuple(X.frame.names)) | {"single_precision": False}

    def _collect(self, sample: Sample[MixedRows]) -> ColumnStatistics:
        frame, declared = sample.X.frame, self.distributions or {}
        names = dict.fromkeys(frame.names if sample.X.reader.names is None else sample.X.reader.names)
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
        return ColumnStatistics.of(sample, {name: declared.get(name) for name in names})

    def _estimate(self, statistics: ColumnStatistics, known: Attributes) -> Attributes:
        weight, names = statistics.weight, tuple(statistics.summaries)
        if not names:
            raise TooLittleData("X has 0 feature(s), while a minimum of 1 is required.")
        try:
            for name in self.distributions or ():
                require_known(name, names, "distributions")
        except ValueError as error:
            raise TooLittleData(*error.args) from None
        if (priors := self._default_priors(weight)) is None:
            priors = normalised(read_priors(self.priors, known["classes_"]))
        models: dict[Any, Distribution] = {}
        for name, kind in statistics.distributions.items():
            try:
                if kind in DISTRIBUTIONS and (
                    model := DISTRIBUTIONS[kind].estimate(statistics.summaries[name], self.alpha)
                ):
                    models[name] = model
            except ValueError as error:
                raise ValueError(f"Column {name!r}: {error}") from None
        distributions = {
            name: ("categorical" if name in models else "gaussian") if kind in (None, TWO_VALUED) else kind
            for name, kind in statistics.distributions.items()
        }
        return _about_columns(names) | {
            "distributions_": distributions,
            "models": in_kernel_order(models),
            "class_count_": weight,
            "class_prior_": priors,
        }

    def _tables(self, attributes: Attributes, purpose: Purpose) -> Tables:
        reader = self._reader(attributes, fitting=False)
        return Tables(MixedScorer(reader, log_priors(attributes["class_prior_"], attributes)))

    def _contributions(self, attributes: Attributes, rows: MixedRows, pair: Pair) -> Parts:
        names = list(attributes["columns"])
        if not rows.frame.is_records and set(rows.frame.names) <= set(names):  # shaped like X, in its own order
            names = rows.frame.names
        values = np.zeros((rows.n_rows, len(names)))
        for j, name in enumerate(names if rows.n_rows else ()):
            if model := rows.reader.columns.get(name):
                cells = rows.cells(name)
                values[:, j] = difference(*(model.log_likelihoods(cells, classes) for classes in pair))
        return Parts(pair.gap(log_priors(attributes["class_prior_"], attributes)), values, names)

    def _assigned(self, fitted: Fitted, name: str, value: Any) -> Fitted:
        if name in ("distributions_", "feature_names_in_"):
            raise ValueError(f"{name} cannot be assigned, since the statistics refer to it. Call fit again.")
        return fitted.with_(**{name: value})

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        distributions = list(self._fitted.attributes.get("distributions_", {}).items())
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


def _about_columns(names: tuple[Any, ...]) -> Attributes:
    known: Attributes = {"columns": names, "n_features_in_": len(names)}
    if names and all(isinstance(name, str) for name in names):
        known["feature_names_in_"] = np.array(names, object)
    return known
