"""Which tables a scorecard gets: one for each feature, then identifiers that earn their place, then pairs."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import compress

import numpy as np

from bayesfast._kernels.fit import table_sweeps
from bayesfast._typing import Array
from bayesfast.scorecard._columns import BinnedFeature
from bayesfast.scorecard._refinement import Refinement, Stage

MAX_WEIGHTS = 50_000_000  # classes × cells, over all tables

_PAIRS_PER_FEATURE = 6
_MOST_PAIRS = 1000
_MOST_PAIRED_FEATURES = 128
# Noise gains this much log-likelihood on the held-out rows with a chance of at most exp(-4), however few they are.
_CLEAR_GAIN = 4.0
# Evidence among the rows themselves, in standard deviations.
_WORTH_TRYING = 2.5
_BEYOND_DOUBT = 4.0
_IDENTIFIER_PENALTY = 9.0


@dataclass
class Selection:
    """A refinement, and the features behind the axes of each of its stages."""

    refinement: Refinement
    features: list[list[BinnedFeature]] = field(default_factory=list)
    # Whether X is known to say something about y. Until it is, a stage must gain clearly, so that noise gets no table.
    has_signal: bool = False

    def ordinary(self, features: list[BinnedFeature]) -> list[BinnedFeature]:
        """The features to refine together: all but identifiers, and others whose many levels may be noise."""
        doubted = [feature for feature in features if feature.has_many_levels and not feature.is_identifier]
        tables = _singles([feature.single for feature in doubted])
        left_out = set(
            compress(doubted, self.refinement.evidence(tables, self.refinement.rows.n_learning).z < _BEYOND_DOUBT)
        )
        return [feature for feature in features if not feature.is_identifier and feature not in left_out]

    def add_singles(self, features: list[BinnedFeature]) -> dict[BinnedFeature, float]:
        """Return how much each feature's table grew."""
        refinement = self.refinement
        if not features:
            return {}
        tables = _singles([feature.single for feature in features])
        evidence = refinement.evidence(_singles([feature.paired for feature in features]), len(refinement.rows))
        self.has_signal |= evidence.overall_z > _BEYOND_DOUBT
        stage = refinement.refine(tables, len(features), 0 if self.has_signal else _CLEAR_GAIN)
        if stage is None:
            # The held-out rows may be too few to show a weak signal, but noise must still give the base rate.
            # Where there are none, the evidence among the rows themselves decides how loose the prior is.
            if not self.has_signal and refinement.rows.has_held_out:
                # The finer bins show a few rows of a rare class at one end of a column.
                z = np.maximum(evidence.z, refinement.evidence(tables, len(refinement.rows)).z)
                features = list(compress(features, z > _BEYOND_DOUBT + np.log(len(features)) / 2))
            if not features:
                return {}
            loosening = 1 if refinement.rows.has_held_out else min(max(evidence.overall_z, 1) ** 2, 27)
            stage = refinement.add(_singles([feature.single for feature in features]), len(features) / loosening)
        self._note_stage(features)
        return dict(zip(features, stage.energies.tolist(), strict=True))

    def add_unsmoothed(self, features: list[BinnedFeature]) -> None:
        """Let single values depart from their neighbours, in the columns where they clearly do."""
        axes = {feature: feature.unsmoothed for feature in features if feature.unsmoothed is not None}
        if axes:
            evidence = self.refinement.evidence(_singles(list(axes.values())), self.refinement.rows.n_learning)
            for (feature, axis), z in zip(axes.items(), evidence.z, strict=True):
                if z > _WORTH_TRYING:
                    self.try_alone(feature, axis)

    def try_alone(self, feature: BinnedFeature, axis: table_sweeps.Axis) -> Stage | None:
        """Add a table of many unrelated bins, if that clearly helps."""
        stage = self.refinement.refine(_singles([axis]), _IDENTIFIER_PENALTY, _CLEAR_GAIN)
        if stage is not None:
            self._note_stage([feature])
        return stage

    def add_screened_pairs(self, growth: dict[BinnedFeature, float], count: int | None) -> None:
        """The pairs that explain most of the residuals: this many, or as many as help."""
        refinement, rows = self.refinement, self.refinement.rows
        strongest = set(sorted(growth, key=growth.__getitem__, reverse=True)[:_MOST_PAIRED_FEATURES])
        features = [feature for feature in growth if feature in strongest]
        wanted = min(_PAIRS_PER_FEATURE * len(features), _MOST_PAIRS) if count is None else count
        terms = np.column_stack(np.triu_indices(len(features), 1)).astype(np.int32)
        if not wanted or not len(terms) or (count is None and not rows.has_held_out):
            return

        def best(terms: Array, n_rows: int, most: int) -> Array:
            return terms[np.argsort(-refinement.evidence(_pairs(features, terms), n_rows).z, kind="stable")[:most]]

        if rows.n_screening < rows.n_learning and len(terms) > 2 * wanted:
            terms = best(terms, rows.n_screening, 2 * wanted)
        terms = best(terms, rows.n_learning, wanted)
        terms = terms[self._are_within_limit(_pairs(features, terms))]
        if len(terms):
            self.add_pairs(features, terms, are_required=count is not None)

    def add_pairs(self, features: list[BinnedFeature], terms: Array, *, are_required: bool) -> None:
        tables = _pairs(features, terms)
        if not self._are_within_limit(tables).all():
            raise ValueError(f"These pairs take the scorecard past its limit of {MAX_WEIGHTS:,} weights. List fewer.")
        if self.refinement.refine(tables, len(tables), 0 if self.has_signal else _CLEAR_GAIN) is None:
            if not are_required:
                return
            self.refinement.add(tables, 9 * len(tables))
        self._note_stage(features)

    def _are_within_limit(self, tables: table_sweeps.Tables) -> Array:
        """For each table, whether the model stays within its limit with it and those before it."""
        n_cells = tables.starts[1:] + sum(len(stage.weights) for stage in self.refinement.stages)
        return n_cells * self.refinement.width <= MAX_WEIGHTS

    def _note_stage(self, features: list[BinnedFeature]) -> None:
        self.features.append(features)
        self.has_signal = True


def _singles(axes: Sequence[table_sweeps.Axis]) -> table_sweeps.Tables:
    terms = np.full((len(axes), 2), -1, np.int32)
    terms[:, 0] = np.arange(len(axes))
    return table_sweeps.Tables(axes, terms)


def _pairs(features: list[BinnedFeature], terms: Array) -> table_sweeps.Tables:
    """An ordered axis goes last, which narrows the band of the table's system."""
    is_ordered = np.array([feature.is_ordered for feature in features])
    swap = is_ordered[terms[:, 0]] & ~is_ordered[terms[:, 1]]
    return table_sweeps.Tables([feature.paired for feature in features], np.where(swap[:, None], terms[:, ::-1], terms))
