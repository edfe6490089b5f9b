"""Markov chains, against NumPy, hmmlearn and dictionaries; and reading sequence files, against dnaio."""

import math
import tempfile
from collections import Counter
from functools import partial
from pathlib import Path
from typing import Any

import dnaio
import numpy as np
from hmmlearn.hmm import CategoricalHMM

import bayesfast as bf
from bayesfast import reference
from bayesfast._typing import Array

from .. import data
from .case import OURS, REFERENCE, Case, Workload

READS = "{:,} reads of {} bases, order {}, {} classes"

GENOMES = "{:,} genomes of {:,} bases, order {}"
GENOME_SHAPES = [(3000, 100, 6), (300, 300, 8), (300, 3000, 8)]

READ_SHAPES = [
    (100_000, 150, 1, 2),
    (100_000, 150, 2, 5),
    (100_000, 100, 3, 10),
    (50_000, 250, 4, 3),
    (100_000, 150, 5, 4),
]

FILES = "{:,} records of {:,} bases, {:,} to a line"
FASTA_SHAPES = [(100_000, 150, 150), (4, 4_000_000, 4_000_000), (10_000, 1500, 60), (4, 4_000_000, 60)]
FASTQ_SHAPES = [(200_000, 50, 50), (100_000, 150, 150), (1500, 10_000, 10_000)]


def markov_scoring(rows: int, length: int, order: int, classes: int, *, strings: bool = False) -> Workload:
    codes, reads, y = data.reads(max(rows, 1000), length, classes)
    encoded = reference.encode(reads, "ACGT")
    model = bf.MarkovClassifier(order, alphabet="dna").fit(reads, y)
    chains = reference.markov_fit(encoded, y, 4, order)
    codes, reads = codes[:rows], reads[:rows]
    encoded = reference.encode(reads, "ACGT")

    def in_numpy() -> Array:
        return reference.softmax(
            reference.markov(reference.encode(reads, "ACGT") if strings else encoded, chains, model.class_prior_)
        )

    return Workload({OURS: lambda: model.predict_proba(reads if strings else codes), REFERENCE: in_numpy})


def markov_fitting(rows: int, length: int, order: int, classes: int) -> Workload:
    _, reads, y = data.reads(rows, length, classes)
    return Workload(
        {
            OURS: lambda: bf.MarkovClassifier(order).fit(reads, y),
            REFERENCE: lambda: reference.markov_fit(reference.encode(reads, "ACGT"), y, 4, order),
        }
    )


def markov_many_classes(classes: int, length: int, order: int, *, fitting: bool) -> Workload:
    """A genome for each class, with the manual's options for reads. Dense tables of these would take gigabytes."""
    genomes = data.reads(classes, length, 2)[1]
    model = bf.MarkovClassifier(order, alphabet="dna", start="anywhere", smoothing="interpolated", both_strands=True)
    fit = partial(model.fit, genomes, np.arange(classes))
    return Workload({OURS: fit if fitting else partial(fit().predict_proba, [genome[:150] for genome in genomes])})


def markov_read(length: int, order: int, classes: int) -> Workload:
    """One read. hmmlearn scores it with a hidden Markov model in which each state emits its own symbol."""
    codes, reads, y = data.reads(1000, length, classes)
    model = bf.MarkovClassifier(order).fit(reads, y)
    read = reads[:1]
    column = codes[0][:, None].astype(np.intp)
    hidden = [CategoricalHMM(4, n_features=4) for _ in range(classes)]
    tables = np.exp(reference.markov_fit(reference.encode(reads, "ACGT"), y, 4, order).table)
    for chain, table in zip(hidden, tables, strict=True):
        # The table holds 4 single bases, 16 pairs, and then the 4 bases that may open a read.
        chain.transmat_ = table[4:20].reshape(4, 4)
        chain.startprob_ = table[20:24]
        chain.emissionprob_ = np.eye(4)
    return Workload(
        {
            OURS: lambda: model.predict_joint_log_proba(read),
            "hmmlearn": lambda: np.log(model.class_prior_) + np.array([[chain.score(column) for chain in hidden]]),
        }
    )


