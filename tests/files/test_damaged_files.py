"""Damaged and forged files are refused, or do no harm."""

import io
import json
import pickle
import zipfile
from functools import partial

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import bayesfast as bf
from tests.files.models import VERSION_1_CASES, answers, fitted_models
from tests.files.released import FOLDER as VERSION_1
from tests.support import close

MODELS = fitted_models()


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.bf"


@pytest.fixture(scope="module", params=["version 1", "current"])
def folder(request, tmp_path_factory):
    """With a file for each of the models."""
    if request.param == "version 1":
        return VERSION_1
    folder = tmp_path_factory.mktemp("current")
    for name, (model, _, _) in MODELS.items():
        bf.save(model, folder / f"{name}.bf")
    return folder


def skip_if_newer(folder, name):
    if folder == VERSION_1 and name not in VERSION_1_CASES:
        pytest.skip("version 1 had no such model")


def loaded_or_none(path):
    try:
        return bf.load(path)
    except ValueError:
        return None


def rewritten(source, path, change):
    with zipfile.ZipFile(source) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    change(members)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def test_newer_oversized_and_foreign_files_are_named(path):
    source = VERSION_1 / "GaussianNB.bf"
    with pytest.raises(ValueError, match="above the limit of 100"):
        bf.load(source, max_bytes=100)
    with pytest.raises(ValueError, match="version 99, newer"):
        bf.load(
            rewritten(
                source,
                path,
                lambda members: members.update(
                    {"model.json": members["model.json"].replace(b'"version": 1', b'"version": 99')}
                ),
            )
        )
    with pytest.raises(ValueError, match="does not have the size"):
        bf.load(
            rewritten(
                source,
                path,
                lambda members: members.update(
                    {"arrays/0.npy": members["arrays/0.npy"].replace(b"(3,), }" + b" " * 9, b"(3000000000,), }")}
                ),
            )
        )
    path.write_bytes(pickle.dumps(MODELS["GaussianNB"][0]))
    with pytest.raises(ValueError, match="not a bayesfast model file"):
        bf.load(path)


def npy(array):
    np.save(buffer := io.BytesIO(), array, allow_pickle=True)
    return buffer.getvalue()


def test_a_pickled_array_is_never_opened(path):
    with pytest.raises(ValueError, match="dtype object"):
        bf.load(
            rewritten(
                VERSION_1 / "GaussianNB.bf",
                path,
                lambda members: members.update({"arrays/0.npy": npy(np.array([print], object))}),
            )
        )


@settings(max_examples=200)
@given(st.sampled_from(list(MODELS)), st.floats(0, 1, exclude_max=True), st.integers(0, 255))
def test_a_changed_or_cut_file_is_refused_or_harmless(folder, path, name, place, flipped):
    assume(folder != VERSION_1 or name in VERSION_1_CASES)
    source, X = folder / f"{name}.bf", MODELS[name][1]
    expected, content = answers(bf.load(source), X), bytearray(source.read_bytes())
    content[at := int(place * len(content))] ^= flipped
    path.write_bytes(content if flipped else content[:at])
    if (model := loaded_or_none(path)) is not None:  # a changed date in the archive's directory, say, is harmless
        assert flipped
        assert answers(model, X) == expected


@pytest.mark.parametrize("name", MODELS)
def test_an_array_of_another_shape_is_refused_unless_nothing_reads_it(folder, name, path):
    """Version 1 has some tables that follow from the others, and `fit` is what checks a hyperparameter."""
    skip_if_newer(folder, name)
    source, X = folder / f"{name}.bf", MODELS[name][1]
    expected, harmless = answers(bf.load(source), X), 0
    with np.load(source) as archive:
        arrays = {f"{member}.npy": archive[member] for member in archive if member != "model.json"}
    for member, array in arrays.items():
        change = {member: npy(array[None])}
        model = loaded_or_none(rewritten(source, path, lambda members, change=change: members.update(change)))
        if model is not None:
            assert answers(model, X) == expected
            harmless += 1
    assert harmless <= (len(arrays) // 2 if folder == VERSION_1 else name == "shrunk")


def leaves(value):
    items = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, item in items:
        yield value, key
        yield from leaves(item)


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.filterwarnings("ignore")
def test_a_forged_file_gives_an_error_or_probabilities(folder, path, name):
    skip_if_newer(folder, name)
    rng, (_, X, _) = np.random.default_rng(0), MODELS[name]
    forgeries = [None, -1, 0, 3, 2**40, "a", [], {}, {"array": 0}, {"array": 3}, "cut", "huge", "nothing"]

    def forge(members, place, value):
        if value in ("cut", "huge"):
            member = f"arrays/{place % (len(members) - 1)}.npy"
            array = np.load(io.BytesIO(members[member]))
            members[member] = npy(array[..., 1:] if value == "cut" else np.full_like(array, 2**31 - 1))
        elif value != "nothing":
            document = json.loads(members["model.json"])
            holder, key = (places := list(leaves(document)))[place % len(places)]
            holder[key] = value
            members["model.json"] = json.dumps(document)

    scored = 0
    for value, place in zip(forgeries * 3, rng.integers(10**6, size=3 * len(forgeries)), strict=True):
        try:
            got = answers(bf.load(rewritten(folder / f"{name}.bf", path, partial(forge, place=place, value=value))), X)
        except ValueError:
            continue
        assert len(got["labels"]) == len(X)
        if got["proba"]:
            close(np.sum(got["proba"], axis=1), np.ones(len(X)))
        scored += 1
    assert 3 <= scored < 3 * len(forgeries)
