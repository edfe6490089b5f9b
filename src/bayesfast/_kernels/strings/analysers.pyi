from typing import Self

from bayesfast._kernels.input.batches import Batch
from bayesfast._kernels.strings.folding import Folding
from bayesfast._kernels.strings.vocabulary import Vocabulary
from bayesfast._kernels.strings.word_counter import WordCounter

MAX_NGRAM: int
UNSPACED_TAG: bytes
MARK_TAG: bytes
JOINER_TAG: bytes

class Analyser:
    def __new__(cls, folding: Folding, shortest: int, longest: int, *args: object, **kwargs: object) -> Self: ...
    @property
    def words_per_character(self) -> float: ...
    def count(self, batch: Batch, counter: WordCounter) -> None: ...
    def count_one(self, document: str, counter: WordCounter) -> None: ...

class WordAnalyser(Analyser):
    def __new__(cls, folding: Folding, shortest: int, longest: int, stop_words: Vocabulary, has_tags: bool) -> Self: ...

class CharacterAnalyser(Analyser):
    def __new__(cls, folding: Folding, shortest: int, longest: int, within_words: bool) -> Self: ...
