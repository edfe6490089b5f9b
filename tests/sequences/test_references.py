"""Reference sequences and their lineages, as each database writes them."""

import gzip
import lzma

import pytest

from bayesfast.io import read_reference

SEQUENCES = ["ACGTACGT", "GGGTTTCA", "TTGACCAN"]
LINEAGES = ["Bacteria;Bacillota;Clostridium sensu stricto 1", "Bacteria;Pseudomonadota;Escherichia/Shigella", "Archaea"]
PREFIXED = ["k__Fungi;p__Ascomycota;s__Nectria_sp", "k__Fungi;p__Glomeromycota", "k__Fungi;p__Mucoromycota"]
QIIME = "".join(f"id{i}\t{lineage}\n" for i, lineage in enumerate(LINEAGES))


def fasta(headers):
    return "".join(f">{header}\n{sequence}\n" for header, sequence in zip(headers, SEQUENCES, strict=True))


@pytest.fixture
def read(tmp_path):
    def read(reference, taxonomy=None):
        (tmp_path / "ref.fasta").write_bytes(reference.encode())
        (tmp_path / "tax.tsv").write_bytes(taxonomy if isinstance(taxonomy, bytes) else (taxonomy or "").encode())
        return read_reference(tmp_path / "ref.fasta", None if taxonomy is None else tmp_path / "tax.tsv")

    return read


@pytest.mark.parametrize(
    "form",
    ["id{0} {1};", "id{0}\t{1};", "AB{0}|S00{0}\t{1};", "gi|{0}|  {1} ; ", "id{0}\t100\t{1};", "{1};", " {1};;"],
)
def test_a_lineage_is_found_after_an_id_or_alone(read, form):
    assert read(fasta(form.format(*each) for each in enumerate(LINEAGES))) == (SEQUENCES, LINEAGES)


@pytest.mark.parametrize(
    "form",
    [
        "Nectria_sp|JF83266{0}|SH1546528.08FU|refs|{1}",
        "UDB01664{0}|{1}|SH1502188.08FU",
        "RS_GCF_{0}~NZ_CP0 {1} [location=1..1500] [ssu_len=1500]",
    ],
)
def test_the_other_fields_of_unite_and_gtdb_are_left_out(read, form):
    assert read(fasta(form.format(*each) for each in enumerate(PREFIXED)))[1] == PREFIXED


def test_sintax_keeps_its_rank_letters(read):
    headers = [
        "a;tax=d:Bacteria,p:Bacillota,g:Clostridium XI;",
        "b;size=2;tax=d:Bacteria,g:Vibrio",
        "c;tax=d:Archaea;x=1",
    ]
    assert read(fasta(headers))[1] == ["d:Bacteria;p:Bacillota;g:Clostridium XI", "d:Bacteria;g:Vibrio", "d:Archaea"]


def test_the_rank_words_of_rdp_downloads_are_not_taxa(read):
    headers = [f"S{i} A germ; strain 1\tLineage=Root;rootrank;Bacteria;domain;G{i};genus" for i in range(3)]
    assert read(fasta(headers))[1] == [f"Root;Bacteria;G{i}" for i in range(3)]


def test_the_other_headers_settle_what_one_leaves_open(read):
    bare = ["Bacteria;Bacillota", "Bacteria; Chlamydiota", "Unclassified sequences;Marine"]
    assert read(fasta(bare))[1] == ["Bacteria;Bacillota", "Bacteria;Chlamydiota", "Unclassified sequences;Marine"]
    assert read(fasta(["Bacteria;A", "Bacteria;B", "mine Bacteria;C"]))[1][2] == "Bacteria;C"
    assert read(fasta(["a Bacteria;A", "a Bacteria;B", "b Bacteria"]))[1] == ["Bacteria;A", "Bacteria;B", "Bacteria"]


