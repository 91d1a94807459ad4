from datetime import UTC, datetime

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from periscore.errors import PeriscoreError
from periscore.features.layout import FileLayout
from periscore.features.record import RECORD
from periscore.features.transactions import Transactions
from periscore.tables.reader import Table


def rows(**columns):
    return pl.DataFrame({"merchant_id": "m", "time": "2026-06-15 10:00", "amount": 1, **columns})


def at(*hours):
    return [f"2026-06-15 {hour:02}:00" for hour in hours]


def records(source, **layout):
    return pl.concat(Transactions(Table(source), FileLayout(**layout)).records())


def kinds(source, **layout):
    return sorted(records(source, **layout).select("type", "status", "amount").rows())


def sale(amount):
    return ("payment", "approved", amount)


def decline(amount):
    return ("payment", "declined", amount)


def refund(amount):
    return ("refund", "approved", amount)


def test_three_columns_make_a_whole_record():
    found = records(rows(amount=[-2.5]))
    assert found.schema == RECORD
    assert found[:, 1:7].row(0) == (
        *("m", datetime(2026, 6, 15, 10, tzinfo=UTC), True),
        *(2.5, "refund", "approved"),
    )


def test_a_dispute_or_a_payout_is_neither_sale_nor_refund_whatever_its_sign():
    found = kinds(rows(type=["Chargeback", "dispute", "payout", "PAYOUT"], amount=[-1, 2, -3, 4]))
    assert [(kind, amount) for kind, _, amount in found] == [
        *(("dispute", 1), ("dispute", 2), ("payout", 3), ("payout", 4))
    ]


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"refund": ["yes", "no"]}, [sale(80), refund(20)]),
        ({"refunded": [True, False]}, [sale(20), sale(80), refund(20)]),
        ({"refund": [1, 0]}, [sale(80), refund(20)]),
        ({"refund": ["Return", "Sale"]}, [sale(80), refund(20)]),
        ({"refund": [0, 5]}, [sale(20), sale(80), refund(5)]),
        ({"Amount Refunded": [0, 1]}, [sale(20), sale(80), refund(1)]),
        ({"refund": [0, 80], "status": ["paid", "refunded"]}, [sale(20), sale(80), refund(80)]),
        ({"refund": [0, 80], "status": ["paid", "failed"]}, [sale(20), decline(80)]),
        ({"refund": [0, 5], "amount": [20, None]}, [sale(20), refund(5)]),
        ({"refund": [0, 80], "type": ["sale", "refund"]}, [sale(20), refund(80)]),
        ({"status": ["paid", "refunded"]}, [sale(20), refund(80)]),
        ({"status": ["paid", "refunded"], "type": "charge"}, [sale(20), sale(80)]),
    ],
)
def test_a_refund_never_erases_a_sale(columns, expected):
    assert kinds(rows(**{"amount": [20, 80], **columns})) == expected


@pytest.mark.parametrize(
    ("statuses", "layout", "expected"),
    [
        (["00", "05", None], {"approved": ("00",)}, [sale(1), sale(3), decline(2)]),
        (["a", "b", "Refunded"], {"approved": ("A, b",)}, [sale(1), sale(2), refund(3)]),
        ([None, "Bad PIN,", "x"], {"declined": ("bad pin",)}, [sale(1), sale(3), decline(2)]),
        (["51", "failed", "0"], {"declined": ("51",)}, [sale(3), decline(1), decline(2)]),
        (["a", "b", "paid"], {"means": ("a=refund", "b=skip")}, [sale(3), refund(1)]),
    ],
)
def test_options_say_what_words_mean(statuses, layout, expected):
    assert kinds(rows(status=statuses, amount=[1, 2, 3]), **layout) == expected


