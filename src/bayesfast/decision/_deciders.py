"""What turns a posterior into risks and actions when the costs come from X itself."""

from dataclasses import replace

import numpy as np

from bayesfast._kernels.score.output_plan import OutputPlan
from bayesfast._scoring.predictor import Predictor
from bayesfast._typing import Array, Data, Output
from bayesfast.decision._loss import Loss
from bayesfast.decision._rows import in_memory
from bayesfast.decision._scores import predictor_of_scores

_FEW_RECORDS = 64


class ColumnCostDecider:
    """Runs like the `Predictor` of a fixed loss, for a loss that names columns."""

    def __init__(self, loss: Loss, posterior: Predictor) -> None:
        self._loss = loss
        self._posterior = posterior
        self._cells = list(loss.column_costs)
        self._objects = loss.actions if loss.actions.dtype.hasobject else None  # kernels write their positions
        labels = loss.actions if self._objects is None else np.arange(len(loss.actions))
        n_classes = len(posterior.labels)
        outputs: tuple[Output, ...] = ("risk", "least_risk")
        self._plans = {name: OutputPlan(name, n_classes, posterior.rescalings, labels, loss.matrix) for name in outputs}
        self._score_plain = posterior.scorer.score_plain if posterior.reader.takes_plain_arrays else None
        self._unscaled = replace(posterior, rescalings=())
        self._finisher = predictor_of_scores(np.empty((0, n_classes))).scorer

    def run(self, X: Data, output: Output) -> Array:
        record = X[0] if type(X) is list and len(X) == 1 else X
        out = None
        if type(record) is dict and self._score_plain is not None:
            plan = self._plans[output].with_costs_of(record, self._cells)
            out = None if plan is None else self._score_plain(X, plan, False)
        elif type(record) is dict or (type(X) is list and 0 < len(X) <= _FEW_RECORDS):
            out = self._run_records([X] if type(X) is dict else X, output)
        if out is None:
            X = in_memory(X)
            return self._loss.for_rows(X).applied_to(self._posterior).run(X, output)
        return out if self._objects is None or output == "risk" else self._objects[out]

    def _run_records(self, records: list[Data], output: Output) -> Array | None:
        """A few dicts are scored together, and each is finished under its own costs. None leaves them to a batch."""
        fixed = self._plans[output]
        plans = [
            plan for record in records if type(record) is dict and (plan := fixed.with_costs_of(record, self._cells))
        ]
        if len(plans) < len(records):
            return None
        scores = self._unscaled.run(records, "scores")
        parts = [
            part
            for row, plan in zip(scores[:, None], plans, strict=True)
            if (part := self._finisher.score_plain(row, plan, False)) is not None
        ]
        return np.concatenate(parts) if len(parts) == len(records) else None


def decider_of(loss: Loss, posterior: Predictor) -> Predictor | ColumnCostDecider:
    return ColumnCostDecider(loss, posterior) if loss.column_costs else loss.applied_to(posterior)
