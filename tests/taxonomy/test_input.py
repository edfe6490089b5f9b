"""Reads and lineages as users hold them, and what is refused."""

import numpy as np
import pytest

import bayesfast as bf
from bayesfast import TaxonomyClassifier
from bayesfast._kernels.score import bootstrap
from tests.sequences.test_input import TEXT_FORMS
from tests.support import agree, close
from tests.taxonomy.references import as_text, evolved, other_strand, reads_from, same_classification

X, Y = evolved()
READS = reads_from(X, 30)
MODEL = TaxonomyClassifier().fit(X, Y)

FORMS = TEXT_FORMS | {
    "strided big-endian": lambda X: np.array(X, ">U200").repeat(2)[::2],
    "encoded by another model": lambda X: bf.MarkovClassifier(alphabet="TGCA").fit(["A"], [0]).encode(X),
    "bytes": lambda X: [text.encode() for text in X],
    "lower-case RNA": lambda X: [text.lower().replace("t", "u") for text in X],
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_every_container_gives_one_answer(form):
    model, reads = TaxonomyClassifier().fit(form(X), Y), READS + READS[:5]
    same_classification(model.classify(form(reads)), MODEL.classify(reads))
    agree(model.predict_log_proba(form(reads)), MODEL.predict_log_proba(reads), 0)


def test_a_result_does_not_depend_on_the_batch_the_threads_or_the_strand():
    reads = [*READS, READS[0][:50] + "N" + READS[0][50:]] * 3 + reads_from(X, 200, seed=1)
    with bf.threads(1):
        expected = MODEL.classify(reads)
    with bf.threads(3):
        same_classification(MODEL.classify(reads), expected)
    flipped = MODEL.classify([other_strand(read) for read in reads])
    same_classification(flipped, expected)
    assert (flipped.reversed != expected.reversed).all()
    assert expected.reversed[:4].tolist() == [False, True, False, True]
    close(np.vstack([MODEL.classify([read]).confidence for read in reads[:40]]), expected.confidence[:40], 0)


def test_identical_reads_are_classified_once(monkeypatch):
    counts, classify = [], bootstrap.classify
    monkeypatch.setattr(
        bootstrap, "classify", lambda *arguments: counts.append(len(arguments[2])) or classify(*arguments)
    )
    assert len(MODEL.classify(np.array(READS * 500)).lineage) == 15_000
    assert sum(counts) == len(set(READS))


@pytest.mark.parametrize("min_confidence", [0, 0.8])
def test_empty_unknown_and_short_reads_are_unassigned(min_confidence):
    model = TaxonomyClassifier(min_confidence=min_confidence).fit(X, Y)
    result = model.classify(["", "N" * 200, "ACGT", X[0][:14], "A" * 200, "😀" * 20])
    assert set(result.lineage) == {"Unassigned"}
    close(result.confidence, 0)
    close(model.predict_proba(["", "NNN"]), 1 / len(model.classes_))
    assert model.classify([]).confidence.shape == (0, 3)
    assert model.predict([]).shape == (0,)


def test_a_lineage_is_cut_where_its_confidence_falls_short():
    model = TaxonomyClassifier().fit(X, Y)
    for threshold in (0, 0.5, 0.8, 1):
        result = model.set_params(min_confidence=threshold).classify(READS)
        depths = (result.confidence >= threshold).sum(axis=1)
        cut = [";".join(whole.split(";")[:depth]) for whole, depth in zip(model.predict(READS), depths, strict=True)]
        assert result.lineage.tolist() == [lineage or "Unassigned" for lineage in cut]
    assert len(set(depths)) > 2


def test_lineages_may_differ_in_depth_and_repeat_names():
    genes = [as_text(row) for row in np.random.default_rng(0).integers(4, size=(4, 200))]
    lineages = ["A", "A|x", "B||y", "C|x"]
    model = TaxonomyClassifier(separator="|").fit([*genes, genes[3]], [*lineages, "D|x"])
    result = model.classify(genes)
    assert result.lineage.tolist() == ["A", "A|x", "B||y", "Unassigned"]
    np.testing.assert_array_equal(result.confidence[:3], [[1, np.nan, np.nan], [1, 1, np.nan], [1, 1, 1]])
    assert result.confidence[3, 0] == result.confidence[3, 1] < 0.7


SPELLINGS = [lambda text: text + ";", lambda text: text.replace(";", "; "), lambda text: f"{text} ;;\r"]


@pytest.mark.parametrize("spelt", SPELLINGS)
def test_spaces_and_a_last_separator_change_nothing(spelt):
    model = TaxonomyClassifier().fit(X, [spelt(lineage) for lineage in Y])
    same_classification(model.classify(READS), MODEL.classify(READS))
    assert model.predict(READS).tolist() == [spelt(lineage) for lineage in MODEL.predict(READS)]


def test_several_spellings_of_a_lineage_are_one_taxon():
    model = TaxonomyClassifier().fit(X, [SPELLINGS[row % 3](lineage) for row, lineage in enumerate(Y)])
    agree(*(each.predict_joint_log_proba(READS).max(axis=1) for each in (model, MODEL)))
    assert model.classify(X).lineage.tolist()[:9] == MODEL.classify(X).lineage.tolist()[:9]


def test_score_and_evaluate_take_any_spelling_as_right():
    mixed = [SPELLINGS[row % 3](lineage) for row, lineage in enumerate(Y)]
    model, expected = TaxonomyClassifier().fit(X, mixed), bf.evaluate(MODEL, X, Y)
    for each, y in [(model, mixed), (model, Y), (MODEL, mixed)]:
        assert each.score(X, y) == MODEL.score(X, Y) > 0.9
        report = bf.evaluate(each, X, y)
        close([report.mean_cost, report.log_loss], [expected.mean_cost, expected.log_loss])
    assert bf.evaluate(MODEL, X, ["New; taxon", *mixed[1:]]).unseen_labels.tolist() == ["New; taxon"]


@pytest.mark.parametrize(("above", "expected"), [("A;;", "A"), (";", "Unassigned")])
def test_a_cut_lineage_ends_in_a_name(above, expected):
    model = TaxonomyClassifier().fit([X[0], X[0]], [above + "x", above + "y"])
    assert model.classify(X[:1]).lineage.tolist() == [expected]


def test_a_sequence_without_kmers_counts_but_adds_none():
    model = TaxonomyClassifier(2).fit(["AA", "N", ""], ["x", "x", "y"])
    close(np.exp(model.predict_joint_log_proba(["AA"])), [[(1 + 1.5 / 4) / 3 / 2, 1.5 / 4 / 2 / 2]])


@pytest.mark.parametrize(
    ("X_", "y", "message"),
    [
        (X[:3], ["a", "", "b"], "row 1 of y: The lineage ''"),
        (X[:3], ["a", "b", " ; ;"], "row 2 of y.*Give every sequence a lineage"),
        (X[:3], ["a", None, "b"], "missing label.*row 1"),
        (X[:2], [1, 2], "row 0 of y: The lineage 1 is not a string"),
        (X[:1], ["a;" * 101], "1 to 100 names"),
        (X[:3], ["a", "b"], "inconsistent numbers"),
        ([X[0], None], ["a", "b"], "Row 1 of X is None"),
        ([[0, 1, 2], [0, -1]], ["a", "b"], "Row 1 of X holds the negative code"),
        (Y, X, "sequences first"),
        ([], [], "0 sequences"),
    ],
)
def test_a_bad_reference_is_explained_and_leaves_the_model_as_it_was(X_, y, message):
    model = TaxonomyClassifier().fit(X, Y)
    with pytest.raises(ValueError, match=message):
        model.fit(X_, y)
    same_classification(model.classify(READS), MODEL.classify(READS))


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        *(("k", k, "from 1 to 15") for k in (0, 16, 8.0)),
        ("bootstraps", 0, "from 1 to 100000"),
        ("min_confidence", 80, "from 0 to 1"),
        ("separator", "", "not empty"),
        ("random_state", -1, "from 0 to"),
    ],
)
def test_a_bad_hyperparameter_is_named(name, value, message):
    with pytest.raises(ValueError, match=f"'{name}'.*{message}"):
        TaxonomyClassifier(**{name: value}).fit(X, Y)
    with pytest.raises(ValueError, match=f"'{name}'"):
        TaxonomyClassifier().fit(X, Y).set_params(**{name: value}).classify(READS)


@pytest.mark.parametrize("method", ["classify", "predict", "predict_proba"])
def test_bad_reads_are_explained(method):
    call = getattr(TaxonomyClassifier(15).fit(X, Y), method)
    genome = as_text(np.random.default_rng(0).integers(4, size=1_100_000))
    for reads, message in [
        (X[0], "single string"),
        ([X[0], None], "Row 1 of X is None"),
        ([X[0], [0, -1]], "Row 1 of X holds the negative code"),
        ([X[0], genome], "Row 1 of X has more distinct k-mers than the limit"),
    ]:
        with pytest.raises(ValueError, match=message):
            call(reads)
