"""Finding the lineage in a FASTA header, as each of the reference databases writes it."""

import re
from collections.abc import Sequence

_SINTAX = re.compile(r";\s*tax=([^;]*)")
_UNITE = re.compile(r"\|([a-z]__[^|]*;[^|]*)")
_GTDB_NOTES = re.compile(r" \[\w+=.*")  # such as [location=1..1500], after the species
_NOTE = re.compile(r";\w+=")  # such as ;size=12, which is no rank
_RDP_PREFIX = "Lineage="  # before a lineage in which each name is followed by its rank


def tidied(lineage: str) -> str:
    """The lineage with only single, plain spaces, none of them around a name, and no separator at its end."""
    return ";".join([" ".join(name.split()) for name in lineage.split(";")]).rstrip(";")


def _root(lineage: str) -> str:
    return lineage.partition(";")[0].strip()


def _is_bare(header: str) -> bool:
    """Whether the header surely starts with its lineage: no id has room before the first name."""
    return ";" in header and len(_root(header).split()) == 1 and "|" not in _root(header)


def _marked_lineage(header: str) -> str | None:
    """The lineage of a header whose punctuation shows where it is."""
    if found := _SINTAX.search(header):
        return found[1].replace(",", ";") + ";"
    if found := _UNITE.search(header):
        return found[1]
    if "\t" in header:
        fields = header.split("\t")
        field = next((each for each in reversed(fields) if ";" in each), fields[-1])
        return ";".join(field[len(_RDP_PREFIX) :].split(";")[::2]) if field.startswith(_RDP_PREFIX) else field
    return header if _is_bare(header) else None


def _after_id(header: str) -> str:
    return "".join(header.split(None, 1)[1:])


def lineages_in(headers: Sequence[str]) -> list[str]:
    """Each header's lineage, or "" if it has none.

    One header can be read in two ways. In "Candidatus Phytoplasma;..." the first word may be an id, and a lone
    name may be a description. The roots of the file's other lineages settle both.
    """
    bare = [header for header in headers if _is_bare(header)]
    bare_roots = set(map(_root, bare))
    is_mostly_bare = 2 * len(bare) >= len(headers)
    texts = []
    for header in headers:
        text = _marked_lineage(header)
        if text is None:
            text = _after_id(header)
            if is_mostly_bare and _root(text) not in bare_roots and "|" not in _root(header):
                text = header
        texts.append(_GTDB_NOTES.sub("", text))
    distinct = set(texts)
    roots = {_root(text) for text in distinct if ";" in text}
    lineages = {text: tidied(text) for text in distinct if _root(text) in roots and not _NOTE.search(text)}
    return [lineages.get(text, "") for text in texts]


def shared_id(headers: Sequence[str]) -> str | None:
    """The word that would be the id of every header, if there is one. It may just as well begin a name."""
    first_words = {header.split(None, 1)[0] for header in headers}
    if len(headers) > 1 and len(first_words) == 1 and all(_marked_lineage(header) is None for header in headers):
        return first_words.pop()
    return None
