"""Classifying raw text: tokenising, counting and scoring in one step."""

import numbers
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from scipy.sparse import csr_array
from sklearn.base import clone

from bayesfast._input.documents import DocumentReader, Documents, WordRows, folding
from bayesfast._input.options import BOOLEAN, FRACTION, NONE, Option, integer_from, one_of
from bayesfast._input.tables import TableReader
from bayesfast._kernels.batches import Batch
from bayesfast._kernels.rules import Rule
from bayesfast._kernels.tokens import Tokenizer
from bayesfast._kernels.vocabulary import Vocabulary
from bayesfast._model.base import BayesClassifier, Purpose, Tables
from bayesfast._model.explanation import Pair, Parts
from bayesfast._model.fitted import Attributes, Fitted, TooLittleData, read_only
from bayesfast._scoring.predictor import Predictor
from bayesfast._scoring.scorers import Scorer
from bayesfast._statistics.sample import Sample
from bayesfast._statistics.words import WordCounts
from bayesfast._typing import Array, Data, Floats
from bayesfast.naive_bayes import BernoulliNB, ComplementNB, MultinomialNB

__all__ = ["TextClassifier"]

MAX_NGRAM = 16

_CHARACTER_COST = 8.0  # rough nanoseconds
_TOKEN_OPTIONS = ("lowercase", "ngram_range", "stop_words", "strip_accents")
_COUNTING_MODEL = Option(
    "bayesfast's MultinomialNB, ComplementNB or BernoulliNB",
    lambda value: isinstance(value, MultinomialNB | ComplementNB | BernoulliNB),
)
_NGRAM_RANGE = Option(
    f"a pair of ints with 1 <= shortest <= longest <= {MAX_NGRAM}",
    lambda value: (
        np.shape(value) == (2,) and all(map(integer_from(1).accepts, value)) and value[0] <= value[1] <= MAX_NGRAM
    ),
)
_WORDS = Option(
    "a collection of strings",
    lambda value: (
        isinstance(value, list | tuple | set | frozenset | np.ndarray) and all(isinstance(word, str) for word in value)
    ),
)


@dataclass(frozen=True)
class _TextScorer:
    counts: Scorer
    reader: DocumentReader
    n_features: int
    n_classes: int

    def cost(self, count: float, cells: float) -> float:
        return _CHARACTER_COST * cells + self.counts.cost(count, cells / 8)

    def score(self, batch: Batch, rule: Rule, out: Array, cells: float) -> None:
        self.counts.score(batch, rule, out, cells / 8)

    def score_plain(self, X: Data, rule: Rule, keep_single_precision: bool) -> Array | None:
        if type(X) is not list or len(X) != 1 or type(X[0]) is not str:
            return None
        rows = WordRows(*self.reader.tokenizer.count_one(X[0], self.reader.words), (1, self.n_features))
        return self.counts.score_plain(rows, rule, False)


