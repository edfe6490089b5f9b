"""Classifying sequences with one Markov chain for each class."""

from typing import Any, Self

import numpy as np
from scipy.special import logsumexp

from bayesfast._core.attributes import (
    BY_CLASS,
    FixedAttribute,
    Hyperparameter,
    PriorAttribute,
    StatisticAttribute,
)
from bayesfast._core.classifier import BayesClassifier
from bayesfast._core.state import FittedState, Schema, Summary
from bayesfast._errors import TooLittleData
from bayesfast._input.alignment import Axis, in_order, named_classes
from bayesfast._input.alphabet import Alphabet
from bayesfast._input.constraints import (
    ARRAY,
    BOOLEAN,
    NON_NEGATIVE,
    NONE,
    PRIORS,
    Constraint,
    integer_from,
    one_of,
)
from bayesfast._input.priors import log_of
from bayesfast._input.sequences import SequenceReader, SequenceRows, Sequences
from bayesfast._kernels.input.batches import BadRow
from bayesfast._kernels.strings.trie import Trie
from bayesfast._memory import require_memory
from bayesfast._parameters.chains import Chains
from bayesfast._parameters.markov import MarkovParameters
from bayesfast._parameters.priors import Priors
from bayesfast._scoring.predictor import Predictor
from bayesfast._statistics.batch import LabelledBatch
from bayesfast._statistics.ngrams import ROOT, START, NgramCounts
from bayesfast._threads import row_blocks
from bayesfast._typing import Array, Data, Floats, Positions

__all__ = ["MarkovClassifier", "Sequences"]

_MAX_MATRIX_SYMBOLS = 1024
_BLOCK_SCORES = 1 << 20  # that score_samples holds at once

_TEXT = Constraint("a string", lambda value: isinstance(value, str | bytes))


