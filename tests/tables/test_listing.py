"""`NaiveBayes.tables` holds the whole model."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats
from sklearn.exceptions import NotFittedError

from bayesfast import NaiveBayes
from tests.support import close
from tests.tables.test_naive_bayes import DECLARED, customers

FRAME, Y = customers()


def test_the_lines_are_enough_to_score_a_row_by_hand():
    frame = FRAME.assign(pair=np.where(Y == 1, 7.5, FRAME["flag"] * 0), note="x")
    model = NaiveBayes(DECLARED | {"note": "ignore"}).fit(frame, Y)
    lines = pd.DataFrame(model.tables())
    row = {"age": 38.0, "city": "Lima", "amount": 2.5, "member": True, "visits": 3, "flag": 1, "shop": 11, "pair": 7.5}

    def values(term, parameter="probability"):
        own = lines[(lines["term"] == term) & (lines["parameter"] == parameter)]
        own = own[own["bin"] == row[term]] if own["bin"].notna().all() else own
        assert own["class"].tolist() == [0, 1, 2]
        return own["value"].to_numpy()

    joint = np.prod([values(term) for term in ("prior", "city", "member", "flag", "shop", "pair")], axis=0)
    joint *= stats.norm.pdf(38, values("age", "mean"), values("age", "standard deviation"))
    spread, centre = (values("amount", f"{name} of log") for name in ("standard deviation", "mean"))
    joint *= stats.lognorm.pdf(2.5, spread, scale=np.exp(centre)) * stats.poisson.pmf(3, values("visits", "rate"))
    close(np.log(joint), model.predict_joint_log_proba(row)[0])
    assert set(lines["term"]) == {"prior", *row}
    assert pl.DataFrame(model.tables()).shape == lines.shape


def test_a_kernel_column_lists_its_density_at_each_knot():
    model = NaiveBayes({"age": "kernel"}).fit(FRAME[["age"]], Y)
    lines = pd.DataFrame(model.tables()).query("parameter == 'density'")
    densities = lines.pivot(index="bin", columns="class", values="value")
    joint = model.predict_joint_log_proba({"age": densities.index.to_numpy(float)})
    close(densities * model.class_prior_, np.exp(joint))


def test_a_narrow_class_lists_its_tail():
    x = np.where(Y == 0, 1.0, np.random.default_rng(0).normal(size=len(Y)))
    model = NaiveBayes().fit({"x": x}, Y)
    first = pd.DataFrame(model.tables()).query("`class` == 0").set_index("parameter")["value"]
    tail = first["tail share"] * stats.norm.pdf(4, first["mean"], first["tail standard deviation"])
    close(model.predict_joint_log_proba({"x": 4.0})[0, 0], np.log(first["probability"] * tail))


def test_an_unfitted_model_has_no_tables():
    with pytest.raises(NotFittedError):
        NaiveBayes().tables()
