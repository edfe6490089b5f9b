"""Train the RDP Classifier and `TaxonomyClassifier` on one reference, and print their agreement and their speeds.

python -m benchmarks.rdp reference.fasta reads.fasta

It needs Java and the RDP Classifier's jar, both of which Debian's `rdp-classifier` brings.
"""

import argparse
import resource
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import bayesfast as bf
from bayesfast._typing import Array, Floats

THRESHOLD = 0.8
ROUNDS = 3
COPIES = 3  # of the reads, in the longer of the RDP Classifier's two timed runs
RANKS = ("domain", "phylum", "class", "order", "family", "genus", "species")
# The files that its training writes, under the names by which it loads them.
MODEL_FILES = {
    "bergeyTree": "bergeyTrainingTree.xml",
    "probabilityList": "genus_wordConditionalProbList.txt",
    "probabilityIndex": "wordConditionalProbIndexArr.txt",
    "wordPrior": "logWordPrior.txt",
    "classifierVersion": "benchmark",
}


class Calls(NamedTuple):
    """A classifier's likeliest lineage of each read. Both arrays are indexed [read, rank]."""

    taxa: Array
    confidence: Floats


def taxa_of(lineage: str) -> list[str]:
    """Each taxon of a lineage, named by its whole path, since one name can occur under two parents."""
    names = lineage.split(";")
    return [";".join(names[: depth + 1]) for depth in range(len(names))]


class RdpClassifier:
    """Its command line, with files in a folder. Taxa go by number, since it refuses some names."""

    def __init__(self, jar: Path, folder: Path) -> None:
        self.jar = jar
        self.folder = folder
        self.taxa: list[str] = []

    def run(self, *arguments: str) -> float:
        """Run a command on one thread, and return its processor time. Debian's launcher cannot train."""
        java = ["java", "-Xmx3g", "-XX:+UseSerialGC", "-XX:ActiveProcessorCount=1", "-cp", str(self.jar.resolve())]
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        subprocess.run(
            [*java, "edu.msu.cme.rdp.classifier.cli.ClassifierMain", *arguments], cwd=self.folder, check=True
        )
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

    def train(self, sequences: list[str], lineages: list[str]) -> float:
        self.taxa = ["", *sorted({taxon for lineage in set(lineages) for taxon in taxa_of(lineage)})]
        numbers = {taxon: number for number, taxon in enumerate(self.taxa)}
        with open(self.folder / "taxa.txt", "w") as file:
            file.write("0*Root*-1*0*rootrank\n")
            for number, taxon in enumerate(self.taxa[1:], 1):
                parent, depth = numbers[taxon.rpartition(";")[0]], taxon.count(";")
                file.write(f"{number}*t{number}*{parent}*{depth + 1}*{RANKS[depth]}\n")
        with open(self.folder / "reference.fasta", "w") as file:
            for i, (sequence, lineage) in enumerate(zip(sequences, lineages, strict=True)):
                file.write(f">s{i}\tRoot;{';'.join(f't{numbers[taxon]}' for taxon in taxa_of(lineage))}\n{sequence}\n")
        (self.folder / "model.properties").write_text("".join(f"{key}={name}\n" for key, name in MODEL_FILES.items()))
        return self.run("train", "-t", "taxa.txt", "-s", "reference.fasta", "-o", ".")

    def classify(self, reads: list[str]) -> tuple[Calls, float]:
        (self.folder / "reads.fasta").write_text("".join(f">r{i}\n{read}\n" for i, read in enumerate(reads)))
        seconds = self.run("classify", "-t", "model.properties", "-f", "allrank", "-o", "calls.tsv", "reads.fasta")
        # A line has the read and its strand, and then a name, a rank and a confidence for the root and for each taxon.
        lines = [line.split("\t") for line in (self.folder / "calls.tsv").read_text().splitlines()]
        if len(lines) != len(reads):
            raise ValueError(
                f"The RDP Classifier left out {len(reads) - len(lines)} reads. Remove those under 50 bases."
            )
        taxa = [[self.taxa[int(name[1:])] for name in line[5::3]] for line in lines]
        return Calls(np.array(taxa, object), np.array([line[7::3] for line in lines], float)), seconds


