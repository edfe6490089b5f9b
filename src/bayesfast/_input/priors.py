"""Class priors as users give them."""

import numpy as np

from bayesfast._input.alignment import Axis, in_order
from bayesfast._input.labels import show_labels
from bayesfast._typing import Array, Data, Floats


def read_priors(priors: Data, classes: Array, *, subject: str = "priors") -> Floats:
    """A copy in the order of `classes`, from a sequence or from values by label. The sum is left as it is."""
    labels = classes.tolist()
    priors = in_order(priors, "priors", Axis("classes", labels), ignore_zeros=True)
    try:
        values = np.array(priors, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"The priors must be numbers, one for each class; got {priors!r:.80}.") from error
    if values.shape != classes.shape:
        raise ValueError(
            f"Number of priors must match number of classes: got shape {values.shape} for {show_labels(labels)}."
        )
    if (faults := ~((values >= 0) & (values < np.inf))).any():
        at = int(np.argmax(faults))
        raise ValueError(f"{subject} must be non-negative and finite, but class {labels[at]!r} has {values[at]}.")
    if not values.any():
        raise ValueError("The priors are all 0. Give at least one class a positive prior.")
    return values


def normalised(priors: Floats) -> Floats:
    priors = priors / priors.max() if priors.max() > 1e100 else priors
    return priors / priors.sum()


def log_of(probabilities: Floats) -> Floats:
    """The logarithm, with -inf for 0 and no warning."""
    with np.errstate(divide="ignore"):
        return np.log(probabilities)
