"""Refusing a Markov model that cannot fit in memory, before its n-grams are counted.

Each large allocation is checked again as it is made. This check saves the wait for that.
"""

import math

from bayesfast._input.sequences import SequenceRows
from bayesfast._kernels.fit import ngram_survey
from bayesfast._kernels.input.batches import Batch
from bayesfast._kernels.strings.trie import HIGHEST_ORDER, Trie, require_room
from bayesfast._memory import has_memory
from bayesfast._statistics.batch import LabelledBatch

# At the peak of a fit. Both are a tenth or more below the least that it takes, which covers the survey's error.
_BYTES_PER_NGRAM = 90
_BYTES_PER_CELL = 20


def _least_bytes(n_ngrams: float, n_cells: float) -> float:
    return n_ngrams * _BYTES_PER_NGRAM + n_cells * _BYTES_PER_CELL


def require_supported_order(order: int, n_symbols: int, n_classes: int) -> None:
    if order > HIGHEST_ORDER:
        raise ValueError(
            f"order={order} is above the limit of {HIGHEST_ORDER}: a full table of its contexts would need "
            f"10^{(order + 1) * math.log10(max(n_symbols, 2)) + math.log10(8 * n_classes):.0f} bytes of memory. "
            "Lower the order."
        )


class SizeCheck:
    """Surveys all of a batch's n-grams, once, if it turns out so long that they might not fit."""

    def __init__(self, batch: LabelledBatch[SequenceRows], order: int) -> None:
        self._batch = batch
        self._order = order
        self._length = 0  # of the blocks so far
        self._harmless_length = -1.0

    def before_counting(self, block: Batch, trie: Trie, n_cells: int) -> None:
        """The trie and that many cells hold the earlier blocks."""
        self._length += ngram_survey.total_length(block)
        length = max(self._length, self._batch.X.size)  # the size is only a guess, from a few rows
        if length <= self._harmless_length:
            return
        # There are no more n-grams of one length than positions in the data, nor than strings of that length.
        self._harmless_length = 2 * length
        strings = [len(self._batch.X.alphabet) ** (level + 1) for level in range(self._order + 1)]
        most = (sum(min(n * copies, 2 * length) for n in strings) for copies in (1, self._batch.n_classes))
        if not has_memory(_least_bytes(*most)):
            self._harmless_length = math.inf
            self._survey(held=2 * _least_bytes(len(trie), n_cells))  # a trie may be half empty

    def _survey(self, held: float) -> None:
        def require_room_for(n_ngrams: float, n_cells: float) -> None:
            require_room(_least_bytes(n_ngrams, n_cells) - held, self._order)

        rows = self._batch.X
        survey = ngram_survey.NgramSurvey(self._order, rows.alphabet.coder, require_room_for)
        for block in rows.blocks():
            survey.add(rows.rows(*block), self._batch.codes, self._batch.weights)
