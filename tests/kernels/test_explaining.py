"""The kernels behind explanations: the same answers on every instruction set, and refusals of what does not fit."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

import bayesfast as bf
from bayesfast._kernels.explain import cell_terms, class_pairs, stored_cells, strongest
from bayesfast._kernels.input import batches
from tests.models.test_explanations import CLASSES, FRAME, totals
from tests.support import LDA, close
from tests.tables.test_naive_bayes import DECLARED

pytestmark = pytest.mark.usefixtures("isa")


def listed(selection):
    lists = selection.lists(bf.Reason, lambda rows, places: (places.tolist(), rows.tolist()), 0, selection.n_rows)
    return [[(place, contribution) for place, _, contribution in row] for row in lists]


@given(
    arrays(
        float,
        array_shapes(min_dims=2, max_dims=2, max_side=40),
        elements=st.sampled_from([-np.inf, -1, 0, 1, 2, np.inf]),
    ),
    st.integers(0, 20),
    st.sampled_from("CF"),
)
def test_the_selection_is_the_start_of_a_stable_sort(values, k, order):
    want = [[(j, row[j]) for j in np.argsort(-row, kind="stable")[:k] if row[j] > 0] for row in values]
    assert listed(strongest.of_matrix(np.asarray(values, order=order), k)) == want
    runs = listed(strongest.of_runs(values.ravel(), np.arange(len(values) + 1) * values.shape[1], k))
    assert [[(place % values.shape[1], value) for place, value in row] for row in runs] == want


@pytest.mark.parametrize("n_classes", [2, 5])
@pytest.mark.parametrize("kind", [bf.GaussianNB, LDA, bf.MultinomialNB, bf.BernoulliNB, bf.NaiveBayes])
def test_rows_wider_than_a_tile_add_up_in_any_layout_and_on_any_threads(kind, n_classes):
    y = np.arange(4100) % n_classes
    X = np.random.default_rng(0).poisson(1 + y[:, None] / 4, (len(y), 70))
    model = kind().fit(X[:500], y[:500])
    log_proba = model.predict_log_proba(X)
    with bf.threads(2):
        explanation = model.explain(X, y, 0)
    close(totals(explanation), log_proba[np.arange(len(y)), y] - log_proba[:, 0])
    with bf.threads(1):
        close(model.explain(np.asfortranarray(X, float), y, 0).contributions, explanation.contributions, 0)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_table_column_contributes_what_it_would_alone(n_classes):
    model = bf.NaiveBayes(DECLARED | {"age": "kernel"}, priors=np.ones(n_classes)).fit(FRAME, CLASSES % n_classes)
    contributions = model.explain(FRAME, 1, 0).contributions
    for j, name in enumerate(FRAME):
        alone = model.predict_log_proba([{name: cell} for cell in FRAME[name]])
        close(contributions[:, j], alone[:, 1] - alone[:, 0])


BATCH = batches.from_matrix(np.ones((3, 2)))
PAIR = (np.zeros(3, np.intp), np.ones(3, np.intp))
SCORES, WEIGHTS, PLACES = np.zeros((3, 2)), np.ones((2, 2)), np.arange(2)


def table_kernel(kind):
    X = np.random.default_rng(0).normal(size=(200, 2))
    parameters = kind().fit(X, X.sum(axis=1) > 0)._fitted_state().parameters
    return parameters._kernel if kind is bf.NaiveBayes else parameters._kernels[0]


@pytest.mark.parametrize("kind", [bf.NaiveBayes, bf.ScorecardClassifier])
def test_a_table_kernel_refuses_classes_places_and_outputs_out_of_range(kind):
    contributions, out = table_kernel(kind).contributions, np.zeros((2, 3))
    contributions(BATCH, PAIR, PLACES, out)
    assert out.all()
    for arguments in [
        (BATCH, (PAIR[0], PAIR[1] + 1), PLACES, out),
        (BATCH, (PAIR[0] - 1, PAIR[1]), PLACES, out),
        (BATCH, (PAIR[0][:2], PAIR[1]), PLACES, out),
        (BATCH, PAIR, PLACES + 1, out),
        (BATCH, PAIR, PLACES, np.zeros((2, 2))),
        (batches.from_matrix(np.ones((3, 1))), PAIR, PLACES, out),
    ]:
        with pytest.raises((TypeError, IndexError)):
            contributions(*arguments)


@pytest.mark.parametrize(
    "call",
    [
        lambda: class_pairs.choose_likeliest(SCORES, PAIR, 1),
        lambda: class_pairs.choose_for_actions(SCORES, PAIR, 0, PAIR[1] + 1, WEIGHTS, ()),
        lambda: class_pairs.choose_for_actions(SCORES, PAIR, 0, PAIR[1], WEIGHTS, [(0, 0, np.ones(2))]),
        lambda: class_pairs.calibration_terms(SCORES, SCORES, PAIR, 0, WEIGHTS, 1, 0, 1, np.zeros((2, 2))),
        lambda: class_pairs.gaps(np.ones(1), PAIR),
        lambda: class_pairs.scale(np.ones(3), np.ones((2, 2)), np.ones((2, 3))),
        lambda: cell_terms.dense(BATCH, PAIR, np.zeros((3, 2)), np.ones((2, 1)), None, None, np.nan),
        lambda: cell_terms.look_up(WEIGHTS, np.array(PAIR), np.arange(3)),
        lambda: cell_terms.stored(BATCH, np.ones(3), WEIGHTS, np.nan),
        lambda: stored_cells.in_order(BATCH),
        lambda: strongest.of_runs(np.ones(3), np.array([0, 4]), 1),
        lambda: strongest.of_runs(np.ones(3), np.array([0, 2, 1]), 1),
    ],
)
def test_arguments_that_do_not_fit_are_refused(call):
    with pytest.raises((TypeError, IndexError)):
        call()
