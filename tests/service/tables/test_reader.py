import gzip

import polars as pl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from periscore.errors import PeriscoreError
from periscore.inference.frames import to_categories, to_numbers
from periscore.tables.cells import to_ids, to_labels
from periscore.tables.reader import Conventions, Table
from periscore.tables.writer import write_table

CLEAN = "id,big amount,mcc,label\n007,1234.5,0742,1\nb,,5812,0\nc,-0.25,,0\n"
EXPECTED = [("007", 1234.5, "0742", True), ("b", None, "5812", False), ("c", -0.25, None, False)]
FORMS = {
    "clean.csv": CLEAN,
    "bom and crlf.CSV": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "cr.csv": CLEAN.replace("\n", "\r"),
    "tabs.tsv": CLEAN.replace(",", "\t"),
    "zipped.csv.gz": CLEAN,
    "german.csv": "sep=;\nid;big amount;mcc;label\n007;1.234,5;0742;1\nb;;5812,0;0\nc;-0,25;;0\n",
    "french.csv": "id;big amount;mcc;label\n007;1\u202f234,50 €;0742;1\nb;;5812;0\nc;\u22120,25;;0\n",
    "accounts.csv": CLEAN.replace("1234.5", '"$1,234.50"').replace("-0.25", "($0.25)")
    + "Total,1234.25,,1\n",
    "title.csv": "Monthly report,,,\nMade on,2026-01-01,,\n\n"
    + CLEAN.replace("\nb", "\n,,,\n\nb")
    + "\n\n",
    "dashes.csv": CLEAN.replace("\n007", "\n-,----------, - ,-\n007"),
    "joined.csv": CLEAN.replace("\nb", "\nid,big amount,mcc,label\nb"),
    "headers.csv": CLEAN.replace("id,big amount,mcc", " ID ,Big_Amount,MCC "),
    "gaps.csv": "id,big amount,mcc,label\n007,1234.5,0742,Yes\nb,NA,5812.0,FALSE\nc,-0.25,?,null\n",
    "spaced.csv": CLEAN.replace(",", ", "),
    "index.csv": ",id,big amount,mcc,label\n0,007,1234.5,0742,1\n1,b,,5812,0\n2,c,-0.25,,0\n",
    "lines.jsonl": '{"id": "007", "big amount": 1234.5, "mcc": "0742", "label": true}\n\n'
    '{"mcc": 5812, "id": "b"}\n{"id": "c", "big amount": "-0.25", "mcc": null, "label": 0}\n',
}


def saved(folder, name, text):
    data = text if isinstance(text, bytes) else text.encode()
    (folder / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
    return folder / name


def read(path, **conventions):
    table = Table(path, Conventions(**conventions))
    readers = {"id": to_ids, "big amount": to_numbers, "mcc": to_categories, "label": to_labels}
    found = {table.require(name): reader for name, reader in readers.items()}
    batches = table.map(
        lambda b: pl.DataFrame([r(b[n]) for n, r in found.items()]), list(found), [table.find("id")]
    )
    return pl.concat(batches).rows()


@pytest.mark.parametrize("name", FORMS)
def test_each_form_reads_as_the_clean_file(tmp_path, name):
    assert read(saved(tmp_path, name, FORMS[name])) == EXPECTED


def test_a_workbook_with_a_cover_sheet_and_a_title(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        book.add_worksheet("Cover").write(0, 0, "Internal")
        sheet = book.add_worksheet("Data")
        rows = [
            ["Report"],
            [],
            ["id", "big amount", "mcc", "label"],
            EXPECTED[0],
            ["b", "NA", 5812, 0],
            EXPECTED[2],
        ]
        for i, row in enumerate(rows):
            sheet.write_row(i + 1, 1, row)
    assert read(tmp_path / "book.xlsx") == EXPECTED


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("a.csv", CLEAN.replace("mcc", "Big Amount"), "same name: 'big amount' and 'Big Amount'"),
        (
            "a.csv",
            CLEAN.replace("-0.25", "oops"),
            "column 'big amount', data row 3: 'oops' is not a number",
        ),
        ("a.csv", CLEAN.replace("-0.25", "inf"), "is infinite"),
        ("a.csv", CLEAN.replace("1234.5", "1,234.5"), "more cells than the header"),
        ("a.csv", CLEAN.replace(",1\n", ",maybe\n"), "'maybe' is not a label"),
        ("a.csv", "id;big amount;mcc;label\n1;1.234;5;0\n", "Say which with --decimal"),
        (
            "a.csv",
            "id;big amount;mcc;label\n1;1,5;5;0\n2;2,5;5;0\n3;3.5;5;0\n",
            "'3.5' has a decimal point",
        ),
        ("a.csv", CLEAN.encode("utf-16"), "not UTF-8"),
        ("a.csv", "id,big amount,mcc,label\n", "has no rows"),
        ("a.csv", "", "is empty"),
        ("a.parquet", CLEAN, "cannot be read"),
        ("a.xlsx", CLEAN, "cannot be read"),
        ("a.docx", CLEAN, "unknown extension"),
    ],
)
def test_what_cannot_be_read_safely_names_the_file_and_the_cause(tmp_path, name, text, said):
    with pytest.raises(PeriscoreError, match=f"{name}: .*{said}"):
        read(saved(tmp_path, name, text))


@pytest.mark.parametrize(("decimal", "value"), [(".", 1.234), (",", 1234)])
def test_an_ambiguous_number_follows_the_option(tmp_path, decimal, value):
    assert (
        read(saved(tmp_path, "a.csv", "id;big amount;mcc;label\n1;1.234;5;0\n"), decimal=decimal)[
            0
        ][1]
        == value
    )


@given(st.lists(st.text("=+-@'\",;\n a0é", min_size=1, max_size=6), min_size=1, max_size=4))
def test_written_text_is_no_formula_and_reads_back_the_same(tmp_path, texts):
    frame = pl.DataFrame({"n": range(len(texts)), "=text": texts})
    write_table([frame], tmp_path / "t.csv")
    written = pl.read_csv(tmp_path / "t.csv", infer_schema=False)["'=text"]
    assert not written.str.contains(r"^\s*[=+@-]").any()
    assert (
        next(Table(tmp_path / "t.csv").map(lambda b: b["=text"], verbatim=["=text"])).to_list()
        == texts
    )


def test_a_failed_write_leaves_the_old_file_and_no_other(tmp_path):
    def batches():
        yield pl.DataFrame({"a": [1]})
        raise PeriscoreError("late")

    path = saved(tmp_path, "t.parquet", "old")
    with pytest.raises(PeriscoreError):
        write_table(batches(), path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
