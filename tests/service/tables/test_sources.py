import gzip
from datetime import datetime
from decimal import Decimal
from uuid import UUID

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from periscore.errors import PeriscoreError
from periscore.inference.frames import to_numbers, to_values
from periscore.inference.recipe import Recipe
from periscore.tables import limits, parquet, text
from periscore.tables.reader import Conventions, Table
from periscore.tables.writer import check_output, write_table
from tests.support.rows import ORDINARY
from tests.support.service import cli


def saved(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def batches(source, **conventions):
    return list(Table(source, Conventions(**conventions)).map(lambda batch: batch))


def test_a_folder_of_parts_is_one_table(tmp_path):
    files = {
        "shop=a%2Fb/day=01/part-0.csv": "Amount,Note\n1.5,x\n",
        "shop=a%2Fb/day=01/part-1.csv": "",
        "shop=a%2Fb/day=02/part-0.csv.gz": gzip.compress(b"note;amount\ny;2,5\n"),
        "shop=__HIVE_DEFAULT_PARTITION__/day=03/part-0.json": '{"amount": 3}\n',
        "_SUCCESS": "",
        "_temporary/part-0.csv": "amount\n99\n",
        ".part-0.csv.crc": "x",
    }
    assert pl.concat(batches(saved(tmp_path, files))).rows() == [
        ("3", None, "03", None),
        ("1.5", "a/b", "01", "x"),
        ("2.5", "a/b", "02", "y"),
    ]


def test_files_may_store_a_column_in_different_types(tmp_path):
    pl.DataFrame({"a": [1], "b": [7]}).write_parquet(tmp_path / "1.parquet")
    pl.DataFrame({"a": [1.5], "b": ["07"]}).write_parquet(tmp_path / "2.parquet")
    twice = [tmp_path / "1.parquet", tmp_path]
    assert pl.concat(batches(twice)).rows() == [(1.0, "7"), (1.5, "07")]


def test_an_error_names_the_part_and_its_row(tmp_path):
    table = Table(saved(tmp_path, {"1.csv": "a,b\n1,1\n2,2\n", "2.csv": "a,c\noops,1\n"}))
    with pytest.raises(PeriscoreError, match=r"2\.csv: column 'a', data row 1"):
        list(table.map(lambda batch: to_numbers(batch["a"])))
    with pytest.raises(PeriscoreError, match=r"2\.csv: has no column 'b'"):
        table.require("b")


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({"_SUCCESS": ""}, "no files"),
        ({"1.csv": "a\n1\n", "2.orc": "x"}, "2.orc: has an unknown extension"),
        ({"1.csv": "a\n1\n", "_delta_log/0.json": "{}"}, "Delta table"),
        ({"1.csv": b"PK\x03\x04"}, "is an Excel workbook"),
        ({"1.csv": "a\né\n".encode("cp1252")}, "not UTF-8.*--encoding"),
    ],
)
def test_what_would_lose_rows_or_garble_them_is_refused(tmp_path, files, said):
    with pytest.raises(PeriscoreError, match=said):
        batches(saved(tmp_path, files))


def test_output_is_not_written_among_the_parts(tmp_path):
    with pytest.raises(PeriscoreError, match="is inside"):
        check_output(tmp_path / "out.csv", tmp_path)


@pytest.mark.parametrize("extension", ["csv", "jsonl", "parquet"])
def test_brackets_in_a_name_are_no_pattern(tmp_path, extension):
    for name in ("x[1]", "x1"):
        write_table([pl.DataFrame({"name": [name]})], tmp_path / f"{name}.{extension}")
    assert batches(tmp_path / f"x[1].{extension}")[0].item() == "x[1]"


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_the_named_encoding_is_used(tmp_path, encoding):
    files = {"1.csv": "a\nné €\n".encode(encoding), "2.jsonl": '{"a": "né €"}'.encode(encoding)}
    found = batches(saved(tmp_path, files), encoding=encoding)
    assert [batch.item() for batch in found] == ["né €"] * 2
    with pytest.raises(PeriscoreError, match="not an encoding"):
        batches(tmp_path, encoding="base64")


@pytest.mark.parametrize(
    ("dtype", "options"),
    [
        (pa.timestamp("ns"), {"use_deprecated_int96_timestamps": True, "store_schema": False}),
        (pa.timestamp("ms", "+05:30"), {}),
    ],
)
def test_parquet_instants_are_utc(tmp_path, dtype, options):
    times = pa.array([datetime(2026, 6, 15, 2)], dtype)
    pq.write_table(pa.table({"t": times}), tmp_path / "t.parquet", **options)
    table = Table(tmp_path / "t.parquet")
    [local] = table.map(lambda batch: table.times(batch["t"], "America/Lima"))
    assert local.item() == datetime(2026, 6, 14, 21)


def test_a_warehouses_uuids_and_wide_decimals(tmp_path):
    merchant = UUID(int=12345678901234567890)
    columns = {
        "id": pa.array([merchant.bytes, None], pa.uuid()),
        "amount": pa.array([Decimal("1.5"), None], pa.decimal256(76, 38)),
    }
    pq.write_table(pa.table(columns), tmp_path / "t.parquet")
    assert batches(tmp_path)[0].rows() == [(str(merchant), 1.5), (None, None)]


