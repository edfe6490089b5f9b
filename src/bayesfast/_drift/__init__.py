"""Have a table's columns changed since training?"""

from typing import Any

from bayesfast._drift.columns import compare_column
from bayesfast._drift.report import ColumnDrift, DriftReport
from bayesfast._drift.training import table_model, training_columns
from bayesfast._input.frames import Frame
from bayesfast._threads import map_all
from bayesfast._typing import Data

__all__ = ["ColumnDrift", "DriftReport", "drift"]

_ROWS_FOR_THREADS = 20_000  # with fewer, a column is mostly Python


def drift(model: Any, X: Data) -> DriftReport:
    """Compare each column of new rows with what the model saw in training. It needs no labels.

    A column is flagged only if its change is both large and beyond the sampling error of either set of rows.

    Parameters
    ----------
    model : NaiveBayes or ScorecardClassifier
        Fitted. It may be inside wrappers, a search or a pipeline, whose earlier steps then transform X.
    X : frame, array or list of dicts
        New rows. A column that is absent or of another type is reported, and raises no error.

    Returns
    -------
    DriftReport

    Examples
    --------
    >>> from bayesfast import NaiveBayes
    >>> rows = [{"amount": 10.0 + i, "card": ("chip", "web")[i % 2]} for i in range(100)]
    >>> model = NaiveBayes().fit(rows, [i > 80 for i in range(100)])
    >>> drift(model, rows).flagged
    []
    >>> drift(model, [row | {"amount": 100 * row["amount"]} for row in rows]).flagged
    ['amount']
    """
    model, X = table_model(model, X)
    state = model._fitted_state()
    names = model._scoring_reader(state, state.schema.n_features).names
    expects_names = state.schema.feature_names is not None
    frame = Frame(X, names, frozenset(names), expects_names=expects_names, model_name=type(model).__name__)
    frame.require_rows()
    size, trained = training_columns(state.statistics)

    def compare(name: Any) -> ColumnDrift:
        return compare_column(frame, name, trained[name], size, len(trained))

    columns = map_all(compare, list(trained)) if frame.n_rows >= _ROWS_FOR_THREADS else map(compare, trained)
    return DriftReport(frame.n_rows, dict(zip(trained, columns, strict=True)))
