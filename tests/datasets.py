"""Readers of the public data sets."""

import gzip

import numpy as np

from bayesfast.io import read_sequences


def sms_spam(data):
    """(messages, labels) to train on, and the same to test on."""
    with gzip.open(data / "sms_spam.tsv.gz", "rt", encoding="utf-8", newline="\n") as lines:
        labels, messages = zip(*(line.rstrip("\r\n").split("\t", 1) for line in lines), strict=True)
    return (list(messages[:4000]), np.array(labels[:4000])), (list(messages[4000:]), np.array(labels[4000:]))


def genomes(data):
    """Each organism's records, joined by N so that no context spans two."""
    files = sorted((data / "genomes").iterdir())
    return {
        path.name.split(".")[0]: "N".join(s for _, batch in read_sequences(path) for s in batch).upper()
        for path in files
    }


def pieces(genome, length=150):
    return [genome[start : start + length] for start in range(0, len(genome) - length + 1, length)]
