// `stellarsight pay URL#tool` against servers built on the official MCP packages.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { mkdtempSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { promisify } from "node:util";
import { variable } from "../src/environment.mjs";
import {
  PRICE,
  start2026Seller,
  startSseSeller,
  startStatefulSeller,
} from "../src/official/tool-sellers.mjs";
import { binary, spends } from "./support.mjs";

async function pay(url) {
  const home = mkdtempSync(join(variable("STELLARSIGHT_HOME"), "agent-"));
  const { stdout } = await promisify(execFile)(
    binary("stellarsight"),
    ["pay", url, "--param", "port=Belém", "--json"],
    { env: { ...process.env, STELLARSIGHT_HOME: home } },
  );
  return JSON.parse(stdout);
}

const SELLERS = [
  ["has sessions and pings", startStatefulSeller, ["pong", "ended"]],
  [
    "closes its stream for polling",
    () => startStatefulSeller({ resumable: true }),
    ["pong", "resumed", "ended"],
  ],
  [
    "loses the session before the paid call",
    () => startStatefulSeller({ forgetful: true }),
    ["forgot", "pong", "ended"],
  ],
  ["speaks only HTTP+SSE", startSseSeller, ["pong", "ended"]],
  ["speaks only 2026-07-28", start2026Seller, ["routed", "routed"]],
];

for (const [manner, start, expected] of SELLERS) {
  test(`our agent pays an official MCP server that ${manner}`, async (t) => {
    const seller = await start();
    t.after(seller.close);

    const result = await spends(PRICE, () => pay(`${seller.url}/mcp#tide`));

    assert.deepEqual([result.ok, result.money], [true, "moved"]);
    assert.deepEqual(result.body, {
      content: [{ type: "text", text: "High tide in Belém is at noon" }],
      structuredContent: { cached: false },
    });
    // The server may read the agent's last bytes after the agent has gone.
    for (let waits = 0; waits < 20 && seller.seen.length < expected.length; waits++) {
      await setTimeout(50);
    }
    assert.deepEqual(seller.seen, expected);
  });
}
