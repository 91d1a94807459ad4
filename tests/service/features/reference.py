"""The measures as docs/features.md defines them, one transaction at a time."""

import math
import statistics
from collections import Counter
from datetime import timedelta

PARTIES = ("payer", "channel", "country")
SIZES = ("avg_ticket", "max_ticket", *(f"{party}_count" for party in PARTIES))


def ratio(part, whole):
    return part / whole if part is not None and whole else None


def share(flags):
    return ratio(sum(flags), len(flags))


def total(records):
    amounts = [r["amount"] for r in records if r["amount"] is not None]
    return None if records and not amounts else sum(amounts)


def is_txn(record):
    return record["type"] in ("payment", "refund")


def annotated(records, zone):
    """One merchant's records in order of time, each with what only its own past can tell."""
    records = [r | {"local": r["time"].astimezone(zone)} for r in records]
    for i, record in enumerate(records):
        record["day"] = record["local"].toordinal()
        earlier = [r for r in records[:i] if is_txn(r)]
        for party in PARTIES:
            month = [r[party] for r in earlier if r[party] and 0 < record["day"] - r["day"] <= 30]
            record[f"new_{party}"] = record[party] not in month
            record[f"other_{party}"] = (
                month.count(record[party]) < len(month) / 2 if month else None
            )
        before = [r["time"] for r in earlier if r["time"] < record["time"]]
        record["gap"] = (record["time"] - before[-1]) / timedelta(minutes=1) if before else math.inf
        week = [r["payer"] for r in earlier if record["day"] - r["day"] < 7]
        record["repeats"] = week.count(record["payer"])
    return records


def of_parties(txns):
    found = {
        "repeat_payer_share": share([r["repeats"] >= 1 for r in txns if r["payer"]]),
        "frequent_payer_share": share([r["repeats"] >= 2 for r in txns if r["payer"]]),
    }
    for party in PARTIES:
        known = [r for r in txns if r[party]]
        counts, n = Counter(r[party] for r in known).values(), len(known)
        others = [r[f"other_{party}"] for r in known if r[f"other_{party}"] is not None]
        found |= {
            f"{party}_count": len(counts) or None,
            f"{party}_concentration": ratio(sum(k * (k - 1) for k in counts), n * (n - 1)),
            f"new_{party}_share": share([r[f"new_{party}"] for r in known]),
            f"other_{party}_share": share(others),
        }
    return found


def measures(records):
    txns = [r for r in records if is_txn(r)]
    declined = [r for r in txns if r["status"] == "declined"]
    sold, refunds, disputes, payouts = (
        [r for r in records if r["type"] == name and r["status"] == "approved"]
        for name in ("payment", "refund", "dispute", "payout")
    )
    sales = [r["amount"] for r in sold if r["amount"] is not None]
    volume, refunded = total(sold), total(refunds)
    logs = [round(math.log1p(sale), 3) for sale in sales]
    gaps = [round(math.log1p(r["gap"]), 3) for r in txns if r["gap"] < 30 * 24 * 60]
    amounts = (volume, refunded, total(payouts))
    return of_parties(txns) | {
        "morning_share": share([6 <= r["local"].hour < 12 for r in txns]),
        "evening_share": share([r["local"].hour >= 18 for r in txns]),
        "typical_gap": math.expm1(statistics.mean(gaps)) if gaps else None,
        "gap_spread": statistics.stdev(gaps) if len(gaps) > 1 else None,
        "payouts_per_sale": ratio(len(payouts), len(sold)),
        "quick_payout_share": share([r["gap"] <= 180 for r in payouts]),
        "balance": None if None in amounts else round(volume - refunded - total(payouts), 4),
        "txn_count": len(txns),
        "volume": volume,
        "avg_ticket": ratio(volume, len(sales)),
        "max_ticket": max(sales, default=None),
        "ticket_spread": statistics.stdev(logs) if len(logs) > 1 else None,
        "round_amount_share": share([sale % 10 == 0 for sale in sales]),
        "night_share": share([r["local"].hour < 6 for r in txns]),
        "active_days": len({r["day"] for r in records}),
        "decline_rate": ratio(len(declined), len(txns)),
        "declined_count": len(declined),
        "small_declined_count": sum(
            r["type"] == "payment" and (r["amount"] or 6) <= 5 for r in declined
        ),
        "refund_rate": ratio(len(refunds), len(txns)),
        "refund_volume_share": None
        if None in (volume, refunded)
        else ratio(refunded, volume + refunded),
        "dispute_count": len(disputes),
        "dispute_rate": ratio(len(disputes), len(sold)),
        "dispute_volume_share": ratio(total(disputes), volume),
        "payout_count": len(payouts),
        "payout_volume": total(payouts),
        "payout_share": ratio(total(payouts), volume),
    }


def compared(name, present, past, pace):
    if present is None or past is None:
        return None
    if name in ("txn_count", "volume"):
        return ratio(present * pace, past)
    return ratio(present, past) if name in SIZES else present - past


def row(records, moment):
    """Every measure in every window, for a merchant that opened with its first record."""
    records = [r for r in records if r["time"] <= moment]
    today = records[-1]["day"]
    age = today - records[0]["day"]

    def days(length, ago=0):
        return measures([r for r in records if ago <= today - r["day"] < ago + length])

    def minutes(length, step):
        end = moment.replace(minute=moment.minute // step * step, second=0)
        return measures([r for r in records if r["time"] >= end + timedelta(minutes=step - length)])

    windows = {"1h": minutes(60, 1), "24h": minutes(1440, 15)} | {
        f"{n}d": days(n) for n in (1, 3, 7, 30)
    }
    found = {
        f"{name}_{w}": value for w, values in windows.items() for name, value in values.items()
    }
    for length in (1, 7, 30):
        known = min(age + 1 - length, 30)
        for name, past in days(30, length).items():
            change = compared(name, found[f"{name}_{length}d"], past, known / length)
            found[f"{name}_{length}d_vs_past"] = change if known >= 7 else None
    known = min(age - 9, 50)
    usual = days(50, 10)
    usual |= {
        name: ratio(usual[name], known)
        for name in ("txn_count", "volume", "dispute_count", "payout_count")
    }
    settled = [
        r for r in records if 10 <= today - r["day"] < 60 and r["day"] - records[0]["day"] >= 30
    ]
    usual["new_payer_share"] = measures(settled)["new_payer_share"]
    found |= {f"{name}_usual": value if known >= 7 else None for name, value in usual.items()}
    codes = [(r["day"], r["mcc"]) for r in records if r["mcc"] and today - r["day"] <= 30]
    return found | {
        "merchant_age_days": min(age, 30),
        "merchant_age_hours": min((moment - records[0]["time"]) / timedelta(hours=1), 720),
        "mcc": max(codes)[1] if codes else None,
    }
