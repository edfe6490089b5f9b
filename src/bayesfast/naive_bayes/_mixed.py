"""Naive Bayes for a whole table, with a distribution for each column and missing cells."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self, TypeVar

import numpy as np

from bayesfast import _kernels
from bayesfast._input.frames import Frame, require_known
from bayesfast._input.labels import show_labels
from bayesfast._input.options import NON_NEGATIVE, NONE, PRIORS, Option
from bayesfast._input.priors import normalised, read_priors
from bayesfast._kernels import batches
from bayesfast._kernels.rules import Rule
from bayesfast._model.base import BayesClassifier, Purpose, Tables, log_priors
from bayesfast._model.explanation import Pair, Parts, difference
from bayesfast._model.fitted import Attributes, Fitted
from bayesfast._scoring import scorers
from bayesfast._statistics.columns import ColumnStatistics, require_in_range
from bayesfast._statistics.densities import N_KNOTS
from bayesfast._statistics.sample import Sample
from bayesfast._text_table import TextTable
from bayesfast._threads import row_blocks
from bayesfast._typing import Array, Data, Floats
from bayesfast.naive_bayes._columns import DISTRIBUTIONS, ColumnModel, Curve, Discrete, Parametric, column_model

Result = TypeVar("Result")

_SHOWN_COLUMNS = 40
_FEW_RECORDS = 64
_PLAIN_NUMBERS = (float, int, bool, np.float64)


@dataclass(frozen=True)
class _MixedReader:
    names: tuple[Any, ...] | None
    models: dict[Any, ColumnModel]  # of the columns that say something, in the kernel's order
    takes_plain_arrays: bool = True

    def read(self, X: Data) -> "_MixedRows":
        return _MixedRows(self, Frame(X, self.names))


class _MixedRows:
    single_precision = False
    max_block_rows = 1 << 16

    def __init__(self, reader: _MixedReader, frame: Frame) -> None:
        self.reader, self.frame = reader, frame
        self.n_rows, self.size = frame.n_rows, frame.n_rows * len(reader.models)

    def rows(self, start: int, stop: int) -> batches.Batch:
        columns = tuple(model.read(self.frame.column(name, start, stop)) for name, model in self.reader.models.items())
        return batches.from_columns(columns, stop - start, start)

    def through_kernel(self, job: Callable[[Self], Result]) -> Result:
        try:
            return job(self)
        except batches.BadRow as error:
            row = error.args[0]
        for name, model in self.reader.models.items():
            column = self.frame.column(name, row, row + 1)
            require_in_range(column, model.read(column), model.distribution)
        raise ValueError(
            f"Row {row} of X is impossible under every class, or so large that its scores overflow. Fit with alpha > 0."
        )


class _MixedScorer:
    """The kernel, and a fast path for a few dicts."""

    def __init__(self, names: tuple[Any, ...], models: dict[Any, ColumnModel], bias: Floats) -> None:
        parametric = [model for model in models.values() if isinstance(model, Parametric)]
        curves = [model.densities for model in models.values() if isinstance(model, Curve)]
        tables = [model.log_probabilities for model in models.values() if isinstance(model, Discrete)]
        a, b, constants = (
            np.reshape([getattr(model, part) for model in parametric], (-1, len(bias))).T
            for part in ("a", "b", "constant")
        )
        self._kernel = _kernels.scoring.MixedScorer(
            [sum(model.distribution == kind for model in parametric) for kind in DISTRIBUTIONS[:3]],
            a,
            b,
            constants,
            np.reshape([curve.log_densities for curve in curves], (-1, len(bias), N_KNOTS)),
            np.reshape([(curve.centre, curve.scale) for curve in curves], (-1, 2)),
            scorers.categorical(tables, bias) if tables else None,
            bias,
        )
        self.n_features, self.n_classes = len(names), len(bias)
        self._names = frozenset(names)
        self._numeric = [name for name, model in models.items() if not isinstance(model, Discrete)]
        self._discrete = [
            (name, model.codes, model.code_of) for name, model in models.items() if isinstance(model, Discrete)
        ]

    def cost(self, count: float, cells: float) -> float:
        return self._kernel.cost(count, cells)

    def score(self, batch: batches.Batch, rule: Rule, out: Array, cells: float) -> None:
        self._kernel.score(batch, rule, out, cells)

    def _cells(self, record: Any) -> list[Any] | None:
        if type(record) is not dict or not (self._names.issuperset(record) or self._names.issubset(record)):
            return None
        cells = []
        for name in self._numeric:
            value = record.get(name)
            if value is not None and type(value) not in _PLAIN_NUMBERS:
                return None
            cells.append(value)
        for name, codes, code_of in self._discrete:
            value = record.get(name)
            if (code := codes.get(value) if type(value) is str else None) is None and (code := code_of(value)) is None:
                return None
            cells.append(code)
        return cells

    def score_plain(self, X: Data, rule: Rule, keep_single_precision: bool) -> Array | None:
        records = [X] if type(X) is dict else X
        if (
            type(records) is not list
            or not 0 < len(records) <= _FEW_RECORDS
            or None in (rows := list(map(self._cells, records)))
        ):
            return None
        return self._kernel.score_plain(np.array(rows, np.float64), rule, False)


class NaiveBayes(BayesClassifier[ColumnStatistics]):
    """One naive Bayes model for a table of numbers, strings, categories and booleans, with missing cells.

    X is a pandas, polars or Arrow table, an array, a list of dicts or one dict. Columns are matched by name.
    Missing cells and unseen categories are skipped, in training and in scoring.

    Parameters
    ----------
    distributions : mapping, optional
        From a column's name (or position, in an array) to "gaussian", "lognormal", "poisson", "kernel",
        "bernoulli" or "categorical". Other columns are Gaussian if numeric, and otherwise categorical.
    alpha : float, default=1.0
        Added to each category's count.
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
        "alpha": NON_NEGATIVE,
        "priors": PRIORS | NONE,
    }
    _lasting_attributes = ("columns",)
    _differences_that_merge: ClassVar[set[str]] = BayesClassifier._differences_that_merge | {
        "columns",
        "feature_names_in_",
    }

    def __init__(
        self, distributions: Mapping[Any, str] | None = None, *, alpha: float = 1.0, priors: Data = None
    ) -> None:
        self.distributions = distributions
        self.alpha = alpha
        self.priors = priors

    def predict_joint_log_proba(self, X: Data) -> Floats:
        """log p(x, class) of the cells that are present, of shape (n_samples, n_classes)."""
        predictor = self._predictor()

        def with_shared_terms(rows: Any) -> Floats:
            scores = predictor.score_rows(rows, "scores")
            for name, model in rows.reader.models.items():
                for start, stop in (
                    row_blocks(rows.n_rows, rows.max_block_rows) if model.distribution in DISTRIBUTIONS[1:3] else ()
                ):
                    scores[start:stop] += model.shared(model.read(rows.frame.column(name, start, stop)))[:, None]
            return scores

        return predictor.reader.read(X).through_kernel(with_shared_terms)

    def _why_not_mergeable(self) -> str | None:
        declared = self.distributions if isinstance(self.distributions, Mapping) else {}
        kernels = [name for name, distribution in declared.items() if distribution == "kernel"]
        return (
            f"the kernel densities of {show_labels(kernels)} need all the rows at once. Call fit." if kernels else None
        )

    def _reader(self, attributes: Attributes, *, fitting: bool) -> _MixedReader:
        return _MixedReader(attributes.get("columns"), {} if fitting else attributes["models"])

    def _describe(self, X: _MixedRows) -> Attributes:
        names = tuple(X.frame.names)
        if not X.n_rows or not names:
            raise ValueError(
                f"X has {X.n_rows} sample(s) and {len(names)} feature(s), while a minimum of 1 of each is required."
            )
        known: Attributes = {"columns": names, "n_features_in_": len(names), "single_precision": False}
        return (
            known | {"feature_names_in_": np.array(names, object)}
            if all(isinstance(name, str) for name in names)
            else known
        )

    def _collect(self, sample: Sample[_MixedRows]) -> ColumnStatistics:
        names, declared = sample.X.reader.names or sample.X.frame.names, self.distributions or {}
        for name in sample.X.frame.names:
            if sample.X.reader.names and name not in names:
                raise ValueError(
                    f"X has the column {name!r}, which the first batch lacked. Drop it, or give it to every batch."
                )
        for name, distribution in declared.items():
            require_known(name, names, "distributions")
            if distribution not in DISTRIBUTIONS:
                raise ValueError(
                    f"Column {name!r} has the unknown distribution {distribution!r}. Choose from {DISTRIBUTIONS}."
                )
        return ColumnStatistics.of(sample, {name: declared.get(name) for name in names})

    def _estimate(self, statistics: ColumnStatistics, known: Attributes) -> Attributes:
        weight, distributions = (
            statistics.weight,
            {name: kind or "gaussian" for name, kind in statistics.distributions.items()},
        )
        priors = (
            weight / weight.sum() if self.priors is None else normalised(read_priors(self.priors, known["classes_"]))
        )
        models = {}
        for name in sorted(distributions, key=lambda name: DISTRIBUTIONS.index(distributions[name])):
            summary = statistics.summaries[name]
            if summary and (model := column_model(name, distributions[name], summary, self.alpha)):
                models[name] = model
        return {"distributions_": distributions, "models": models, "class_count_": weight, "class_prior_": priors}

    def _tables(self, attributes: Attributes, purpose: Purpose) -> Tables:
        return Tables(
            _MixedScorer(
                attributes["columns"], attributes["models"], log_priors(attributes["class_prior_"], attributes)
            )
        )

    def _contributions(self, attributes: Attributes, rows: _MixedRows, pair: Pair) -> Parts:
        names = list(attributes["columns"])
        values = np.zeros((rows.n_rows, len(names)))
        for j, name in enumerate(names):
            if model := attributes["models"].get(name):
                cells = model.read(rows.frame.column(name))
                values[:, j] = difference(model.term(cells, pair.target), model.term(cells, pair.versus))
        if set(rows.frame.names) == set(names) and not rows.frame.is_records:  # shaped like X, in its own order
            position = {name: j for j, name in enumerate(names)}
            values, names = values[:, [position[name] for name in rows.frame.names]], rows.frame.names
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
