"""Reading reference sequences with their lineages."""

import csv
import itertools
import os
from collections import defaultdict
from collections.abc import Iterator

from bayesfast.io._headers import lineages_in, shared_id, tidied
from bayesfast.io._sequences import open_text, read_sequences

_ID_HEADINGS = ("feature id", "featureid", "feature-id", "id")
_LINEAGE_HEADINGS = ("taxon", "taxonomy", "lineage")


def _place(path: str, record: int) -> str:
    """Where a record's header is. Only an error needs that, so the file is read again."""
    if os.path.isfile(path):
        with open_text(path) as file:
            numbers = (number for number, line in enumerate(file, 1) if line.lstrip("\ufeff \t").startswith(">"))
            if number := next(itertools.islice(numbers, record, None), None):
                return f"{path}, line {number}"
    return f"{path}, record {record + 1}"


def _lineages_of_headers(path: str, headers: list[str]) -> list[str]:
    lineages = lineages_in(headers)
    if "" in lineages:
        record = lineages.index("")
        raise ValueError(
            f"{_place(path, record)}: the header {headers[record]!r:.80} has no lineage, and {lineages.count(''):,} of "
            f"the {len(headers):,} have none. Pass a taxonomy file, or write headers as '>id Bacteria;Bacillota;'."
        )
    if word := shared_id(headers):
        raise ValueError(
            f"{_place(path, 0)}: every header starts with {word!r:.60}, which may be a duplicate id or part of the "
            "first name. Start each header with an id of its own."
        )
    return lineages


def _rows(path: str) -> Iterator[tuple[int, list[str]]]:
    """The number and the cells of each line of a taxonomy file. mothur allows spaces in place of the tab."""
    with open_text(path) as file:
        try:
            for number, line in enumerate(file, 1):
                if "\0" in line:
                    raise ValueError("It has zero bytes, which text does not")
                cells = next(csv.reader([line], delimiter="\t")) if "\t" in line.strip() else line.split(None, 1)
                yield number, [cell.strip() for cell in cells]
        except MemoryError:
            raise
        except Exception as error:  # each decompressor has an error type of its own
            raise ValueError(
                f"{path} could not be read: {str(error).rstrip('.')}. Check that it is a whole taxonomy file, in "
                "UTF-8. Export a QIIME .qza file first."
            ) from error


def _read_taxonomy(path: str) -> dict[str, list[tuple[int, str]]]:
    """The line number and the lineage of each mention of each id."""
    mentions = defaultdict(list)
    id_column, lineage_column = 0, 1
    for number, cells in _rows(path):
        headings = [cell.lower() for cell in cells]
        if heading := next((each for each in _LINEAGE_HEADINGS if each in headings), None):
            lineage_column = headings.index(heading)
            id_column = next((headings.index(each) for each in _ID_HEADINGS if each in headings), 0)
        elif len(cells) > id_column and cells[id_column] and not cells[0].startswith("#"):
            lineage = cells[lineage_column] if len(cells) > lineage_column else ""
            mentions[cells[id_column]].append((number, lineage))
    return dict(mentions)


def _lineages_of_ids(path: str, headers: list[str], taxonomy: str) -> list[str]:
    """Look up each header's id. What the taxonomy says of other ids does not matter."""
    mentions = _read_taxonomy(taxonomy)
    ids = [header if header in mentions else "".join(header.split()[:1]) for header in headers]
    first_records: dict[str, int] = {}
    lineages = []
    for record, name in enumerate(ids):
        if first_records.setdefault(name, record) != record:
            raise ValueError(
                f"{_place(path, record)}: the id {name!r:.60} is a duplicate of that at "
                f"{_place(path, first_records[name])}. Give each sequence an id of its own."
            )
        if name not in mentions:
            raise ValueError(
                f"{_place(path, record)}: the id {name!r:.60} is missing from {taxonomy}, which lacks "
                f"{sum(each not in mentions for each in ids):,} of the {len(ids):,} ids and starts with "
                f"{list(itertools.islice(mentions, 2))!r:.120}. Give each a line there: the id, a tab and the lineage."
            )
        (number, text), *repeats = mentions[name]
        if repeats:
            raise ValueError(
                f"{taxonomy}, line {repeats[0][0]}: the id {name!r:.60} is a duplicate of that at line {number}. "
                "Keep one line for it."
            )
        lineages.append(tidied(text))
        if not lineages[-1].strip("0123456789."):  # a number is a confidence or a taxon's id, from another column
            raise ValueError(
                f"{taxonomy}, line {number}: the id {name!r:.60} has no lineage, but {text!r:.40}. "
                "Put its names in the second column, or in one that is headed Taxon."
            )
    return lineages


def read_reference(
    path: str | os.PathLike[str], taxonomy: str | os.PathLike[str] | None = None
) -> tuple[list[str], list[str]]:
    r"""Read reference sequences and their lineages, as `TaxonomyClassifier.fit` takes them.

    Parameters
    ----------
    path : str or path
        A FASTA file, plain or compressed. Without `taxonomy`, its headers hold the lineages: after an id (RDP, SILVA,
        GTDB), alone (DADA2), after `;tax=` (SINTAX) or between bars (UNITE).
    taxonomy : str or path, optional
        A QIIME or mothur taxonomy file, plain or compressed: on each line an id, a tab and a lineage. It may have a
        header line, more columns and more ids. A sequence's id is the first word of its header.

    Returns
    -------
    sequences : list of str
        In upper case, and without an alignment's gaps (`-` and `.`).
    lineages : list of str
        Names joined by `;`, with no spaces around them and no `;` at the end. Rank prefixes such as `g__` are kept.

    Raises
    ------
    ValueError
        If a sequence has no lineage, or if an id that is looked up in `taxonomy` occurs twice in either file.
        The message names the file and the line.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = (path := pathlib.Path(folder, "aligned.fasta")).write_text(">X1 Bacteria; Bacillota;\n..ac-gt\n")
    ...     read_reference(path)
    (['ACGT'], ['Bacteria;Bacillota'])
    """
    path = os.fspath(path)
    headers: list[str] = []
    sequences: list[str] = []
    for names, aligned in read_sequences(path):
        headers += map(str.strip, names)
        sequences += (sequence.replace("-", "").replace(".", "") for sequence in aligned)
    if not sequences:
        raise ValueError(f"{path} has no sequences. Check that it is the reference's FASTA file.")
    if taxonomy is None:
        return sequences, _lineages_of_headers(path, headers)
    return sequences, _lineages_of_ids(path, headers, os.fspath(taxonomy))
