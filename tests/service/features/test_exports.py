"""The manual's command for each processor, on invented rows in the shape of its export."""

import json
import re
import shlex
from pathlib import Path

import polars as pl
import pytest

from tests.support.service import cli

MANUAL = (Path(__file__).parents[3] / "docs" / "data.md").read_text()
COMMANDS = {
    words[2]: words[1:]
    for line in MANUAL.replace("\\\n", " ").splitlines()
    if line.startswith("periscore features ") and (words := shlex.split(line))
}
CHARGES = [
    {"id": "ch_1", "amount": 5000, "amount_refunded": 500, "status": "succeeded"},
    {"id": "ch_2", "amount": 3000, "amount_refunded": 0, "status": "failed"},
]
CHARGE = {"on_behalf_of": "shop", "created": 1781517600, "currency": "eur", "customer": "cus_1"}
# In each, a merchant sells for 50 and refunds 5.
EXPORTS = {
    "stripe.csv": (
        """balance_transaction_id,connected_account,created_utc,reporting_category,currency,gross
txn_1,shop,2026-06-15 10:00:00,charge,eur,50.00
txn_2,shop,2026-06-15 11:00:00,refund,eur,-5.00
txn_3,shop,2026-06-15 12:00:00,dispute,eur,-20.00
txn_4,shop,2026-06-15 12:00:00,fee,eur,-15.00
txn_5,shop,2026-06-15 13:00:00,payout,eur,-10.00
""",
        ["1 skipped: bookkeeping (fee)", "1 dispute: 20.00 EUR", "1 payout: 10.00 EUR"],
    ),
    "stripe.jsonl": (
        "\n".join(json.dumps({**CHARGE, **charge, "refunded": False}) for charge in CHARGES),
        ["1 added: refunded parts of sales", "1 decline: 30.00 EUR"],
    ),
    "square.jsonl": (
        json.dumps(
            {
                "location_id": "shop",
                "created_at": "2026-06-15T10:00:00Z",
                "amount_money": {"amount": 5000, "currency": "USD"},
                "refunded_money": {"amount": 500, "currency": "USD"},
            }
        ),
        ["1 payment: 50.00 USD"],
    ),
    "mollie.jsonl": (
        json.dumps(
            {
                "profileId": "shop",
                "createdAt": "2026-06-15T10:00:00+00:00",
                "amount": {"value": "50.00", "currency": "EUR"},
                "amountRefunded": {"value": "5.00", "currency": "EUR"},
            }
        ),
        ["1 payment: 50.00 EUR"],
    ),
    "adyen.csv": (
        """Merchant Account,Psp Reference,Booking Date,TimeZone,Record Type,Main Currency,Main Amount
shop,A1,2026-06-15 12:00:00,CEST,Received,EUR,50.00
shop,A1,2026-06-15 12:00:01,CEST,Authorised,EUR,50.00
shop,A1,2026-06-15 12:30:00,CEST,SentForSettle,EUR,50.00
shop,A2,2026-06-15 13:00:00,CEST,Received,EUR,30.00
shop,A2,2026-06-15 13:00:00,CEST,Refused,EUR,30.00
shop,A1,2026-06-15 15:00:00,CEST,SentForRefund,EUR,5.00
shop,A1,2026-06-17 03:00:00,CEST,Settled,EUR,48.70
shop,A1,2026-06-17 03:00:00,CEST,Refunded,EUR,5.00
shop,,2026-06-17 04:00:00,CEST,Fee,EUR,0.24
""",
        re.search(r"```text\n(.*?)```", MANUAL, re.S)[1].splitlines(),
    ),
    "paypal/merchant_id=shop/Download.CSV": (
        """Date,Time,TimeZone,Type,Status,Currency,Gross,From Email Address,Transaction ID
06/15/2026,03:00:00,PDT,Express Checkout Payment,Partially Refunded,USD,50.00,a@example.com,P1
06/15/2026,03:00:00,PDT,Shopping Cart Item,Completed,USD,50.00,a@example.com,P1
06/15/2026,04:00:00,PDT,Payment Refund,Completed,USD,-5.00,shop@example.com,P2
06/15/2026,05:00:00,PDT,Website Payment,Completed,USD,-9.00,shop@example.com,P3
06/15/2026,06:00:00,PDT,Payment Hold,Placed,USD,-7.00,,P4
06/15/2026,07:00:00,PDT,General Withdrawal,Completed,USD,"-1,000.00",shop@example.com,P5
""",
        ["1 skipped: paid by the merchant", "1 payout: 1,000.00 USD"],
    ),
    "braintree.csv": (
        """Transaction ID,Transaction Type,Transaction Status,Created Datetime,Merchant Account,\
Currency ISO Code,Amount Authorized
b1,sale,submitted_for_settlement,06/15/2026 05:00:00,shop,USD,50.00
b2,sale,gateway_rejected,06/15/2026 06:00:00,shop,USD,30.00
b3,credit,settled,06/15/2026 07:00:00,shop,USD,5.00
""",
        ["1 decline: 30.00 USD"],
    ),
    "square.csv": (
        """Date,Time,Time Zone,Total Collected,Transaction ID,Event Type,Location,Transaction Status
2026-06-15,06:00:00,Eastern Time (US & Canada),$50.00,s1,Payment,shop,Complete
2026-06-15,07:00:00,Eastern Time (US & Canada),-$5.00,s1,Refund,shop,Complete
""",
        ["1 payment: 50.00", "1 refund: 5.00"],
    ),
    "mollie/merchant_id=shop/payments.csv": (
        """Date,Currency,Amount,Status,ID,Amount refunded
2026-06-15 10:00:00,EUR,50.00,paid,tr_1,5.00
2026-06-15 11:00:00,EUR,30.00,expired,tr_2,
2026-06-15 12:00:00,EUR,99.00,open,tr_3,
""",
        ["1 skipped: begun but never tried", "1 decline: 30.00 EUR"],
    ),
}


def test_each_command_in_the_manual_has_an_export():
    assert set(COMMANDS) == {Path(name).parts[0] for name in EXPORTS}


@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_gives_its_sales_and_an_account_of_the_rest(name, tmp_path, monkeypatch):
    text, account = EXPORTS[name]
    monkeypatch.chdir(tmp_path)
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)
    said = cli(*COMMANDS[Path(name).parts[0]])
    assert {line.strip() for line in account} <= {line.strip() for line in said.splitlines()}
    assert "Warning" not in said
    [row] = pl.read_parquet("features.parquet").to_dicts()
    assert (row["merchant_id"], str(row["date"])) == ("shop", "2026-06-15")
    assert (row["volume_1d"], row["night_share_1d"]) == (50, 0)
    assert row["refund_volume_share_1d"] == pytest.approx(5 / 55)
