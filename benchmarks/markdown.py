"""Printing Markdown tables."""


def line(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def heading(*cells):
    line(*cells)
    line(*["---"] * len(cells))
