"""Reading FASTA and FASTQ files."""

import importlib.util
import itertools
import operator
import os
from collections.abc import Iterable, Iterator
from typing import TextIO

_BLOCK_CHARACTERS = 1 << 16
_COMMENT_MARKS = (";", "#")
_BYTE_ORDER_MARK = "\ufeff"  # decoding drops the first; files that were joined with `cat` have more


def open_text(path: str | os.PathLike[str]) -> TextIO:
    """Open a file of UTF-8, plain or compressed."""
    if not all(map(importlib.util.find_spec, ("Bio", "xopen"))):
        raise ImportError("Reading sequence files needs Biopython and xopen. Run: pip install biopython xopen")
    from xopen import xopen

    return xopen(os.fspath(path), "rt", encoding="utf-8-sig", threads=0)


class _NonEmptyLines:
    """A file's non-empty lines. They are split and counted a block at a time, which is much faster than one by one."""

    def __init__(self, file: TextIO) -> None:
        self._file = file
        self._n_split = 0
        self._unread: Iterator[str] = iter(())

    def __iter__(self) -> Iterator[str]:
        return filter(None, itertools.chain.from_iterable(self._blocks()))

    @property
    def number(self) -> int:
        """The line number of the last line yielded, counting from 1."""
        return self._n_split - operator.length_hint(self._unread)

    def _blocks(self) -> Iterator[Iterator[str]]:
        while block := self._file.read(_BLOCK_CHARACTERS):
            block += self._file.readline()
            if "\0" in block:
                raise ValueError("What follows has zero bytes, which text does not")
            lines = block.replace(_BYTE_ORDER_MARK, "").split("\n")
            if not lines[-1]:
                lines.pop()
            self._n_split += len(lines)
            self._unread = iter(lines)
            yield self._unread


class _LinesAsFile(itertools.chain):  # type: ignore[type-arg]
    """Lines, with the two methods of a text file that Biopython's FASTQ parser also calls."""

    def read(self, size: int) -> str:
        return ""  # Biopython only calls read(0), to tell text from bytes

    def readline(self) -> str:
        return next(self, "")


def _fasta_lines(lines: Iterable[str]) -> Iterator[str]:
    """Remove comments and white space, which Biopython would read as symbols. Refuse a header in mid-line."""
    for line in lines:
        if line[0] == ">":
            yield line
        elif ">" in line or ";" in line or "#" in line or "\t" in line or not line.isascii():
            line = line.lstrip()
            if line.startswith(">"):
                yield line
            elif not line.startswith(_COMMENT_MARKS) and (symbols := "".join(line.partition(";")[0].split())):
                if ">" in symbols:
                    raise ValueError(f"The header {line[line.index('>') :]!r:.60} needs a line break before it")
                yield symbols
        else:
            yield line


def _records(lines: Iterator[str]) -> Iterator[tuple[str, ...]]:
    """Each record's name and sequence, and in FASTQ its qualities. The first header tells the format."""
    from Bio.SeqIO.FastaIO import SimpleFastaParser
    from Bio.SeqIO.QualityIO import FastqGeneralIterator

    for line in map(str.lstrip, lines):
        if line.startswith(">"):
            return SimpleFastaParser(_fasta_lines(itertools.chain([line], lines)))
        if line.startswith("@"):
            # The parser wants a line of qualities even where the last read is empty.
            return FastqGeneralIterator(_LinesAsFile([line], lines, ["\n"]))
        if line and not line.startswith(_COMMENT_MARKS):
            raise ValueError(f"A record starts with '>' or '@', not with {line!r:.60}")
    return iter(())


def read_sequences(
    path: str | os.PathLike[str], *, batch_symbols: int = 1 << 22, batch_records: int = 1 << 14
) -> Iterator[tuple[list[str], list[str]]]:
    r"""Stream a FASTA or FASTQ file, plain or compressed, in batches of (names, sequences).

    Line ends, blank lines and wrapping make no difference, nor do FASTA's comments and spaces among its symbols.

    Parameters
    ----------
    path : str or path
        A file of UTF-8 or ASCII text.
    batch_symbols, batch_records : int
        A batch ends once it has this many symbols or records. A record is never split.

    Yields
    ------
    names : list of str
        The headers, without their `>` or `@`.
    sequences : list of str
        In upper case, so that soft-masked bases count like any others.

    Raises
    ------
    ValueError
        If the file is damaged or cut short. The message names the last whole record and the line.

    References
    ----------
    Cock, Fields, Goto, Heuer and Rice (2010), Nucleic Acids Research 38, 1767-1771: the FASTQ format.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = (path := pathlib.Path(folder, "reads.fasta")).write_text(">first\nacgt\nAC\n")
    ...     list(read_sequences(path))
    [(['first'], ['ACGTAC'])]
    """
    names: list[str] = []
    sequences: list[str] = []
    n_symbols = 0
    n_yielded = 0
    with open_text(path) as file:
        lines = _NonEmptyLines(file)
        try:
            for record in _records(iter(lines)):
                sequence = record[1]
                if not sequence.isascii():
                    stray = next(symbol for symbol in sequence if not symbol.isascii())
                    raise ValueError(f"The sequence of {record[0]!r:.60} has {stray!r}, which is not ASCII")
                names.append(record[0])
                sequences.append(sequence.upper())
                n_symbols += len(sequence)
                if n_symbols >= batch_symbols or len(names) >= batch_records:
                    n_yielded += len(names)
                    yield names, sequences
                    names, sequences, n_symbols = [], [], 0
        except MemoryError:
            raise
        except Exception as error:  # each decompressor has an error type of its own
            raise ValueError(
                f"{os.fspath(path)} could not be read after record {n_yielded + len(names)}, having reached line "
                f"{lines.number}: {str(error).rstrip('.')}. Check that it is a whole FASTA or FASTQ file, in UTF-8."
            ) from error
    if names:
        yield names, sequences
