"""How text becomes words or character n-grams. Python's Unicode tables say what each character is."""

import functools
import re
import unicodedata
from dataclasses import dataclass
from typing import Literal

from bayesfast._kernels.strings import analysers
from bayesfast._kernels.strings.folding import Folding
from bayesfast._kernels.strings.vocabulary import Vocabulary
from bayesfast._records import Record

type AnalyserName = Literal["auto", "word", "char", "char_wb"]

_WORD_CHARACTER = re.compile(r"\w")
_JOINERS = "\u200c\u200d"
_EMOJI_SELECTORS = "\ufe0e\ufe0f"  # Unicode files them under marks, but they only choose how a symbol is drawn
_UNSPACED_SCRIPTS = re.compile(
    "["
    "\u0e00-\u0eff"  # Thai and Lao
    "\u1000-\u109f\ua9e0-\ua9ff\uaa60-\uaa7f"  # Myanmar
    "\u1780-\u17ff"  # Khmer
    "\u3005-\u30ff\u31f0-\u31ff\uff66-\uff9f\U0001aff0-\U0001b16f"  # kana, and the signs that repeat a character
    "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"  # Han
    "]"
)


def _auto_tag(character: str) -> bytes | None:
    """What the "auto" analyser is told about a character. None if it is no part of any word."""
    if _WORD_CHARACTER.match(character):
        return analysers.UNSPACED_TAG if _UNSPACED_SCRIPTS.match(character) and not character.isdecimal() else b""
    if unicodedata.category(character).startswith("M") and character not in _EMOJI_SELECTORS:
        return analysers.MARK_TAG
    return analysers.JOINER_TAG if character in _JOINERS else None


def _as_read_by(analyser: AnalyserName, character: str) -> bytes:
    """The character in UTF-8, or a space if it separates words."""
    encoded = character.encode("utf-8", "surrogatepass")
    if analyser == "auto":
        return b" " if (tag := _auto_tag(character)) is None else tag + encoded
    if analyser == "word":
        return encoded if _WORD_CHARACTER.match(character) else b" "
    return b" " if analyser == "char_wb" and character.isspace() else encoded


@functools.cache
def _folding(analyser: AnalyserName, lowercase: bool, strip_accents: str | None) -> Folding:
    """Lowercasing and accent stripping, as a table that the analyser fills one character at a time.

    Only a capital sigma depends on its neighbours, since it has another lowercase form at the end of a word.
    """

    def fold(character: str) -> tuple[bytes, bool, bool]:
        text = character.lower() if lowercase else character
        if strip_accents:
            is_kept = str.isascii if strip_accents == "ascii" else lambda part: not unicodedata.combining(part)
            text = "".join(filter(is_kept, unicodedata.normalize("NFKD", text)))
        # That rule needs Unicode's properties "cased" and "case-ignorable". Python does not expose them, but they
        # show in how it lowers a sigma after the character.
        is_cased = f"{character}Σ".lower()[-1] == "ς"
        is_ignorable = not is_cased and f"A{character}Σ".lower()[-1] == "ς"
        return b"".join([_as_read_by(analyser, part) for part in text]), is_cased, is_ignorable

    return Folding(fold, lowercase)


@dataclass(frozen=True)
class Tokenisation(Record, record="tokenisation"):
    """How words are found and counted. The first batch fixes it, since the counts depend on it.

    Here and in all that follows, a word is whatever the analyser finds, which may be an n-gram.
    """

    analyzer: AnalyserName
    lowercase: bool
    ngram_range: tuple[int, int]
    stop_words: tuple[str, ...]  # sorted
    strip_accents: Literal["ascii", "unicode"] | None
    binary: bool = False
    tfidf: bool = False

    def check(self) -> None:
        if not 1 <= self.ngram_range[0] <= self.ngram_range[1] <= analysers.MAX_NGRAM:
            raise ValueError("the range of n-grams is impossible")

    @functools.cached_property
    def kernel(self) -> analysers.Analyser:
        folding = _folding(self.analyzer, self.lowercase, self.strip_accents)
        if self.analyzer in ("char", "char_wb"):
            return analysers.CharacterAnalyser(folding, *self.ngram_range, self.analyzer == "char_wb")
        return analysers.WordAnalyser(folding, *self.ngram_range, Vocabulary(self.stop_words), self.analyzer == "auto")
