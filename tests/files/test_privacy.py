"""A file or a pickle holds no training row or word that scoring and streaming can do without."""

import copy
import pickle
import zipfile

import numpy as np
import pytest
from sklearn.base import clone

import bayesfast as bf
from tests.files.released import FOLDER, WIDE
from tests.support import LDA, QDA, agree, close


def saved(model, path):
    bf.save(model, path / "model.bf")
    with zipfile.ZipFile(path / "model.bf") as archive:
        return b"".join(archive.read(name) for name in archive.namelist())


def pickled(model, path):
    return pickle.dumps(model)


def rows_within(content, X, y):
    """The training rows whose cells are all there as they are, or that some stored row points at from their mean."""
    found = {row for row, cells in enumerate(X) if all(cell.tobytes() in content for cell in cells)}
    deviations = X - np.array([X[y == label].mean(axis=0) for label in y])
    deviations /= np.linalg.norm(deviations, axis=1, keepdims=True)
    for start in range(8):
        numbers = np.frombuffer(content, np.float64, (len(content) - start) // 8, start)
        with np.errstate(all="ignore"):
            windows = np.lib.stride_tricks.sliding_window_view(np.where(abs(numbers) < 1e100, numbers, 0), X.shape[1])
            cosines = np.abs(windows @ deviations.T) / np.sqrt((windows**2).sum(axis=1, keepdims=True) + 1e-200)
        found.update(np.nonzero(cosines > 1 - 1e-10)[1].tolist())
    return found


def rows(n_rows, n_columns):
    """With a constant first column, past which a QR factorisation leaves the first row as it was."""
    X = np.random.default_rng(0).normal(size=(n_rows, n_columns))
    X[:, 0] = 0
    return X, np.arange(n_rows) % 2


MODELS = [
    bf.GaussianNB(),
    bf.NaiveBayes(),
    bf.NearestCentroid(),
    LDA(),
    LDA("lsqr", 0.1, priors=[0.3, 0.7]),
    QDA(reg_param=0.1),
    LDA("eigen", "auto"),
    bf.NaiveBayes(dict.fromkeys(range(1, 12), "kernel")),
    bf.CalibratedClassifier(LDA(), cv=2),
]


@pytest.mark.parametrize("written", [saved, pickled])
@pytest.mark.parametrize("shape", [(200, 12), (12, 40)], ids=["tall", "wide"])
@pytest.mark.parametrize("model", MODELS, ids=str)
@pytest.mark.filterwarnings("ignore:self.within_class_std_dev_")
def test_no_training_row_is_written(model, shape, written, tmp_path):
    X, y = rows(*shape)
    fitted = [clone(model).fit(X, y)]
    if hasattr(model, "partial_fit"):
        fitted.append(streamed := clone(model))
        for batch in np.split(np.arange(len(y)), [1, 2, 3, 7, len(y) - 1]):
            streamed.partial_fit(X[batch], y[batch], [0, 1])
    assert [rows_within(written(each, tmp_path), X, y) for each in fitted] == [set()] * len(fitted)


def test_the_rows_in_an_old_file_are_not_written_again(tmp_path):
    X, y = WIDE[9:21], np.arange(12) % 3
    assert len(rows_within((FOLDER / "wide_linear.bf").read_bytes(), X, y)) == 12
    assert not rows_within(saved(bf.load(FOLDER / "wide_linear.bf"), tmp_path), X, y)


TEXTS = ["lunch today"] * 3 + ["cash prize"] * 3 + ["call 07700900123 today"]
LABELS = list("aaabbbb")


@pytest.mark.parametrize("written", [saved, pickled])
@pytest.mark.parametrize(
    "model",
    [
        bf.TextClassifier(min_df=2, ngram_range=(1, 2)).fit(TEXTS, LABELS),
        bf.TextClassifier(min_df=9).partial_fit(TEXTS, LABELS, LABELS),
        bf.CalibratedClassifier(bf.TextClassifier(min_df=2), cv=2).fit(TEXTS, LABELS),
        bf.TextClassifier(max_features=3).fit(TEXTS, LABELS),
        bf.TextClassifier(min_df=2, tfidf=True).fit(TEXTS, LABELS),
        bf.TextClassifier(max_df=0.5).fit([f"{text} 07700900123" for text in TEXTS], LABELS),
        bf.TextClassifier(analyzer="char", ngram_range=(1, 11), min_df=2).fit(TEXTS, LABELS),
    ],
    ids=["fitted", "too few rows", "wrapped", "max_features", "tfidf", "max_df", "characters"],
)
def test_a_word_outside_the_vocabulary_is_not_written(model, written, tmp_path):
    assert b"07700900123" not in written(model, tmp_path)


def test_copies_go_on_counting_rare_words_and_loaded_models_start_again(tmp_path):
    model = bf.TextClassifier(min_df=2).fit(TEXTS, LABELS)
    bf.save(model, tmp_path / "model.bf")
    twins = [bf.load(tmp_path / "model.bf"), pickle.loads(pickle.dumps(model)), copy.copy(model), copy.deepcopy(model)]
    for twin in twins:
        agree(twin.predict_proba(TEXTS), model.predict_proba(TEXTS), 0)
    knows = ["07700900123" in each.partial_fit(TEXTS[-1:], ["b"]).vocabulary_ for each in (*twins, model)]
    assert knows == [False, False, True, True, True]
    close(twins[0].estimator_.class_count_, [3, 5])
