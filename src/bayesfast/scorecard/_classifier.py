"""The scorecard's hyperparameters, attributes and methods."""

import numbers
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np

from bayesfast._core.attributes import ColumnNamesAttribute, FixedAttribute, Hyperparameter, PriorAttribute
from bayesfast._core.learner import read_batch
from bayesfast._core.locks import writing
from bayesfast._core.posterior import PosteriorClassifier
from bayesfast._core.state import FittedState, Schema
from bayesfast._input.constraints import ARRAY, BOOLEAN, NONE, Constraint, integer_from, one_of
from bayesfast._parameters.scorecard.model import ScorecardParameters
from bayesfast._scoring.frames import FrameReader
from bayesfast._statistics.profiles import TableProfile
from bayesfast._typing import Array, Data, Floats
from bayesfast.scorecard._fitting import Options, fit_scorecard
from bayesfast.scorecard._listing import list_weights

_State = FittedState[TableProfile, ScorecardParameters]


def _is_count(value: Any) -> bool:
    return integer_from(0).accepts(value) and not isinstance(value, bool)


def _is_list(value: Any) -> bool:
    return ARRAY.accepts(value) and getattr(value, "ndim", 1) > 0


def _is_column_list(value: Any) -> bool:
    return (_is_list(value) or isinstance(value, set)) and all(isinstance(name, Hashable) for name in value)


def _is_pair_list(value: Any) -> bool:
    return _is_list(value) and all(_is_column_list(pair) and len(pair) == 2 for pair in value)


def _is_direction_mapping(value: Any) -> bool:
    return isinstance(value, Mapping) and all(
        isinstance(direction, numbers.Real) and direction in (1, -1) for direction in value.values()
    )


_COLUMNS = Constraint("a list of columns", _is_column_list) | NONE
_PAIRS = one_of("auto") | Constraint("an int from 0 up", _is_count) | Constraint("a list of pairs", _is_pair_list)
_MAX_BINS = Constraint("an int from 2 to 255", lambda value: _is_count(value) and 2 <= value <= 255)
_DIRECTIONS = Constraint("a mapping from column to 1 or -1", _is_direction_mapping) | NONE
_SEED = Constraint("an int from 0 to 2**32 - 1", lambda value: _is_count(value) and value < 2**32)
_RANDOM_STATE = _SEED | Constraint("a RandomState", lambda value: isinstance(value, np.random.RandomState)) | NONE


class ScorecardClassifier(PosteriorClassifier[TableProfile, ScorecardParameters]):
    """An accurate model of a raw table. Its log-odds are a sum of weights, looked up in tables of one column or two.

    X is a pandas, polars or Arrow table, an array, a list of dicts or one dict. Columns are matched by name, and may
    hold numbers, strings, categories, booleans or dates. A datetime gives tables for its weekday and its hour.
    A missing cell is evidence of its own if training had some. Otherwise it adds nothing, like an unseen category.

    Parameters
    ----------
    pairs : "auto", int or list of pairs of columns, default="auto"
        The tables of two columns: as many as help, at most this many, or these. 0 gives a classic scorecard.
    discriminant : bool, default=False
        Whether to try adding a heavy-tailed linear and quadratic discriminant of the numeric columns.
    max_bins : int, default=255
        The most bins in the table of one column, from 2 to 255.
    categorical : list of columns, optional
        Numeric columns to read as categories. A column is its name or, in an array, its position.
    ignore : list of columns, optional
        Columns to leave out, which X may then lack.
    monotone : mapping, optional
        From a column to 1 or -1. With two classes, the second's probability never falls, or never rises, along it.
    random_state : int, RandomState or None, default=0
        Chooses the rows that are held out to decide when to stop.

    Attributes
    ----------
    class_prior_ : ndarray of shape (n_classes,)
        The prior of each class.
    feature_importances_ : ndarray of shape (n_features,)
        Each column's share of the tables' standard deviations over the training rows. A pair's is split evenly,
        and a discriminant's by the evidence that each of its columns gives for the right class.

    Examples
    --------
    >>> rows = [{"amount": 10.0 * i, "card": card} for i in range(100) for card in ("chip", "web")]
    >>> y = ["fraud" if row["amount"] > 600 and row["card"] == "web" else "ok" for row in rows]
    >>> model = ScorecardClassifier().fit(rows, y)
    >>> model.predict([{"amount": 900, "card": "web"}, {"amount": 900, "card": "chip"}]).tolist()
    ['fraud', 'ok']
    """

    pairs = Hyperparameter(_PAIRS)
    discriminant = Hyperparameter(BOOLEAN)
    max_bins = Hyperparameter(_MAX_BINS)
    categorical = Hyperparameter(_COLUMNS)
    ignore = Hyperparameter(_COLUMNS)
    monotone = Hyperparameter(_DIRECTIONS)
    random_state = Hyperparameter(_RANDOM_STATE)

    class_prior_ = PriorAttribute()
    feature_importances_ = FixedAttribute[Floats]("importances", "Call fit again.")
    feature_names_in_ = ColumnNamesAttribute()

    def __init__(
        self,
        *,
        pairs: Literal["auto"] | int | Sequence[tuple[Any, Any]] = "auto",
        discriminant: bool = False,
        max_bins: int = 255,
        categorical: Sequence[Any] | None = None,
        ignore: Sequence[Any] | None = None,
        monotone: Mapping[Any, int] | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.pairs = pairs
        self.discriminant = discriminant
        self.max_bins = max_bins
        self.categorical = categorical
        self.ignore = ignore
        self.monotone = monotone
        self.random_state = random_state

    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Learn from these rows alone. If they are refused, the model stays as it was.

        Parameters
        ----------
        X : frame, array or list of dicts
            Training rows.
        y : array-like of shape (n_samples,)
            Their classes: whole numbers, booleans or strings.
        sample_weight : array-like of shape (n_samples,), optional
            Non-negative weights. A weight of 0 leaves a row out.

        Returns
        -------
        self
        """
        name = type(self).__name__
        with writing(self):
            self._check_hyperparameters()
            classes, batch = read_batch(name, FrameReader(name), X, y, sample_weight, is_all=True)
            frame = batch.X.frame
            frame.require_rows()
            options = Options(*(getattr(self, field) for field in Options._fields))
            parameters, profile = fit_scorecard(frame, batch, options)
            schema = Schema(self._compat.as_classes(classes)).with_columns(parameters.columns)
            return self._publish(FittedState(schema, parameters, profile))

    def tables(self) -> dict[str, Array]:
        """The whole model, with a line for each weight, ready for a DataFrame.

        A class's score for a row is its intercept plus its weight in the row's bin of each term. A row that is in no
        bin of a term gets nothing from it. With two classes only the second has lines, and its score is the log-odds.
        A discriminant cannot be looked up. Its lines come last, and name its columns, with a weight of NaN.

        Returns
        -------
        dict of ndarray
            `term` is "intercept", a column, or two joined by "×". `bin` names the values, `rows` is the total weight of
            the training rows that had them, and `weight` is what they add to the score of `class`.
        """
        state = self._fitted_state()
        return list_weights(state.usable_parameters, state.schema.classes)

    def _scoring_reader(self, state: _State, n_features: int) -> FrameReader:
        return replace(state.usable_parameters.reader, expects_names=state.schema.feature_names is not None)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        return tags