def test_a_table_may_have_over_a_thousand_columns(tmp_path):
    frame = pl.DataFrame({f"c{i}": [i] for i in range(1100)})
    frame.write_parquet(tmp_path / "t.parquet")
    [batch] = batches(tmp_path)
    assert batch.equals(frame)
    assert to_values(batch, {name: name for name in frame.columns}, ()).rows() == frame.rows()


@given(
    st.lists(st.text('x",\n', min_size=1).map("<{}>".format), min_size=1, max_size=12),
    st.integers(1, 30),
    st.sampled_from(["\n", "\r\n"]),
)
def test_rows_are_the_same_wherever_blocks_are_cut(tmp_path, monkeypatch, texts, size, line_end):
    frame = pl.DataFrame({"n": [f"r{i}" for i in range(len(texts))], "text": texts})
    frame.write_csv(tmp_path / "t.csv", line_terminator=line_end)
    monkeypatch.setattr(text, "BATCH_BYTES", size)
    monkeypatch.setattr(limits, "BATCH_CELLS", 6)
    assert pl.concat(batches(tmp_path / "t.csv")).equals(frame)


@pytest.mark.parametrize("extension", ["csv", "jsonl", "parquet"])
def test_batches_are_bounded_in_bytes(tmp_path, monkeypatch, extension):
    monkeypatch.setattr(text, "BATCH_BYTES", 100_000)
    monkeypatch.setattr(parquet, "DECODED_BYTES", 100_000)
    write_table([pl.DataFrame({"note": ["x" * 2000] * 300})], tmp_path / f"t.{extension}")
    sizes = list(map(len, batches(tmp_path / f"t.{extension}")))
    assert sum(sizes) == 300
    assert max(sizes) <= 100


def test_batches_of_numbers_are_bounded_in_cells(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "BATCH_CELLS", 60)
    frame = pl.DataFrame({"a": range(100), "b": 1.5})
    frame.write_parquet(tmp_path / "t.parquet")
    assert pl.concat(found := batches(tmp_path)).equals(frame)
    assert max(map(len, found)) <= 11


@pytest.mark.parametrize("room", [1, 9000, 2**20])
@pytest.mark.parametrize("zone", [None, "+05:30"])
def test_a_wide_table_is_the_same_whatever_its_row_groups_take(tmp_path, monkeypatch, room, zone):
    monkeypatch.setattr(parquet, "ROW_GROUP_BYTES", room)
    columns = {f"c{i}": range(i, i + 10) for i in range(parquet.WIDE_COLUMNS)}
    times = pa.array([datetime(2026, 6, 15)] * 10, pa.timestamp("us", zone))
    table = pa.table({"id": [*"abcdefghij"], **columns})
    pq.write_table(table.append_column("t", times), tmp_path / "t[1].parquet", row_group_size=3)
    assert pl.concat(batches(tmp_path)).drop("t").equals(pl.DataFrame(table))


def test_a_quote_that_never_closes_is_refused_early(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "BATCH_BYTES", 2000)
    monkeypatch.setattr(text, "LONGEST_ROW", 2000)
    saved(tmp_path, {"t.csv": "a,b\n" + "1,2\n" * 300 + '1,"2\n' + "1,2\n" * 2000})
    with pytest.raises(PeriscoreError, match="never closed"):
        batches(tmp_path)


def test_a_workbook_with_a_far_cell_is_refused_before_it_is_loaded(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["a", "b"])
        sheet.write("BZ800000", "x")
    with pytest.raises(PeriscoreError, match="reaches to cell BZ800000"):
        Table(tmp_path / "t.xlsx")


def test_a_table_forgets_the_recipe_of_the_one_that_it_replaced(tmp_path):
    frame = pl.DataFrame({"a": [1]})
    write_table([frame], tmp_path / "1.csv", Recipe(timezone="Asia/Tokyo"))
    write_table([frame], tmp_path / "2.parquet", Recipe())
    with pytest.raises(PeriscoreError, match="differ in timezone"):
        _ = Table(tmp_path).recipe
    write_table([frame], tmp_path / "1.csv")
    assert Table(tmp_path).recipe == Recipe()


def test_a_table_of_the_first_release_still_tells_its_zone(tmp_path):
    note = {"periscore.timezone": "Asia/Tokyo"}
    pl.DataFrame({"a": [1]}).write_parquet(tmp_path / "t.parquet", metadata=note)
    assert Table(tmp_path / "t.parquet").recipe == Recipe(version=0, timezone="Asia/Tokyo")


def test_scores_line_up_with_a_file_that_has_an_empty_row_and_no_ids(tmp_path, bundle):
    header, row, empty = ",".join(ORDINARY), ",".join(map(str, ORDINARY.values())), "," * 8
    saved(tmp_path, {"t.csv": "\n".join([header, row, empty, "", row, empty, "", ""])})
    cli("score", bundle, tmp_path / "t.csv", "--out", tmp_path / "scores.parquet")
    scores = pl.read_parquet(tmp_path / "scores.parquet")["score"]
    assert scores.is_null().to_list() == [False, True, False, True]