class MarkovClassifier(BayesClassifier[NgramCounts, MarkovParameters]):
    """A Markov chain for each class, over characters, tokens or integer codes.

    X holds one sequence for each row: a list or a column of strings, of token lists or of integer arrays, a 2-D
    array, or what `encode` returns. A symbol outside the alphabet adds nothing, and the context restarts after it.

    Parameters
    ----------
    order : int, default=1
        How many earlier symbols each symbol depends on, up to 32.
    alpha : float, default=1.0
        Added to every count.
    alphabet : str, list or int, optional
        The symbols, the number of integer codes, "dna" or "protein". These two ignore letter case, and "dna"
        reads U as T. By default, the symbols of the training data in sorted order.
    priors : "empirical", "uniform", array-like of shape (n_classes,) or mapping, optional
        "empirical" takes the classes' shares of the training sequences, and is the default with `start="first"`.
        With "anywhere" the default is "uniform", since the number of pieces that a reference comes in says
        nothing about how common it is.
    start : {"first", "anywhere"}, default="first"
        Learn a sequence's first symbols from how training sequences begin, or from all their positions.
        Use "anywhere" for fragments, such as reads.
    smoothing : {"additive", "interpolated"}, default="additive"
        Pull each context's probabilities toward uniform ones, or toward those of its shorter context.
    both_strands : bool, default=False
        Average the likelihoods of a DNA sequence and of its reverse complement.

    Attributes
    ----------
    alphabet_ : ndarray
        The symbols, in the order of their codes.
    class_count_, class_prior_ : ndarray of shape (n_classes,)
        The total weight and the prior of each class.

    References
    ----------
    Durbin, Eddy, Krogh and Mitchison (1998), "Biological sequence analysis", chapter 3.

    Examples
    --------
    >>> model = MarkovClassifier(alphabet="dna").fit(["ATATATTA", "GCGCGGCC"], ["AT-rich", "GC-rich"])
    >>> model.predict(["gcgNgc", "TATA"]).tolist()
    ['GC-rich', 'AT-rich']
    """

    order = Hyperparameter(integer_from(0))
    alpha = Hyperparameter(NON_NEGATIVE)
    alphabet = Hyperparameter(_TEXT | ARRAY | integer_from(1) | NONE)
    priors = Hyperparameter(one_of("empirical", "uniform") | PRIORS | NONE)
    start = Hyperparameter(one_of("first", "anywhere"), field="start")
    smoothing = Hyperparameter(one_of("additive", "interpolated"))
    both_strands = Hyperparameter(BOOLEAN, field="both_strands")

    alphabet_ = FixedAttribute[Array]("alphabet.symbols", "Set alphabet and call fit.")
    class_count_ = StatisticAttribute[Floats]("weight", BY_CLASS)
    class_prior_ = PriorAttribute()

    def __init__(
        self,
        order: int = 1,
        *,
        alpha: float = 1.0,
        alphabet: Data = None,
        priors: Data = None,
        start: str = "first",
        smoothing: str = "additive",
        both_strands: bool = False,
    ) -> None:
        self.order = order
        self.alpha = alpha
        self.alphabet = alphabet
        self.priors = priors
        self.start = start
        self.smoothing = smoothing
        self.both_strands = both_strands

    def encode(self, X: Data) -> Sequences:
        """Turn sequences into codes once, to score or fit them many times.

        Parameters
        ----------
        X : sequences, in any form that `fit` takes

        Returns
        -------
        Sequences
        """
        rows = SequenceReader(self._fitted_state().usable_parameters.alphabet).read(X)
        return rows.run_checked(SequenceRows.encoded)

    def score_samples(self, X: Data) -> Floats:
        """How well each sequence fits any class. A low value marks one that fits none.

        Parameters
        ----------
        X : sequences, in any form that `fit` takes

        Returns
        -------
        ndarray of shape (n_samples,)
            log p(x) for each known symbol, or 0 for a sequence without any.
        """
        predictor = self._joint_predictor()

        def per_symbol(rows: Any) -> Floats:
            known = np.concatenate([[], *(block[2] for block in rows.encoded_blocks(rows.blocks(), keep_codes=False))])
            evidence = _log_evidence(predictor, rows.over(rows.alphabet))
            return np.where(known > 0, evidence / np.maximum(known, 1), 0)

        return predictor.reader.read(X).run_checked(per_symbol)

    def _joint_predictor(self) -> Predictor:
        return self._predictor()  # its scores leave nothing out, and its tables can be large

    def transition_matrix(self, symbols: Data = None) -> Floats:
        """P(next symbol | one symbol before it), indexed [class, symbol, next symbol], whatever the order.

        Parameters
        ----------
        symbols : list, optional
            The rows and columns to give, at most 1,024. By default, the whole alphabet.

        Returns
        -------
        ndarray of shape (n_classes, n_symbols, n_symbols)
        """
        return self._transitions(symbols, np.arange(len(self.classes_)))

    def _transitions(self, symbols: Data, classes: Array) -> Floats:
        """The matrices of the classes at these positions."""
        parameters = self._fitted_state().usable_parameters
        alphabet = parameters.alphabet
        codes = alphabet.codes_of(alphabet if symbols is None else Alphabet.of(symbols))
        if len(codes) > _MAX_MATRIX_SYMBOLS or (codes == len(alphabet)).any():
            raise ValueError(
                f"symbols must be at most {_MAX_MATRIX_SYMBOLS} of the {len(alphabet)} in alphabet_. "
                "Choose some of those."
            )
        require_memory(
            8 * len(classes) * len(codes) ** 2,
            f"A transition matrix of {len(codes)} symbols for {len(classes)} classes",
            "Choose fewer with symbols=.",
        )
        pairs = np.stack(np.meshgrid(codes, codes, indexing="ij"), axis=-1).ravel()
        ends = np.arange(1, len(codes) ** 2 + 1) * 2
        steps = np.empty((len(classes), len(ends)))
        for row, k in enumerate(classes):
            steps[row] = parameters.log_steps(pairs, ends, np.full(len(ends), k, np.intp), from_start=False)[1::2]
        return np.exp(steps, out=steps).reshape(len(steps), len(codes), len(codes))

    @classmethod
    def from_parameters(
        cls, initial: Data, transitions: Data, priors: Data, alphabet: Data, classes: Data = None
    ) -> Self:
        """A first-order model with known probabilities, ready to score.

        Parameters
        ----------
        initial : array-like of shape (n_classes, n_symbols)
            The first symbol's probabilities. They also apply after an unknown symbol.
        transitions : array-like of shape (n_classes, n_symbols, n_symbols)
            P(next symbol | symbol), with a row for each symbol.
        priors : array-like of shape (n_classes,) or mapping
        alphabet : str, list or int
            The symbols, in the order of the arrays.
        classes : array-like of shape (n_classes,), optional
            The labels of the rows above. By default, those of `priors` or `initial`, or else 0, 1, 2, ...
            `classes_` is sorted, as after `fit`.

        Returns
        -------
        MarkovClassifier
            It has no statistics, so it cannot go on with `partial_fit`.
        """
        symbols = Alphabet.given(alphabet)
        classes = named_classes(classes, priors, initial)
        by_class = Axis("classes", classes.tolist())
        by_symbol = Axis("symbols", symbols.symbols.tolist())
        initial = in_order(initial, "initial", by_class, by_symbol)
        transitions = in_order(transitions, "transitions", by_class, by_symbol, by_symbol)

        def build(order: Positions, sorted_priors: Priors) -> MarkovParameters:
            size = len(symbols)
            first = _distributions(initial, "initial", (len(order), size))[order].T
            following = (
                _distributions(transitions, "transitions", (len(order), size, size))[order].reshape(len(order), -1).T
            )
            trie, codes = Trie(1), np.arange(size, dtype=np.int32)
            singles = trie.extend(np.full(size, ROOT, np.int32), codes)[0]
            openings = trie.extend(np.full(size, START, np.int32), codes)[0]
            pairs = trie.extend(np.repeat(singles, size), np.tile(codes, size))[0]
            probabilities = np.ones((len(trie), len(order)))
            probabilities[singles], probabilities[openings], probabilities[pairs] = first, first, following
            logs = log_of(probabilities)
            chains = Chains.from_logs(trie, logs, np.zeros(logs.shape), size, interpolated=False)
            return MarkovParameters(sorted_priors, symbols, chains, start="first", both_strands=False)

        return cls(alphabet=alphabet)._from_parameters(priors, classes, build)

    def _training_reader(self, earlier: Summary[NgramCounts] | None) -> SequenceReader:
        return SequenceReader(Alphabet.of([]) if self.alphabet is None else Alphabet.given(self.alphabet))

    def _scoring_reader(self, state: FittedState[NgramCounts, MarkovParameters], n_features: int) -> SequenceReader:
        return SequenceReader(state.usable_parameters.alphabet)

    def _describe(self, rows: SequenceRows, classes: Array) -> Schema:
        if not rows.n_rows:
            raise ValueError("X has 0 sequences, but a minimum of 1 is required to fit.")
        return Schema(classes)

    def _collect(self, batch: LabelledBatch[SequenceRows]) -> NgramCounts:
        if self.both_strands and self.alphabet is not None:
            batch.X.alphabet.complement_coder()
        return NgramCounts.of(batch, int(self.order), learn_alphabet=self.alphabet is None)

    def _learns_from_references(self) -> bool:
        return self.start == "anywhere" and not (isinstance(self.priors, str) and self.priors == "empirical")

    def _requested_priors(self) -> Data:
        if self.priors is not None:
            return self.priors
        return "empirical" if self.start == "first" else "uniform"

    def _estimate(self, summary: Summary[NgramCounts], priors: Priors) -> MarkovParameters:
        ngrams, interpolated = summary.statistics, self.smoothing == "interpolated"
        if not len(ngrams.alphabet):
            raise TooLittleData(
                "The training sequences hold no symbols. Add some that are not empty, or set the alphabet."
            )
        chains = Chains.smoothed(ngrams, float(self.alpha), interpolated=interpolated)
        return MarkovParameters(priors, ngrams.alphabet, chains, self.start, self.both_strands)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = True
        tags.input_tags.two_d_array = False
        return tags


