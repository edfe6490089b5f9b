"""Naming 16S genes, against QIIME 2's recipe in scikit-learn, which draws no bootstraps.

The genes are the RDP's training set if BAYESFAST_DATA names the folder of public data, and otherwise made up.
"""

import os
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

import bayesfast as bf

from .case import OURS, Case, Workload

QIIME = "QIIME 2's recipe"

_GENE_LENGTH = 1400
_AMPLICON = slice(500, 750)
# From the domain down to the genus: how many children a taxon has, and how often a variable site changes in each.
_RANKS = [(6, 0.5), (4, 0.3), (4, 0.2), (5, 0.15), (8, 0.1)]


def _made_up_genes(count: int) -> tuple[list[str], list[str]]:
    """Genes that evolved down a tree, with stretches that vary and stretches that hardly do."""
    rng = np.random.default_rng(0)
    variability = np.where(np.arange(_GENE_LENGTH) // 35 % 2, 1, 0.1).astype(np.float32)

    def mutated(genes: np.ndarray, rate: float) -> np.ndarray:
        changes = rng.random(genes.shape, np.float32) < rate * variability
        return np.where(changes, rng.integers(4, size=genes.shape, dtype=np.uint8), genes)

    genes, lineages = rng.integers(4, size=(1, _GENE_LENGTH), dtype=np.uint8), ["Bacteria"]
    for children, rate in _RANKS:
        genes = mutated(genes.repeat(children, axis=0), rate)
        lineages = [f"{parent};taxon {child}" for parent in lineages for child in range(children)]
    sizes = rng.lognormal(0, 1.5, len(lineages))
    genera = rng.choice(len(lineages), count, p=sizes / sizes.sum())
    letters = np.frombuffer(b"ACGT", np.uint8)[mutated(genes[genera], 0.03)]
    return [row.tobytes().decode() for row in letters], [lineages[genus] for genus in genera]


def genes(count: int) -> tuple[list[str], list[str]]:
    """(sequences, lineages), in random order."""
    if not (folder := os.environ.get("BAYESFAST_DATA")):
        return _made_up_genes(count)
    sequences, lineages = bf.io.read_reference(Path(folder, "16s", "rdp_trainset19.fasta.xz"))
    rows = np.random.default_rng(0).permutation(len(sequences))[:count]
    return [sequences[row] for row in rows], [lineages[row] for row in rows]


def qiime_recipe() -> Any:
    return make_pipeline(
        HashingVectorizer(analyzer="char_wb", ngram_range=(7, 7), n_features=8192, alternate_sign=False),
        MultinomialNB(alpha=0.001, fit_prior=False),
    )


def fitting(count: int) -> Workload:
    X, y = genes(count)
    return Workload({OURS: lambda: bf.TaxonomyClassifier().fit(X, y), QIIME: lambda: qiime_recipe().fit(X, y)})


def fitting_everything(_: int) -> Workload:
    """asv scales a case's rows down, but the memory of a whole reference is the point of this one."""
    return Workload({OURS: fitting(22_000).calls[OURS]})


def classifying(n_reads: int, n_genes: int) -> Workload:
    X, y = genes(n_reads + n_genes)
    reads = list(dict.fromkeys(gene[_AMPLICON] for gene in X[:n_reads]))
    X, y = X[n_reads:], y[n_reads:]
    model = bf.TaxonomyClassifier().fit(X, y)
    # The peer's table is dense, so its speed depends on the number of classes alone. Fitting it in full takes minutes.
    peer = qiime_recipe().fit([X[0][:20]] * len(model.classes_), model.classes_)
    return Workload({OURS: lambda: model.classify(reads), QIIME: lambda: peer.predict_proba(reads)})


def classifying_one(_: int, n_genes: int) -> Workload:
    X, y = genes(n_genes + 1)
    model, read = bf.TaxonomyClassifier().fit(X[1:], y[1:]), X[0][_AMPLICON]
    return Workload({OURS: lambda: model.classify([read])})


def _case(name: str, shape_format: str, shapes: list[Any], prepare: Any, target: float) -> Case:
    return Case(f"Taxonomy.{name}", shape_format, shapes, prepare, target, peers=(QIIME,), same_result=False)


CASES = [
    _case("fit", "{:,} genes", [(6_000,), (300,), (2_000,)], fitting, 30),
    _case("classify", "{:,} reads, {:,} genes", [(2_000, 22_000), (500, 10_000)], classifying, 15),
    Case("Taxonomy.one_read", "{} read, {:,} genes", [(1, 5_000)], classifying_one, peers=()),
    Case("Taxonomy.whole_reference", "Fitting 22,000 genes", [(1,)], fitting_everything, peers=()),
]