@pytest.mark.parametrize(
    ("columns", "layout", "said"),
    [
        ({"status": ["00", "05"]}, {}, "row 2: '05' is not a known status.*--means '05=declined'"),
        ({"type": ["gift", "loan"]}, {}, "'gift' is not a known type. Also unknown: 'loan'"),
        ({"status": ["paid"]}, {"approved": ("paid,piad",)}, "'piad', which --approved names"),
        ({"type": ["sale"]}, {"means": ("gift=skip",)}, "'gift', which --means names"),
        ({"type": ["sale"]}, {"means": ("sale=bonus",)}, "must be WORD=MEANING"),
        ({"type": ["Received", "Authorised"]}, {}, "each step of a payment.*--id"),
        ({"type": ["fee"]}, {}, r"no transactions.*bookkeeping \(fee\)"),
        ({"status": ["open"]}, {}, "no transactions.*never tried"),
        ({"merchant_id": [None, "m"], "amount": ["x", "y"]}, {}, "row 2: 'y' is not a number"),
        ({"id": ["4.12E+15"]}, {}, "has rounded"),
        ({"amount": [12.5]}, {"minor_units": True}, "not a whole number"),
        ({"currency": ["BTC"]}, {"minor_units": True}, "'BTC' has no minor unit"),
    ],
)
def test_what_would_be_a_guess_is_refused(columns, layout, said):
    with pytest.raises(PeriscoreError, match=said):
        records(rows(**columns), **layout)


def test_a_column_with_a_usual_name_can_be_left_out():
    assert kinds(rows(type=["visa"]), optional={"type": ""}) == [sale(1)]


def test_minor_units_are_each_currencys_own():
    found = records(
        rows(amount=1500, currency=["usd", "JPY", "kwd", "978", None], time=at(1, 2, 3, 4, 5)),
        minor_units=True,
    )
    assert found["amount"].to_list() == [15, 1500, 1.5, 15, 15]
    assert found["currency"].to_list() == ["USD", "JPY", "KWD", "EUR", None]


def test_null_markers_are_no_ids_but_namibia_is_a_country():
    found = records(
        rows(
            merchant_id=["a b", "a\u00a0b\u200b", "a b\0", r"\N", "NULL"],
            payer=[r"\N", "None", "Nadia", "p", "p"],
            country=["NA", "n/a", "DE", "DE", "DE"],
            time=at(1, 2, 3, 4, 5),
        )
    )
    assert found.select("merchant_id", "payer", "country").rows() == [
        *(("a b", None, "na"), ("a b", None, None), ("a b", "Nadia", "de"))
    ]


def test_a_later_row_replaces_one_of_the_same_merchant_id_and_type():
    found = rows(
        merchant_id=["m", "m", "m", "other"],
        id="t",
        type=["payment", "payment", "refund", "payment"],
        status=["approved", "declined", None, None],
        time=at(9, 8, 10, 9),
        amount=[1, 2, 3, 4],
    )
    assert kinds(found) == [sale(4), decline(2), refund(3)]


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ({"Received": 50, "Authorised": 50, "Settled": 49}, [sale(50)]),
        ({"Received": 50, "Authorised": 50, "Cancelled": 50}, [decline(50)]),
        ({"pending": 50, "failed": 50}, [decline(50)]),
        ({"failed": 50, "succeeded": 50}, [sale(50)]),
        ({"Settled": 50, "SentForRefund": 5, "Refunded": 5}, [sale(50), refund(5)]),
        ({"Chargeback": 50, "SecondChargeback": 50}, [("dispute", "approved", 50)]),
        ({"SentForRefund": 5, "RefundFailed": 5}, [("refund", "declined", 5)]),
    ],
)
@pytest.mark.parametrize("column", ["type", "status"])
def test_steps_are_one_transaction_in_either_order(column, steps, expected):
    frame = rows(
        id="t", time=at(*range(1, len(steps) + 1)), amount=[*steps.values()], **{column: [*steps]}
    )
    assert kinds(frame) == kinds(frame.reverse()) == kinds(pl.concat([frame, frame])) == expected


