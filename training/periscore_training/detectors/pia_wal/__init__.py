"""PIA-WAL: a deviation scorer, helped by a generator of peripheral normal rows."""
