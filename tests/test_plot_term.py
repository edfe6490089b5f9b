"""A scorecard's terms are drawn with the weights that it scores with."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import bayesfast as bf
from bayesfast import plot
from tests.support import close

AWKWARD = r"$\nonsense{$"


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.fixture(scope="module")
def payments():
    rng = np.random.default_rng(0)
    n = 8000
    shop = rng.integers(100, size=n)
    X = pd.DataFrame(
        {
            "age": np.where(rng.random(n) < 0.1, np.nan, rng.uniform(20, 80, n)),
            "amount": np.where(rng.random(n) < 0.5, 0, rng.lognormal(3, 2, n)),
            AWKWARD: rng.choice(np.array([AWKWARD, "_web", None]), n),
            "shop": [f"shop {code}" for code in shop],
            "time": pd.Timestamp("2025-01-01") + pd.to_timedelta(rng.integers(24 * 70, size=n), unit="h"),
            "constant": 1,
            "leak": 0,
        }
    )
    risk = X["age"].fillna(90) / 30 + (X["amount"] > 50) * (1 + (X[AWKWARD] == "_web")) + 3 * (shop == 7)
    return X, rng.logistic(risk + (X["time"].dt.hour < 6) - 3)


@pytest.fixture(scope="module")
def model(payments):
    X, risk = payments
    return bf.ScorecardClassifier(pairs=[("amount", AWKWARD), ("age", "time")], ignore=["leak"]).fit(X, risk > 0)


def listed(model, term):
    tables = pd.DataFrame(model.tables())
    return tables[tables["term"] == term]


def tick_labels(ax):
    return [text.get_text() for text in ax.get_xticklabels()]


def heights(ax):
    return [bar.get_height() for bar in ax.patches]


def test_steps_show_each_weight_over_all_the_rows(model):
    ax = plot.term(model, "age")
    close(np.concatenate([steps.get_data().values for steps in ax.patches]), listed(model, "age")["weight"])
    close(sum(heights(ax.figure.axes[1])), 8000)
    assert tick_labels(ax)[-1] == "missing"
    assert ax.get_xscale() == "linear"


def test_skewed_amounts_are_spread_over_the_axis(model, payments):
    ax = plot.term(model, "amount")
    amounts = payments[0]["amount"]
    places = ax.xaxis.get_transform().transform(amounts[amounts > 0].quantile([0, 0.25, 0.5, 0.75, 1]).to_numpy())
    # On a linear axis, three quarters of the amounts would share less than a hundredth of it.
    assert np.diff(places).min() > 0.1 * np.ptp(places)


def test_of_many_categories_the_notable_ones_are_named(model):
    ax = plot.term(model, "shop")
    close(heights(ax), listed(model, "shop").set_index("bin")["weight"][tick_labels(ax)])
    assert tick_labels(ax)[-1] == "shop 7"
    assert ax.get_xlabel() == "shop: the highest, lowest and commonest of 100 bins"
    assert len(tick_labels(ax)) == 32


def test_a_datetime_shows_its_weekdays_and_hours(model):
    both = tick_labels(plot.term(model, "time"))
    assert both[0] == "Monday"
    assert both[7:] == tick_labels(plot.term(model, "time (hour)")) == listed(model, "time (hour)")["bin"].tolist()


def test_the_other_class_has_the_opposite_weights(model):
    close(heights(plot.term(model, "time (hour)", target=False)), -listed(model, "time (hour)")["weight"])


def test_a_pair_is_drawn_in_the_order_of_its_names(model):
    ax = plot.term(model, ("amount", AWKWARD))
    drawn = ax.images[0].get_array()
    assert ax.get_xlabel() == "amount"
    assert drawn.shape == (3, len(tick_labels(ax)))
    close(plot.term(model, (AWKWARD, "amount")).images[0].get_array(), drawn.T)
    tables = pd.DataFrame(model.tables())
    pair = tables[tables["term"].isin([f"amount × {AWKWARD}", f"{AWKWARD} × amount"])]
    close(plot.term(model, pair["term"].iloc[0]).images[0].get_array().T.ravel(), pair["weight"])


def test_each_of_several_classes_is_drawn(payments):
    X, risk = payments
    model = bf.ScorecardClassifier(pairs=0).fit(X, np.array(["low", "middle", "high"])[np.digitize(risk, [-1, 1])])
    ax = plot.term(model, "amount")
    assert [text.get_text() for text in ax.get_legend().get_texts()] == model.classes_.tolist()
    close(np.column_stack([steps.get_data().values for steps in ax.patches]).ravel(), listed(model, "amount")["weight"])


@pytest.mark.parametrize("name", [AWKWARD, ("amount", AWKWARD)])
def test_the_given_axes_are_used_and_names_stay_text(model, name):
    figure, ax = plt.subplots()
    assert plot.term(model, name, ax) is ax
    figure.canvas.draw()  # it would fail on the name, if that were read as mathematics
    assert " _web" in [text.get_text() for text in figure.findobj(plt.Text)]


def test_a_wrapper_shows_the_terms_of_its_scorecard(payments):
    X, risk = payments
    rule = bf.MinimumRiskClassifier(bf.ScorecardClassifier(pairs=0), [[0, 5], [1, 0]]).fit(X, risk > 0)
    close(heights(plot.term(rule, "time (hour)")), listed(rule.estimator_, "time (hour)")["weight"])


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("amuont", "not among the columns.*'amount'"),
        ("constant", "no table, since it told the model nothing"),
        (("age", "leak"), "'leak' has no table, since it is ignored"),
        (("age", "amount"), "no table for .* Its pairs are"),
        (("age", "time"), r"several tables.*time \(hour\)"),
    ],
)
def test_a_name_without_one_table_is_refused(model, name, message):
    with pytest.raises(ValueError, match=message):
        plot.term(model, name)
    assert not plt.get_fignums()


def test_another_kind_of_model_is_refused():
    with pytest.raises(TypeError, match="not a GaussianNB"):
        plot.term(bf.GaussianNB().fit([[0], [1]], [0, 1]), 0)
