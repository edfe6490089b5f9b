"""examples/taxonomy.py, run on files as a user would."""

import csv
import re
import runpy
from pathlib import Path

import numpy as np
import pytest

EXAMPLE = str(Path(__file__).parents[2] / "examples" / "taxonomy.py")
FIRST, SECOND = ("".join(bases) for bases in np.random.default_rng(0).choice(list("ACGT"), (2, 200)))


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("ref.fasta").write_text(f">a\n{FIRST}\n>b\n{SECOND}\n")
    Path("tax.tsv").write_text('Feature ID\tTaxon\na\tBacteria; "Bacillota"\nb\t=SUM(A1);Évora\n', encoding="utf-8")
    Path("reads.fasta").write_text(f">one 1:N:0\n{FIRST[:120]}\n>+two\n{SECOND[50:]}\n>three\nNNNN\n")

    def run(*arguments):
        monkeypatch.setattr("sys.argv", [EXAMPLE, *arguments])
        runpy.run_path(EXAMPLE, run_name="__main__")

    return run


def test_it_writes_qiimes_table_in_which_text_stays_text(run, capsys):
    run("ref.fasta", "reads.fasta", "--taxonomy", "tax.tsv", "--output", "out.tsv")
    assert list(csv.reader(Path("out.tsv").read_text(encoding="utf-8").splitlines(), delimiter="\t")) == [
        ["Feature ID", "Taxon", "Confidence"],
        ["one", 'Bacteria;"Bacillota"', "1.00"],
        ["'+two", "'=SUM(A1);Évora", "1.00"],
        ["three", "Unassigned", "0.00"],
    ]
    assert "Classified 3 reads" in capsys.readouterr().err
    run("ref.fasta", "reads.fasta", "--taxonomy", "tax.tsv")
    assert capsys.readouterr().out == Path("out.tsv").read_text(encoding="utf-8")


def test_a_failure_is_one_message_and_spoils_no_file(run, capsys):
    Path("out.tsv").write_text("older")
    Path("cut.fastq").write_text("@read\nACGT\n+\nII\n")
    with pytest.raises(SystemExit, match="cut.fastq could not be read"):
        run("ref.fasta", "cut.fastq", "-t", "tax.tsv", "-o", "out.tsv")
    assert Path("out.tsv").read_text() == "older"
    with pytest.raises(SystemExit):
        run("ref.fasta", "reads.fasta", "-t", "tax.tsv", "-o", "tax.tsv")
    assert "would replace the input tax.tsv" in capsys.readouterr().err


@pytest.mark.parametrize("output", [".", "missing/out.tsv"])
def test_an_output_that_cannot_be_a_file_is_refused_before_any_work(run, capsys, output):
    with pytest.raises(SystemExit):
        run("ref.fasta", "reads.fasta", "-t", "tax.tsv", "-o", output)
    printed = capsys.readouterr().err
    assert "must name a file in a folder that exists" in printed
    assert "Reading" not in printed


def test_its_own_reads_get_their_genus_unless_the_reference_lacks_it(run, capsys):
    run()
    printed = capsys.readouterr().out
    assert re.search(r"read0\tBacteria;Phylum 3;Family 19\t", printed)
    assert re.search(r"9\d\d of 1,000 reads get a genus, and (99\.\d|100\.0)% of those are right", printed)
