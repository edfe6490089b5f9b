"""Classifying sequences with one Markov chain for each class."""

from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import logsumexp

from bayesfast import _kernels
from bayesfast._input.alphabet import Alphabet
from bayesfast._input.labelled import Axis, in_order, named_classes
from bayesfast._input.options import ARRAY, BOOLEAN, NON_NEGATIVE, NONE, PRIORS, Option, integer_from, one_of
from bayesfast._input.priors import log_of, normalised, read_priors
from bayesfast._input.sequences import SequenceReader, SequenceRows, Sequences
from bayesfast._kernels.trie import Trie
from bayesfast._model.base import BayesClassifier, Purpose, Tables, log_priors
from bayesfast._model.explanation import Pair, Parts, difference
from bayesfast._model.fitted import Attributes, Fitted, TooLittleData
from bayesfast._statistics.grams import ROOT, START, Grams, dense_step
from bayesfast._statistics.sample import Sample
from bayesfast._typing import Array, Codes, Data, Floats

__all__ = ["MarkovClassifier", "Sequences"]

# Dense tables may take this many cells whatever training saw, or this many for each cell that it did see.
_FREE_DENSE_CELLS, _DENSE_CELLS_PER_SEEN, _MAX_DENSE_CELLS = 1 << 16, 64, 1 << 27

_MAX_MATRIX_SYMBOLS = 1024

_TEXT = Option("a string", lambda value: isinstance(value, str | bytes))


