"""Reading sequence files. Needs the `io` extra."""

import os
from collections.abc import Iterator

__all__ = ["read_sequences"]


def read_sequences(
    path: str | os.PathLike[str], *, batch_symbols: int = 1 << 22, batch_records: int = 1 << 14
) -> Iterator[tuple[list[str], list[str]]]:
    """Stream a FASTA or FASTQ file, plain or compressed, in batches of (names, sequences).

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
    """
    try:
        import dnaio
    except ImportError as error:
        raise ImportError("Reading sequence files needs dnaio. Install it with: pip install dnaio") from error
    names: list[str] = []
    sequences: list[str] = []
    symbols, n_records = 0, 0
    try:
        with dnaio.open(os.fspath(path), open_threads=0) as records:
            for record in records:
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
            "Check that it is a whole FASTA or FASTQ file."
        ) from error
    if names:
        yield names, sequences
