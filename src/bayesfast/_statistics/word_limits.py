"""Which of the words that were counted make up the vocabulary."""

import numbers
from typing import NamedTuple

import numpy as np

from bayesfast._errors import TooLittleData
from bayesfast._typing import Array, Positions


class WordLimits(NamedTuple):
    """`min_df` and `max_df` are numbers of documents if they are ints, and otherwise shares of them."""

    min_df: float
    max_df: float
    max_features: int | None

    def kept(self, frequencies: Array, occurrences: Array | None, n_documents: int) -> Positions:
        """The positions of the words within the limits. Of words that occur equally often, the earlier ones stay."""
        fewest, most = (
            limit if isinstance(limit, numbers.Integral) else limit * n_documents
            for limit in (self.min_df, self.max_df)
        )
        fewest = max(fewest, 1)  # a word may come only from documents of weight 0
        kept = np.flatnonzero((frequencies >= fewest) & (frequencies <= most))
        if not len(kept):
            raise TooLittleData(f"The model would have an empty vocabulary: {self._why_empty(frequencies, fewest)}.")
        if self.max_features is None or len(kept) <= self.max_features:
            return kept
        if occurrences is None:
            raise ValueError("max_features must be set from the first batch on, since it needs more counts. Call fit.")
        return np.sort(kept[np.argsort(-occurrences[kept], kind="stable")[: self.max_features]])

    def _why_empty(self, frequencies: Array, fewest: float) -> str:
        if not frequencies.any():
            return "the documents are empty, or hold only stop words or single letters. Add documents"
        if frequencies.max() < fewest:
            return f"no word is in as many documents as min_df={self.min_df} asks for. Add documents, or lower min_df"
        return (
            f"every word is below min_df={self.min_df} or above max_df={self.max_df}. "
            "Add documents, or move those limits apart"
        )
