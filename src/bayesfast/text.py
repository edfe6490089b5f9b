"""Classifying raw text: tokenising, counting and scoring in one step."""

import numbers
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import clone

from bayesfast._core.attributes import (
    FixedAttribute,
    Hyperparameter,
)
from bayesfast._core.classifier import BayesClassifier
from bayesfast._core.learner import Learner
from bayesfast._core.locks import writing
from bayesfast._core.state import Draft, FittedState, Schema, Summary
from bayesfast._errors import TooLittleData
from bayesfast._input.constraints import (
    BOOLEAN,
    FRACTION,
    NONE,
    Constraint,
    integer_from,
    one_of,
    require_valid,
)
from bayesfast._input.documents import DocumentReader, Documents, Tokenisation
from bayesfast._kernels.strings.vocabulary import Vocabulary
from bayesfast._parameters.priors import Priors
from bayesfast._parameters.text import TextParameters
from bayesfast._statistics.batch import LabelledBatch
from bayesfast._statistics.counts import Counts
from bayesfast._statistics.words import WordCounts
from bayesfast._typing import Array, Data, Floats
from bayesfast.naive_bayes import BernoulliNB, ComplementNB, MultinomialNB

__all__ = ["TextClassifier"]

MAX_NGRAM = 16

_State = FittedState[WordCounts, TextParameters]

_COUNTING_MODEL = Constraint(
    "bayesfast's MultinomialNB, ComplementNB or BernoulliNB",
    lambda value: isinstance(value, MultinomialNB | ComplementNB | BernoulliNB),
)
_NGRAM_RANGE = Constraint(
    f"a pair of ints with 1 <= shortest <= longest <= {MAX_NGRAM}",
    lambda value: (
        np.shape(value) == (2,) and all(map(integer_from(1).accepts, value)) and value[0] <= value[1] <= MAX_NGRAM
    ),
)
_WORDS = Constraint(
    "a collection of strings",
    lambda value: (
        isinstance(value, list | tuple | set | frozenset | np.ndarray) and all(isinstance(word, str) for word in value)
    ),
)


