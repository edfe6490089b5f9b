"""Fitting a scorecard, from the columns of X to its parameters."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import check_random_state

from bayesfast._input.frames import Frame, require_known
from bayesfast._parameters.priors import Priors
from bayesfast._parameters.scorecard.discriminant import Discriminant
from bayesfast._parameters.scorecard.features import Intervals
from bayesfast._parameters.scorecard.model import ScorecardParameters
from bayesfast._statistics.batch import LabelledBatch
from bayesfast._statistics.profiles import TableProfile
from bayesfast._threads import map_all
from bayesfast._typing import Floats
from bayesfast.scorecard._assembly import assemble
from bayesfast.scorecard._columns import MAX_BINS, BinnedFeature, Request, exact_numbers, features_of, reading_of
from bayesfast.scorecard._discriminant import fit_discriminant
from bayesfast.scorecard._merging import merge_bins
from bayesfast.scorecard._profile import Profiler
from bayesfast.scorecard._refinement import Refinement
from bayesfast.scorecard._repeats import recount
from bayesfast.scorecard._rows import FEWEST_TO_HOLD_OUT, TrainingRows
from bayesfast.scorecard._stages import MAX_WEIGHTS, Selection

MAX_PROBABILITIES = 500_000_000  # rows × classes

_ROWS_FOR_THREADS = 20_000  # with fewer, reading a column is mostly Python


class Options(NamedTuple):
    """The hyperparameters of `ScorecardClassifier`."""

    pairs: Any
    discriminant: bool
    max_bins: int
    categorical: Sequence[Any] | None
    ignore: Sequence[Any] | None
    monotone: Mapping[Any, int] | None
    random_state: Any


def fit_scorecard(
    frame: Frame, batch: LabelledBatch[Any], options: Options
) -> tuple[ScorecardParameters, TableProfile]:
    requests = _requests(frame.names, options, batch.n_classes)
    if frame.n_rows * batch.n_classes > MAX_PROBABILITIES:
        raise ValueError(
            f"{frame.n_rows:,} rows × {batch.n_classes:,} classes is past the scorecard's limit of "
            f"{MAX_PROBABILITIES:,}. Check that y holds classes; or fit on a sample, or use NaiveBayes."
        )
    class_weights = np.bincount(batch.codes, batch.weights, batch.n_classes)
    priors = Priors.of(class_weights / class_weights.sum(), class_weights > 0, are_chosen=False)
    seed = _seed(options.random_state)
    profiler = Profiler(batch)
    rows, features = _read(frame, requests, batch, seed, profiler)
    _require_few_enough_weights(features, batch.n_classes)

    selection = Selection(Refinement(rows, priors.probabilities))
    _add_tables(selection, frame, features, options)
    discriminant = None
    if options.discriminant and (found := _discriminant(frame, features, rows.as_batch(batch), seed)):
        rival = Selection(Refinement(rows, priors.probabilities, found[1]), has_signal=True)
        _add_tables(rival, frame, features, options)
        if rival.refinement.losses.sum() <= selection.refinement.losses.sum():
            selection = rival
            discriminant = found[0]
    selection.refinement.finish()
    card = assemble(selection, frame.names, batch.n_classes)
    if options.max_bins < MAX_BINS:
        card = merge_bins(card, options.max_bins)
    ignored = [name for name in frame.names if name not in requests]
    parameters = ScorecardParameters(priors, frame.names, ignored, *card, discriminant)
    return parameters, profiler.profile(frame.names, card.features)


def _seed(random_state: Any) -> int:
    is_number = isinstance(random_state, int | np.integer)
    return int(random_state if is_number else check_random_state(random_state).randint(2**31))


def _requests(names: list[Any], options: Options, n_classes: int) -> dict[Any, Request]:
    """For the columns that are not ignored. They are sorted, so that the order of X's columns changes nothing."""
    monotone = options.monotone or {}
    named = {
        "categorical": () if options.categorical is None else options.categorical,
        "ignore": () if options.ignore is None else options.ignore,
        "monotone": monotone,
        "pairs": [name for pair in _listed_pairs(options) or () for name in pair],
    }
    known = dict.fromkeys(names)
    for source, listed in named.items():
        for name in listed:
            if name not in known:
                require_known(name, names, source)
    categorical, ignored = set(named["categorical"]), set(named["ignore"])
    for name in monotone:
        if n_classes > 2:
            raise ValueError(
                f"monotone needs two classes, but y has {n_classes}. Leave it out, or fit one against the rest."
            )
        if name in categorical:
            raise ValueError(f"monotone and categorical both name {name!r}, but categories have no order. Keep one.")
    for name in ignored.intersection(named["pairs"]):
        raise ValueError(f"pairs and ignore both name {name!r}. Take it out of one.")
    return {
        name: Request(name in categorical, int(monotone.get(name, 0)), options.max_bins)
        for name in sorted(names, key=lambda name: (0, name, "") if isinstance(name, int) else (1, 0, str(name)))
        if name not in ignored
    }


