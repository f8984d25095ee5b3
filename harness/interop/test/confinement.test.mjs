import assert from "node:assert/strict";
import { test } from "node:test";
import { getEstimatedLedgerCloseTimeSeconds, getHorizonClient } from "@x402/stellar";
import { NETWORK, variable } from "../src/environment.mjs";
import { isLoopback } from "../src/hosts.mjs";

test("only this machine's own names count as loopback", () => {
  const hosts = [
    "localhost",
    "127.0.0.1",
    "::1",
    "127.0.0.1.example",
    "localhost.example",
    "192.0.2.1",
    "::",
  ];
  assert.deepEqual(hosts.filter(isLoopback), hosts.slice(0, 3));
});

test("the official package reads the local Horizon in place of the public one", async () => {
  const ledgers = getHorizonClient(NETWORK).ledgers();
  assert.equal(ledgers.url.origin(), new URL(variable("HORIZON_URL")).origin);
  assert.equal((await ledgers.limit(20).order("desc").call()).records.length, 20);
  assert.equal(await getEstimatedLedgerCloseTimeSeconds(NETWORK), 5);
});
