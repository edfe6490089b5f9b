"""Saved models come back whole, and damaged files are refused."""

import io
import json
import pickle
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression

import bayesfast as bf
from bayesfast import _kernels
from tests.files.models import NUMBERS, RECORDS, Y, answers, fitted_models
from tests.support import LDA, QDA, close

MODELS = fitted_models()
VERSION_1 = Path(__file__).with_name("version_1")
every_model = pytest.mark.parametrize("name", MODELS)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.bf"


def reloaded(model, path):
    bf.save(model, path)
    return bf.load(path)


def rewritten(source, path, change):
    with zipfile.ZipFile(source) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    change(members)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


@every_model
def test_a_loaded_model_gives_the_same_bits_and_goes_on_learning(name, path):
    model, X, y = MODELS[name]
    loaded = reloaded(model, path)
    assert (repr(loaded), answers(loaded, X)) == (repr(model), answers(model, X))
    if hasattr(model, "partial_fit"):
        twin = pickle.loads(pickle.dumps(model))
        assert answers(loaded.partial_fit(X[:9], y[:9]), X) == answers(twin.partial_fit(X[:9], y[:9]), X)
    assert answers(loaded.fit(X, y), X) == answers(model, X)


def test_unusual_states_are_kept(path):
    frame = pd.DataFrame(NUMBERS, columns=list("abc"), dtype=np.float32)
    edited = bf.GaussianNB().fit(frame, Y)
    edited.theta_ = edited.theta_ + 1
    for model in (
        edited,
        bf.ComplementNB().fit(frame, Y).with_priors([0, 1, 2]),
        QDA.from_parameters(np.eye(3), [np.eye(3)] * 3, [1, 2, 3]),
    ):
        X = frame if hasattr(model, "feature_names_in_") else NUMBERS
        assert answers(reloaded(model, path), X) == answers(model, X)
    assert isinstance(reloaded(LDA().set_output(transform="pandas").fit(frame, Y), path).transform(frame), pd.DataFrame)
    assert reloaded(bf.MultinomialNB(alpha=3), path).get_params() == bf.MultinomialNB(alpha=3).get_params()
    waiting = reloaded(QDA().partial_fit(NUMBERS[:6], Y[:6], [0, 1, 2]), path)
    with pytest.raises(np.linalg.LinAlgError):
        waiting.predict(NUMBERS)
    close(waiting.partial_fit(NUMBERS[6:], Y[6:]).predict_proba(NUMBERS), QDA().fit(NUMBERS, Y).predict_proba(NUMBERS))


def test_a_failed_save_leaves_the_old_file(path, monkeypatch):
    bf.save(MODELS["table"][0], path)
    with pytest.raises(TypeError, match="LogisticRegression"):
        bf.save(bf.CalibratedClassifier(LogisticRegression()).fit(NUMBERS, Y), path)
    monkeypatch.setattr("os.fsync", lambda _: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        bf.save(MODELS["text"][0], path)
    assert list(path.parent.iterdir()) == [path]
    assert answers(bf.load(path), RECORDS) == answers(MODELS["table"][0], RECORDS)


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


@settings(max_examples=300)
@given(st.sampled_from(list(MODELS)), st.floats(0, 1, exclude_max=True), st.integers(0, 255))
def test_a_changed_or_cut_file_is_refused_or_harmless(path, name, place, flipped):
    content = bytearray((VERSION_1 / f"{name}.bf").read_bytes())
    content[at := int(place * len(content))] ^= flipped
    path.write_bytes(content if flipped else content[:at])
    with suppress(ValueError):  # a changed date in the archive's directory, say, is harmless
        model, X = bf.load(path), MODELS[name][1]
        assert flipped
        assert answers(model, X) == answers(bf.load(VERSION_1 / f"{name}.bf"), X)


@every_model
def test_an_array_of_another_shape_is_refused(name, path):
    source = VERSION_1 / f"{name}.bf"
    with np.load(source) as archive:
        arrays = {member: archive[member] for member in archive if member != "model.json"}
    for member, array in arrays.items():
        if (name, member) != ("shrunk", "arrays/0"):  # a parameter, which fit checks
            with pytest.raises(ValueError, match="damaged"):
                bf.load(
                    rewritten(
                        source,
                        path,
                        lambda members, member=member, array=array: members.update({f"{member}.npy": npy(array[None])}),
                    )
                )


def leaves(value):
    items = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, item in items:
        yield value, key
        yield from leaves(item)


@settings(max_examples=500)
@given(
    st.sampled_from(list(MODELS)),
    st.integers(0, 10**6),
    st.sampled_from([None, -1, 0, 3, 2**40, "a", [], {}, {"array": 0}, {"array": 3}, "cut", "huge"]),
)
@pytest.mark.filterwarnings("ignore")
def test_a_forged_file_gives_an_error_or_probabilities(path, name, place, value):
    def forge(members):
        if value in ("cut", "huge"):
            member = f"arrays/{place % (len(members) - 1)}.npy"
            array = np.load(io.BytesIO(members[member]))
            members[member] = npy(array[..., 1:] if value == "cut" else np.full_like(array, 2**31 - 1))
            return
        document = json.loads(members["model.json"])
        holder, key = (places := list(leaves(document)))[place % len(places)]
        holder[key] = value
        members["model.json"] = json.dumps(document)

    with suppress(ValueError):
        got = answers(bf.load(rewritten(VERSION_1 / f"{name}.bf", path, forge)), MODELS[name][1])
        close(np.sum(got["proba"], axis=-1), bool(got["proba"]))


def test_a_file_does_not_depend_on_the_instruction_set(path):
    contents, chosen = set(), _kernels.isa
    for isa in _kernels.available_isas:
        _kernels.use(isa)
        bf.save(bf.load(VERSION_1 / "risk.bf"), path)
        contents.add(path.read_bytes())
    _kernels.use(chosen)
    assert len(contents) == 1
