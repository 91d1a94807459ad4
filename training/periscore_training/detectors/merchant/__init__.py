"""`auto` on Periscore's own measures, whose meaning it knows."""
