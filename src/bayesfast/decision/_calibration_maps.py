"""What calibration learns: maps from a model's scores to a posterior, which never fall as a score rises."""

from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np

from bayesfast._core.read_only import read_only
from bayesfast._records import ByClass, ClassWeights, Record, Shape
from bayesfast._scoring.predictor import Predictor, rescaling
from bayesfast._typing import Data, Floats
from bayesfast.decision._scores import margins, predictor_of_function

_MIN_PROBABILITY = 1e-12  # isotonic regression would call some outcomes impossible


def shifted(predictor: Predictor, shift: Floats) -> Predictor:
    return predictor.rescaled(rescaling(shift)) if np.any(shift) else predictor


@dataclass(frozen=True)
class SoftmaxMap(Record, record="softmax_map"):
    """The map of sigmoid and temperature calibration, which runs in the kernel's finishing step::

    gaps = np.maximum(scores + offsets - (scores + offsets).max(), -floor)
    posterior = softmax(slope * scale * np.arcsinh(gaps / scale) + intercepts)

    An infinite scale leaves the gaps as they are. The slope is positive.
    """

    priors: ClassWeights  # those that the posterior assumes
    offsets: ByClass
    floor: float
    scale: float
    slope: float
    intercepts: ByClass

    def __post_init__(self) -> None:
        for name in ("priors", "offsets", "intercepts"):  # an edit would never reach the kernel
            object.__setattr__(self, name, read_only(getattr(self, name)))

    def __setstate__(self, fields: dict[str, Any]) -> None:
        vars(self).update(fields)
        self.__post_init__()  # unpickled arrays are writable

    def check(self) -> None:
        if not self.scale > 0:
            raise ValueError("the scale is not positive")

    def applied_to(self, model: Predictor) -> Predictor:
        return shifted(model, self.offsets).rescaled(rescaling(self.intercepts, self.slope, self.floor, self.scale))


@dataclass(frozen=True)
class IsotonicMap(Record, record="isotonic_map"):
    """Each class's margin over its best rival goes through a rising curve. Two classes need only one curve."""

    priors: ClassWeights  # those that the posterior assumes
    offsets: ByClass  # added to the scores
    curves: list[Annotated[Floats, Shape(2, None)]]  # margins, and the probabilities there
    intercepts: ByClass  # added to the logarithms of the curves' values

    def check(self) -> None:
        n_curves = 1 if len(self.priors) == 2 else len(self.priors)
        if len(self.curves) != n_curves or not all(curve.size for curve in self.curves):
            raise ValueError("the curves do not suit the classes")

    def applied_to(self, model: Predictor) -> Predictor:
        inner = shifted(model, self.offsets)
        is_binary = len(self.curves) == 1

        def log_proba(X: Data) -> Floats:
            by_class = [inner.run(X, "log_odds")] if is_binary else margins(inner.run(X, "scores")).T
            proba = np.column_stack(
                [np.interp(margin, *curve) for margin, curve in zip(by_class, self.curves, strict=True)]
            )
            if is_binary:
                proba = np.column_stack([1 - proba, proba])
            return np.log(np.maximum(proba, _MIN_PROBABILITY))

        return shifted(predictor_of_function(log_proba, model.labels), self.intercepts)
