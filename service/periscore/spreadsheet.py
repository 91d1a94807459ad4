"""Keeping text from becoming a formula when a CSV file is opened in a spreadsheet."""

import re

# Text that already looks escaped is escaped again, so that reading it back is exact.
FORMULA = r"^('*\s*[=+@\t\r-])"
ESCAPED_FORMULA = r"^'('*\s*[=+@\t\r-])"


def as_text(text: str) -> str:
    return re.sub(FORMULA, r"'\1", text)
