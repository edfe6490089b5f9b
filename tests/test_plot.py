"""Plots draw what they say, and users' text stays text."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import bayesfast as bf
from bayesfast import plot
from tests.support import blobs, close

X, Y = blobs(2, 2, 200)
AWKWARD = np.array([r"$\nonsense{$", "_hidden"])


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def line(ax, label):
    return next(each for each in ax.lines if each.get_label().startswith(label))


def test_roc_marks_the_four_points():
    model = bf.GaussianNB().fit(X, Y)
    ax, flagged = plot.roc(model, X, Y, pos_label=0, false_negative=5, max_fpr=0.1), model.predict(X) == 0
    sweep = bf.metrics.sweep(Y == 0, model.predict_proba(X)[:, 0])
    expected = [
        (flagged[Y == 1].mean(), flagged[Y == 0].mean()),
        sweep.min_cost(1, 5)[1:3],
        sweep.at_fpr(0.1)[1:3],
        sweep.minimax()[1:3],
    ]
    close([line(ax, label).get_xydata()[0] for label in ("MAP", "Least", "FPR", "Minimax")], expected)


def test_the_cost_curve_runs_from_flagging_nothing_to_flagging_everything():
    ax = plot.expected_cost(bf.GaussianNB().fit(X, Y), X, Y, 1, 8)
    close(line(ax, "Cost").get_xydata()[[0, -1]], [[1, 4], [0, 0.5]])
    close(line(ax, "Bayes").get_xdata(), 1 / 9)


def test_the_boundary_lies_where_the_densities_cross():
    ax = plot.class_densities(bf.GaussianNB.from_parameters([[0], [2]], [[1], [1]], [0.8, 0.2]), [[-3], [5]])
    close(line(ax, "Boundary").get_xdata(), 1 + np.log(4) / 2, 0.01)


def test_normal_classes_follow_the_diagonal():
    points = line(plot.mahalanobis_qq(bf.GaussianNB().fit(X, Y), X, Y), "0").get_xydata()
    assert np.median(np.abs(np.diff(points))) < 0.1


def test_the_bars_add_up_to_the_log_odds():
    model = bf.GaussianNB().fit(X, Y)
    ax = plot.explanation(model.explain(X, 1, 0), 7, k=1)
    close(sum(bar.get_width() for bar in ax.patches), np.diff(model.predict_log_proba(X))[7, 0])


def test_the_heat_map_has_a_row_for_each_symbol_before():
    table = [[0.1, 0.9], [0.6, 0.4]]
    close(
        plot.transitions(bf.MarkovClassifier.from_parameters([[1, 0]], [table], [1], "ab"), 0).images[0].get_array(),
        table,
    )


def test_every_plot_uses_the_given_axes_and_shows_names_literally():
    frame, y = pd.DataFrame(X, columns=AWKWARD), AWKWARD[Y]
    model, one = bf.GaussianNB().fit(frame, y), frame.iloc[:, :1]
    rule = bf.MinimumRiskClassifier(bf.GaussianNB(), [[0, 1], [1, 0], [0.3, 0.3]], actions=[*AWKWARD, "$a$"]).fit(
        frame, y
    )
    for draw in [
        lambda ax: plot.class_densities(bf.GaussianNB().fit(one, y), one, ax=ax),
        lambda ax: plot.decision_regions(rule, frame, y, ax=ax),
        lambda ax: plot.mahalanobis_qq(model, frame, y, ax=ax),
        lambda ax: plot.reliability(dict.fromkeys(AWKWARD, model), frame, y, pos_label=y[0], ax=ax),
        lambda ax: plot.explanation(model.explain(frame), ax=ax),
        lambda ax: plot.transitions(bf.MarkovClassifier().fit([list(AWKWARD)], y[:1]), y[0], ax=ax),
    ]:
        figure, ax = plt.subplots()
        assert draw(ax) is ax
        figure.canvas.draw()  # it would fail on the first name, if that were read as mathematics
        assert " _hidden" in [text.get_text() for text in figure.findobj(plt.Text)]


def test_a_rule_is_drawn_with_its_calibrated_probabilities():
    y = np.arange(2000) % 2
    X = np.random.default_rng(0).normal(y)[:, None].repeat(5, axis=1)
    rule = bf.MinimumRiskClassifier(bf.GaussianNB(), [[0, 3], [1, 0]]).fit(X, y)
    gaps = [
        np.abs(np.diff(plot.reliability(model, X, y, n_bins=5).lines[-1].get_xydata())).max()
        for model in (rule, rule.estimator_)
    ]
    assert gaps[0] < 0.06 < gaps[1]
