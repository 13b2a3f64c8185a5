"""Summarise a request log in fixed memory: open sessions, hits, top pages and latency."""

import os
import random
from collections import Counter

from redis import Redis

SESSIONS, HITS, TOP, LATENCY = KEYS = [
    f"example:{name}" for name in ("sessions", "hits", "top", "latency")
]

random.seed(1)
ranks = range(1, 501)
pages = random.choices([f"/page/{n}" for n in ranks], [n**-1.5 for n in ranks], k=20_000)
milliseconds = [random.lognormvariate(3, 0.5) for _ in pages]
hits = Counter(pages)

client = Redis.from_url(os.getenv("REDIS_URL", "redis://127.0.0.1:6379"), decode_responses=True)
client.delete(*KEYS)

# Unlike a Bloom filter, a cuckoo filter can forget a session that has ended.
sessions = client.cf()
sessions.reserve(SESSIONS, 1000)
assert all(sessions.insert(SESSIONS, [f"session:{n}" for n in range(100)]))
assert sessions.delete(SESSIONS, "session:7")
assert sessions.mexists(SESSIONS, "session:6", "session:7") == [True, False]

# A count is never too low, and seldom too high by over 0.1% of all hits.
counts = client.cms()
counts.initbyprob(HITS, 0.001, 0.001)
counts.incrby(HITS, pages, [1] * len(pages))
for page, estimate in zip(hits, counts.query(HITS, *hits), strict=True):
    assert hits[page] <= estimate <= hits[page] + len(pages) // 1000
assert counts.info(HITS)["count"] == len(pages)

top = client.topk()
top.reserve(TOP, 3, 500, 5, 0.9)
top.add(TOP, *pages)
assert top.list(TOP) == [page for page, _ in hits.most_common(3)]
assert top.info(TOP)["k"] == 3

latency = client.tdigest()
latency.create(LATENCY)
latency.add(LATENCY, milliseconds)
[p99] = latency.quantile(LATENCY, 0.99)
assert isinstance(p99, float)
assert abs(p99 / sorted(milliseconds)[len(pages) * 99 // 100] - 1) < 0.02
assert latency.max(LATENCY) == max(milliseconds)
print(f"traffic: the top pages are {top.list(TOP)}, and the 99th percentile is {p99:.0f} ms")
