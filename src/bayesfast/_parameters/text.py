"""A count model over the words of raw text."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any, Self

from scipy.sparse import csr_array

from bayesfast._input.documents import DocumentReader, Documents
from bayesfast._input.numeric import NumericReader
from bayesfast._input.tokenisation import Tokenisation
from bayesfast._kernels.input.batches import Batch
from bayesfast._kernels.score.output_plan import OutputPlan
from bayesfast._kernels.strings.vocabulary import Vocabulary
from bayesfast._parameters.base import Parameters
from bayesfast._parameters.contributions import ClassPair, Contributions
from bayesfast._parameters.counts import BernoulliParameters, MultinomialParameters
from bayesfast._parameters.priors import Priors
from bayesfast._records import Length, Shape
from bayesfast._scoring.predictor import Scoring
from bayesfast._scoring.scorers import Scorer
from bayesfast._typing import Array, Data, Floats

# Rough nanoseconds.
_CHARACTER_COST = 3.0
_WORD_COST = 15.0

_MOST_PLAIN_WORDS = 20_000  # the fast path might count a longer document, only for the scorer to turn it down


@dataclass(frozen=True)
class _TextScorer:
    """A count model's scorer, with the cost of tokenising and a fast path for one document."""

    counts: Scorer
    reader: DocumentReader
    n_features: int
    n_classes: int

    def _words_in(self, n_characters: float) -> float:
        return n_characters * self.reader.tokenisation.kernel.words_per_character

    def cost(self, count: float, cells: float) -> float:
        n_words = self._words_in(cells)
        return _CHARACTER_COST * cells + _WORD_COST * n_words + self.counts.cost(count, n_words)

    def score(self, batch: Batch, plan: OutputPlan, out: Array, cells: float) -> None:
        self.counts.score(batch, plan, out, self._words_in(cells))

    def score_plain(self, X: Data, plan: OutputPlan, keep_single_precision: bool) -> Array | None:
        if type(X) is not list or len(X) != 1 or type(X[0]) is not str:
            return None
        analyser = self.reader.tokenisation.kernel
        if len(X[0]) * analyser.words_per_character > _MOST_PLAIN_WORDS:
            return None
        return self.counts.score_plain(self.reader.counts_of(analyser.count_one, X[0]), plan, False)


@dataclass(frozen=True)
class TextParameters(Parameters, record="text_parameters"):
    """`priors` are those of `counts`."""

    tokenisation: Tokenisation
    words: Annotated[Vocabulary, Length("features")]
    counts: MultinomialParameters | BernoulliParameters  # with a column for each word
    blank_estimator: Any  # unfitted, with the hyperparameters behind `counts`
    idf: Annotated[Floats, Shape("features", kinds="f", non_negative=True)] | None = None

    def check(self) -> None:
        if self.tokenisation.tfidf != (self.idf is not None):
            raise ValueError("the inverse document frequencies do not suit tfidf")

    @property
    def reader(self) -> DocumentReader:
        return DocumentReader(self.tokenisation, self.words, self.idf)

    @cached_property
    def vocabulary(self) -> dict[str, int]:
        return {self.words[column]: column for column in range(len(self.words))}

    def with_counts(self, counts: MultinomialParameters | BernoulliParameters) -> Self:
        return replace(self, priors=counts.priors, counts=counts)

    def with_priors(self, priors: Priors) -> Self:
        return self.with_counts(self.counts.with_priors(priors))

    def posterior_scoring(self) -> Scoring:
        return self._over_words(self.counts.posterior_scoring().scorer)

    def joint_scoring(self) -> Scoring:
        return self._over_words(self.counts.joint_scoring().scorer)

    def _over_words(self, counts: Scorer) -> Scoring:
        return Scoring(_TextScorer(counts, self.reader, counts.n_features, counts.n_classes))

    def contributions(self, rows: Documents, pair: ClassPair) -> Contributions:
        matrix = csr_array(rows.counts(0, rows.n_rows).take(), shape=(rows.n_rows, len(self.words)))
        counted = NumericReader("TextClassifier", accepts_sparse=True).read(matrix)
        return self.counts.contributions(counted, pair)._replace(names=self.words)
