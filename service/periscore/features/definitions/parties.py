"""Measures of who pays, how and from where."""

from periscore.features.measure import PARTIES, Measure, Party, Selection
from periscore.features.windows import MEMORY_DAYS


def of_party(party: Party) -> tuple[Measure, ...]:
    several = {"payer": "payers", "channel": "channels", "country": "countries"}[party]
    behind = Selection(notable=party)
    return (
        Measure(
            f"{party}_count",
            f"The number of different {several}",
            f"{{value}} different {several} {{when}}",
            "size",
            "count",
            part=f"{party}_distinct",
            needs=party,
            compared=True,
            behind=behind,
        ),
        Measure(
            f"{party}_concentration",
            f"The chance that two transactions have the same {party}",
            f"{{value}} of the pairs among {{count}} {{payments}} {{when}} had the same {party}",
            "share",
            "percent",
            part=f"{party}_pairs",
            whole=f"{party}_possible_pairs",
            higher=f"Trade comes from few {several}",
            lower=f"Trade is spread over more {several}",
            needs=party,
            compared=True,
            behind=behind,
        ),
        Measure(
            f"new_{party}_share",
            f"The share of transactions from {several} not seen in the {MEMORY_DAYS} days before their day",
            f"{{value}} of {{count}} {{payments}} {{when}} came from {several} not seen for a month",
            "share",
            "percent",
            part=f"{party}_new",
            whole=f"{party}_seen",
            needs=party,
            compared=True,
            surprising=party == "payer",
            behind=behind,
        ),
    )


def of_minor(party: Party) -> Measure:
    return Measure(
        f"other_{party}_share",
        f"The share of transactions from outside the main {party}, which had half of the month before",
        f"{{value}} of {{count}} {{payments}} {{when}} came from outside its main {party}",
        "share",
        "percent",
        part=f"{party}_minor",
        whole=f"{party}_placed",
        needs=party,
        surprising=True,
        behind=Selection(notable=party),
    )


OF_PARTIES = (
    *(measure for party in PARTIES for measure in of_party(party)),
    Measure(
        "repeat_payer_share",
        "The share of transactions whose payer had already paid within 7 days",
        "{value} of {count} {payments} {when} came from payers who had already paid that week",
        "share",
        "percent",
        part="payer_repeats_in_7",
        whole="payer_seen",
        needs="payer",
        surprising=True,
        behind=Selection(notable="payer"),
    ),
    Measure(
        "frequent_payer_share",
        "The share of transactions whose payer had already paid twice within 7 days",
        "{value} of {count} {payments} {when} came from payers who had already paid twice that week",
        "share",
        "percent",
        part="payer_frequent",
        whole="payer_seen",
        needs="payer",
        surprising=True,
        topic="repeat_payer_share",
        behind=Selection(notable="payer"),
    ),
    of_minor("channel"),
    of_minor("country"),
)
