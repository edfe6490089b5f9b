"""Reading sequence files. Needs the `io` extra."""

import codecs
import io
import os
import re
from collections.abc import Iterator
from typing import Any, BinaryIO

__all__ = ["read_sequences"]

_CHUNK_BYTES = 1 << 18
_BLANK_LINE = re.compile(rb"(?m)^[ \t\r]*(\n|\Z)")
_TRAILING_SPACE = re.compile(rb"(?<![ \t])[ \t]++(?=\r?\n|\Z)")
_EMPTY_READ = re.compile(rb"(?m)^(@.*\n)(\+.*\n)")


def _tidied(file: BinaryIO) -> Iterator[bytes]:
    """dnaio refuses trailing spaces in FASTQ, and blank lines except the two that an empty read has."""
    chunk = file.read(_CHUNK_BYTES).removeprefix(codecs.BOM_UTF8)
    while chunk:
        chunk += file.readline()
        while chunk.rstrip().rpartition(b"\n")[2].startswith(b"@") and (line := file.readline()):
            chunk += line  # this may be an empty read's name, so keep its "+" line with it
        if chunk.endswith((b" ", b"\t")) or any(end in chunk for end in (b" \n", b" \r", b"\t\n", b"\t\r")):
            chunk = _TRAILING_SPACE.sub(b"", chunk)
        if chunk[:1].isspace() or any(start in chunk for start in (b"\n\n", b"\n\r", b"\n ", b"\n\t")):
            chunk = _EMPTY_READ.sub(rb"\1\n\2\n", _BLANK_LINE.sub(b"", chunk))
        if chunk:
            yield chunk
        chunk = file.read(_CHUNK_BYTES)


class _Chunks(io.RawIOBase):
    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks, self._rest = chunks, memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._rest = self._rest or memoryview(next(self._chunks, b""))
        size = min(len(buffer), len(self._rest))
        buffer[:size], self._rest = self._rest[:size], self._rest[size:]
        return size


def read_sequences(
    path: str | os.PathLike[str], *, batch_symbols: int = 1 << 22, batch_records: int = 1 << 14
) -> Iterator[tuple[list[str], list[str]]]:
    r"""Stream a FASTA or FASTQ file, plain or compressed, in batches of (names, sequences).

    Sequences come in upper case, so soft-masked bases count like any others.

    Parameters
    ----------
    path : str or path
    batch_symbols, batch_records : int
        A batch ends once it has this many symbols or records. A record is never split.

    Raises
    ------
    ValueError
        If the file is damaged or cut short. The message names the line or the last whole record.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = (path := pathlib.Path(folder, "reads.fasta")).write_text(">first\nacgt\nAC\n")
    ...     list(read_sequences(path))
    [(['first'], ['ACGTAC'])]
    """
    try:
        import dnaio
        from xopen import xopen
    except ImportError as error:
        raise ImportError("Reading sequence files needs dnaio. Install it with: pip install dnaio") from error
    names: list[str] = []
    sequences: list[str] = []
    symbols, n_records = 0, 0
    try:
        with xopen(os.fspath(path), "rb", threads=0) as file:
            lines = io.BufferedReader(_Chunks(_tidied(file)))
            for record in dnaio.open(lines, fileformat="fastq" if lines.peek(1)[:1] == b"@" else "fasta"):
                n_records += 1
                names.append(record.name)
                sequences.append(sequence := record.sequence.upper())
                symbols += len(sequence)
                if symbols >= batch_symbols or len(names) >= batch_records:
                    yield names, sequences
                    names, sequences, symbols = [], [], 0
    except (FileNotFoundError, PermissionError, IsADirectoryError, MemoryError):
        raise
    except Exception as error:  # each decompressor has an error type of its own
        raise ValueError(
            f"{os.fspath(path)} could not be read after record {n_records}: {error} "
            "Check that it is a whole FASTA or FASTQ file with LF or CRLF line ends. "
            "Line numbers leave out blank lines."
        ) from error
    if names:
        yield names, sequences
