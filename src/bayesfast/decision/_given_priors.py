"""Wrappers whose posterior can be moved to other class priors."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from sklearn.base import clone

from bayesfast._core.attributes import Hyperparameter
from bayesfast._input.constraints import NONE, PRIORS
from bayesfast._input.labels import show_labels
from bayesfast._input.priors import log_of, normalised, read_priors
from bayesfast._records import ClassWeights
from bayesfast._scoring.predictor import Predictor
from bayesfast._typing import Array, Data, Floats
from bayesfast.decision._calibration_maps import shifted
from bayesfast.decision._inner import snapshot
from bayesfast.decision._scores import priors_of
from bayesfast.decision._wrapper import Wrapper, WrapperParameters


def log_ratios(new: Floats, old: Floats) -> Floats:
    """What exchanging the priors adds to the scores. A class whose old prior is 0 stays impossible."""
    return log_of(np.divide(new, old, out=np.zeros(len(new)), where=old > 0))


@dataclass(frozen=True)
class GivenPriorParameters(WrapperParameters):
    """Given priors are a last step of their own, so that a prior of 0 erases nothing."""

    given_priors: ClassWeights | None = field(default=None, kw_only=True)

    def fitted_posterior(self, inner: Predictor) -> Predictor:
        return inner

    @property
    def fitted_priors(self) -> Floats | None:
        """Those that `fitted_posterior` assumes, if they are known."""
        return priors_of(self.estimator)

    def posterior(self, inner: Predictor) -> Predictor:
        fitted = self.fitted_posterior(inner)
        if self.given_priors is None:
            return fitted
        if (old := self.fitted_priors) is None:
            raise ValueError(
                "The estimator does not tell its priors, so they cannot be replaced. Fit the rule with calibrate=True."
            )
        if (is_hidden := (old == 0) & (self.given_priors > 0)).any():
            raise ValueError(
                f"The classes {show_labels(inner.labels[is_hidden])} had no rows or a prior of 0 in fit, which hides "
                "their likelihood. Leave their priors at 0, or fit with rows and a positive prior for each."
            )
        return shifted(fitted, log_ratios(self.given_priors, old))

    @property
    def assumed_priors(self) -> Floats | None:
        return self.fitted_priors if self.given_priors is None else self.given_priors


class GivenPriorWrapper[P: GivenPriorParameters](Wrapper[P]):
    priors = Hyperparameter(PRIORS | NONE)

    def _read_priors(self, classes: Array) -> Floats | None:
        return None if self.priors is None else normalised(read_priors(self.priors, classes))

    def _chosen_priors(self) -> Floats | None:
        given = self._fitted_state().usable_parameters.given_priors
        return super()._chosen_priors() if given is None else given

    def with_priors(self, priors: Data) -> Self:
        """The same evidence and calibration with other class priors, such as those from `estimate_priors`.

        Parameters
        ----------
        priors : array-like of shape (n_classes,) or mapping
            In the order of `classes_`, or by label. They are scaled to sum to 1.

        Returns
        -------
        model
            A new one, whose posterior is this one's × new prior ÷ old prior, renormalised. Its `priors` parameter
            holds them, so they last through `clone` and `fit`.
        """
        state = self._fitted_state()
        values = normalised(read_priors(priors, state.schema.classes))
        parameters = state.usable_parameters
        changed = replace(parameters, estimator=snapshot(parameters.estimator), given_priors=values)
        twin: Self = clone(self).set_params(
            priors=dict(zip(state.schema.classes.tolist(), values.tolist(), strict=True))
        )
        return twin._publish(state.with_parameters(changed))
