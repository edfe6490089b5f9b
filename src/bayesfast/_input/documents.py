"""Raw text, as rows of word counts that are made a block at a time."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from bayesfast._input.sources import ChunkedSequences, extent_of, items_of, source_of
from bayesfast._input.tokenisation import Tokenisation
from bayesfast._kernels.input import batches, sequence_views
from bayesfast._kernels.strings.vocabulary import Vocabulary
from bayesfast._kernels.strings.word_counter import WordCounter
from bayesfast._typing import Data, Floats

_BLOCK_ROWS = 1 << 13
_BLOCK_WORDS = 1 << 18  # so that a block's counts are still in the cache when they are scored


def _as_text(document: Any, row: int) -> str:
    if isinstance(document, str):
        return document
    if not isinstance(document, bytes):
        raise ValueError(
            f"Row {row} of X is {document!r:.40}, which is null or not a string. Use '' for a missing document."
        )
    try:
        return document.decode()
    except UnicodeDecodeError as error:
        raise ValueError(f"Row {row} of X is bytes that are not UTF-8 ({error}). Decode it first.") from None


@dataclass(frozen=True)
class DocumentReader:
    tokenisation: Tokenisation
    words: Vocabulary
    idf: Floats | None = None
    takes_plain_arrays: bool = True

    def read(self, X: Data) -> Documents:
        return Documents(self, source_of(X, only_text=True))

    def counts_of(self, count: Callable[[Any, WordCounter], None], documents: Any) -> WordCounter:
        """The rows to score, from one of the analyser's methods and its argument."""
        counter = WordCounter(self.words, False, self.tokenisation.binary)
        count(documents, counter)
        if self.idf is not None:
            counter.weigh(self.idf)
        return counter


class Documents:
    single_precision = False

    def __init__(self, reader: DocumentReader, source: Any) -> None:
        self.reader = reader
        self.source = source
        self.n_rows, self.size = extent_of(source)
        n_words = max(self.size * reader.tokenisation.kernel.words_per_character, 1)
        self.max_block_rows = max(1, min(_BLOCK_ROWS, int(_BLOCK_WORDS * self.n_rows / n_words)))

    def texts(self, start: int, stop: int) -> batches.Batch:
        symbol_counts = np.zeros(2, np.int64)
        if isinstance(self.source, ChunkedSequences):
            return self.source.batch(start, stop, symbol_counts)
        items = items_of(self.source, start, stop)
        if set(map(type, items)) != {str}:
            items = [_as_text(document, row) for row, document in enumerate(items, start)]
        return sequence_views.from_objects(items, start, symbol_counts, {})

    def counts(self, start: int, stop: int) -> WordCounter:
        return self.reader.counts_of(self.reader.tokenisation.kernel.count, self.texts(start, stop))

    def rows(self, start: int, stop: int) -> batches.Batch:
        return batches.from_csr(*self.counts(start, stop).take(), stop - start, len(self.reader.words), start)

    def run_checked[Result](self, job: Callable[[Self], Result]) -> Result:
        try:
            return job(self)
        except batches.BadRow as error:
            raise ValueError(f"Row {error.args[0]} of X is impossible under every class. Fit with alpha > 0.") from None
