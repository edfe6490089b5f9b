"""The symbols that a sequence model knows."""

import functools
import numbers
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

import numpy as np

from bayesfast._input.labels import show_labels
from bayesfast._kernels.strings.symbols import Coder
from bayesfast._records import Length, Record, Shape
from bayesfast._typing import Array, Codes

MAX_SYMBOLS = 1 << 26

_NAMED = {"dna": "ACGT", "protein": "ACDEFGHIKLMNPQRSTVWY"}
_COMPLEMENTS = [dict(zip(bases, bases[::-1], strict=True)) for bases in ("ACGT", "ACGU", "acgt", "acgu")]


@dataclass(frozen=True, eq=False)
class Alphabet(Record, record="alphabet"):
    # All strings (as objects) or all int64.
    symbols: Annotated[Array, Shape("symbols", kinds="iO"), Length("symbols", distinct=True)]
    name: Literal["dna", "protein"] | None = None

    def check(self) -> None:
        if self.of(self.symbols.tolist()).symbols.dtype != self.symbols.dtype:
            raise ValueError("the symbols have the wrong dtype")

    @classmethod
    def of(cls, symbols: Iterable[Any]) -> Self:
        listed = list(symbols)
        if all(isinstance(symbol, str) for symbol in listed):
            return cls(np.array([str.__str__(symbol) for symbol in listed], dtype=object))
        if all(isinstance(symbol, numbers.Integral) and 0 <= int(symbol) < 2**63 for symbol in listed):
            return cls(np.array(listed, dtype=np.int64))
        raise ValueError(f"Symbols must be all strings or all non-negative integers; got {show_labels(listed)}.")

    @classmethod
    def given(cls, alphabet: Any) -> Self:
        """The alphabet that the `alphabet` hyperparameter describes: a name, a size or the symbols."""
        if isinstance(alphabet, bytes):
            alphabet = alphabet.decode("latin-1")
        if isinstance(alphabet, str) and alphabet.lower() in _NAMED:
            return cls(cls.of(_NAMED[alphabet.lower()]).symbols, "dna" if alphabet.lower() == "dna" else "protein")
        if (size := int(alphabet) if isinstance(alphabet, numbers.Integral) else len(alphabet)) > MAX_SYMBOLS:
            raise ValueError(
                f"An alphabet of {size} symbols is above the limit of {MAX_SYMBOLS}. Let fit learn those in use."
            )
        result = cls(np.arange(size, dtype=np.int64)) if isinstance(alphabet, numbers.Integral) else cls.of(alphabet)
        if not len(result) or (
            not isinstance(alphabet, numbers.Integral) and len(set(result.symbols.tolist())) < len(result)
        ):
            raise ValueError(f"alphabet must list one or more symbols, each once; got {show_labels(result.symbols)}.")
        return result

    def __len__(self) -> int:
        return len(self.symbols)

    @property
    def is_text(self) -> bool:
        return self.symbols.dtype == object

    @functools.cached_property
    def index(self) -> dict[str, int]:
        """The code of each string symbol, and of each other way to write one."""
        codes = {symbol: code for code, symbol in enumerate(self.symbols.tolist())} if self.is_text else {}
        if self.name == "dna":
            codes["U"] = codes["T"]
        return codes | {symbol.lower(): code for symbol, code in codes.items()} if self.name else codes

    @functools.cached_property
    def coder(self) -> Coder:
        return self._coder_to(np.arange(len(self)))

    def _coder_to(self, new_codes: Array) -> Coder:
        """A coder that gives symbol i the code `new_codes[i]`.

        It maps characters, integers and existing codes. An integer in the input is a symbol if the alphabet consists
        of integers, and otherwise a position in the alphabet.
        """
        characters = {ord(symbol): code for symbol, code in self.index.items() if len(symbol) == 1}
        codes = np.arange(len(self))
        maps = [
            (list(characters), list(characters.values())),
            (codes if self.is_text else self.symbols, codes),
            (codes, codes),
        ]
        return Coder(len(self), [(values, new_codes[np.asarray(old, np.intp)]) for values, old in maps])

    def complement_coder(self) -> Coder:
        return self._coder_to(self.complements())

    def complements(self) -> Array:
        """The code of each base's partner."""
        symbols = self.symbols.tolist()
        for pairs in _COMPLEMENTS:
            if set(pairs) <= set(symbols) <= {*pairs, "N", "n"}:
                return np.array([self.index[pairs.get(symbol, symbol)] for symbol in symbols])
        raise ValueError(
            "both_strands=True needs the bases A, C, G and T, "
            f"but the alphabet {show_labels(symbols)} has no complement. "
            "Set alphabet='dna'."
        )

    def codes_of(self, other: Self) -> Codes:
        """This alphabet's code for each of the other's symbols. A symbol that it lacks gets `len(self)`."""
        index = self.index if self.is_text else {symbol: code for code, symbol in enumerate(self.symbols.tolist())}
        return np.array([index.get(symbol, len(self)) for symbol in other.symbols.tolist()], dtype=np.int32)

    def equals(self, other: Self) -> bool:
        return self is other or np.array_equal(self.symbols, other.symbols)

    def union(self, other: Self) -> Self:
        if self.equals(other):
            return self
        return self.learnt({*self.symbols.tolist(), *other.symbols.tolist()})

    @classmethod
    def learnt(cls, symbols: Iterable[Any]) -> Self:
        return cls(np.sort(cls.of(symbols).symbols))
