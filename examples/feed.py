"""Never show a reader the same story twice in a week, with one ageing Bloom filter each."""

import os

from redis import Redis

WEEK = 7 * 24 * 3600


def unseen(client: Redis, reader: str, stories: list[str]) -> list[str]:
    """Returns the stories that are new to the reader, and marks them as seen."""
    key = f"example:seen:{reader}"
    options = ["WINDOW", WEEK, "CAPACITY", 2000, "ERROR", 0.0001]
    with client.pipeline() as transaction:
        transaction.execute_command("BF.INSERT", key, *options, "ITEMS", *stories)
        transaction.expire(key, WEEK * 5 // 4)
        added, _ = transaction.execute()
    return [story for story, is_new in zip(stories, added, strict=True) if is_new]


client = Redis.from_url(os.getenv("REDIS_URL", "redis://127.0.0.1:6379"))
client.delete("example:seen:1", "example:seen:2")
stories = [f"story:{number}" for number in range(150)]

assert unseen(client, "1", stories[:100]) == stories[:100]
assert unseen(client, "1", stories[50:]) == stories[100:]
assert unseen(client, "2", stories[:10]) == stories[:10]
assert client.bf().mexists("example:seen:2", "story:9", "story:10") == [True, False]
print("feed: 160 stories shown, 50 repeats held back")
