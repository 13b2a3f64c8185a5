"""Keep lookups of ids that do not exist away from a database, with a Bloom filter."""

import os
import sqlite3

from redis import Redis, ResponseError

KEY, BUILDING = "{example:ids}", "{example:ids}:building"


class Products:
    def __init__(self, client: Redis, database: sqlite3.Connection) -> None:
        self.client, self.database, self.queries = client, database, 0

    def build_filter(self) -> None:
        """Fills it under another name, so that nobody asks a half-built one."""
        self.client.delete(BUILDING)
        self.client.bf().reserve(BUILDING, 0.01, 10_000)
        rows = self.database.execute("SELECT id FROM products")
        while batch := rows.fetchmany(1000):
            self.client.bf().madd(BUILDING, *(row[0] for row in batch))
        self.client.rename(BUILDING, KEY)

    def price(self, product: int) -> int | None:
        # BF.EXISTS would answer "no" to everything if the filter were lost. BF.CHECK fails.
        try:
            [may_exist] = self.client.execute_command("BF.CHECK", KEY, "ITEMS", product)
        except ResponseError:
            may_exist = True
        if not may_exist:
            return None
        self.queries += 1
        row = self.database.execute("SELECT price FROM products WHERE id = ?", [product]).fetchone()
        return row[0] if row else None


database = sqlite3.connect(":memory:")
database.execute("CREATE TABLE products (id INTEGER PRIMARY KEY, price INTEGER)")
database.executemany("INSERT INTO products VALUES (?, ?)", [(n, n * 3) for n in range(10_000)])
client = Redis.from_url(os.getenv("REDIS_URL", "redis://127.0.0.1:6379"))
products = Products(client, database)
products.build_filter()
assert 9900 < client.bf().card(KEY) <= 10_000

assert all(products.price(n) is None for n in range(10_000, 12_000))
wasted = products.queries
assert wasted < 40
assert all(products.price(n) == n * 3 for n in range(0, 10_000, 10))

client.delete(KEY)
assert products.price(17) == 51
print(f"cache guard: {wasted} of 2000 lookups of missing ids reached the database")
