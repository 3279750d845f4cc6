"""One matrix, saved in the ways that people save it, and the files that are refused."""

import gzip
import logging
import os

import anndata
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import stratomics as stx

CLEAN = "gene\tP1\tP2\tP3\nTP53\t0.5\t-1.25\tNA\nMYC\t2\t0\t3.5\nEGFR\t1.5\t7\t-0.75\n"
VALUES = [[0.5, 2, 1.5], [-1.25, 0, 7], [np.nan, 3.5, -0.75]]
FORMS = {
    "commas": CLEAN.replace("\t", ","),
    "decimal commas": CLEAN.replace("\t", ";").replace(".", ","),
    "tabs with decimal commas": CLEAN.replace(".", ","),
    "spaces": CLEAN.replace("\t", "   "),
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.rstrip(),
    "empty rows": CLEAN.replace("\n", "\n\n\t\t\t\n"),
    "comments": "# made by\ta tool\n#\n" + CLEAN + "# the end\n",
    "marked header": "#" + CLEAN,
    "title": "Copy number, second batch\n\n" + CLEAN,
    "padded title": "Copy number\t\t\t\n" + CLEAN,
    "R header": CLEAN.removeprefix("gene\t"),
    "R quotes": '"","P1","P2","P3"\n"TP53",0.5,-1.25,NA\n"MYC",2,0,3.5\n"EGFR",1.5,7,-0.75\n',
    "row numbers": ",gene,P1,P2,P3\n1,TP53,0.5,-1.25,\n2,MYC,2,0,3.5\n3,EGFR,1.5,7,-0.75\n",
    "trailing tabs": CLEAN.replace("\n", "\t\n"),
    "empty margin": "".join("\t\t" + line for line in CLEAN.splitlines(keepends=True)),
    "names last": "P1,P2,P3,gene\n0.5,-1.25,NA,TP53\n2,0,3.5,MYC\n1.5,7,-0.75,EGFR\n",
    "total": CLEAN + "Total\t4\t5.75\t2.75\n",
    **{word: CLEAN.replace("NA", word) for word in ["NaN", "null", "", "[Not Available]", "[Not Evaluated]"]},
}


