"""Known results on public data."""

import pandas as pd
import pytest
from sklearn.feature_extraction.text import CountVectorizer

import bayesfast as bf
from bayesfast import metrics, reference
from tests import datasets
from tests.support import LDA, QDA, close


@pytest.mark.parametrize(("kind", "errors"), [(LDA, 257), (QDA, 244), (bf.GaussianNB, 249)])
def test_vowel_errors(data, kind, errors):
    train, test = (pd.read_csv(data / f"vowel_{part}.csv") for part in ("train", "test"))
    model = kind().fit(train.drop(columns="y"), train["y"])
    assert (model.predict(test.drop(columns="y")) != test["y"]).sum() == errors


def test_sms_spam_errors(data):
    (messages, labels), (new_messages, truth) = datasets.sms_spam(data)
    words = CountVectorizer()
    model = bf.MultinomialNB().fit(words.fit_transform(messages), labels)
    assert ((model.predict(words.transform(new_messages)) != truth).sum(), len(truth)) == (23, 1574)


def test_asah_auc(data):
    patients = pd.read_csv(data / "asah.csv")
    close(metrics.roc_auc_score(patients["outcome"], patients["s100b"]), 0.731368563685637, 1e-15)


def test_pieces_of_five_genomes_are_classified_with_the_reference_scores(data):
    pieces = pd.Series({name: datasets.pieces(genome) for name, genome in datasets.genomes(data).items()}).explode()
    train, test = pieces[::2], pieces[1::2]
    model = bf.MarkovClassifier(4, alphabet="dna").fit(train, train.index)
    chains = reference.markov_fit(reference.encode(train, "ACGT"), model.classes_.searchsorted(train.index), 4, 4)
    close(
        model.predict_joint_log_proba(test),
        reference.markov(reference.encode(test, "ACGT"), chains, model.class_prior_),
    )
    assert model.score(test, test.index) > 0.9
