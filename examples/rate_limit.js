// An HTTP handler that answers 429 with Retry-After once a caller has used up its limit.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { createClient } from "redis";

const url = process.env.REDIS_URL ?? "redis://127.0.0.1:6379";
const redis = await createClient({ url, RESP: Number(process.env.RESP ?? 3) }).connect();

// Three requests at once, then one every two seconds.
async function handle(request, response) {
  const key = `example:limit:${request.socket.remoteAddress}`;
  const [denied, limit, remaining, retryAfter] = await redis.sendCommand(["CL.THROTTLE", key, "2", "1", "2"]);
  response.setHeader("RateLimit-Limit", limit).setHeader("RateLimit-Remaining", remaining);
  if (denied) response.writeHead(429, { "Retry-After": retryAfter }).end("Too many requests\n");
  else response.end("Hello\n");
}

const server = createServer((request, response) =>
  handle(request, response).catch(() => response.writeHead(503).end()),
);
await once(server.listen(0, "127.0.0.1"), "listening");
await redis.del("example:limit:127.0.0.1");
const get = () => fetch(`http://127.0.0.1:${server.address().port}`);

const responses = await Promise.all([get(), get(), get(), get()]);
assert.deepEqual(responses.map(({ status }) => status).sort(), [200, 200, 200, 429]);
const { headers } = responses.find(({ ok }) => !ok);
assert.equal(headers.get("RateLimit-Remaining"), "0");
assert.match(headers.get("Retry-After"), /^[12]$/);

await sleep(headers.get("Retry-After") * 1000);
assert.equal((await get()).status, 200);
console.log(`rate limit: the fourth request got 429, and passed after ${headers.get("Retry-After")} s`);
server.close();
await redis.close();
