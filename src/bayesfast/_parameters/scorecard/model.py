"""A scorecard: scores that are a sum of weights, each looked up in a table of one feature or two."""

from dataclasses import dataclass
from typing import Annotated, Any

from bayesfast._parameters.priors import Priors
from bayesfast._parameters.scorecard.features import Feature
from bayesfast._records import ByClass, Length, OwnSizes, Record, Shape
from bayesfast._typing import Codes, Floats


@dataclass(frozen=True)
class ScorecardParameters(Record, record="scorecard_parameters"):
    """score[class] = priors.bias[class] + intercept[class] + the weight of one cell of each table.

    The tables' cells lie one after another in `weights` and `cell_rows`, in the order of `terms`. A table of one
    feature has a cell for each of its `single_bins`. A table of two has the cell a × (bins of the second) + b for their
    `pair_bins` a and b.
    """

    priors: Priors
    columns: Annotated[list[Any], Length("features", distinct=True)]  # every name, in the order of training
    ignored: list[Any]  # the columns that X may lack
    features: list[Annotated[Feature, OwnSizes()]]  # a column may have none, one or two
    terms: Annotated[Codes, Shape("terms", 2, kinds="i")]  # positions in `features`; the second is -1 in a table of one
    # With two classes there is one output, which goes to the second class's score. Otherwise each class has its own.
    weights: Annotated[Floats, Shape("cells", "outputs")]
    cell_rows: Annotated[Floats, Shape("cells", non_negative=True)]  # the total weight of the training rows
    intercept: ByClass