def markov_tokens(rows: int, length: int, vocabulary: int, order: int, classes: int) -> Workload:
    """Lists of words that the model was not fitted on, against dictionaries of counts."""
    lists, y = data.tokens(2 * rows, length, vocabulary, classes)
    train, test = lists[:rows], lists[rows:]
    words = [f"word{rank}" for rank in range(vocabulary)]
    model = bf.MarkovClassifier(order, alphabet=words).fit(train, y[:rows])
    counts: list[tuple[Counter[Any], Counter[Any]]] = [(Counter(), Counter()) for _ in range(classes)]

    def steps(tokens: list[str]) -> list[tuple[Any, ...]]:
        padded = (None,) * order + tuple(tokens)
        return [(padded[i : i + order], padded[i : i + order + 1]) for i in range(len(tokens))]

    for tokens, label in zip(train, y[:rows], strict=True):
        for counter, keys in zip(counts[label], zip(*steps(tokens), strict=True), strict=True):
            counter.update(keys)

    def by_dict() -> Array:
        scores = [
            [
                sum(
                    math.log((grams.get(gram, 0) + 1) / (contexts.get(context, 0) + vocabulary))
                    for context, gram in keys
                )
                for contexts, grams in counts
            ]
            for keys in map(steps, test)
        ]
        return reference.softmax(np.log(model.class_prior_) + scores)

    return Workload({OURS: lambda: model.predict_proba(test), "dict": by_dict})


def file_reading(rows: int, length: int, width: int, *, fastq: bool = False) -> Workload:
    """The names and upper-case sequences of a plain file. dnaio is the quickest reader, but accepts fewer layouts."""
    folder = tempfile.TemporaryDirectory()  # removed with the last call that refers to it
    with Path(folder.name, "reads").open("w") as file:
        for number, read in enumerate(data.reads(rows, length, 2)[1]):
            lines = "\n".join(read[start : start + width] for start in range(0, length, width))
            file.write(f"@read{number}\n{lines}\n+\n{'I' * length}\n" if fastq else f">read{number}\n{lines}\n")

    def by_bayesfast() -> tuple[list[str], list[str]]:
        batches = bf.io.read_sequences(Path(folder.name, "reads"), batch_symbols=rows * length, batch_records=rows)
        [batch] = batches
        return batch

    def by_dnaio() -> tuple[list[str], list[str]]:
        names, reads = [], []
        with dnaio.open(Path(folder.name, "reads"), open_threads=0) as records:
            for record in records:
                names.append(record.name)
                reads.append(record.sequence.upper())
        return names, reads

    return Workload({OURS: by_bayesfast, "dnaio": by_dnaio})


CASES = [
    Case("Markov.predict_proba", READS, READ_SHAPES, markov_scoring, target=25, peers=(REFERENCE,)),
    Case(
        "Markov.predict_proba_strings",
        READS,
        READ_SHAPES,
        partial(markov_scoring, strings=True),
        target=25,
        peers=(REFERENCE,),
    ),
    Case("Markov.fit", READS, READ_SHAPES, markov_fitting, target=20, peers=(REFERENCE,), same_result=False),
    Case(
        "Markov.one_read",
        "{} bases, order {}, {} classes",
        [(150, 1, 2), (150, 1, 5)],
        markov_read,
        target=200,
        peers=("hmmlearn",),
    ),
    Case(
        "Markov.tokens",
        "{:,} lists of {} words out of {:,}, order {}, {} classes",
        [(5000, 50, 17, 1, 2), (5000, 50, 1000, 2, 5), (5000, 100, 100_000, 1, 3), (5000, 100, 100_000, 3, 2)],
        markov_tokens,
        target=10,
        peers=("dict",),
    ),
    Case("Markov.fit_many_classes", GENOMES, GENOME_SHAPES, partial(markov_many_classes, fitting=True), peers=()),
    Case("Markov.score_many_classes", GENOMES, GENOME_SHAPES, partial(markov_many_classes, fitting=False), peers=()),
    Case("read_sequences.fasta", FILES, FASTA_SHAPES, file_reading, target=1 / 3, peers=("dnaio",)),
    Case(
        "read_sequences.fastq", FILES, FASTQ_SHAPES, partial(file_reading, fastq=True), target=1 / 3, peers=("dnaio",)
    ),
]
