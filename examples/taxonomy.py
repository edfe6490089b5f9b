"""Name DNA reads after a reference, and write QIIME's table of Feature ID, Taxon and Confidence.

    python examples/taxonomy.py reference.fasta.gz reads.fastq.gz --output named.tsv

With no arguments, it makes up a reference and some reads.
"""

import argparse
import csv
import gzip
import itertools
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

import numpy as np

import bayesfast as bf

HEADINGS = ("Feature ID", "Taxon", "Confidence")


def progress(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def fitted(reference: Path, taxonomy: Path | None, min_confidence: float) -> bf.TaxonomyClassifier:
    progress(f"Reading {reference}")
    sequences, lineages = bf.io.read_reference(reference, taxonomy)
    progress(f"Learning {len(set(lineages)):,} lineages from {len(sequences):,} sequences")
    return bf.TaxonomyClassifier(min_confidence=min_confidence).fit(sequences, lineages)


def named_reads(model: bf.TaxonomyClassifier, reads: Path) -> Iterator[tuple[str, str, float]]:
    """Each read's id, its taxon and that taxon's confidence. An unassigned read has that of its best domain."""
    n_reads, start = 0, time.perf_counter()
    for headers, sequences in bf.io.read_sequences(reads):
        result = model.classify(sequences)
        for header, taxon, by_rank in zip(headers, result.lineage, result.confidence, strict=True):
            yield "".join(header.split()[:1]), taxon, by_rank[taxon.count(";")]
        n_reads += len(sequences)
        progress(f"Classified {n_reads:,} reads in {time.perf_counter() - start:.1f} s")


def as_text(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{cell}" if cell.startswith(("=", "+", "-", "@")) else cell


def write_table(rows: Iterator[tuple[str, str, float]], file: TextIO) -> None:
    table = csv.writer(file, delimiter="\t", lineterminator="\n")
    table.writerow(HEADINGS)
    table.writerows((as_text(name), as_text(taxon), f"{confidence:.2f}") for name, taxon, confidence in rows)


def save_table(rows: Iterator[tuple[str, str, float]], path: Path) -> None:
    """The file appears only when it is whole, so a damaged read cannot leave half a table or spoil an older one."""
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        with open(draft := Path(folder, path.name), "w", encoding="utf-8", newline="") as file:
            write_table(rows, file)
        draft.replace(path)


def make_up_files(reference: Path, reads: Path) -> dict[str, str]:
    """Evolve 4 phyla of 5 families of 5 genera. Return each read's true lineage; the last genus is in no reference."""
    rng = np.random.default_rng(0)

    def mutated(gene: str, rate: float) -> str:
        return "".join(np.where(rng.random(len(gene)) < rate, rng.choice(list("ACGT"), len(gene)), list(gene)))

    genes = {"Bacteria": mutated("A" * 600, 1)}
    for rank, n_children, rate in [("Phylum", 4, 0.2), ("Family", 5, 0.1), ("Genus", 5, 0.06)]:
        parents = itertools.product(genes.items(), range(n_children))
        genes = {f"{parent};{rank} {i}": mutated(gene, rate) for i, ((parent, gene), _) in enumerate(parents)}
    with open(reference, "w") as file:
        for i, lineage in enumerate(3 * list(genes)[:-1]):
            file.write(f">strain{i} {lineage}\n{mutated(genes[lineage], 0.02)}\n")
    truth = {f"read{i}": lineage for i, lineage in enumerate(10 * list(reversed(genes)))}
    with gzip.open(reads, "wt") as file:
        for name, lineage in truth.items():
            read = mutated(genes[lineage][200:450], 0.02)
            read = read if rng.random() < 0.5 else read[::-1].translate(str.maketrans("ACGT", "TGCA"))
            file.write(f"@{name}\n{read}\n+\n{'I' * len(read)}\n")
    return truth


def demonstrate() -> None:
    with tempfile.TemporaryDirectory() as folder:
        truth = make_up_files(reference := Path(folder, "reference.fasta"), reads := Path(folder, "reads.fastq.gz"))
        rows = list(named_reads(fitted(reference, None, 0.8), reads))
    write_table(iter(rows[:5]), sys.stdout)
    is_right = [taxon == truth[name] for name, taxon, _ in rows if "Genus" in taxon]
    print(f"\n{len(is_right):,} of {len(rows):,} reads get a genus, and {np.mean(is_right):.1%} of those are right.")
    print("The genus of read0 is not in the reference.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("reference", type=Path, help="FASTA, with lineages in its headers or in --taxonomy")
    parser.add_argument("reads", type=Path, help="FASTQ or FASTA; any of the files may be compressed")
    parser.add_argument("-t", "--taxonomy", type=Path, help="a QIIME or mothur taxonomy file")
    parser.add_argument("-o", "--output", type=Path, help="the table to write (default: standard output)")
    parser.add_argument("-c", "--confidence", type=float, default=0.8, help="the least for a rank (default: 0.8)")
    arguments = parser.parse_args()
    output = arguments.output
    if output and (output.is_dir() or not output.parent.is_dir()):
        parser.error(f"the output {output} must name a file in a folder that exists")
    for path in filter(None, (arguments.reference, arguments.reads, arguments.taxonomy)):
        if not path.exists():
            parser.error(f"{path} does not exist")
        if output and output.exists() and output.samefile(path):
            parser.error(f"the output would replace the input {path}; give it another name")
    try:
        rows = named_reads(fitted(arguments.reference, arguments.taxonomy, arguments.confidence), arguments.reads)
        if output:
            save_table(rows, output)
        else:
            write_table(rows, sys.stdout)
    except (OSError, ValueError) as error:
        sys.exit(f"Error: {error}")


if __name__ == "__main__":
    if sys.argv[1:]:
        main()
    else:
        demonstrate()
