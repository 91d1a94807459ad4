"""What the parts of the benchmark share."""

import time

import psycopg


def connect(service):
    return psycopg.connect(service.settings["database_url"], autocommit=True, options="-c jit=off")


def seconds(work, *arguments):
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started


def wait_for_queue(connection):
    while connection.execute("SELECT 1 FROM ledger_pending ORDER BY id LIMIT 1").fetchone():
        time.sleep(0.01)