def _log_evidence(predictor: Predictor, rows: SequenceRows) -> Floats:
    """log p(x), a block of rows at a time, since all their scores for many classes may not fit in memory."""
    blocks = row_blocks(rows.n_rows, _BLOCK_SCORES / predictor.scorer.n_classes)
    encoded = rows.encoded() if len(blocks) > 1 else None
    evidence = np.empty(rows.n_rows)
    for start, stop in blocks:
        block = rows if encoded is None else SequenceRows(encoded[start:stop], rows.alphabet)
        try:
            evidence[start:stop] = logsumexp(predictor.score_rows(block, "scores"), axis=1)
        except BadRow as error:
            raise BadRow(start + error.args[0]) from None
    return evidence


def _distributions(values: Data, name: str, shape: tuple[int, ...]) -> Floats:
    array = np.array(values, dtype=np.float64)
    if array.shape != shape:
        raise ValueError(f"{name} must have shape {shape}, by class and then by symbol; got {array.shape}.")
    if (faults := ~((array >= 0).all(axis=-1) & np.isclose(array.sum(axis=-1), 1, atol=1e-5))).any():
        where = np.argwhere(faults)[0].tolist()
        raise ValueError(f"{name}{where} must be non-negative probabilities that sum to 1; got {array[tuple(where)]}.")
    return array
