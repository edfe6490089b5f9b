"""Plots draw what they say, and users' text stays text."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from matplotlib.colors import to_hex, to_rgb
from scipy import stats
from scipy.spatial.distance import pdist
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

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


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def rates(is_flagged, is_positive):
    return [is_flagged[~is_positive].mean(), is_flagged[is_positive].mean()]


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
    words = pd.DataFrame({AWKWARD[0]: y})
    for draw in [
        lambda ax: plot.class_densities(bf.GaussianNB().fit(one, y), one, ax=ax),
        lambda ax: plot.decision_regions(rule, frame, y, ax=ax),
        lambda ax: plot.mahalanobis_qq(model, frame, y, ax=ax),
        lambda ax: plot.reliability(dict.fromkeys(AWKWARD, model), frame, y, pos_label=y[0], ax=ax),
        lambda ax: plot.class_densities(bf.NaiveBayes().fit(words, y), words, ax=ax),
        lambda ax: plot.roc(Y, frame[AWKWARD[0]], ax=plot.roc(rule, frame, y, name=y[1], pos_label=y[0], ax=ax)),
        lambda ax: plot.explanation(model.explain(frame), ax=ax),
        lambda ax: plot.transitions(bf.MarkovClassifier().fit([list(AWKWARD)], y[:1]), y[0], ax=ax),
    ]:
        figure, ax = plt.subplots()
        assert draw(ax) is ax
        figure.canvas.draw()  # it would fail on the first name, if that were read as mathematics
        assert any(text.get_text().startswith(" _hidden") for text in figure.findobj(plt.Text))


def test_a_rule_is_drawn_with_its_calibrated_probabilities():
    y = np.arange(2000) % 2
    X = np.random.default_rng(0).normal(y)[:, None].repeat(5, axis=1)
    rule = bf.MinimumRiskClassifier(bf.GaussianNB(), [[0, 3], [1, 0]]).fit(X, y)
    gaps = [
        np.abs(np.diff(plot.reliability(model, X, y, n_bins=5).lines[-1].get_xydata())).max()
        for model in (rule, rule.estimator_)
    ]
    assert gaps[0] < 0.06 < gaps[1]


def test_roc_draws_raw_scores_under_their_name():
    labels, scores = np.where(Y, "ill", "well"), pd.Series(X[:, 0], name="marker")
    for ax in (plot.roc(labels, scores, pos_label="ill"), plot.roc(None, scores, labels, pos_label="ill")):
        close(line(ax, "marker").get_xydata().T, bf.metrics.roc_curve(Y, scores)[:2])
        auc = bf.metrics.roc_auc_score(Y, scores)
        assert legend(ax) == [f"marker (AUC {auc:.3f})", "Least cost (1 : 1)", "FPR at most 0.05", "Minimax"]


def test_overlaid_curves_share_one_legend_and_no_colour():
    ax = plot.roc(bf.GaussianNB().fit(X, Y), X, Y, name="model")
    for k in range(11):
        plot.roc(Y, X[:, 0] + k * X[:, 1], name=f"mix {k}", marks=k < 3, ax=ax)
    names = [text.partition(" (")[0] for text in legend(ax)]
    assert names == ["model", *(f"mix {k}" for k in range(11)), "MAP", "Least cost", "FPR at most 0.05", "Minimax"]
    assert len({each.get_color() for each in ax.lines if "AUC" in each.get_label()}) == 12
    assert len(ax.legend().get_texts()) == len(names)


def test_roc_marks_what_a_rule_does():
    labels = np.where(Y, "ill", "well")
    rule = make_pipeline(StandardScaler(), bf.NeymanPearsonClassifier(bf.GaussianNB(), 0.2, pos_label="ill"))
    ax = plot.roc(rule.fit(X, labels), X, labels, marks=False)
    close(line(ax, "The rule").get_xydata()[0], rates(rule.predict(X) == "ill", Y == 1))
    assert len(legend(ax)) == 2


@pytest.mark.parametrize("loss", [None, {"treat": {"well": 1}, "wait": {"ill": 4}}])
def test_roc_marks_a_rule_on_a_raw_marker(loss):
    labels, marker = np.where(Y, "ill", "well"), X[:, 0]
    rule = bf.NeymanPearsonClassifier(None, min_tpr=0.9, loss=loss, pos_label="ill").fit(marker, labels)
    ax = plot.roc(rule, marker, labels, name="marker")
    close(line(ax, "marker").get_xydata().T, bf.metrics.roc_curve(Y, marker)[:2])
    close(line(ax, "The rule").get_xydata()[0], rates(marker > rule.threshold_, Y == 1))
    assert "MAP" not in legend(ax)


def test_a_rule_that_can_review_has_a_point_on_each_side_of_that():
    loss = {"review": {0: 0.4, 1: 0.4}, "block": {0: 2}, "allow": {1: 3}}
    rule = bf.MinimumRiskClassifier(bf.GaussianNB(), loss).fit(X, Y)
    ax, actions = plot.roc(rule, X, Y), rule.predict(X)
    close(line(ax, "The rule: block").get_xydata()[0], rates(actions == "block", Y == 1))
    close(line(ax, "The rule: not allow").get_xydata()[0], rates(actions != "allow", Y == 1))


@pytest.mark.parametrize("strategy", ["quantile", "uniform"])
def test_reliability_has_each_bins_frequency_count_and_interval(strategy):
    model = bf.GaussianNB(priors=[0.7, 0.3]).fit(X, Y)
    ax = plot.reliability(model, X, Y, n_bins=4, strategy=strategy, confidence=0.9)
    proba = model.predict_proba(X)[:, 1]
    bins = pd.qcut(proba, 4, labels=False) if strategy == "quantile" else (4 * proba).astype(int)
    tests = [stats.binomtest(Y[bins == k].sum(), (bins == k).sum()) for k in range(4)]
    close(line(ax, "GaussianNB").get_xydata(), [(proba[bins == k].mean(), tests[k].statistic) for k in range(4)])
    close([bar[:, 1] for bar in ax.collections[0].get_segments()], [t.proportion_ci(0.9, "wilson") for t in tests])
    if strategy == "quantile":
        assert legend(ax) == ["GaussianNB (100 rows a bin)"]
    else:
        assert [text.get_text() for text in ax.texts] == [str(test.n) for test in tests]


def test_quantile_bins_keep_ties_together_and_the_axes_follow_a_rare_class():
    flags = {"flag": np.arange(4000) < 120}
    y = (np.arange(4000) % 100 == 0) | (np.arange(4000) < 10)
    ax = plot.reliability(bf.NaiveBayes().fit(flags, y), flags, y)
    close(line(ax, "NaiveBayes").get_ydata(), [38 / 3880, 11 / 120])
    assert ax.get_xlim()[1] < 0.3


def column_for(distribution):
    rng = np.random.default_rng(0)
    values = {
        "gaussian": X[:, 0],
        "kernel": X[:, 0],
        "long tail": np.sinh(3 * X[:, 0]),
        "lognormal": np.exp(X[:, 0]),
        "poisson": rng.poisson(2 + 3 * Y),
        "bernoulli": X[:, 0] > 0.5,
        "categorical": np.array(["c", "a", "d", "b"])[np.digitize(X[:, 0], [-0.5, 0.5, 1.5])],
    }[distribution]
    return [None, *values.tolist()[1:]], "kernel" if distribution == "long tail" else distribution


DISTRIBUTIONS = ["gaussian", "kernel", "long tail", "lognormal", "poisson", "bernoulli", "categorical"]


@pytest.mark.parametrize("kind", DISTRIBUTIONS)
def test_each_distributions_area_is_its_prior(kind):
    values, distribution = column_for(kind)
    frame = pd.DataFrame({"x": values})
    ax = plot.class_densities(bf.NaiveBayes({"x": distribution}, priors=[0.6, 0.4]).fit(frame, Y), frame)
    if ax.containers:
        areas = [sum(bars.datavalues) for bars in ax.containers]
    else:
        places = ax.xaxis.get_transform().transform(line(ax, "0").get_xdata())
        unit = getattr(ax.xaxis.get_transform(), "linear_width", 1 / np.log(10) if kind == "lognormal" else 1)
        areas = [np.trapezoid(line(ax, name).get_ydata(), places / unit) for name in "01"]
    close(areas, [0.6, 0.4], 0.02)
    assert "Boundary" in legend(ax)


def test_categories_are_grouped_by_their_decision():
    columns = {"x": column_for("categorical")[0]}
    ax = plot.class_densities(bf.NaiveBayes().fit(columns, Y), columns)
    assert [text.get_text() for text in ax.get_xticklabels()] == ["a", "c", "b", "d"]
    close(line(ax, "Boundary").get_xdata(), 1.5)
    assert [text.get_text() for text in ax.texts] == ["0", "1"]


@pytest.mark.parametrize(
    "container",
    [
        dict,
        pl.DataFrame,
        pa.table,
        lambda columns: pd.DataFrame(columns).to_dict("records"),
        lambda columns: pd.DataFrame(columns).to_numpy(),
    ],
)
def test_regions_cover_categories_and_log_normal_amounts_in_any_container(container):
    rows = container({"kind": column_for("categorical")[0], "amount": np.exp(X[:, 1])})
    amount = 1 if isinstance(rows, np.ndarray) else "amount"
    ax = plot.decision_regions(bf.NaiveBayes({amount: "lognormal"}).fit(rows, Y), rows, Y)
    decided = ax.collections[0].get_array().reshape(300, 4)
    assert ax.get_yscale() == "log"
    assert decided[150].tolist() == [0, 1, 0, 1]  # a, b, c, d


@pytest.mark.parametrize("name", ["MultinomialNB", "CategoricalNB", "BernoulliNB"])
def test_regions_of_count_models_stay_within_what_they_take(name):
    counts = np.random.default_rng(0).poisson(0.3 + 2 * np.eye(2)[Y])
    ax = plot.decision_regions(getattr(bf, name)().fit(counts, Y), counts, Y)
    assert np.unique(ax.collections[0].get_array()).tolist() == [0, 1]


@pytest.mark.parametrize("n_classes", [11, 45])
def test_many_classes_get_colours_that_differ(n_classes):
    X, y = blobs(n_classes)
    model = bf.NearestCentroid().fit(X, y)
    for ax in (plot.class_densities(bf.GaussianNB().fit(X[:, :1], y), X[:, :1]), plot.mahalanobis_qq(model, X, y)):
        colours = [to_rgb(line(ax, str(k)).get_color()) for k in range(n_classes)]
        assert pdist(colours).min() > 0.12
    ax = plot.decision_regions(model, X, y)
    assert [to_hex(colour) for colour in ax.collections[0].cmap.colors] == [to_hex(colour) for colour in colours]
    ax.figure.canvas.draw()  # which warns if the legend leaves the axes no room


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda model: plot.roc(model, X), TypeError, "y_true, y_score"),
        (lambda _: plot.roc(Y, X[:, 0], Y), TypeError, "y_true, y_score"),
        (lambda _: plot.roc(Y + 1, X[:, 0]), ValueError, "pos_label"),
        (lambda model: plot.reliability(model, X, Y, strategy="equal"), ValueError, "'quantile' or 'uniform'"),
        (lambda model: plot.reliability(model, X, Y, n_bins=0), ValueError, "n_bins"),
        (lambda _: plot.reliability(X[:, 0], X, Y), TypeError, "predict_proba"),
        (lambda model: plot.class_densities(model, X), ValueError, "1 column"),
        (lambda model: plot.decision_regions(model, X * [1, np.nan]), ValueError, "no values"),
        (lambda _: plot.class_densities(bf.ScorecardClassifier().fit(X, Y), X), TypeError, "density"),
    ],
)
def test_bad_input_is_explained_and_opens_no_figure(call, error, message):
    with pytest.raises(error, match=message):
        call(bf.GaussianNB().fit(X, Y))
    assert not plt.get_fignums()
