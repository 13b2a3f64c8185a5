// Give each ride the nearest driver who is online, and no ride two drivers.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { createClient } from "redis";

const url = process.env.REDIS_URL ?? "redis://127.0.0.1:6379";
const redis = await createClient({ url, RESP: Number(process.env.RESP ?? 3) }).connect();
const call = (...words) => redis.sendCommand(words.map(String));
const [DRIVERS, RIDES] = ["example:drivers", "example:rides"];

// A driver who stops reporting drops out by itself.
const report = (driver, position, lifetimeMs) => call("GEO.ADD", DRIVERS, "PX", lifetimeMs, ...position, driver);

async function dispatch(ride, position) {
  // The rider's phone may send a request twice.
  if (!(await redis.bf.add(RIDES, ride))) return "duplicate";
  const nearest = await call("GEO.SEARCH", DRIVERS, "FROMLONLAT", ...position, "COUNT", 5, "WITHDIST");
  for (const [driver, metres] of nearest) {
    // Of several dispatchers, only one removes the driver.
    if (await call("GEO.REM", DRIVERS, driver)) return `${driver} at ${(metres / 1000).toFixed(1)} km`;
  }
  return "nobody";
}

await redis.del([DRIVERS, RIDES]);
await redis.bf.reserve(RIDES, 1e-9, 100_000);
const louvre = [2.3376, 48.8606];
await report("car:1", [2.3522, 48.8566], 30_000);
await report("car:2", [2.2945, 48.8584], 30_000);
await report("car:3", louvre, 50);
await sleep(100);

const rides = await Promise.all(["ride:1", "ride:1", "ride:2", "ride:3"].map((ride) => dispatch(ride, louvre)));
assert.deepEqual(rides, ["car:1 at 1.2 km", "duplicate", "car:2 at 3.2 km", "nobody"]);
assert.equal((await redis.bf.info(RIDES))["Number of items inserted"], 3);
console.log(`drivers: ${rides.join(", ")}`);
await redis.close();
