import csv
import io
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st
from python_calamine import CalamineWorkbook

from periscore.web.dashboard import downloads
from periscore.web.dashboard.spreadsheets import csv_lines, xlsx
from tests.service.dashboard.shops import flag

HARMLESS = ["m-17", "4711", 'École, "Ltd"', "market 1"]
CHANGED = ["000123", "MAR-1", "1E5", "1/2", "12345678901234567", "2027-01-02", "TRUE", "=1+1"]
INJECTED = ["x;=5+5;y", 'x";=5+5;"y', "x\t=5+5", "x\n=5+5", "{=5+5}", "http://127.0.0.1/"]
IDS = [*HARMLESS, *CHANGED, *INJECTED]


def cells(content):
    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    return book.get_sheet_by_index(0, load_merged_cells=False).to_python()


def test_both_exports_hold_every_match_of_the_filter(site, bob, shop, monkeypatch):
    monkeypatch.setattr(downloads, "BATCH", 2)
    ids = [f"{shop}-{i}" for i in range(5)]
    for i, id_ in enumerate(ids):
        flag(site, id_, 60 - i)
    links = bob.open("/", search=shop, limit=1).links
    text = bob.client.get(links["Export CSV"]).content.decode("utf-8-sig")
    assert [row["merchant_id"] for row in csv.DictReader(io.StringIO(text))] == ids
    sheet = cells(bob.client.get(links["Export xlsx"]).content)
    assert [row[1] for row in sheet] == ["merchant_id", *ids]
    monkeypatch.setattr(downloads, "MAX_SHEET_ROWS", 4)
    assert "Narrow the filters" in bob.open(links["Export xlsx"]).text


def test_only_text_that_a_spreadsheet_would_change_gets_an_apostrophe():
    ids = [*HARMLESS, *CHANGED, "+1a", "-a", "@a", " =a"]
    (row,) = csv.reader(io.StringIO(csv_lines([ids])))
    assert row == [*HARMLESS, *(f"'{id_}" for id_ in ids[len(HARMLESS) :])]


@given(st.text("=+-@;\"' \t\na1", max_size=8))
def test_no_cell_is_a_formula_whatever_the_separator(text):
    for separator in ",;\t":
        for row in csv.reader(io.StringIO(csv_lines([[1, text, "z"]])), delimiter=separator):
            assert not any(cell.strip().startswith(tuple("=+-@")) for cell in row)


@pytest.mark.slow
def test_libreoffice_keeps_every_id_as_text(program, tmp_path):
    def opened(name, *options):
        command = [program("soffice", "apt-get install libreoffice-calc"), "--headless", *options]
        command += [f"-env:UserInstallation={tmp_path.as_uri()}/profile", "--convert-to", "ods"]
        subprocess.run([*command, name], cwd=tmp_path, check=True, capture_output=True)
        return cells((tmp_path / "ids.ods").read_bytes())

    rows = [[number, id_, "open"] for number, id_ in enumerate(IDS)]
    (tmp_path / "ids.xlsx").write_bytes(xlsx("Alerts", ["id", "merchant_id", "status"], rows))
    (tmp_path / "ids.csv").write_text(csv_lines(rows), "utf-8", newline="")
    assert [row[1] for row in opened("ids.xlsx")[1:]] == IDS
    # The separator, the quote, UTF-8, the locale, and "detect special numbers" such as dates.
    english = opened("ids.csv", "--infilter=CSV:44,34,76,1,,1033,false,true")
    assert [str(row[1]).removesuffix(".0").replace("'", "") for row in english] == IDS
    german = opened("ids.csv", "--infilter=CSV:59,34,76,1,,1031,false,true")
    assert all(isinstance(cell, str) for row in german for cell in row)
    assert sum("5+5" in cell for row in german for cell in row) == 5
