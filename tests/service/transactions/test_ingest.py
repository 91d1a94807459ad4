import polars as pl

from periscore.client import ingest
from periscore.database.tables.transactions import transactions
from tests.support.ledger import ago, check, rows_in
from tests.support.service import KEY, cli, merchant


def run(app, *arguments, **options):
    with app.listening() as url:
        return cli("ingest", *arguments, "--url", url, "--key", KEY, **options)


def test_a_file_without_ids_is_safe_to_send_again(fed, tmp_path, monkeypatch):
    shop, file = merchant(), tmp_path / "sales.csv"
    day = ago(days=3).date()
    lines = [f"{shop};{day} 09:15:00.25;12,50;4111111111111111"] * 3 + [
        f"{shop};{day} 10:00;-2,50;"
    ]
    file.write_text("\n".join(["Shop;When;Gross;payer", *lines]))
    options = [
        "--merchant",
        "Shop",
        "--time",
        "When",
        "--amount",
        "Gross",
        "--timezone",
        "Asia/Dubai",
    ]
    monkeypatch.setattr(ingest, "ROWS_A_REQUEST", 3)
    assert "Stored 4 transactions; 0 were" in run(fed, file, *options)
    assert "Stored 0 transactions; 4 were" in run(fed, file, *options)
    answer = check(fed, shop)
    assert (answer["as_of"], answer["money_at_risk"]) == (f"{day}T06:00:00Z", 35)


def test_dates_and_onboarding_columns_arrive_as_they_are(fed, tmp_path):
    shop = merchant() + "/.. é"
    sales = {"merchant_id": shop, "time": ["2026-07-01", "2026-07-02"], "amount": [5.0, None]}
    pl.DataFrame(sales).write_csv(tmp_path / "sales.csv")
    facts = {"name": "Café", "country": "NA", "declared_volume": 9000}
    pl.DataFrame({"merchant_id": [shop], **facts}).write_csv(tmp_path / "merchants.csv")
    options = ["--merchants", tmp_path / "merchants.csv", "--timezone", "Pacific/Auckland"]
    run(fed, tmp_path / "sales.csv", *options)
    answer = check(fed, shop)
    assert (answer["name"], answer["attributes"]) == ("Café", facts)
    assert (answer["as_of"], answer["features"]["txn_count_7d"]) == ("2026-07-01T22:00:00Z", 2)


def test_a_refused_transaction_is_named_and_the_rest_are_kept(fed, tmp_path):
    shop, times = merchant(), [ago(days=1), ago(days=-9)]
    sales = {"id": ["past", "future"], "merchant_id": shop, "time": times, "amount": 5.0}
    pl.DataFrame(sales).write_parquet(tmp_path / "sales.parquet")
    assert f"'future' of '{shop}': time: must be" in run(fed, tmp_path / "sales.parquet", ok=False)
    assert rows_in(fed, transactions, shop) == 1
