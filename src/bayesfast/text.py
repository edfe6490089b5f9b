"""Classifying raw text: tokenising, counting and scoring in one step."""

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
from bayesfast._input.constraints import (
    BOOLEAN,
    FRACTION,
    NONE,
    Constraint,
    integer_from,
    one_of,
    require_valid,
)
from bayesfast._input.documents import DocumentReader, Documents
from bayesfast._input.tokenisation import AnalyserName, Tokenisation
from bayesfast._kernels.strings.analysers import MAX_NGRAM
from bayesfast._kernels.strings.vocabulary import Vocabulary
from bayesfast._parameters.priors import Priors
from bayesfast._parameters.text import TextParameters
from bayesfast._sklearn_compat import warn
from bayesfast._statistics.batch import LabelledBatch
from bayesfast._statistics.counts import Counts
from bayesfast._statistics.word_limits import WordLimits
from bayesfast._statistics.words import WordCounts
from bayesfast._typing import Array, Data, Floats
from bayesfast.naive_bayes import BernoulliNB, ComplementNB, MultinomialNB

__all__ = ["TextClassifier"]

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
    """Naive Bayes on raw strings, which does the work of `make_pipeline(CountVectorizer(...), estimator)`.

    X is a list, an array or a frame's column of strings. Below, a word is any n-gram that the analyser finds.

    Parameters
    ----------
    estimator : MultinomialNB, ComplementNB or BernoulliNB, optional
        By default, `MultinomialNB()`.
    analyzer : {"auto", "word", "char", "char_wb"}, default="auto"
        "word" finds runs of two or more letters, digits or underscores. "char" finds characters, and "char_wb" does so
        within each word, with a space on either side. These three give scikit-learn's numbers. "auto" is "word" for
        any language: combining marks stay in their word, and a script without spaces gives its pairs of characters.
    lowercase : bool, default=True
    ngram_range : (int, int), default=(1, 1)
        The shortest and the longest runs of words or characters to count, up to 16.
    stop_words : "english" or collection of str, optional
        Words to leave out. The character analysers ignore it.
    min_df, max_df : int or float, default=1 and 1.0
        Keep only words that at least and at most this many documents have. A float is a share of the documents.
    max_features : int, optional
        Of those, keep only this many, which occur most often.
    binary : bool, default=False
        Count a word at most once in each document.
    tfidf : bool, default=False
        Weigh the counts as `TfidfVectorizer` does. This needs all documents at once, so it rules out `partial_fit`,
        `merge` and `decay`.
    strip_accents : {"ascii", "unicode"}, optional

    Attributes
    ----------
    vocabulary_ : dict
        Each word's column, in sorted order. `partial_fit` adds to it.
    idf_ : ndarray of shape (n_words,)
        With `tfidf`, each word's inverse document frequency.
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
    analyzer = Hyperparameter(one_of("auto", "word", "char", "char_wb"))
    lowercase = Hyperparameter(BOOLEAN)
    ngram_range = Hyperparameter(_NGRAM_RANGE)
    stop_words = Hyperparameter(one_of("english") | _WORDS | NONE)
    min_df = Hyperparameter(integer_from(1) | FRACTION)
    max_df = Hyperparameter(integer_from(1) | FRACTION)
    max_features = Hyperparameter(integer_from(1) | NONE)
    binary = Hyperparameter(BOOLEAN)
    tfidf = Hyperparameter(BOOLEAN)
    strip_accents = Hyperparameter(one_of("ascii", "unicode") | NONE)

    vocabulary_ = FixedAttribute[dict[str, int]]("vocabulary", "Use stop_words or min_df.")
    idf_ = FixedAttribute[Floats]("idf", "For other weights, use TfidfVectorizer with a count model.")

    _linked_estimator: Any = None  # what `estimator_` last returned

    def __init__(
        self,
        estimator: Any = None,
        *,
        analyzer: AnalyserName = "auto",
        lowercase: bool = True,
        ngram_range: tuple[int, int] = (1, 1),
        stop_words: Data = None,
        min_df: float = 1,
        max_df: float = 1.0,
        max_features: int | None = None,
        binary: bool = False,
        tfidf: bool = False,
        strip_accents: str | None = None,
    ) -> None:
        self.estimator = estimator
        self.analyzer = analyzer
        self.lowercase = lowercase
        self.ngram_range = ngram_range
        self.stop_words = stop_words
        self.min_df = min_df
        self.max_df = max_df
        self.max_features = max_features
        self.binary = binary
        self.tfidf = tfidf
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

    def _why_not_mergeable(self) -> str | None:
        if not self.tfidf:
            return None
        return "tfidf=True weighs each document by all the others, so it needs them at once. Call fit."

    def _requested_priors(self) -> None:
        """The estimator chooses them."""

    def _requesting(self, priors: Floats) -> Self:
        return clone(self).set_params(estimator=self._blank_estimator().set_params(class_prior=priors.tolist()))

    def _training_reader(self, earlier: Summary[WordCounts] | None) -> DocumentReader:
        return DocumentReader(earlier.statistics.tokenisation if earlier else self._tokenisation(), Vocabulary())

    def _tokenisation(self) -> Tokenisation:
        shortest, longest = map(int, self.ngram_range)
        return Tokenisation(
            self.analyzer,
            bool(self.lowercase),
            (shortest, longest),
            self._sorted_stop_words(),
            self.strip_accents,
            bool(self.binary),
            bool(self.tfidf),
        )

    def _sorted_stop_words(self) -> tuple[str, ...]:
        if self.stop_words is None:
            return ()
        if self.analyzer in ("char", "char_wb"):
            warn(f"stop_words has no effect with analyzer={self.analyzer!r}. Leave it out.")
            return ()
        if isinstance(self.stop_words, str):
            from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

            return tuple(sorted(ENGLISH_STOP_WORDS))
        return tuple(sorted(set(map(str, self.stop_words))))

    def _limits(self) -> WordLimits:
        return WordLimits(self.min_df, self.max_df, self.max_features)

    def _scoring_reader(self, state: _State, n_features: int) -> DocumentReader:
        return state.usable_parameters.reader

    def _describe(self, rows: Documents, classes: Array) -> Schema:
        if not rows.n_rows:
            raise ValueError("X has 0 documents, but a minimum of 1 is required to fit.")
        return Schema(classes)

    def _collect(self, batch: LabelledBatch[Documents]) -> WordCounts:
        return WordCounts.of(batch, getattr(self.estimator, "binarize", None), self._limits())

    def _estimate(self, summary: Summary[WordCounts], priors: Priors) -> TextParameters:
        counted = summary.statistics.within(self._limits())
        estimator = self._blank_estimator()
        schema = Schema(summary.schema.classes, len(counted.words))
        inner_summary = Summary(schema, counted.counts, summary.prior_change)
        counts = Learner(estimator).estimate(inner_summary, is_all=True).usable_parameters
        return TextParameters(counts.priors, counted.tokenisation, counted.words, counts, estimator, counted.idf())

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
