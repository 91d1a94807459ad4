"""What bounds the memory that reading a table takes."""

BATCH_BYTES = 8 * 2**20
BATCH_CELLS = 4_000_000
LONGEST_ROW = 8 * 2**20
# A workbook is loaded whole, with a place for each cell between a sheet's first and its last.
WORKBOOK_CELLS = 16_000_000
WORKBOOK_TEXT = 200 * 2**20


def batch_rows(width: int) -> int:
    return BATCH_CELLS // (width + 4) + 1
