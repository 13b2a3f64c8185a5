"""Count daily and weekly visitors, with one counter a day."""

import os

from redis import Redis

client = Redis.from_url(os.getenv("REDIS_URL", "redis://127.0.0.1:6379"))
days = [f"example:visitors:{day}" for day in ("mon", "tue", "wed", "thu", "fri", "sat", "sun")]
week = "example:visitors:week"
client.delete(week, *days)

# 1,500 visitors a day, of whom 1,000 are new. Each comes twice.
for number, day in enumerate(days):
    visitors = [f"user:{n}" for n in range(number * 1000, number * 1000 + 1500)]
    client.execute_command("HLL.INSERT", day, "EX", 30 * 24 * 3600, "ITEMS", *visitors, *visitors)

# Counts are exact up to 2,048, and estimates beyond.
assert [client.execute_command("HLL.COUNT", day) for day in days] == [1500] * 7
weekly = client.execute_command("HLL.COUNT", *days)
assert abs(weekly - 7500) < 150

# Keep the week after its days have expired.
client.execute_command("HLL.MERGE", week, *days)
assert abs(client.execute_command("HLL.COUNT", week) - 7500) < 150
print(f"visitors: 1500 a day, about {weekly} in the week")
