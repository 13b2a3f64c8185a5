"""Day-by-day retention on a cluster, from stock bitmaps that lie on different nodes."""

import os

from redis import RedisCluster

cluster = RedisCluster.from_url(os.getenv("CLUSTER_URL", "redis://127.0.0.1:7001"))
days = [f"example:online:{day}" for day in range(1, 6)]
loyal = "example:loyal"
cluster.delete(loyal, *days)
assert len({cluster.get_node_from_key(day) for day in days}) > 1

# On day n, every nth user is online.
with cluster.pipeline() as pipeline:
    for step, day in enumerate(days, start=1):
        for user in range(0, 600, step):
            pipeline.setbit(day, user, 1)
    pipeline.execute()

cohort, later = cluster.execute_command("BITS.RETENTION", *days)
assert cohort == 600
assert [retained for retained, _ in later] == [300, 200, 150, 120]
percents = [float(percent) for _, percent in later]
assert percents == [50, 33.33, 25, 20]

assert cluster.execute_command("BITS.STORE", loyal, "FROM", days[1], "AND", days[2]) == 100
assert cluster.execute_command("BITS.HAS", loyal, 6, 8) == [True, False]

# A command that has no key needs to be told a node.
slots = cluster.execute_command("SLOT.OF", *days, target_nodes=RedisCluster.RANDOM)
assert slots == [cluster.keyslot(day) for day in days]
print(f"retention: {percents} percent of {cohort}")
