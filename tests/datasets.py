"""Readers of the public data sets."""

import gzip
import lzma

import numpy as np

from bayesfast.io import read_sequences


def sms_spam(data):
    """(messages, labels) to train on, and the same to test on."""
    with gzip.open(data / "sms_spam.tsv.gz", "rt", encoding="utf-8", newline="\n") as lines:
        labels, messages = zip(*(line.rstrip("\r\n").split("\t", 1) for line in lines), strict=True)
    return (list(messages[:4000]), np.array(labels[:4000])), (list(messages[4000:]), np.array(labels[4000:]))


def languages(data):
    """(sentences, language codes) to train on, and the same for every fifth sentence, to test on."""
    with lzma.open(data / "languages.tsv.xz", "rt", encoding="utf-8", newline="\n") as lines:
        rows = [line.removesuffix("\n").split("\t") for line in lines]
    parts = [row for number, row in enumerate(rows) if number % 5], rows[::5]
    return [([text for _, text in part], np.array([code for code, _ in part])) for part in parts]


def genomes(data):
    """Each organism's records, joined by N so that no context spans two."""
    files = sorted((data / "genomes").iterdir())
    return {
        path.name.split(".")[0]: "N".join(s for _, batch in read_sequences(path) for s in batch).upper()
        for path in files
    }


def pieces(genome, length=150):
    return [genome[start : start + length] for start in range(0, len(genome) - length + 1, length)]