@pytest.fixture
def saved(tmp_path):
    def save(content, name="table.txt"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return save


def assert_clean(view):
    assert list(view.obs_names) == ["P1", "P2", "P3"]
    assert list(view.var_names) == ["TP53", "MYC", "EGFR"]
    np.testing.assert_array_equal(view.X, VALUES)


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_clean_matrix(saved, form):
    assert_clean(stx.io.read_matrix(saved(FORMS[form])))


def test_compression_and_workbooks_are_told_by_content(saved, tmp_path):
    assert_clean(stx.io.read_matrix(saved(gzip.compress(CLEAN.encode()))))
    frame = pd.read_csv(saved(CLEAN), sep="\t")
    frame.to_excel(tmp_path / "book.xlsx", index=False, startrow=2, startcol=1)
    assert_clean(stx.io.read_matrix(saved((tmp_path / "book.xlsx").read_bytes())))
    assert_clean(stx.io.read_matrix(frame))


def test_a_workbook_with_two_tables_asks_which(saved, tmp_path):
    frame = pd.read_csv(saved(CLEAN), sep="\t", index_col=0)
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        (frame * 2).to_excel(book, sheet_name="raw")
        frame.to_excel(book, sheet_name="final")
    with pytest.raises(stx.InputError, match="'raw', 'final'"):
        stx.io.read_matrix(tmp_path / "book.xlsx")
    assert_clean(stx.io.read_matrix(tmp_path / "book.xlsx", sheet="final"))


def test_ids_stay_text(saved):
    view = stx.io.read_matrix(saved('gene,NA,007,"a,""b"\nNA,1,2,3\n007,4,5,6\n'))
    assert list(view.obs_names) == ["NA", "007", 'a,"b']
    assert list(view.var_names) == ["NA", "007"]


def test_numbers_can_be_ids(saved):
    view = stx.io.read_matrix(saved("ID_REF,GSM1,GSM2,Gene Symbol\n7892501,1.5,2,A\n7892502,3,4,B\n"))
    assert view.to_df().to_dict("list") == {"7892501": [1.5, 2], "7892502": [3, 4]}


def test_annotations_never_become_patients(saved):
    text = "Hugo_Symbol\tEntrez_Gene_Id\tCytoband\tP1\nDDX11L1|chr1\t100\t1p36\t1\n\t7157\tXq1\t2\n"
    view = stx.io.read_matrix(saved(text))
    assert view.to_df().to_dict("index") == {"P1": {"DDX11L1": 1, "7157": 2}}
    assert list(view.var["chromosome"]) == ["1", "X"]


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize(
    ("rows", "expected"),
    [(["A,1.5,NA,4", "A,2.5,3,4"], [2, 3, 4]), (["A,0,-2,1", "A,1,-1,-1"], [1, -2, np.nan])],
)
def test_a_repeated_gene_does_not_depend_on_order(saved, caplog, rows, expected, step):
    caplog.set_level(logging.INFO)
    view = stx.io.read_matrix(saved("\n".join(["gene,P1,P2,P3", *rows[::step]])))
    np.testing.assert_array_equal(view.X.ravel(), expected)
    assert "1 features occur more than once" in caplog.text


def test_dates_are_reported_and_not_merged(saved, caplog):
    view = stx.io.read_matrix(saved("gene,P1,P2\n1-Mar,1,2\n1-Mar,3,4\nMYC,5,6\n"))
    assert list(view.var_names) == ["1-Mar", "1-Mar (2)", "MYC"]
    assert "look like dates" in caplog.text


def test_words_are_calls(saved):
    view = stx.io.read_matrix(saved("arm,P1,P2\n1p,Gain,diploid\n1q,LOSS,none\n"))
    np.testing.assert_array_equal(view.X, [[1, -1], [0, np.nan]])
    assert view.uns["kind"] == "calls"


def test_sparse_h5ad_stays_sparse(tmp_path):
    values = sparse.csr_matrix([[0, 4.5, 1.5], [3, 0, 0]])
    stored = anndata.AnnData(values, obs=pd.DataFrame(index=["P2", "P1"]))
    stored.var_names = ["A", "B", "B"]
    stored.write_h5ad(tmp_path / "view.h5ad")
    view = stx.io.read_cohort({"rna": tmp_path / "view.h5ad"})["rna"]
    assert sparse.issparse(view.X)
    assert view.to_df().to_dict("index") == {"P1": {"A": 3, "B": 0}, "P2": {"A": 0, "B": 3}}


@given(
    st.lists(st.lists(st.floats(-1e6, 1e6, width=32) | st.just(np.nan), min_size=3, max_size=3), min_size=1),
    st.sampled_from([("\t", "."), (",", "."), (";", ",")]),
)
def test_what_pandas_writes_reads_back(tmp_path, rows, marks):
    frame = pd.DataFrame(rows, columns=["a", "b", "c"]).rename(index="g{}".format)
    frame.to_csv(tmp_path / "table", sep=marks[0], decimal=marks[1], na_rep="NA")
    np.testing.assert_allclose(stx.io.read_matrix(tmp_path / "table").X, frame.T, rtol=1e-6, atol=1e-12)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN + "KRAS\t1", "line 5 .* has 2 fields where the header has 4"),
        (CLEAN + "KRAS\t1\t2\t3\t4\n", "line 5 .* has 5 fields"),
        (CLEAN.replace("3.5", "high"), "row 'MYC', column 'P3': 'high' is not a number"),
        ("gene\tP1\tP2\nA\t1,234\t5\n", "'1,234' is not a number; write numbers with a decimal point"),
        ("gene;P1;P2;P3\n" + "A;5.142;322;4.024\n" * 5, "'5.142' may be in the thousands"),
        ("P1,P2\n5,7\n6,8\n", "no names for its rows"),
        ("left,right\n-0.5,7\n6,8\n", "no names for its rows"),
        ("arm,P1,P2\n1p,Gain,none\n", "'none' may mean"),
        (CLEAN.replace("P2", "P1"), "'P1' twice"),
        (CLEAN.split("\n", 1)[1], "no header"),
        (CLEAN.split("\n")[0], "no rows"),
        ("Hugo_Symbol\tTumor_Sample_Barcode\tVariant_Classification\nA\tP1\tSilent\n", "use read_maf"),
        ("ID\tchrom\tloc.start\tloc.end\tseg.mean\nP1\t1\t1\t9\t0.1\n", "use read_seg"),
    ],
)
def test_a_faulty_matrix_is_named_with_its_fault(saved, content, cause):
    with pytest.raises(stx.InputError, match=f"table.txt.*{cause}"):
        stx.io.read_matrix(saved(content))