def our_calls(model: bf.TaxonomyClassifier, reads: list[str]) -> Calls:
    return Calls(
        np.array([taxa_of(lineage) for lineage in model.predict(reads)], object), model.classify(reads).confidence
    )


def processor_time(call: Callable[[], Any]) -> float:
    start = time.process_time()
    call()
    return time.process_time() - start


def agreement(first: Calls, second: Calls) -> tuple[Floats, Floats]:
    """By rank: the share of the reads with the same call, which may be none, and the mean gap in confidence."""
    first_calls, second_calls = (np.where(each.confidence >= THRESHOLD, each.taxa, "") for each in (first, second))
    return (first_calls == second_calls).mean(axis=0), np.abs(first.confidence - second.confidence).mean(axis=0)


def print_agreement(theirs: Calls, ours: Calls, reseeded: Calls) -> None:
    same_call, gap = agreement(ours, theirs)
    same_call_reseeded, gap_reseeded = agreement(ours, reseeded)
    columns = {
        "Same best taxon": ((ours.taxa == theirs.taxa).mean(axis=0), ".2%"),
        "Called: RDP": ((theirs.confidence >= THRESHOLD).mean(axis=0), ".1%"),
        "ours": ((ours.confidence >= THRESHOLD).mean(axis=0), ".1%"),
        "Same call: RDP": (same_call, ".1%"),
        "another seed": (same_call_reseeded, ".1%"),
        "Confidence gap: RDP": (gap, ".3f"),
        "another seed ": (gap_reseeded, ".3f"),
        "Ours minus RDP's": ((ours.confidence - theirs.confidence).mean(axis=0), "+.3f"),
    }
    print("\n| Rank |", " | ".join(map(str.strip, columns)), "|\n|" + "---|" * (1 + len(columns)))
    for depth, rank in enumerate(RANKS[: ours.taxa.shape[1]]):
        print(f"| {rank} |", " | ".join(format(values[depth], form) for values, form in columns.values()), "|")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reference", type=Path, help="FASTA, with lineages of one depth in its headers")
    parser.add_argument("reads", type=Path, help="FASTA or FASTQ")
    parser.add_argument("--jar", type=Path, default=Path("/usr/share/java/rdp_classifier.jar"))
    arguments = parser.parse_args()
    if not arguments.jar.exists():
        parser.error(f"{arguments.jar} does not exist. Install Debian's rdp-classifier, or name its jar with --jar")
    sequences, lineages = bf.io.read_reference(arguments.reference)
    depths = {len(taxa_of(lineage)) for lineage in set(lineages)}
    if len(depths) > 1 or max(depths) > len(RANKS):
        parser.error(f"the lineages must all have one depth, of at most {len(RANKS)} ranks")
    # We classify identical reads once and it does not, so only distinct reads are fair.
    reads = list(dict.fromkeys(read for _, batch in bf.io.read_sequences(arguments.reads) for read in batch))
    print(f"{len(reads):,} distinct reads, {len(set(lineages)):,} lineages, instruction set {bf.runtime_info()['isa']}")

    with bf.threads(1), tempfile.TemporaryDirectory() as folder:
        model, rdp = bf.TaxonomyClassifier(), RdpClassifier(arguments.jar, Path(folder))
        our_fit = processor_time(lambda: model.fit(sequences, lineages).classify(reads[:1]))  # which packs the tables
        their_fit = rdp.train(sequences, lineages)
        times = []
        for _ in range(ROUNDS):
            theirs, once = rdp.classify(reads)
            times.append((processor_time(lambda: model.classify(reads)), once, rdp.classify(COPIES * reads)[1]))
        ours = our_calls(model, reads)
        print_agreement(theirs, ours, our_calls(model.set_params(random_state=1), reads))

    our_time, once, repeated = np.min(times, axis=0)
    their_time = (repeated - once) / (COPIES - 1)  # starting Java, loading the model and warming up all cancel
    print("\n| One thread | RDP Classifier | bayesfast | Speed-up |\n|---|---|---|---|")
    print(f"| Reads/s | {len(reads) / their_time:,.0f} | {len(reads) / our_time:,.0f} | {their_time / our_time:.1f} |")
    print(f"| Training, s (RDP's includes its files) | {their_fit:.1f} | {our_fit:.2f} | {their_fit / our_fit:.1f} |")


if __name__ == "__main__":
    main()
