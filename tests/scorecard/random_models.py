"""Scorecards with seeded random weights, rows for them, and their scores by the NumPy reference."""

import datetime
import itertools
import math

import numpy as np

import bayesfast as bf
from bayesfast import reference
from bayesfast._core.state import FittedState, Schema
from bayesfast._parameters.priors import Priors
from bayesfast._parameters.scorecard.features import ExactNumbers, Hour, Intervals, Levels, Weekday
from bayesfast._parameters.scorecard.model import ScorecardParameters

COLUMNS = ["amount", "age", "shop", "city", "flag", "when", "constant", "note"]
CITIES = ["Bern", "Lyon", "Oslo", "Pisa", "Riga"]


def feature(kind, column, has_missing, n_values, *fields, **named):
    """Its pairs have up to four bins of values, and one for missing cells."""
    bins = np.arange(n_values) * min(n_values, 4) // max(n_values, 1)
    return kind(column, has_missing, np.array([*bins, *[min(n_values, 4)] * has_missing], np.int32), *fields, **named)


def intervals(column, edges, has_missing=True):
    return feature(Intervals, column, has_missing, len(edges) + 1, np.asarray(edges, float))


def mixed_features():
    """Every kind of feature. "constant" has none, and "note" is to be ignored."""
    return [
        intervals("amount", np.geomspace(0.1, 500, 254)),
        intervals("age", [20, 30, 45.5], has_missing=False),
        intervals("shop", [3.5]),
        feature(ExactNumbers, "shop", True, 5, np.array([0.0, 1, 2, 5, 7])),
        feature(Levels, "city", True, 5, CITIES, merged_bins=np.array([0, 1, 0, 2, 1, 3], np.int32)),
        feature(Levels, "flag", False, 2, [False, True]),
        feature(Weekday, "when", True, 7),
        feature(Hour, "when", False, 24),
    ]


def mixed_records(n_rows, seed=0):
    """A tenth of the cells are missing, and some are unseen."""
    random = np.random.default_rng(seed)
    start = datetime.datetime(2024, 1, 1)
    columns = [
        random.lognormal(2, 2, n_rows).tolist(),
        random.integers(15, 50, n_rows).tolist(),
        random.integers(-1, 9, n_rows).tolist(),
        random.choice([*CITIES, "Graz"], n_rows).tolist(),
        (random.random(n_rows) < 0.5).tolist(),
        [start + datetime.timedelta(hours=hours) for hours in random.uniform(0, 1000, n_rows)],
        [1.0] * n_rows,
        ["text"] * n_rows,
    ]
    return [
        {name: None if random.random() < 0.1 else value for name, value in zip(COLUMNS, row, strict=True)}
        for row in zip(*columns, strict=True)
    ]


def _axes(features, term):
    first, second = term
    return [features[first].single_bins] if second < 0 else [features[first].pair_bins, features[second].pair_bins]


def _shape(axes):
    return [bins.max(initial=-1) + 1 for bins in axes]


def random_parameters(features, columns, n_classes=2, terms=None, ignored=(), seed=0):
    """By default there is a table for each feature and each pair, in a random order."""
    random = np.random.default_rng(seed)
    if terms is None:
        positions = range(len(features))
        terms = random.permutation([*itertools.product(positions, [-1]), *itertools.combinations(positions, 2)])
    terms = np.array(terms, np.int32).reshape(-1, 2)
    sizes = [math.prod(_shape(_axes(features, term))) for term in terms]
    return ScorecardParameters(
        Priors.of(random.dirichlet(np.full(n_classes, 5)), np.ones(n_classes, bool), are_chosen=False),
        list(columns),
        list(ignored),
        features,
        terms,
        random.normal(0, 0.3, (sum(sizes), 1 if n_classes == 2 else n_classes)),
        np.concatenate([[], *(1000 * random.dirichlet(np.ones(size)) for size in sizes if size)]),
        random.normal(size=n_classes),
    )


def model_of(parameters):
    schema = Schema(np.arange(len(parameters.intercept))).with_columns(parameters.columns)
    return bf.ScorecardClassifier()._publish(FittedState(schema, parameters))


def mixed_model(n_classes=2, terms=None):
    return model_of(random_parameters(mixed_features(), COLUMNS, n_classes, terms, ["note"]))


def array_model(edges, n_classes=2, terms=None):
    """For an array with a column for each list of edges."""
    features = [intervals(column, own) for column, own in enumerate(edges)]
    return model_of(random_parameters(features, range(len(edges)), n_classes, terms))


def _codes(feature, cells):
    if isinstance(feature, Intervals):
        return reference.interval_codes(np.array(cells, float), feature.edges, feature.has_missing)
    known = {value: code for code, value in enumerate(getattr(feature, "values", ()))}

    def code_of(cell):
        if cell is None or cell != cell:
            return feature.n_values if feature.has_missing else -1
        if isinstance(feature, Weekday | Hour):
            return cell.weekday() if isinstance(feature, Weekday) else cell.hour
        return known.get(cell, -1)

    return list(map(code_of, cells))


def reference_scores(model, rows):
    """`rows` is a list of dicts or an array."""
    parameters = model._fitted_state().parameters
    codes = np.zeros((len(rows), len(parameters.features)), int)
    for position, each in enumerate(parameters.features):
        codes[:, position] = _codes(each, [row[each.column] for row in rows])
    weights = parameters.weights.T
    if len(model.classes_) == 2:
        weights = np.vstack([np.zeros_like(weights), weights])
    terms = []
    for term in parameters.terms:
        axes = _axes(parameters.features, term)
        table, weights = np.hsplit(weights, [math.prod(_shape(axes))])
        terms.append(reference.ScorecardTerm(term[term >= 0], axes, table.reshape(len(table), *_shape(axes))))
    scores = reference.scorecard(codes, terms, parameters.priors.logs + parameters.intercept)
    if parameters.discriminant is not None:
        scores += discriminant_scores(parameters.discriminant, rows)
    return scores


def discriminant_scores(discriminant, rows):
    X = np.array([[row[column] for column in discriminant.columns] for row in rows], float)
    Z = reference.scaled_cells(X, discriminant.scaling)
    pooled, own = (
        reference.student_t(Z, discriminant.means, whitenings, discriminant.degrees_of_freedom)
        for whitenings in ([discriminant.pooled_whitening] * len(discriminant.bias), discriminant.class_whitenings)
    )
    return discriminant.bias + discriminant.pooled_weight * pooled + discriminant.class_weight * own
