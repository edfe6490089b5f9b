"""Lineages: the names of nested taxa from the highest rank down, such as "Bacteria;Bacillota;Bacilli"."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from bayesfast._typing import Array, Codes, Positions

UNASSIGNED = "Unassigned"
MAX_RANKS = 100


class BadLineage(ValueError):
    """The message is `args[0]`, and `label` is what it is about."""

    label: Any


def names_in(lineage: Any, separator: str) -> list[str]:
    """The name at each rank, without the spaces around it. Only a rank above a named one may have no name."""
    names = [name.strip() for name in lineage.split(separator)] if isinstance(lineage, str) else []
    while names and not names[-1]:
        names.pop()
    if not 0 < len(names) <= MAX_RANKS:
        error = BadLineage(
            f"The lineage {lineage!r:.80} is not a string of 1 to {MAX_RANKS} names, such as "
            f"{separator.join(['Bacteria', 'Bacillota'])!r}. Give every sequence a lineage, or leave it out."
        )
        error.label = lineage
        raise error
    return names


@dataclass(frozen=True)
class Taxa:
    """The tree that some lineages make. Taxon 0 is its root, which stands for no name."""

    by_rank: Codes  # (lineages, ranks): each lineage's taxon at each rank, and 0 below its last
    lineages: Array  # (taxa,): each taxon's lineage down to its last name, without spaces around the separator

    @classmethod
    def of(cls, lineages: Array, separator: str) -> Self:
        numbers = {"": 0}  # by the lineage and a last separator, so the same name under two parents is two taxa
        shown = [UNASSIGNED]
        paths = []
        for lineage in lineages.tolist():
            path: list[int] = []
            prefix = ""
            for name in names_in(lineage, separator):
                prefix += name + separator
                if prefix not in numbers:
                    numbers[prefix] = len(numbers)
                    shown.append(prefix.removesuffix(separator) if name else shown[path[-1] if path else 0])
                path.append(numbers[prefix])
            paths.append(path)
        n_ranks = max(map(len, paths))
        by_rank = np.array([path + [0] * (n_ranks - len(path)) for path in paths], np.int32)
        return cls(by_rank, np.array(shown, object))

    def first_spellings(self) -> Positions:
        """For each lineage, the first that names the same taxon. They can differ in spaces, or in a last separator."""
        lowest = self.by_rank.max(axis=1)  # a taxon is numbered after its parent
        _, firsts, positions = np.unique(lowest, return_index=True, return_inverse=True)
        return firsts[positions]