def _listed_pairs(options: Options) -> list[tuple[Any, ...]] | None:
    return None if isinstance(options.pairs, str | int | np.integer) else [tuple(pair) for pair in options.pairs]


def _read(
    frame: Frame, requests: dict[Any, Request], batch: LabelledBatch[Any], seed: int, profiler: Profiler
) -> tuple[TrainingRows, list[BinnedFeature]]:
    rows = TrainingRows.of(batch, seed)
    # Rows are compared by their bins. Among a few rows, coarse bins would make different ones look the same.
    are_few = len(rows) < FEWEST_TO_HOLD_OUT
    finest = {name: request._replace(max_bins=MAX_BINS) for name, request in requests.items()} if are_few else requests
    features = _features(frame, finest, rows, batch, profiler)
    recounted = recount(rows, features, seed)
    if recounted is rows and not are_few:
        return rows, features
    return recounted, _features(frame, requests, recounted, batch)


def _features(
    frame: Frame,
    requests: dict[Any, Request],
    rows: TrainingRows,
    batch: LabelledBatch[Any],
    profiler: Profiler | None = None,
) -> list[BinnedFeature]:
    def read(name: Any) -> list[BinnedFeature]:
        column = frame.column(name)
        reading = reading_of(column, requests[name])
        features = features_of(column, reading, requests[name], rows, batch)
        if profiler is not None:
            profiler.add(column, reading)
        return features

    by_column = map_all(read, list(requests)) if len(rows) >= _ROWS_FOR_THREADS else map(read, requests)
    return [feature for features in by_column for feature in features]


def _require_few_enough_weights(features: list[BinnedFeature], n_classes: int) -> None:
    n_cells = sum(feature.single.size for feature in features)
    if n_cells * n_classes > MAX_WEIGHTS:
        largest = max(features, key=lambda feature: feature.single.size)
        raise ValueError(
            f"{n_classes:,} classes × {n_cells:,} cells is past the scorecard's limit of {MAX_WEIGHTS:,} weights. "
            f"The column {largest.feature.column!r} has the most cells, {largest.single.size:,}. "
            "Ignore some columns, lower max_bins, or use NaiveBayes."
        )


def _discriminant(
    frame: Frame, features: list[BinnedFeature], batch: LabelledBatch[Any], seed: int
) -> tuple[Discriminant, Floats] | None:
    """Of the numeric columns. A flag is far from normal, and a monotone column would not stay so."""
    names = [
        each.feature.column
        for each in features
        if isinstance(each.feature, Intervals) and each.feature.n_values > 2 and not each.direction
    ]
    return fit_discriminant(names, [frame.column(name).numbers() for name in names], batch, seed)


def _add_tables(selection: Selection, frame: Frame, features: list[BinnedFeature], options: Options) -> None:
    rows = selection.refinement.rows
    ordinary = selection.ordinary(features)
    growth = dict.fromkeys(ordinary, 0.0) | selection.add_singles(ordinary)
    selection.add_unsmoothed(ordinary)
    for feature in features:
        if feature not in growth:
            stage = selection.try_alone(feature, feature.single)
            if stage or not feature.is_identifier:  # levels that say nothing alone may do so in a pair
                growth[feature] = float(stage.energies[0]) if stage else 0.0
        if feature.may_be_codes and (exact := exact_numbers(frame.column(feature.feature.column), rows)):
            selection.try_alone(exact, exact.single)
    listed = _listed_pairs(options)
    if listed is None:
        selection.add_screened_pairs(growth, None if options.pairs == "auto" else int(options.pairs))
    elif terms := _terms_of(listed, features):
        selection.add_pairs(features, np.array(terms, np.int32), are_required=True)


def _terms_of(pairs: list[tuple[Any, ...]], features: list[BinnedFeature]) -> list[tuple[int, int]]:
    """Positions in `features`. A column of datetimes has two features, and a constant column has none."""
    positions: dict[Any, list[int]] = {}
    for position, feature in enumerate(features):
        positions.setdefault(feature.feature.column, []).append(position)
    terms = [(a, b) for first, second in pairs for a in positions.get(first, ()) for b in positions.get(second, ())]
    return list(dict.fromkeys((min(term), max(term)) for term in terms if term[0] != term[1]))