def test_several_refunds_of_one_payment_stay_several():
    steps = ["SentForRefund", "SentForRefund", "Refunded", "Refunded"]
    found = records(rows(id="t", type=steps, time=at(1, 2, 3, 4), amount=[5, 7, 5, 7]))
    assert found["amount"].to_list() == [5, 7]
    assert found["id"].n_unique() == 2


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"amount": [5, 7, 5, 7]}, [5, 7]),
        ({"amount": [5, 5, 5, 5], "Modification Psp Reference": [*"abab"]}, [5, 5]),
        ({"amount": [5, 7, 6, 7], "refund_id": [*"abab"], "type": "refund"}, [6, 7]),
        ({"amount": [5, 5, 5, 6], "type": "refund", "status": "succeeded", "time": at(1)[0]}, [6]),
    ],
)
def test_refunds_are_the_same_in_one_run_and_in_a_run_for_each_row(columns, expected):
    steps = ["SentForRefund", "SentForRefund", "Refunded", "Refunded"]
    frame = rows(**{"id": "t", "type": steps, "time": at(1, 2, 3, 4), **columns})
    apart = pl.concat(map(records, frame.iter_slices(1))).unique("id", keep="last")
    whole = records(frame)
    assert sorted(whole["amount"]) == expected
    assert sorted(apart.select("id", "amount").rows()) == sorted(
        whole.select("id", "amount").rows()
    )


def test_a_refunded_part_that_has_its_own_row_counts_once():
    frame = rows(id=[*"abc"], amount=[80, 90, -5], amount_refunded=[5, 5, 0])
    assert kinds(frame) == [sale(80), sale(90), refund(5), refund(5)]


def test_the_refunded_part_is_that_of_the_chosen_amount():
    columns = {"converted_amount": [20], "amount_refunded": 500, "converted_amount_refunded": 3}
    assert kinds(rows(**columns), amount="converted_amount") == [sale(20), refund(3)]


def test_headers_that_suggest_an_option_are_named():
    table = Table(rows(amount_cents=[5], Result="Declined", kind="payout", timezone="CET"))
    said = " ".join(Transactions(table, FileLayout(amount="amount_cents")).account.notes)
    for option in ("--status 'Result'", "--type 'kind'", "--time 'timezone'", "--minor-units"):
        assert f"add {option}" in said


def test_equal_rows_without_ids_are_two_in_one_file_and_one_in_two(tmp_path):
    first, second = tmp_path / "a.csv", tmp_path / "b.parquet"
    rows(time=at(1, 2, 2), payer="4111111111111111").write_csv(first)
    rows(time=at(2, 2, 3), payer="4111111111111111").write_parquet(second)
    ids = [set(records(source)["id"]) for source in (first, second, [first, second])]
    assert list(map(len, ids)) == [3, 3, 4]
    assert ids[0] | ids[1] == ids[2]
    assert "4111" not in "".join(ids[2])


@given(
    st.lists(
        st.tuples(
            st.sampled_from([None, "a", "b"]),
            st.sampled_from([None, "1", "2"]),
            st.sampled_from(at(1, 2)),
            st.sampled_from([None, 0.0, 5.0, -5.0]),
            st.sampled_from([None, "sale", "Refunded", "fee", "payout", "Website Payment"]),
            st.sampled_from([None, "paid", "open", "failed", "refunded"]),
            st.sampled_from([0, 2]),
        ),
        max_size=12,
    )
)
def test_the_account_adds_up_and_no_two_records_share_an_identity(cells):
    names = ["merchant_id", "id", "time", "amount", "type", "status", "amount_refunded"]
    sure = ("c", "3", at(3)[0], 1.0, "sale", "paid", 0)
    transactions = Transactions(Table(pl.DataFrame([*cells, sure], names, orient="row")))
    found, account = pl.concat(transactions.records()), transactions.account
    assert account.rows == len(cells) + 1
    assert account.rows - account.skipped.total() + account.refunded_parts == len(found)
    assert account.transactions == found.n_unique(["merchant_id", "id", "type"]) == len(found)
    assert account.volumes.total() == found["amount"].sum() * 10_000


@pytest.mark.parametrize("kind", ["dispute", "payout"])
def test_money_that_came_back_is_never_counted_as_more(kind):
    mirrored = rows(type=[kind] * 3, amount=[-40, 40, 7], time=at(1, 2, 3))
    assert kinds(mirrored) == [(kind, "approved", 7), (kind, "approved", 40)]
