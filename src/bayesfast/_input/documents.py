"""Raw text, as rows of word counts that are made a block at a time."""

import functools
import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Self, TypeVar

import numpy as np

from bayesfast._input.sources import ChunkedSequences, blocks_of, extent_of, items_of, source_of
from bayesfast._kernels.input import batches, sequence_views
from bayesfast._kernels.strings.tokens import Folding, Tokenizer
from bayesfast._kernels.strings.vocabulary import Vocabulary
from bayesfast._records import Record
from bayesfast._typing import Array, Codes, Data, Floats

Result = TypeVar("Result")

_NOT_IN_WORDS = re.compile(r"\W")


@functools.cache
def folding(lowercase: bool, strip_accents: str | None) -> Folding:
    """Lowercasing and accent stripping, as a table that the tokenizer fills one character at a time.

    Only a capital sigma depends on its neighbours, since it has another lowercase form at the end of a word.
    """

    def fold(character: str) -> tuple[bytes, bool, bool]:
        text = character.lower() if lowercase else character
        if strip_accents:
            is_kept = str.isascii if strip_accents == "ascii" else lambda part: not unicodedata.combining(part)
            text = "".join(filter(is_kept, unicodedata.normalize("NFKD", text)))
        # That rule needs Unicode's properties "cased" and "case-ignorable". Python does not expose them, but they
        # show in how it lowers a sigma after the character.
        ends_word = [f"{before}{character}Σ".lower()[-1] == "ς" for before in ("", "A")]
        return _NOT_IN_WORDS.sub(" ", text).encode(), ends_word[0], ends_word[1] and not ends_word[0]

    return Folding(fold, lowercase)


class WordRows(NamedTuple):
    """Word counts, with those attributes of a CSR matrix that the scorers' fast path reads."""

    data: Floats
    indices: Codes
    indptr: Array
    shape: tuple[int, int]
    format: str = "csr"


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
class Tokenisation(Record, record="tokenisation"):
    """How words are found. The first batch fixes it, since the counts depend on it."""

    lowercase: bool
    ngram_range: tuple[int, int]
    stop_words: tuple[str, ...]  # sorted
    strip_accents: Literal["ascii", "unicode"] | None

    @functools.cached_property
    def tokenizer(self) -> Tokenizer:
        return Tokenizer(folding(self.lowercase, self.strip_accents), Vocabulary(self.stop_words), *self.ngram_range)


@dataclass(frozen=True)
class DocumentReader:
    tokenisation: Tokenisation
    words: Vocabulary
    takes_plain_arrays: bool = True

    def read(self, X: Data) -> "Documents":
        return Documents(self, source_of(X, only_text=True))


class Documents:
    single_precision = False
    max_block_rows = 1 << 13

    def __init__(self, reader: DocumentReader, source: Any) -> None:
        self.reader = reader
        self.source = source
        self.n_rows, self.size = extent_of(source)

    def blocks(self) -> list[tuple[int, int]]:
        return blocks_of(self.n_rows, self.size, self.max_block_rows)

    def counts(self, start: int, stop: int, words: Vocabulary, *, grow: bool) -> WordRows:
        symbol_counts = np.zeros(2, np.int64)
        if isinstance(self.source, ChunkedSequences):
            batch = self.source.batch(start, stop, symbol_counts)
        else:
            items = items_of(self.source, start, stop)
            if set(map(type, items)) != {str}:
                items = [_as_text(document, row) for row, document in enumerate(items, start)]
            batch = sequence_views.from_objects(items, start, symbol_counts, {})
        return WordRows(*self.reader.tokenisation.tokenizer.count(batch, words, grow), (stop - start, len(words)))

    def rows(self, start: int, stop: int) -> batches.Batch:
        data, indices, indptr, shape, _ = self.counts(start, stop, self.reader.words, grow=False)
        return batches.from_csr(data, indices, indptr, *shape, start)

    def run_checked(self, job: Callable[[Self], Result]) -> Result:
        try:
            return job(self)
        except batches.BadRow as error:
            raise ValueError(f"Row {error.args[0]} of X is impossible under every class. Fit with alpha > 0.") from None