READERS = ["matrix", "clinical", "seg", "maf", "gene_sets", "network", "cbioportal", "cohort"]
UNREADABLE = {
    "empty": b"",
    "binary": bytes(range(256)) * 8,
    "UTF-16": CLEAN.encode("utf-16"),
    "cut gzip": gzip.compress(CLEAN.encode() * 50)[:-20],
    "cut zip": b"PK\x03\x04" + bytes(100),
    "cut HDF5": b"\x89HDF\r\n\x1a\n" + bytes(100),
}


@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize("fault", [*UNREADABLE, "absent"])
def test_every_reader_names_an_unreadable_file_in_one_line(saved, tmp_path, reader, fault):
    path = saved(UNREADABLE[fault]) if fault in UNREADABLE else tmp_path / "table.txt"
    with pytest.raises(stx.InputError, match=r"table\.txt") as refusal:
        getattr(stx.io, f"read_{reader}")(path)
    assert "\n" not in str(refusal.value)


@pytest.mark.parametrize("reader", READERS[1:])
def test_a_matrix_is_the_wrong_file_for_the_other_readers(saved, reader):
    with pytest.raises(stx.InputError, match=r"table\.txt"):
        getattr(stx.io, f"read_{reader}")(saved(CLEAN))


def test_a_pipe_is_refused_at_once(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(stx.InputError, match="pipe or a device"):
        stx.io.read_matrix(tmp_path / "pipe")


@pytest.mark.parametrize(
    "text",
    [
        "gene_a\tgene_b\nTP53\tMDM2\nMDM2\tTP53\nEGFR\tGRB2\nMYC\tMYC\n",
        "TP53 MDM2 0.9\nEGFR GRB2 0.7\n",
        "TP53\tpp\tMDM2\nGRB2\tpp\tEGFR\n",
        "TP53\t01859\tNP_1\tMDM2\t01272\tNP_2\tin vivo\t1,2\n"
        "EGFR\t00579\tNP_3\tGRB2\t00150\tNP_4\tin vitro\t3\n",
        "#BioGRID Interaction ID\tOfficial Symbol Interactor A\tOfficial Symbol Interactor B\n"
        "1\tTP53\tMDM2\n2\tEGFR\tGRB2\n3\t-\tMYC\n",
    ],
)
def test_edge_lists(saved, text):
    assert stx.io.read_network(saved(text)).to_numpy().tolist() == [["MDM2", "TP53"], ["EGFR", "GRB2"]]


@pytest.mark.parametrize(
    "text",
    ["A\tna\tTP53\tNA\tTP53\t\nB\t\tMYC\n", "set,gene\nA,TP53\nA,NA\nB,MYC\n", "A,TP53\nA,NA\nB,MYC\n"],
)
def test_gene_sets(saved, text):
    assert stx.io.read_gene_sets(saved(text)) == {"A": ["TP53", "NA"], "B": ["MYC"]}


@pytest.mark.parametrize("odd", ["# a comment\t\t\t", "\t\t\t", '"A\tB"\t1\t2\t3'])
def test_lines_are_checked_and_numbered_far_into_a_file(tmp_path, odd):
    path = tmp_path / "long.tsv"
    lines = ["gene\tP1\tP2\tP3", *(f"G{number}\t1\t2\t3" for number in range(6000))]
    path.write_text("\n".join([*lines, odd, "LAST\t4\t5\t6\n"]))
    view = stx.io.read_matrix(path)
    assert view.n_vars == 6001 + odd.startswith('"')
    assert list(view.X[:, -1]) == [4, 5, 6]
    path.write_text("\n".join([*lines, "LAST\t4\t5\n"]))
    with pytest.raises(stx.InputError, match="line 6,002"):
        stx.io.read_matrix(path)