@pytest.mark.parametrize(
    "taxonomy",
    [
        QIIME,
        "Feature ID\tTaxon\n#q2:types\tcategorical\n" + QIIME.replace(";", "; "),
        "Feature ID\tTaxon\tConfidence\n" + QIIME.replace("\n", "\t0.9\n"),
        "Feature ID\tLength\tTaxon\n" + QIIME.replace("\t", "\t8\t"),
        QIIME.replace("\n", ";\n").replace("\t", "  "),
        "\ufeff" + QIIME.replace("\n", "\r\n\r\n").replace(" ", "\xa0"),
        QIIME.replace("\t", '\t"').replace("\n", '"\n'),
        "unused\t\nunused\tA\n" + "".join(reversed(QIIME.splitlines(keepends=True))),
    ],
    ids=["plain", "header", "more columns", "column by name", "mothur", "Windows", "quoted", "other ids and order"],
)
def test_a_taxonomy_file_is_matched_by_id(read, taxonomy):
    assert read(fasta(["id0", "id1 Wrong;Lineage", "id2\tnote"]), taxonomy) == (SEQUENCES, LINEAGES)


def test_compressed_alignments_lose_their_gaps(tmp_path):
    aligned = fasta(["id0", "id1", "id2"]).replace("ACGTACGT", "..AC-GT--\nac-gt....")
    (tmp_path / "ref.align.xz").write_bytes(lzma.compress(aligned.encode()))
    (tmp_path / "ref.tax.gz").write_bytes(gzip.compress(QIIME.encode()))
    assert read_reference(str(tmp_path / "ref.align.xz"), str(tmp_path / "ref.tax.gz")) == (SEQUENCES, LINEAGES)


@pytest.mark.parametrize(
    ("headers", "taxonomy", "message"),
    [
        (["a A;B", "b", "c A;C"], None, "ref.fasta, line 3: the header 'b' has no lineage, and 1 of the 3"),
        (["a A;B", "b A;C", "c Escherichia coli 16S"], None, "ref.fasta, line 5: .* no lineage"),
        (["A;B", "A;C", "seq3"], None, "ref.fasta, line 5: .* no lineage"),
        (["a;size=3;", "b;size=2;", ""], None, "line 1: .* 3 of the 3 have none. Pass a taxonomy file"),
        (["a;tax=d:A", "b;tax=;", "c;tax=d:B"], None, "line 3: .* no lineage"),
        ([f"cellular organisms;{name}" for name in "ABC"], None, "every header starts with 'cellular'"),
        (["id0", "id1", "id7"], QIIME, "ref.fasta, line 5: the id 'id7' is missing from .*tax.tsv, which lacks 1 of"),
        (["id0", "id1", "id2"], QIIME.replace("\t", ","), "starts with .'id0,Bacteria.* a tab"),
        (["id0", "id1", "id0"], QIIME, "ref.fasta, line 5: the id 'id0' is a duplicate of that at .*line 1"),
        (["id0", "id1", "id2"], QIIME + "\nid1\tA\n", "tax.tsv, line 5: the id 'id1' is a duplicate of that at line 2"),
        (["id0", "id1", "id3"], QIIME + "id3\t\n", "tax.tsv, line 4: the id 'id3' has no lineage"),
        (["id0", "id1", "id2"], "id0\t0.98\n", "tax.tsv, line 1: the id 'id0' has no lineage, but '0.98'"),
        (["id0", "id1", "id2"], QIIME.encode("utf-16"), "tax.tsv could not be read.* in UTF-8"),
    ],
)
def test_a_fault_is_named_with_its_file_and_line(read, headers, taxonomy, message):
    with pytest.raises(ValueError, match=message):
        read(fasta(headers), taxonomy)


def test_an_empty_reference_is_refused(read):
    with pytest.raises(ValueError, match="has no sequences"):
        read("\n")


def test_the_rdp_training_set_is_read_whole(data):
    sequences, lineages = read_reference(data / "16s" / "rdp_trainset19.fasta.xz")
    assert (len(sequences), len(set(lineages))) == (24_642, 3_883)
    assert lineages[1] == "Bacteria;Pseudomonadota;Gammaproteobacteria;Vibrionales;Vibrionaceae;Vibrio"
