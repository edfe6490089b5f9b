"""DNA in any of the containers that hold sequences."""

from collections.abc import Callable
from typing import Self

from bayesfast._input.alphabet import Alphabet
from bayesfast._input.sequences import SequenceRows, Sequences
from bayesfast._input.sources import source_of
from bayesfast._kernels.input import batches
from bayesfast._kernels.score import taxonomy
from bayesfast._typing import Data

DNA = Alphabet.given("dna")


class DnaRows(SequenceRows):
    def run_checked[Result](self, job: Callable[[Self], Result]) -> Result:
        """The k-mer kernels refuse a row for one more reason than the others do."""

        def within_limit(rows: Self) -> Result:
            try:
                return job(rows)
            except batches.BadRow as error:
                row = error.args[0]
            list(rows.encoded_blocks([(row, row + 1)], keep_codes=False))  # raises if it holds a negative code
            raise ValueError(
                f"Row {row} of X has more distinct k-mers than the limit of {taxonomy.MAX_KMERS}. "
                "Give the marker gene, not the whole genome."
            )

        return super().run_checked(within_limit)


class DnaReader:
    takes_plain_arrays = False

    def read(self, X: Data) -> DnaRows:
        return DnaRows(X if isinstance(X, Sequences) else source_of(X), DNA)
