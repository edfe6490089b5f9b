"""A count model over the words of raw text."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any, Self

from scipy.sparse import csr_array

from bayesfast._input.documents import DocumentReader, Documents, Tokenisation, WordRows
from bayesfast._input.numeric import NumericReader
from bayesfast._kernels.input.batches import Batch
from bayesfast._kernels.score.output_plan import OutputPlan
from bayesfast._kernels.strings.vocabulary import Vocabulary
from bayesfast._parameters.base import Parameters
from bayesfast._parameters.contributions import ClassPair, Contributions
from bayesfast._parameters.counts import BernoulliParameters, MultinomialParameters
from bayesfast._parameters.priors import Priors
from bayesfast._records import Length
from bayesfast._scoring.predictor import Scoring
from bayesfast._scoring.scorers import Scorer
from bayesfast._typing import Array, Data

_CHARACTER_COST = 8.0  # rough nanoseconds
_CHARACTERS_PER_WORD = 8


@dataclass(frozen=True)
class _TextScorer:
    """A count model's scorer, with the cost of tokenising and a fast path for one document."""

    counts: Scorer
    reader: DocumentReader
    n_features: int
    n_classes: int

    def cost(self, count: float, cells: float) -> float:
        return _CHARACTER_COST * cells + self.counts.cost(count, cells / _CHARACTERS_PER_WORD)

    def score(self, batch: Batch, plan: OutputPlan, out: Array, cells: float) -> None:
        self.counts.score(batch, plan, out, cells / _CHARACTERS_PER_WORD)

    def score_plain(self, X: Data, plan: OutputPlan, keep_single_precision: bool) -> Array | None:
        if type(X) is not list or len(X) != 1 or type(X[0]) is not str:
            return None
        entries = self.reader.tokenisation.tokenizer.count_one(X[0], self.reader.words)
        return self.counts.score_plain(WordRows(*entries, (1, self.n_features)), plan, False)


@dataclass(frozen=True)
class TextParameters(Parameters, record="text_parameters"):
    """`priors` are those of `counts`."""

    tokenisation: Tokenisation
    words: Annotated[Vocabulary, Length("features")]
    counts: MultinomialParameters | BernoulliParameters  # with a column for each word
    blank_estimator: Any  # unfitted, with the hyperparameters behind `counts`

    @property
    def reader(self) -> DocumentReader:
        return DocumentReader(self.tokenisation, self.words)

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
        entries = rows.counts(0, rows.n_rows, self.words, grow=False)
        matrix = csr_array((entries.data, entries.indices, entries.indptr), shape=entries.shape)
        counted = NumericReader("TextClassifier", accepts_sparse=True).read(matrix)
        return self.counts.contributions(counted, pair)._replace(names=self.words)
