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
        lambda text: text.replace("ACGTA", "ACG\nTA").replace("IIIIIIIIIIII", "III\n@IIIIIIII"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace("\n", "\n \n"),
        lambda text: "\ufeff" + text.replace("\n>", "\n\ufeff>").replace("\n@", "\n\ufeff@"),
    ],
    ids=[
        "clean",
        "CRLF",
        "lower case",
        "no last newline",
        "blank end",
        "blank start",
        "blank between",
        "wrapped",
        "CR",
        "blank everywhere",
        "byte order marks",
    ],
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


@pytest.mark.parametrize(
    "text",
    [
        ";about the file\n>a\n;a cat > a dog\nACGT\n  ; tag\nTGCA\n>b\nGGCC\n",
        "# about the file\n>a\nACGT\n# a cat\nTGCA\n>b\nGGCC\n",
        ">a\nACGT ; a cat\nTGCA\n>b\nGGCC\n",
        ">a\n ACGT TG\tCA\n>b\n\tGG\u00a0CC\n",
        " \n  >a\nACGTTGCA\n\t>b\nGGCC\n",
    ],
    ids=["comments", "hash comments", "comment after symbols", "inner spaces", "indented headers"],
)
def test_comments_and_spaces_in_fasta_are_no_symbols(tmp_path, text):
    (tmp_path / "reads").write_bytes(text.encode())
    assert records(tmp_path / "reads") == [("a", "ACGTTGCA"), ("b", "GGCC")]


@pytest.mark.parametrize("layout", [">{}\nACGT\n", "@{}\nACGT\n+\nIIII\n"], ids=["FASTA", "FASTQ"])
def test_a_name_is_kept_as_written(tmp_path, layout):
    name = "α-globin\t5µm c.20A>T;tax=d:Bacteria #1"
    (tmp_path / "reads").write_bytes(layout.format(name).encode())
    assert records(tmp_path / "reads") == [(name, "ACGT")]


@pytest.mark.parametrize(("text", "expected"), [("", []), ("\n \n", []), (">a", [("a", "")]), ("@a\n+\n", [("a", "")])])
def test_files_and_last_records_may_be_empty(tmp_path, text, expected):
    (tmp_path / "reads").write_text(text)
    assert records(tmp_path / "reads") == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b">a\n\nAC\n" * 30_000 + b"GT>b 2\nGG\n", "line 90001: The header '>b 2' needs a line break"),
        (b"\nACGT\n>a\nAC\n", "line 2: A record starts with '>' or '@', not with 'ACGT'"),
        (">a\nACÑT\n".encode(), "sequence of 'a' has 'Ñ'"),
        (b">a\nACGT\0\0\0\0", "zero bytes"),
        (FASTA.encode("utf-16"), "in UTF-8"),
    ],
    ids=["glued header", "no header", "not ASCII", "unfinished download", "UTF-16"],
)
def test_what_is_no_sequence_is_refused_and_located(tmp_path, content, message):
    (tmp_path / "reads").write_bytes(content)
    with pytest.raises(ValueError, match=message):
        records(tmp_path / "reads")


def test_a_missing_file_is_an_os_error(tmp_path):
    with pytest.raises(FileNotFoundError):
        records(tmp_path / "absent.fa.gz")
