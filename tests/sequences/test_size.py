"""A Markov model's memory follows its counts, and only a model that cannot fit is refused."""

import pickle
import tracemalloc
from contextlib import contextmanager, suppress

import numpy as np
import pytest

import bayesfast as bf
from bayesfast import MarkovClassifier, _memory, reference
from bayesfast._input.alphabet import Alphabet
from bayesfast._input.sequences import SequenceReader
from bayesfast._kernels.fit import ngram_survey
from tests.support import agree, close, peak_mb

FOR_READS = {"alphabet": "dna", "start": "anywhere", "smoothing": "interpolated"}
REFUSAL = r"order=\d+ needs at least \d+ MB more memory, but the test leaves \d+ MB"


def dna(rows, length, seed=0):
    letters = np.frombuffer(b"ACGT", np.uint8)[np.random.default_rng(seed).integers(0, 4, (rows, length))]
    return [row.tobytes().decode() for row in letters]


@pytest.fixture
def limited_to(monkeypatch):
    """Within the block, a mock limit on what is allocated from then on. Going past it fails the test."""

    @contextmanager
    def limit(megabytes):
        def free_memory():
            return _memory.Room(megabytes * 1e6 - tracemalloc.get_traced_memory()[0], "the test")

        with monkeypatch.context() as patch:
            patch.setattr(_memory, "free_memory", free_memory)
            patch.setattr(_memory, "_UNCHECKED_BYTES", 0)
            tracemalloc.start()
            try:
                yield
                assert tracemalloc.get_traced_memory()[1] < (megabytes + 2) * 1e6
            finally:
                tracemalloc.stop()

    return limit


def test_three_hundred_genomes_take_memory_only_for_what_each_holds(tmp_path):
    genomes, y = dna(300, 3000), np.arange(300)
    reads = [genome[500:650] for genome in genomes]
    model = MarkovClassifier(8, **FOR_READS)
    assert peak_mb(lambda: model.fit(genomes, y).predict_proba(reads)) < 200
    assert model.score(reads, y) == 1
    chains = reference.markov_fit(
        reference.encode(genomes[-2:], "ACGT"), y[:2], 4, 8, start="anywhere", smoothing="interpolated"
    )
    expected = reference.markov(reference.encode(reads, "ACGT"), chains, model.class_prior_[-2:])
    close(model.predict_joint_log_proba(reads)[:, -2:], expected, 1e-10, 1e-12)
    bf.save(model, path := tmp_path / "model.bf")
    assert path.stat().st_size < 20e6


@pytest.mark.parametrize("options", [{"alpha": 0}, {"both_strands": True, **FOR_READS}], ids=["unsmoothed", "reads"])
def test_many_classes_stay_sparse_through_every_route(options, tmp_path):
    reads, y, weights = dna(3000, 20), np.arange(3000) % 2000, np.arange(3000) % 3 + 0.5
    queries = reads[:600]

    def blank():
        return MarkovClassifier(6, **options)

    def use_every_route():
        model = blank().fit(reads, y, weights)
        halves = [(reads[part], y[part], weights[part]) for part in (slice(1500), slice(1500, None))]
        merged = blank().fit(*halves[1]).merge(blank().fit(*halves[0]))
        streamed = blank()
        for X, labels, part_weights in halves:
            streamed.partial_fit(X, labels, np.arange(2000), part_weights)
        bf.save(merged, tmp_path / "model.bf")
        joint = model.predict_joint_log_proba(queries)
        for other in (bf.load(tmp_path / "model.bf"), pickle.loads(pickle.dumps(streamed))):
            agree(other.predict_joint_log_proba(queries[:20]), joint[:20])
        close(model.score_samples(queries)[-50:], np.logaddexp.reduce(joint[-50:], axis=1) / 20)
        explanation = model.with_priors(model.class_prior_).explain(queries[:3], target=y[:3], versus=5)
        totals = explanation.baseline + [row.sum() for row in explanation.contributions]
        close(totals, joint[[0, 1, 2], y[:3]] - joint[:3, 5])

    assert peak_mb(use_every_route) < 250  # each dense table of these n-grams would take 400 MB


def test_score_samples_names_an_impossible_row_in_any_block():
    model = MarkovClassifier(0, alpha=0, alphabet="ab").fit(["a"] * 2000, np.arange(2000))
    with pytest.raises(ValueError, match="Row 600 of X is impossible"):
        model.score_samples(["a"] * 600 + ["b"])


