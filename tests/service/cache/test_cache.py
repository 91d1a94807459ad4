import asyncio

import pytest
from hypothesis import given
from hypothesis import strategies as st

from periscore.cache.feature_cache import FeatureCache
from periscore.cache.merging import SentFeatures
from periscore.cache.packing import Layout
from periscore.inference.manifest import Feature
from periscore.inference.rows import Columns
from periscore.settings import Settings
from tests.support.service import merchant

HOUR = 3600
A, B, C = (Feature(name=name, kind="number") for name in "abc")
LAYOUTS = [
    Layout(Columns([A, B, Feature(name="k", kind="category", categories=["x", "y"])])),
    Layout(Columns([Feature(name="k", kind="category", categories=["z", "x"]), C, A])),
]


@pytest.fixture(params=["memory", "redis"])
def settings(request):
    url = request.getfixturevalue("redis_server").url if request.param == "redis" else None
    return Settings(redis_url=url, cache_timeout_seconds=10)


def sent_at(layout, merchant_id, features, hour):
    return SentFeatures(merchant_id, layout.columns.bind(features)[0], *[hour * HOUR] * 3)


def batches_for(layout):
    values = {
        f.name: st.none() | (st.sampled_from("xyz") if f.categories else st.integers(1, 99))
        for f in layout.columns.features
    }
    features = st.fixed_dictionaries(values) | st.fixed_dictionaries({}, optional=values)
    request = st.tuples(st.sampled_from("pq"), features, st.integers(0, 8).map(lambda n: 6 * n))
    return st.tuples(st.just(layout), st.lists(request, min_size=1, max_size=4))


@given(st.lists(st.one_of(*map(batches_for, LAYOUTS)), max_size=8))
def test_it_behaves_as_a_plain_table_of_timed_values(settings, batches):
    async def run():
        cache, table, prefix = FeatureCache(settings), {}, merchant()
        for layout, requests in batches:
            sent_rows = [sent_at(layout, prefix + who, sent, hour) for who, sent, hour in requests]
            for (who, sent, hour), row in zip(
                requests, (await cache.merge(layout, sent_rows)).rows, strict=True
            ):
                own = table.setdefault(who, {})
                readable = {
                    n: v for n, (at, v) in own.items() if at <= hour and n in layout.columns.index
                }
                assert row.values == layout.columns.bind_stored(readable | sent).values
                assert layout.columns.by_name(row) == {
                    n: v for n, v in (readable | sent).items() if v
                }
                own |= {n: (hour, v) for n, v in sent.items() if own.get(n, (0,))[0] <= hour}
        await cache.close()

    asyncio.run(run())


def test_a_value_expires_by_its_own_time(settings):
    layout, who = LAYOUTS[0], merchant()
    sends = [({"a": 1}, 0), ({"b": 2}, 40), ({}, 48), ({}, 49), ({}, 89)]

    async def run():
        cache = FeatureCache(settings)
        rows = await cache.merge(layout, [sent_at(layout, who, *send) for send in sends])
        await cache.close()
        return list(map(layout.columns.by_name, rows.rows[2:]))

    assert asyncio.run(run()) == [{"a": 1, "b": 2}, {"b": 2}, {}]


def test_racing_workers_lose_no_update(redis_server):
    layout = Layout(Columns([Feature(name=f"f{i}", kind="number") for i in range(40)]))
    who, settings = merchant(), Settings(redis_url=redis_server.url, cache_timeout_seconds=10)

    async def worker(own):
        cache = FeatureCache(settings)
        for i in own:
            rows = await cache.merge(layout, [sent_at(layout, who, {f"f{i}": i}, 1)])
        await cache.close()
        return rows.rows

    async def run():
        await asyncio.gather(*(worker(range(start, 40, 8)) for start in range(8)))
        return (await worker([0]))[0].array.tolist()

    assert asyncio.run(run()) == list(range(40))


def test_the_process_cache_forgets_the_oldest_when_full():
    layout = LAYOUTS[0]

    async def run():
        cache = FeatureCache(Settings(memory_cache_mib=1))
        await cache.merge(layout, [sent_at(layout, str(i), {"a": 1}, 0) for i in range(10_000)])
        return await cache.merge(layout, [sent_at(layout, who, {}, 0) for who in ("0", "9999")])

    assert list(map(layout.columns.by_name, asyncio.run(run()).rows)) == [{}, {"a": 1}]


def test_a_cancelled_call_never_hands_its_reply_to_the_next(redis_server):
    layout, settings = LAYOUTS[0], Settings(redis_url=redis_server.url, cache_timeout_seconds=10)
    first, second = merchant(), merchant()

    async def run():
        cache = FeatureCache(settings)
        for who, value in ((first, 1), (second, 2)):
            await cache.merge(layout, [sent_at(layout, who, {"a": value}, 0)])
        for turns in range(8):
            reading = asyncio.create_task(cache.merge(layout, [sent_at(layout, first, {}, 0)]))
            for _ in range(turns):
                await asyncio.sleep(0)
            reading.cancel()
            merged = await cache.merge(layout, [sent_at(layout, second, {}, 0)])
            assert layout.columns.by_name(merged.rows[0]) == {"a": 2}
        await cache.close()

    asyncio.run(run())


def test_a_forgotten_merchant_has_no_values(settings):
    layout, who = LAYOUTS[0], merchant()

    async def run():
        cache = FeatureCache(settings)
        await cache.merge(layout, [sent_at(layout, who, {"a": 1}, 0)])
        await cache.forget(who)
        merged = await cache.merge(layout, [sent_at(layout, who, {}, 0)])
        await cache.close()
        return layout.columns.by_name(merged.rows[0])

    assert asyncio.run(run()) == {}
