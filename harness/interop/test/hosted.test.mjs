// `rail402-mcp --hosted` under the official clients and the official conformance checks.

import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { after, before, test } from "node:test";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { variable } from "../src/environment.mjs";
import { CLIENTS, binary, connectAgent, connectHttp, spends } from "./support.mjs";

// The suite's other checks need sessions, streams, resources, prompts or its own fixture tools.
const CONFORMANCE = ["server-initialize", "ping", "tools-list", "dns-rebinding-protection"];

let endpoint, url;

before(async () => {
  const env = {
    RAIL402_MCP_UPSTREAM: variable("INDEX_URL"),
    RAIL402_MCP_RATE_PER_MINUTE: "1000",
    PUBLIC_HOSTS: "127.0.0.1",
    TRUSTED_PROXY_HOPS: "0",
    HOST: "127.0.0.1",
    PORT: "0",
    METRICS_PORT: "0",
  };
  endpoint = spawn(binary("rail402-mcp"), ["--hosted"], {
    env,
    stdio: ["ignore", "inherit", "pipe"],
  });
  const [line] = await once(createInterface(endpoint.stderr), "line");
  url = `http://127.0.0.1:${JSON.parse(line).port ?? assert.fail(line)}/mcp/testnet`;
});

after(() => endpoint.kill());

for (const kind of CLIENTS) {
  test(`${kind.name} searches the endpoint, and the local agent pays the listingId`, async (t) => {
    const hosted = await connectHttp(t, kind, url);
    assert.deepEqual(
      hosted.tools.map(({ name }) => name),
      ["search_stellar_resources", "get_stellar_listing"],
    );

    const search = { query: "usd to brl exchange rate", maxPrice: { amount: "0.05" } };
    const [{ listingId, prices }] = (await hosted.call("search_stellar_resources", search)).results;
    assert.equal(
      (await hosted.call("get_stellar_listing", { listingId })).listing.state,
      "published",
    );

    const agent = await connectAgent(t, kind);
    const paid = await spends(100_000n, () => agent.call("stellarsight_pay", { listingId }));
    assert.deepEqual([prices[0].atomic, paid.body.pair], ["100000", "USD/BRL"]);
  });

  test(`${kind.name} gets refusals that fit the output schemas`, async (t) => {
    const { call } = await connectHttp(t, kind, url);
    const unknown = { listingId: "00000000-0000-4000-8000-000000000000" };

    assert.equal((await call("get_stellar_listing", unknown)).error.code, "listing_not_found");
    assert.equal(
      (await call("search_stellar_resources", { query: "" })).error.code,
      "tool_input_invalid",
    );
  });
}

for (const scenario of CONFORMANCE) {
  test(`conformance: ${scenario}`, async () => {
    const [preload, suite] = ["../src/loopback.mjs", "../node_modules/.bin/conformance"].map(
      (path) => fileURLToPath(import.meta.resolve(path)),
    );
    const args = ["--import", preload, suite, "server", "--url", url, "--scenario", scenario];

    const { stdout } = await promisify(execFile)(process.execPath, args, {
      cwd: variable("STELLARSIGHT_HOME"),
    });

    assert.match(stdout, /Passed: ([1-9]\d*)\/\1, 0 failed, 0 warnings/);
  });
}