class MarkovClassifier(BayesClassifier[Grams]):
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

    Examples
    --------
    >>> model = MarkovClassifier(alphabet="dna").fit(["ATATATTA", "GCGCGGCC"], ["AT-rich", "GC-rich"])
    >>> model.predict(["gcgNgc", "TATA"]).tolist()
    ['GC-rich', 'AT-rich']
    """

    alphabet_: Array
    class_count_: Floats
    class_prior_: Floats

    _options: ClassVar[dict[str, Option]] = {
        "order": integer_from(0),
        "alpha": NON_NEGATIVE,
        "alphabet": _TEXT | ARRAY | integer_from(1) | NONE,
        "priors": one_of("empirical", "uniform") | PRIORS | NONE,
        "start": one_of("first", "anywhere"),
        "smoothing": one_of("additive", "interpolated"),
        "both_strands": BOOLEAN,
    }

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
        """Turn sequences into codes once, to score or fit them many times."""
        rows: SequenceRows = self._reader(self._usable_state().attributes, fitting=False).read(X)
        return rows.through_kernel(SequenceRows.encoded)

    def score_samples(self, X: Data) -> Floats:
        """log p(x) for each known symbol, or 0 without any. A low value marks a sequence that fits no class."""
        predictor = self._predictor("joint")

        def per_symbol(rows: Any) -> Floats:
            known = np.concatenate([[], *(block[2] for block in rows.encoded_blocks(rows.blocks(), keep_codes=False))])
            joint = predictor.score_rows(rows.over(rows.alphabet), "scores")
            return np.where(known > 0, logsumexp(joint, axis=1) / np.maximum(known, 1), 0)

        return predictor.reader.read(X).through_kernel(per_symbol)

    def transition_matrix(self, symbols: Data = None) -> Floats:
        """P(next symbol | one symbol before it), indexed [class, symbol, next symbol], whatever the order.

        Parameters
        ----------
        symbols : list, optional
            The rows and columns to give, at most 1,024. By default, the whole alphabet.
        """
        attributes = self._usable_state().attributes
        alphabet, tables = attributes["symbols"], (attributes["log_probabilities"], attributes["log_escapes"])
        codes = alphabet.codes_of(alphabet if symbols is None else Alphabet.of(symbols))
        if len(codes) > _MAX_MATRIX_SYMBOLS or (codes == len(alphabet)).any():
            raise ValueError(
                f"symbols must be at most {_MAX_MATRIX_SYMBOLS} of the {len(alphabet)} in alphabet_. "
                "Choose some of those."
            )
        pairs, ends = (
            np.stack(np.meshgrid(codes, codes, indexing="ij"), axis=-1).ravel(),
            np.arange(1, len(codes) ** 2 + 1) * 2,
        )
        steps = [
            attributes["trie"].log_steps(
                pairs, ends, np.full(len(ends), k), *tables, False, attributes["interpolated"]
            )[1::2]
            for k in range(len(attributes["classes_"]))
        ]
        return np.exp(steps).reshape(len(steps), len(codes), len(codes))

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
        """
        symbols = Alphabet.given(alphabet)
        classes = named_classes(classes, priors, initial)
        by_class = Axis("classes", classes.tolist())
        by_symbol = Axis("symbols", symbols.symbols.tolist())
        initial = in_order(initial, "initial", by_class, by_symbol)
        transitions = in_order(transitions, "transitions", by_class, by_symbol, by_symbol)

        def build(model: Self, order: Codes, sorted_priors: Floats) -> Attributes:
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
            chains = _chains(symbols, trie, probabilities, np.ones_like(probabilities), interpolated=False)
            return chains | {"class_prior_": sorted_priors}

        return cls._from_attributes(priors, classes, build, alphabet=alphabet)

    def _reader(self, attributes: Attributes, *, fitting: bool) -> SequenceReader:
        if not fitting:
            return SequenceReader(attributes["symbols"])
        return SequenceReader(Alphabet.of([]) if self.alphabet is None else Alphabet.given(self.alphabet))

    def _describe(self, X: SequenceRows) -> Attributes:
        if not X.n_rows:
            raise ValueError("X has 0 sequences, but a minimum of 1 is required to fit.")
        return {"single_precision": False}

    def _collect(self, sample: Sample[SequenceRows]) -> Grams:
        if self.both_strands and self.alphabet is not None:
            sample.X.alphabet.complement_coder()
        return Grams.of(sample, int(self.order), learn_alphabet=self.alphabet is None)

    def _default_priors(self, weight: Floats) -> Floats | None:
        """Uniform priors count as chosen, so that calibration does not go back to counting records."""
        choice = ("empirical" if self.start == "first" else "uniform") if self.priors is None else self.priors
        return weight / weight.sum() if isinstance(choice, str) and choice == "empirical" else None

    def _estimate(self, statistics: Grams, known: Attributes) -> Attributes:
        """P(symbol | context) = (count + m × base) / (the context's total + m).

        Additive smoothing has m = αA and base = 1 / A, for an alphabet of size A. When interpolating, the base
        is the symbol's probability after the shorter context, and m = α × 2^(the context's length) × the kinds
        of symbol that follow it: Witten and Bell's rule, with each longer context needing twice the evidence.
        """
        weight, trie, size = statistics.weight, statistics.trie, len(statistics.alphabet)
        if (priors := self._default_priors(weight)) is None:
            is_uniform = self.priors is None or isinstance(self.priors, str)
            priors = normalised(1.0 * (weight > 0) if is_uniform else read_priors(self.priors, known["classes_"]))
        if not size:
            raise TooLittleData(
                "The training sequences hold no symbols. Add some that are not empty, or set the alphabet."
            )
        parent, _, shorter, depth = trie.nodes.T
        counts, totals, kinds = trie.totals(statistics.counts)
        interpolated = self.smoothing == "interpolated"
        mass: Any = self.alpha * size
        if interpolated:
            mass = np.maximum(kinds, 1, out=kinds) * (self.alpha * 2.0**depth)[:, None]
            mass[ROOT] = self.alpha * size
        totals += mass
        if not np.isfinite(totals[ROOT]).all():
            raise ValueError("The weighted counts and alpha sum to more than float64 holds. Divide them by a constant.")
        is_empty = totals == 0  # only with alpha=0, where the base is all that is left
        totals[is_empty] = 1
        escapes = np.where(is_empty, 1, mass / totals)
        probabilities = counts
        probabilities[ROOT] = 1 / size
        for level in range(1, trie.order + 2):
            grams = np.flatnonzero(depth == level)
            contexts, base = parent[grams], probabilities.take(shorter[grams], axis=0) if interpolated else 1 / size
            probabilities[grams] = (
                counts.take(grams, axis=0) / totals.take(contexts, axis=0) + escapes.take(contexts, axis=0) * base
            )
        chains = _chains(statistics.alphabet, trie, probabilities, escapes, interpolated=interpolated)
        return chains | {"class_count_": weight, "class_prior_": priors}

    def _tables(self, attributes: Attributes, purpose: Purpose) -> Tables:
        symbols, trie, log_probabilities = attributes["symbols"], attributes["trie"], attributes["log_probabilities"]
        affordable = min(max(_FREE_DENSE_CELLS, _DENSE_CELLS_PER_SEEN * log_probabilities.size), _MAX_DENSE_CELLS)
        scorer = _kernels.scoring.MarkovScorer(
            trie,
            log_probabilities,
            attributes["log_escapes"],
            log_priors(attributes["class_prior_"], attributes),
            symbols.coder,
            symbols.complement_coder() if self.both_strands else None,
            self.start == "first",
            attributes["interpolated"],
            dense_step(trie.order, symbols.coder.bits, log_probabilities.shape[1], affordable),
        )
        return Tables(scorer)

    def _contributions(self, attributes: Attributes, rows: SequenceRows, pair: Pair) -> Parts:
        """Each position's log-probability; with both strands, on each class's likelier one."""
        encoded, symbols = rows.over(rows.alphabet).encoded(), attributes["symbols"]
        ends, lengths = encoded.stops, encoded.stops - encoded.starts
        codes = np.append(np.arange(len(symbols)), -1).astype(np.int32)[encoded.codes]
        owners, tables = (
            np.repeat(np.arange(len(ends)), lengths),
            (attributes["log_probabilities"], attributes["log_escapes"]),
        )

        def steps(codes: Codes, classes: Array) -> Floats:
            return attributes["trie"].log_steps(
                codes, ends, classes, *tables, self.start == "first", attributes["interpolated"]
            )

        def terms(classes: Array) -> tuple[Floats, Floats]:
            forward, constant = steps(codes, classes), log_priors(attributes["class_prior_"], attributes)[classes]
            if not self.both_strands:
                return constant, forward
            mirror = (encoded.starts + ends - 1)[owners] - np.arange(len(codes))
            backward = steps(np.append(symbols.complements(), -1).astype(np.int32)[codes[mirror]], classes)[mirror]
            totals: list[Array] = [np.bincount(owners, strand, len(ends)) for strand in (forward, backward)]
            lead = difference(*totals)
            return constant + np.log1p(np.exp(-np.abs(lead))), np.where((lead >= 0)[owners], forward, backward)

        baseline, values = map(difference, terms(pair.target), terms(pair.versus))
        return Parts(baseline, np.split(values, ends[:-1])[: len(ends)], encoded)

    def _predictor(self, purpose: Purpose = "posterior") -> Any:
        return self._fitted.predictors.get("posterior") or super()._predictor()  # its scores are the joint ones

    def _assigned(self, fitted: Fitted, name: str, value: Any) -> Fitted:
        if name != "alphabet_":
            return fitted.with_(**{name: value})
        raise ValueError("alphabet_ cannot be assigned, since the counts refer to it. Set alphabet and call fit.")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = True
        tags.input_tags.two_d_array = False
        return tags


def _chains(symbols: Alphabet, trie: Trie, probabilities: Floats, escapes: Floats, *, interpolated: bool) -> Attributes:
    return {
        "alphabet_": symbols.symbols,
        "symbols": symbols,
        "trie": trie,
        "log_probabilities": log_of(probabilities),
        "log_escapes": log_of(escapes),
        "interpolated": interpolated,
    }


def _distributions(values: Data, name: str, shape: tuple[int, ...]) -> Floats:
    array = np.array(values, dtype=np.float64)
    if array.shape != shape:
        raise ValueError(f"{name} must have shape {shape}, by class and then by symbol; got {array.shape}.")
    if (faults := ~((array >= 0).all(axis=-1) & np.isclose(array.sum(axis=-1), 1, atol=1e-5))).any():
        where = np.argwhere(faults)[0].tolist()
        raise ValueError(f"{name}{where} must be non-negative probabilities that sum to 1; got {array[tuple(where)]}.")
    return array