class TextClassifier(BayesClassifier[WordCounts, TextParameters]):
    """Naive Bayes on raw strings, with the numbers of `make_pipeline(CountVectorizer(...), estimator)`.

    X is a list, an array or a frame's column of strings. A word is a run of two or more letters, digits or underscores.

    Parameters
    ----------
    estimator : MultinomialNB, ComplementNB or BernoulliNB, optional
        By default, `MultinomialNB()`.
    lowercase : bool, default=True
    ngram_range : (int, int), default=(1, 1)
        The shortest and the longest runs of words to count, up to 16.
    stop_words : "english" or collection of str, optional
        Words to leave out.
    min_df : int or float, default=1
        Keep only words that this many documents have, or this share of them.
    strip_accents : {"ascii", "unicode"}, optional

    Attributes
    ----------
    vocabulary_ : dict
        Each word's column, in sorted order. `partial_fit` adds to it.
    estimator_ : the fitted estimator, over those columns

    References
    ----------
    McCallum and Nigam (1998), "A comparison of event models for naive Bayes text classification".

    Examples
    --------
    >>> model = TextClassifier().fit(["Win cash now!", "Lunch at noon?"], ["spam", "ham"])
    >>> model.predict(["CASH prize"]).tolist()
    ['spam']
    """

    estimator = Hyperparameter(_COUNTING_MODEL | NONE)
    lowercase = Hyperparameter(BOOLEAN)
    ngram_range = Hyperparameter(_NGRAM_RANGE)
    stop_words = Hyperparameter(one_of("english") | _WORDS | NONE)
    min_df = Hyperparameter(integer_from(1) | FRACTION)
    strip_accents = Hyperparameter(one_of("ascii", "unicode") | NONE)

    vocabulary_ = FixedAttribute[dict[str, int]]("vocabulary", "Use stop_words or min_df.")

    _linked_estimator: Any = None  # what `estimator_` last returned

    def __init__(
        self,
        estimator: Any = None,
        *,
        lowercase: bool = True,
        ngram_range: tuple[int, int] = (1, 1),
        stop_words: Data = None,
        min_df: float = 1,
        strip_accents: str | None = None,
    ) -> None:
        self.estimator = estimator
        self.lowercase = lowercase
        self.ngram_range = ngram_range
        self.stop_words = stop_words
        self.min_df = min_df
        self.strip_accents = strip_accents

    @property
    def estimator_(self) -> Any:
        """The count model over the vocabulary. What is assigned to it takes effect here, until the next fit."""
        state, linked = self._state, self._linked_estimator
        if isinstance(state, Draft) or state.parameters is None:
            raise AttributeError(f"{type(self).__name__!r} object has no attribute 'estimator_'")
        if linked is None or Learner(linked).fitted_state().parameters is not state.parameters.counts:
            words = state.parameters.words
            counts = state.statistics and state.statistics.restricted_to(words).counts
            inner_state = FittedState(
                Schema(state.schema.classes, len(words)),
                state.parameters.counts,
                counts,
                prior_change=state.prior_change,
            )
            linked = Learner(state.parameters.blank_estimator).part_with(inner_state, self._follow_estimator)
            if state.prior_change is not None:
                linked.set_params(class_prior=state.prior_change.after.tolist())
            self._linked_estimator = linked
        return linked

    @estimator_.setter
    def estimator_(self, estimator: Any) -> None:
        require_valid(type(self).__name__, "estimator_", estimator, _COUNTING_MODEL)
        with writing(self):
            state = _with_estimator(self._fitted_state(), Learner(estimator).fitted_state())
            self._publish(state.with_fields(blank_estimator=clone(estimator)))

    def _follow_estimator(self, old: FittedState[Counts, Any], new: FittedState[Counts, Any]) -> None:
        with writing(self):
            state = self._fitted_state()
            if state.parameters is not None and state.parameters.counts is old.parameters:
                self._swap(_with_estimator(state, new, has_new_counts=new.statistics is not old.statistics))

    def _blank_estimator(self) -> Any:
        return MultinomialNB() if self.estimator is None else clone(self.estimator)

    def _check_hyperparameters(self) -> None:
        super()._check_hyperparameters()
        if self.estimator is not None:
            Learner(self.estimator).check_hyperparameters()

    def _requested_priors(self) -> None:
        """The estimator chooses them."""

    def _requesting(self, priors: Floats) -> Self:
        return clone(self).set_params(estimator=self._blank_estimator().set_params(class_prior=priors.tolist()))

    def _training_reader(self, earlier: Summary[WordCounts] | None) -> DocumentReader:
        if earlier is not None:
            return DocumentReader(earlier.statistics.tokenisation, Vocabulary())
        stop_words = () if self.stop_words is None else self.stop_words
        if isinstance(stop_words, str):
            from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

            stop_words = ENGLISH_STOP_WORDS
        shortest, longest = map(int, self.ngram_range)
        stop_words = tuple(sorted(set(map(str, stop_words))))
        tokenisation = Tokenisation(bool(self.lowercase), (shortest, longest), stop_words, self.strip_accents)
        return DocumentReader(tokenisation, Vocabulary())

    def _scoring_reader(self, state: _State, n_features: int) -> DocumentReader:
        return state.usable_parameters.reader

    def _describe(self, rows: Documents, classes: Array) -> Schema:
        if not rows.n_rows:
            raise ValueError("X has 0 documents, but a minimum of 1 is required to fit.")
        return Schema(classes)

    def _collect(self, batch: LabelledBatch[Documents]) -> WordCounts:
        return WordCounts.of(batch, getattr(self.estimator, "binarize", None))

    def _estimate(self, summary: Summary[WordCounts], priors: Priors) -> TextParameters:
        counted = summary.statistics
        least = self.min_df if isinstance(self.min_df, numbers.Integral) else self.min_df * counted.n_documents
        kept = np.flatnonzero(counted.frequencies >= least)
        if not len(kept):
            cause = (
                f"no word is in {self.min_df} documents"
                if len(counted.words)
                else "the documents hold only stop words or single letters"
            )
            raise TooLittleData(f"The model would have an empty vocabulary: {cause}. Add documents, or lower min_df.")
        if len(kept) < len(counted.words):
            counted = counted.selected(kept)
        estimator = self._blank_estimator()
        inner_summary = Summary(Schema(summary.schema.classes, len(kept)), counted.counts, summary.prior_change)
        counts = Learner(estimator).estimate(inner_summary, is_all=True).usable_parameters
        return TextParameters(counts.priors, counted.tokenisation, counted.words, counts, estimator)

    def _state_to_store(self) -> _State | Draft:
        """Without the words outside the vocabulary. Rare words are the ones that identify people."""
        state = self._state
        if isinstance(state, Draft) or state.statistics is None:
            return state
        words = Vocabulary() if state.parameters is None else state.parameters.words
        return replace(state, statistics=state.statistics.restricted_to(words))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags


def _with_estimator(state: _State, inner: FittedState[Counts, Any], *, has_new_counts: bool = True) -> _State:
    """A text model's state, with the parameters and perhaps the counts of a model over its vocabulary."""
    parameters, counts = state.usable_parameters, inner.usable_parameters
    shape = (len(state.schema.classes), len(parameters.words))
    if counts.log_probabilities.shape != shape or not np.array_equal(inner.schema.classes, state.schema.classes):
        raise ValueError(
            f"estimator_ must have the text model's classes, and a column for each of its {shape[1]} words."
        )
    state = state.with_parameters(parameters.with_counts(counts))
    if not has_new_counts or state.statistics is None:
        return state
    if inner.statistics is None:  # an estimator made from parameters leaves nothing to stream on from
        return state.with_statistics(None)
    return state.with_statistics(state.statistics.with_counts_of(parameters.words, inner.statistics))
