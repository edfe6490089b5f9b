"""Naming organisms from the DNA of a marker gene."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from bayesfast._core.attributes import BY_CLASS, Hyperparameter, PriorAttribute, StatisticAttribute
from bayesfast._core.classifier import BayesClassifier
from bayesfast._core.state import FittedState, Schema, Summary
from bayesfast._errors import TooLittleData
from bayesfast._input.constraints import FRACTION, NONE, PRIORS, Constraint, integer_from
from bayesfast._input.dna import DnaReader, DnaRows
from bayesfast._input.labels import read_labels
from bayesfast._input.lineages import BadLineage, Taxa, names_in
from bayesfast._kernels.strings import kmers
from bayesfast._parameters.priors import Priors
from bayesfast._parameters.taxonomy import TaxonomyParameters
from bayesfast._scoring.predictor import Predictor
from bayesfast._sklearn_compat import SklearnCompat
from bayesfast._statistics.batch import LabelledBatch
from bayesfast._statistics.kmers import KmerCounts
from bayesfast._typing import Array, Data, Floats

__all__ = ["Classification", "TaxonomyClassifier"]

_MAX_BOOTSTRAPS = 100_000

_SEPARATOR = Constraint("a string that is not empty", lambda value: isinstance(value, str) and value != "")


def _integer_between(lowest: int, highest: int) -> Constraint:
    return Constraint(
        f"an int from {lowest} to {highest}", lambda value: integer_from(lowest).accepts(value) and value <= highest
    )


@dataclass(frozen=True)
class Classification:
    """What `TaxonomyClassifier.classify` found for each read.

    Attributes
    ----------
    lineage : ndarray of str, of shape (n_reads,)
        The likeliest lineage, cut to the ranks that reach `min_confidence`, or "Unassigned" if none does.
    confidence : ndarray of shape (n_reads, n_ranks)
        At each rank of the whole likeliest lineage, the share of the bootstraps whose winner is in that taxon.
        It is NaN below the end of a short lineage, and 0 for a read that is too short.
    reversed : ndarray of bool, of shape (n_reads,)
        Whether it is the read's reverse complement that matches the reference.
    """

    lineage: Array
    confidence: Floats
    reversed: Array


class TaxonomyClassifier(BayesClassifier[KmerCounts, TaxonomyParameters]):
    """Naive Bayes over the distinct k-mers of DNA, with bootstrap confidence at each rank of a lineage.

    It is the method of the RDP Classifier, DADA2 and mothur. X holds sequences in any form that `MarkovClassifier`
    takes, in either case and with U as T. A k-mer with any other letter is skipped. A read may be on either strand.
    y holds lineages such as "Bacteria;Bacillota;Bacilli", and each distinct one is a class.

    Parameters
    ----------
    k : int, default=8
        The length of a k-mer, from 1 to 15.
    min_confidence : float, default=0.8
        `classify` keeps the ranks that have at least this confidence.
    bootstraps : int, default=100
        How many samples `classify` draws from each read, up to 100,000. Each has 1/k of the read's k-mers.
    separator : str, default=";"
        What stands between the names of a lineage. Spaces around it, and one at the end, are ignored.
    random_state : int, default=0
        Seeds the bootstraps, together with the read itself.
    priors : array-like of shape (n_classes,) or mapping, optional
        By default they are uniform, since a reference is no sample of what will be read.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The lineages, as they were spelt in training. If one was spelt in several ways, the first stands for them all.
    class_count_, class_prior_ : ndarray of shape (n_classes,)
        The total weight and the prior of each class.

    References
    ----------
    Wang, Garrity, Tiedje and Cole (2007), "Naive Bayesian classifier for rapid assignment of rRNA sequences into the
    new bacterial taxonomy", Applied and Environmental Microbiology 73, 5261-5267.

    Examples
    --------
    >>> reference = ["GATTACAGATCCGTAGGCTTAACGGTCA", "CCGGTATATGCGCATTTGGACCAGTGAA"]
    >>> model = TaxonomyClassifier().fit(reference, ["Bacteria;Bacillota", "Archaea;Thermoproteota"])
    >>> result = model.classify(["gaccgttaagcctacggatctg", "NNNN"])
    >>> result.lineage.tolist(), result.reversed.tolist()
    (['Bacteria;Bacillota', 'Unassigned'], [True, False])
    """

    k = Hyperparameter(_integer_between(1, kmers.MAX_K))
    min_confidence = Hyperparameter(FRACTION)
    bootstraps = Hyperparameter(_integer_between(1, _MAX_BOOTSTRAPS))
    separator = Hyperparameter(_SEPARATOR)
    random_state = Hyperparameter(_integer_between(0, 2**32 - 1))
    priors = Hyperparameter(PRIORS | NONE)

    class_count_ = StatisticAttribute[Floats]("weight", BY_CLASS)
    class_prior_ = PriorAttribute()

    # As fixed-width strings, the lineages of a million reads would take a gigabyte.
    _compat = SklearnCompat(keeps_object_labels=True)

    def __init__(
        self,
        k: int = 8,
        *,
        min_confidence: float = 0.8,
        bootstraps: int = 100,
        separator: str = ";",
        random_state: int = 0,
        priors: Data = None,
    ) -> None:
        self.k = k
        self.min_confidence = min_confidence
        self.bootstraps = bootstraps
        self.separator = separator
        self.random_state = random_state
        self.priors = priors

    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Learn from this reference alone. If it is refused, the model stays as it was.

        Parameters
        ----------
        X : sequences
            The reference's DNA, as `io.read_reference` gives it.
        y : array-like of str, of shape (n_samples,)
            Each sequence's lineage.
        sample_weight : array-like of shape (n_samples,), optional
            Non-negative weights. A weight of 2 is the sequence twice, and 0 leaves it out.

        Returns
        -------
        self
        """
        try:
            return super().fit(X, y, sample_weight)
        except BadLineage as error:
            labels, codes = read_labels(y)
            raise ValueError(f"In row {np.argmax((labels == error.label)[codes])} of y: {error}") from None

    def predict(self, X: Data) -> Array:
        """The likeliest whole lineage of each read, on either strand. Exact ties go to the first class.

        Parameters
        ----------
        X : reads, in any form that `fit` takes

        Returns
        -------
        ndarray of shape (n_samples,)
            Each is one of `classes_`, however weak the evidence. `classify` says how far to trust it.
        """
        state = self._fitted_state()
        return state.schema.classes[DnaReader().read(X).run_checked(state.usable_parameters.likeliest)[0]]

    def classify(self, X: Data) -> Classification:
        """Name each read down to the lowest rank that its bootstraps support.

        A read's result does not depend on the other reads, the threads or its strand. A read with fewer than k distinct
        k-mers is too short for a bootstrap, and is "Unassigned".

        Parameters
        ----------
        X : reads, in any form that `fit` takes

        Returns
        -------
        Classification
        """
        state = self._fitted_state()
        parameters = state.usable_parameters
        self._check_hyperparameters()
        taxa, n_bootstraps = self._taxa(state), int(self.bootstraps)
        classes, is_reversed, votes = (
            DnaReader()
            .read(X)
            .run_checked(lambda rows: parameters.classified(rows, taxa.by_rank, n_bootstraps, int(self.random_state)))
        )
        by_rank = taxa.by_rank[classes]
        has_votes = votes >= 0
        confidence = np.where(has_votes, np.where(by_rank > 0, votes / n_bootstraps, np.nan), 0.0)
        # Confidence never rises down a lineage, and a taxon is numbered after its parent.
        lowest = (by_rank * (has_votes & (confidence >= self.min_confidence))).max(axis=1)
        return Classification(taxa.lineages[lowest], confidence, is_reversed)

    def _taxa(self, state: FittedState[KmerCounts, TaxonomyParameters]) -> Taxa:
        separator = self.separator
        key = f"taxa by {separator}"
        return state.predictors.get(key) or state.predictors.setdefault(key, Taxa.of(state.schema.classes, separator))

    def _as_predicted(self, labels: Array) -> Array:
        classes = self._fitted_state().schema.classes
        lineages = np.concatenate([classes, labels.astype(object)])
        return lineages[Taxa.of(lineages, self.separator).first_spellings()[len(classes) :]]

    def _learns_from_references(self) -> bool:
        return True

    def _joint_predictor(self) -> Predictor:
        return self._predictor()  # its scores leave nothing out

    def _training_reader(self, earlier: Summary[KmerCounts] | None) -> DnaReader:
        return DnaReader()

    def _scoring_reader(self, state: FittedState[KmerCounts, TaxonomyParameters], n_features: int) -> DnaReader:
        return DnaReader()

    def _describe(self, rows: DnaRows, classes: Array) -> Schema:
        for lineage in classes.tolist():
            names_in(lineage, self.separator)
        return Schema(classes.astype(object))

    def _collect(self, batch: LabelledBatch[DnaRows]) -> KmerCounts:
        if not batch.X.n_rows:
            raise ValueError("X has 0 sequences, but a minimum of 1 is required to fit.")
        return KmerCounts.of(batch, int(self.k))

    def _estimate(self, summary: Summary[KmerCounts], priors: Priors) -> TaxonomyParameters:
        if not len(summary.statistics.kmers):
            raise TooLittleData(
                f"No sequence in X has {summary.statistics.k} bases in a row that are all A, C, G, T or U. "
                "Pass the sequences first and their lineages second, or lower k."
            )
        targets = Taxa.of(summary.schema.classes, self.separator).first_spellings()
        statistics = summary.statistics.pooled(targets)
        is_first = targets == np.arange(len(targets))
        shares = is_first / is_first.sum() if self.priors is None else priors.probabilities
        if not shares[statistics.weight > 0].any():
            raise TooLittleData("The priors allow only classes that have had no rows. Add rows, or change the priors.")
        priors = Priors.of(shares, statistics.weight > 0, are_chosen=self.priors is not None)
        return TaxonomyParameters.of(statistics, priors)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = True
        tags.input_tags.two_d_array = False
        return tags
