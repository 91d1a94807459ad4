"""A worker process: its parts, its scoring pipeline and its background jobs."""