class TextClassifier(BayesClassifier[WordCounts]):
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

    Examples
    --------
    >>> model = TextClassifier().fit(["Win cash now!", "Lunch at noon?"], ["spam", "ham"])
    >>> model.predict(["CASH prize"]).tolist()
    ['spam']
    """

    estimator_: Any

    _options: ClassVar[dict[str, Option]] = {
        "estimator": _COUNTING_MODEL | NONE,
        "lowercase": BOOLEAN,
        "ngram_range": _NGRAM_RANGE,
        "stop_words": one_of("english") | _WORDS | NONE,
        "min_df": integer_from(1) | FRACTION,
        "strip_accents": one_of("ascii", "unicode") | NONE,
    }
    _lasting_attributes = ("imposed_log_prior", *_TOKEN_OPTIONS)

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
    def vocabulary_(self) -> dict[str, int]:
        fitted = self._fitted
        if "words" not in fitted.attributes:
            raise AttributeError(f"{type(self).__name__} has no vocabulary_ until it is fitted.")
        if "vocabulary" not in fitted.derived:
            fitted.derived["vocabulary"] = read_only(
                {word: column for column, word in enumerate(fitted.attributes["words"])}
            )
        return fitted.derived["vocabulary"]

    def with_priors(self, priors: Data) -> Self:
        """A new model with the same likelihoods and other class priors, in the order of `classes_` or by label."""
        fitted = self._usable_state()
        inner = fitted.attributes["estimator_"].with_priors(priors)
        lasting = {name: inner._fitted.attributes[name] for name in inner._lasting_attributes}
        return clone(self).set_params(estimator=clone(inner))._publish(fitted.with_(estimator_=inner, **lasting))

    def _priors(self) -> Floats:
        return self._usable_state().attributes["estimator_"]._priors()

    def _given_priors(self) -> Floats | None:
        return self._usable_state().attributes["estimator_"]._given_priors()

    def _blank_estimator(self) -> Any:
        estimator = MultinomialNB() if self.estimator is None else clone(self.estimator)
        estimator._check_options()
        return estimator

    def _tokenising(self) -> Attributes:
        """How words are found is fixed by the first batch, since the counts depend on it."""
        stop_words = () if self.stop_words is None else self.stop_words
        if isinstance(stop_words, str):
            from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

            stop_words = ENGLISH_STOP_WORDS
        values = (
            bool(self.lowercase),
            tuple(map(int, self.ngram_range)),
            tuple(sorted(set(map(str, stop_words)))),
            self.strip_accents,
        )
        return dict(zip(_TOKEN_OPTIONS, values, strict=True))

    def _reader(self, attributes: Attributes, *, fitting: bool) -> DocumentReader:
        options = attributes if "lowercase" in attributes else self._tokenising()
        tokenizer = Tokenizer(
            folding(options["lowercase"], options["strip_accents"]),
            Vocabulary(options["stop_words"]),
            *options["ngram_range"],
        )
        return DocumentReader(tokenizer, Vocabulary() if fitting else attributes["words"])

    def _describe(self, X: Documents) -> Attributes:
        if not X.n_rows:
            raise ValueError("X has 0 documents, but a minimum of 1 is required to fit.")
        return {"single_precision": False} | self._tokenising()

    def _collect(self, sample: Sample[Documents]) -> WordCounts:
        return WordCounts.of(sample, getattr(self._blank_estimator(), "binarize", None))

    def _estimate(self, statistics: WordCounts, known: Attributes) -> Attributes:
        least = self.min_df if isinstance(self.min_df, numbers.Integral) else self.min_df * statistics.n_documents
        kept = np.flatnonzero(statistics.frequencies >= least)
        if not len(kept):
            cause = (
                f"no word is in {self.min_df} documents"
                if len(statistics.words)
                else "the documents hold only stop words or single letters"
            )
            raise TooLittleData(f"The model would have an empty vocabulary: {cause}. Add documents, or lower min_df.")
        chosen, inner = (
            statistics.selected(kept) if len(kept) < len(statistics.words) else statistics,
            self._blank_estimator(),
        )
        inherited = {
            name: known[name] for name in ("classes_", "single_precision", *inner._lasting_attributes) if name in known
        }
        inner._publish(inner._state_from(chosen.counts, inherited | {"n_features_in_": len(kept)}, complete=True))
        return {"words": chosen.words, "estimator_": inner}

    def _tables(self, attributes: Attributes, purpose: Purpose) -> Tables:
        counts = attributes["estimator_"]._predictor(purpose).scorer
        if counts.n_features != len(attributes["words"]):
            raise ValueError(
                f"estimator_ has {counts.n_features} columns, but the vocabulary has {len(attributes['words'])} words."
            )
        return Tables(_TextScorer(counts, self._reader(attributes, fitting=False), counts.n_features, counts.n_classes))

    def _predictor(self, purpose: Purpose = "posterior") -> Predictor:
        """Follow `estimator_`, whose attributes users may assign."""
        predictor: Any = super()._predictor(purpose)
        fitted = self._fitted
        if predictor.scorer.counts is not fitted.attributes["estimator_"]._predictor(purpose).scorer:
            fitted.predictors.pop(purpose, None)
            return self._pack(fitted, purpose)
        return predictor

    def _contributions(self, attributes: Attributes, rows: Documents, pair: Pair) -> Parts:
        inner, words = attributes["estimator_"], attributes["words"]
        counts = rows.counts(0, rows.n_rows, words, grow=False)
        table = TableReader(type(self).__name__, accepts_sparse=True).read(csr_array(counts[:3], shape=counts.shape))
        return inner._contributions(inner._fitted.attributes, table, pair)._replace(names=words)

    def _assigned(self, fitted: Fitted, name: str, value: Any) -> Fitted:
        if name == "vocabulary_":
            raise ValueError("vocabulary_ cannot be assigned, since the counts refer to it. Use stop_words or min_df.")
        return fitted.with_(**{name: value})

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags
