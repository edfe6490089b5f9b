"""Made-up references and reads, and what the NumPy reference says about them."""

import numpy as np

from bayesfast import reference


def as_text(codes):
    return np.frombuffer(b"ACGT", np.uint8)[codes].tobytes().decode()


def other_strand(read):
    return read[::-1].translate(str.maketrans("ACGT", "TGCA"))


def mutated(codes, rate, rng):
    return np.where(rng.random(codes.shape) < rate, rng.integers(4, size=codes.shape), codes)


def evolved(branches=(3, 3, 4), rates=(0.3, 0.1, 0.03), length=200, most_copies=3, seed=0):
    """(sequences, lineages) at the tips of a tree. Siblings are numbered from 0, so names recur under other parents."""
    rng = np.random.default_rng(seed)
    taxa = [([], rng.integers(4, size=length))]
    for count, rate in zip(branches, rates, strict=True):
        taxa = [([*path, f"t{i}"], mutated(codes, rate, rng)) for path, codes in taxa for i in range(count)]
    tips = [
        (as_text(mutated(codes, rates[-1] / 2, rng)), ";".join(path))
        for path, codes in taxa
        for _ in range(rng.integers(1, most_copies + 1))
    ]
    return [sequence for sequence, _ in tips], [lineage for _, lineage in tips]


def reads_from(sequences, count=12, length=120, seed=0):
    """Pieces of these sequences on both strands, from exact ones to wholly random ones."""
    rng = np.random.default_rng(seed)
    reads = []
    for i in range(count):
        sequence = sequences[rng.integers(len(sequences))]
        start = rng.integers(max(len(sequence) - length, 1))
        codes = np.array(["ACGT".index(base) for base in sequence[start : start + length]])
        read = as_text(mutated(codes, [0, 0.02, 0.05, 0.15, 1][i % 5], rng))
        reads.append(other_strand(read) if i % 2 else read)
    return reads


def confidence_over_all_classes(model, counts, reads):
    """Each rank's confidence, from bootstraps that score every class. All lineages must be equally deep."""
    names = np.array([lineage.split(";") for lineage in model.classes_])
    rows = []
    for read, lineage in zip(reads, model.predict(reads), strict=True):
        winners = reference.taxonomy_bootstrap(read, counts, model.class_prior_, model.bootstraps, model.random_state)
        agrees = np.logical_and.accumulate(names[winners] == lineage.split(";"), axis=1)
        rows.append((agrees & (winners >= 0)[:, None]).mean(axis=0))
    return np.array(rows)


def same_classification(first, second):
    np.testing.assert_array_equal(first.lineage, second.lineage)
    np.testing.assert_array_equal(first.confidence, second.confidence)
    assert len(set(second.lineage)) > 1