def test_counts_add_up_across_the_pieces_of_a_long_list():
    unit = np.random.default_rng(0).integers(0, 200, 1000).astype(np.uint8)
    long = MarkovClassifier(0, alphabet=200).fit([np.tile(unit, 4500), unit[:9], unit], [0, 1, 0])
    weighted = MarkovClassifier(0, alphabet=200, priors=[2 / 3, 1 / 3]).fit([unit, unit[:9]], [0, 1], [4501, 1])
    agree(long.predict_joint_log_proba([unit, unit[:5]]), weighted.predict_joint_log_proba([unit, unit[:5]]))


def test_data_that_repeats_itself_is_not_refused(limited_to):
    reads, y = dna(10, 300) * 300, np.arange(3000) % 2
    with limited_to(30):
        model = MarkovClassifier(25, alphabet="dna").fit(reads, y)
    assert model.score(reads[:10], y[:10]) == 1


def test_a_long_row_among_short_ones_is_refused_before_it_is_counted(limited_to):
    reads, y = ["ACGT"] * 1000, np.arange(1000) % 2
    model = MarkovClassifier(25, alphabet="dna").fit(reads, y)
    before = model.predict_joint_log_proba(["ACGG", "TT"])
    reads[1] = dna(1, 300_000)[0]
    for learn in (model.fit, model.partial_fit):
        with limited_to(100):
            with pytest.raises(ValueError, match=REFUSAL):
                learn(reads, y)
            assert tracemalloc.get_traced_memory()[1] < 2e6
        agree(model.predict_joint_log_proba(["ACGG", "TT"]), before, 0)


@pytest.mark.parametrize(("order", "classes", "length"), [(20, 2, 5000), (6, 100, 1000), (3, 500, 500)])
def test_a_fit_stays_within_any_limit_or_is_refused(limited_to, order, classes, length):
    genomes, y = dna(classes, length), np.arange(classes)
    model = MarkovClassifier(order, **FOR_READS)
    expected = model.fit(genomes, y).predict_joint_log_proba(genomes[:2])
    need = peak_mb(lambda: model.fit(genomes, y))
    with limited_to(1.1 * need):
        model.fit(genomes, y)
    agree(model.predict_joint_log_proba(genomes[:2]), expected)
    for share in (0.3, 0.7):  # which may be enough, without the dense tables
        with limited_to(share * need), suppress(ValueError):
            model.fit(genomes, y)
        agree(model.predict_joint_log_proba(genomes[:2]), expected)
    with limited_to(0.1 * need), pytest.raises(ValueError, match=REFUSAL):
        model.fit(genomes, y)


def test_parts_that_fit_are_refused_if_their_sum_does_not(limited_to):
    first, second = (MarkovClassifier(20, alphabet="dna").fit(dna(2, 5000, seed), [0, 1]) for seed in (0, 1))
    before = first.predict_joint_log_proba(["ACGG", "TT"])
    for grow in (lambda: first.merge(second), lambda: first.partial_fit(dna(1, 100, 2), [0])):
        with limited_to(12), pytest.raises(ValueError, match=REFUSAL):
            grow()
    agree(first.predict_joint_log_proba(["ACGG", "TT"]), before, 0)


def test_a_transition_matrix_too_large_for_memory_is_refused(limited_to):
    model = MarkovClassifier(alphabet=1000).fit(np.arange(1000).reshape(100, 10), np.arange(100))
    with limited_to(50):
        with pytest.raises(ValueError, match="1000 symbols for 100 classes needs at least 800 MB"):
            model.transition_matrix()
        close(model.transition_matrix([0, 1])[:2, 0], [[1 / 1001, 2 / 1001], [1 / 1000, 1 / 1000]])


@pytest.mark.parametrize(("order", "length"), [(7, 3000), (12, 1000)])
def test_the_survey_is_near_the_true_numbers_of_ngrams_and_cells(order, length):
    reads, y = [read.replace("AAAAA", "AANAA") for read in dna(10, length) * 2], np.arange(20, dtype=np.int32) % 4
    cells = {
        (read[start : start + size], label)
        for read, label in zip(reads, y, strict=True)
        for size in range(1, order + 2)
        for start in range(len(read) - size + 1)
        if "N" not in read[start : start + size]
    }
    reports, alphabet = [], Alphabet.given("dna")
    survey = ngram_survey.NgramSurvey(order, alphabet.coder, lambda *sizes: reports.append(sizes))
    survey.add(SequenceReader(alphabet).read(reads).rows(0, 20), y, None)
    assert reports[-1] == pytest.approx((len({ngram for ngram, _ in cells}), len(cells)), rel=0.08)
