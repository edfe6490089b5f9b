"""FASTA and FASTQ files, as they come."""

import bz2
import gzip
import lzma

import pytest

import bayesfast as bf
from bayesfast.io import read_sequences
from tests.support import peak_mb

RECORDS = [("one first", "ACGTACGTNNRY"), ("two", "GGGTTTCA")]
FASTA = "".join(f">{name}\n{sequence}\n" for name, sequence in RECORDS)
FASTQ = "".join(f"@{name}\n{sequence}\n+\n{'I' * len(sequence)}\n" for name, sequence in RECORDS)


def records(path):
    return [record for batch in read_sequences(path) for record in zip(*batch, strict=True)]


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("ACGTA", "acgta"),
        lambda text: text[:-1],
        lambda text: text + "\n\n",
        lambda text: "\n" + text,
        lambda text: text.replace("\n>", "\n\n>").replace("\n@", "\n\n@"),
        lambda text: text.replace("ACGTA", "ACG\nTA") if text == FASTA else text,
    ],
    ids=["clean", "CRLF", "lower case", "no last newline", "blank end", "blank start", "blank between", "wrapped"],
)
@pytest.mark.parametrize(
    ("name", "text"),
    [("reads.fasta", FASTA), ("reads.fastq", FASTQ), ("reads.txt", FASTA)],
    ids=["FASTA", "FASTQ", "unnamed"],
)
def test_untidy_files_equal_clean_ones(tmp_path, name, text, change):
    (tmp_path / name).write_bytes(change(text).encode())
    assert records(tmp_path / name) == RECORDS


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_compressed_files_are_read_and_truncated_ones_refused(tmp_path, suffix, module):
    path = tmp_path / f"reads.fq.{suffix}"
    path.write_bytes(module.compress(FASTQ.encode()))
    assert records(path) == RECORDS
    path.write_bytes(path.read_bytes()[:-12])
    with pytest.raises(ValueError, match="after record"):
        records(path)


def test_empty_reads_survive_among_blank_lines_in_a_long_file(tmp_path):
    (tmp_path / "reads.fq").write_text("@empty\n\n+\n\n\n@full\nAC\n\n+\n@I\n" * 40_000)
    assert records(tmp_path / "reads.fq") == [("empty", ""), ("full", "AC")] * 40_000


@pytest.mark.parametrize("cut", [3, 12, 18])
def test_a_truncated_record_is_located(tmp_path, cut):
    (tmp_path / "reads.fq").write_text(FASTQ[:-cut])
    with pytest.raises(ValueError, match=r"after record 1.*line \d"):
        records(tmp_path / "reads.fq")


def test_a_large_file_is_classified_in_constant_memory(tmp_path):
    (tmp_path / "reads.fq").write_text(FASTQ * 200_000)
    model, found = bf.MarkovClassifier(alphabet="dna").fit(["ACGTACGT", "GGGTTT"], [0, 1]), []
    assert (
        peak_mb(lambda: found.extend(model.predict(reads).sum() for _, reads in read_sequences(tmp_path / "reads.fq")))
        < 8
    )
    assert sum(found) == 200_000


@pytest.mark.parametrize("end", [" \n", "\t \r\n"])
@pytest.mark.parametrize("text", [FASTA, FASTQ], ids=["FASTA", "FASTQ"])
def test_trailing_spaces_are_no_part_of_a_record(tmp_path, text, end):
    (tmp_path / "reads").write_bytes(text.replace("\n", end).encode())
    assert records(tmp_path / "reads") == RECORDS
