"""Documents of earlier format versions, rewritten so that their models keep their answers."""

from typing import Any

import numpy as np

from bayesfast._typing import Array


def upgrade(entries: list[Any], arrays: list[Array], version: int) -> None:
    """Bring a document's model entries up to the current version, in place. New arrays are appended."""
    if version == 1:
        for entry in entries:
            if change := _FROM_VERSION_1.get(entry["class"]):
                change(entry, arrays)


def _markov_priors(entry: dict[str, Any], arrays: list[Array]) -> None:
    """In version 1, `priors=None` meant the shares of the training sequences with either `start`."""
    parameters = entry["parameters"]
    if parameters["priors"] is None and parameters["start"] == "anywhere":
        parameters["priors"] = "empirical"


def _centroid_statistics(entry: dict[str, Any], arrays: list[Array]) -> None:
    """Version 1 did not count rows, so its weights go on standing for rows."""
    if entry["statistics"] is not None:
        moments = entry["statistics"]["fields"]
        medians = moments.pop("median", None)
        fields = {"moments": {"record": "moments", "fields": moments}, "n_rows": None, "medians": medians}
        entry["statistics"] = {"record": "centroids", "fields": fields}


def _stored(array: Array, arrays: list[Array]) -> dict[str, int]:
    arrays.append(array)
    return {"array": len(arrays) - 1}


def _densities(record: dict[str, Any], arrays: list[Array]) -> None:
    """Version 1 had 1,025 knots, evenly from -1 to 1 in z / (1 + |z|) for z = (x - centre) / scale."""
    old = record["fields"]
    scale, log_densities = old["scale"], arrays[old["log_densities"]["array"]]
    n_knots = 1025 if scale else 0
    record["fields"] = {
        "knots": _stored(np.linspace(-scale, scale, n_knots), arrays),
        "log_ratios": _stored(log_densities if scale else log_densities[:, :0], arrays),
        "overall": None,
        "centre": old["centre"],
        "softness": 1 / scale if scale else 0.0,
    }


def _column_distribution(record: dict[str, Any], arrays: list[Array]) -> None:
    """Version 1 held a parametric column as the kernel's terms: constant + b (x - a)², or constant + a x."""
    fields = record["fields"]
    record["record"] = fields.pop("distribution")
    if "densities" in fields:
        _densities(fields["densities"], arrays)
    elif "constant" in fields:
        a, b, constant = (arrays[fields[name]["array"]] for name in ("a", "b", "constant"))
        if not a.shape == b.shape == constant.shape:
            raise ValueError("a column's terms differ in shape")
        if record["record"] == "poisson":
            record["fields"] = {"rates": _stored(-constant, arrays)}
        else:
            variances, no_tails = _stored(-0.5 / b, arrays), _stored(np.zeros(len(b)), arrays)
            record["fields"] = {
                "means": fields["a"],
                "variances": variances,
                "tail_shares": no_tails,
                "tail_variance": 1.0,
            }


def _columns(entry: dict[str, Any], arrays: list[Array]) -> None:
    if entry["statistics"] is None:
        return
    statistics = entry["statistics"]["fields"]
    statistics |= {"from_dicts": False, "keeps_two_values": False}
    for _, summary in statistics["summaries"]["dict"]:
        if summary is not None and summary["record"] == "densities":
            _densities(summary, arrays)
    for _, model in entry["attributes"].get("models", {"dict": []})["dict"]:
        _column_distribution(model, arrays)


def _uncalibrated_rule(entry: dict[str, Any], arrays: list[Array]) -> None:
    """Version 1 had only the textbook rule."""
    entry["parameters"]["calibrate"] = False
    if entry["attributes"]:
        entry["attributes"]["calibration_"] = None


def _plain_calibration(entry: dict[str, Any], arrays: list[Array]) -> None:
    """Version 1 neither moved nor compressed the scores, and added nothing after an isotonic curve."""
    if attributes := entry["attributes"]:
        zeros = _stored(np.zeros(len(arrays[attributes["calibration_priors_"]["array"]])), arrays)
        attributes["offsets_"] = zeros
        attributes.update({"intercepts_": zeros} if "curves_" in attributes else {"scale_": {"float": "inf"}})


_FROM_VERSION_1 = {
    "NaiveBayes": _columns,
    "MinimumRiskClassifier": _uncalibrated_rule,
    "CalibratedClassifier": _plain_calibration,
    "MarkovClassifier": _markov_priors,
    "NearestCentroid": _centroid_statistics,
}
