"""Bounded load that remembers which flagged decisions were acknowledged."""

import threading
import time
from collections import Counter

import httpx
from sqlalchemy import func, select

from periscore.database.tables.alerts import alerts
from periscore.database.tables.decisions import decisions
from tests.support.rows import FRAUD, ORDINARY
from tests.support.servers import eventually
from tests.support.service import KEY

MAX_REQUESTS = 5000


class Load:
    def __init__(self, url, clients=3):
        self.url, self.acknowledged, self.outcomes, self.degraded = url, [], [], []
        self.models = set()
        self._done = threading.Event()
        self._threads = [threading.Thread(target=self._send) for _ in range(clients)]

    def __enter__(self):
        for thread in self._threads:
            thread.start()
        self.more()
        return self

    def __exit__(self, *_):
        self._done.set()
        for thread in self._threads:
            thread.join()

    def _send(self):
        with httpx.Client(
            headers={"authorization": f"Bearer {KEY}"}, timeout=60, trust_env=False
        ) as http:
            for i in range(MAX_REQUESTS):
                if self._done.is_set():
                    return
                features = FRAUD if i % 2 else ORDINARY
                try:
                    response = http.post(
                        self.url + "/score", json={"merchant_id": i % 20, "features": features}
                    )
                except httpx.TransportError as error:
                    self.outcomes.append(type(error).__name__)
                    time.sleep(0.05)
                    continue
                self.outcomes.append(response.status_code)
                if response.is_success:
                    answer = response.json()
                    self.degraded += answer["degraded"]
                    self.models.add(answer["model"])
                    self.acknowledged += [answer["id"]] * answer["flagged"]
                time.sleep(0.01)

    def more(self, count=20):
        """Wait until this many more flagged decisions are acknowledged."""
        target = len(self.acknowledged) + count
        eventually(lambda: len(self.acknowledged) >= target)

    @property
    def failures(self):
        return Counter(outcome for outcome in self.outcomes if outcome != 200)

    def check_stored(self, service, exactly=True):
        """A kill may also leave decisions that were stored but never acknowledged."""

        def stored():
            with service.database() as connection:
                ids = set(connection.scalars(select(decisions.c.id).where(decisions.c.flagged)))
                hits = connection.scalar(select(func.sum(alerts.c.hits)))
            return ids >= set(self.acknowledged) and hits == len(ids) and ids

        assert eventually(stored) == set(self.acknowledged) or not exactly
