"""Files of release 0.1.0 open whole, give their old answers, and stream on as they did."""

import json

import numpy as np
import pytest

import bayesfast as bf
from tests.files.released import FILES, FOLDER, behaviour

BEHAVIOUR = json.loads((FOLDER / "behaviour.json").read_text())


def assert_same(got, want, tolerance, where=""):
    if isinstance(want, dict | list):
        assert len(got) == len(want), where
        for key in want if isinstance(want, dict) else range(len(want)):
            assert_same(got[key], want[key], tolerance, f"{where}/{key}")
    else:
        assert got == (pytest.approx(want, tolerance, tolerance) if isinstance(want, float) else want), where


def with_covariances_for_rotations(found):
    """Eigenvectors of equal eigenvalues differ between processors, but the covariances that they make up do not."""
    attributes = dict(found["attributes"])
    if "rotations_" in attributes:
        vectors = np.array(attributes.pop("rotations_"))
        attributes["covariances"] = np.einsum("kia,ka,kja->kij", vectors, attributes["scalings_"], vectors).tolist()
    return found | {"attributes": attributes}


def assert_behaves_as_released(model, name):
    _, X, y = FILES[name]
    want = BEHAVIOUR[name]
    got = behaviour(model, X, y, want["attributes"])
    tolerance = 1e-5 if name.startswith("single") else 1e-10
    assert_same(with_covariances_for_rotations(got), with_covariances_for_rotations(want), tolerance)


@pytest.mark.usefixtures("isa")
@pytest.mark.parametrize("name", FILES)
def test_a_released_file_behaves_as_it_did(name):
    assert_behaves_as_released(bf.load(FOLDER / f"{name}.bf"), name)


@pytest.mark.parametrize("name", [name for name in FILES if name != "rare_words"])
def test_it_still_does_after_it_is_saved_again(name, tmp_path):
    """But for words below `min_df`, which are not written again."""
    bf.save(bf.load(FOLDER / f"{name}.bf"), tmp_path / "model.bf")
    assert_behaves_as_released(bf.load(tmp_path / "model.bf"), name)


def test_a_released_text_model_goes_on_finding_words_as_it_did():
    model = bf.load(FOLDER / "text.bf")
    assert model.analyzer == "word"
    assert "我爱北京" in model.partial_fit(["我爱北京"] * 2, model.classes_[:2]).vocabulary_
