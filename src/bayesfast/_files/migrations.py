"""Documents of earlier format versions, rewritten so that their models keep their answers."""

from typing import Any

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


_FROM_VERSION_1 = {"MarkovClassifier": _markov_priors, "NearestCentroid": _centroid_statistics}
