// `stellarsight mcp` under both generations of the official MCP client.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { variable } from "../src/environment.mjs";
import { CLIENTS, connectAgent, spends } from "./support.mjs";

const FX = { url: `${variable("SELLER_URL")}/v1/fx/usd-brl` };
const ASK_FIRST = { STELLARSIGHT_APPROVE_ABOVE: "0.005" };

/** A person who agrees, and ticks every box of the form. */
function agree({ requestedSchema }) {
  const ticks = Object.keys(requestedSchema.properties).map((name) => [name, true]);
  return { action: "accept", content: Object.fromEntries(ticks) };
}

for (const kind of CLIENTS) {
  describe(kind.name, () => {
    test("finds, describes, pays and counts with the five tools", async (t) => {
      const { tools, call } = await connectAgent(t, kind);
      const names = ["browse", "budget", "describe", "pay", "search"].map(
        (name) => `stellarsight_${name}`,
      );
      assert.deepEqual(tools.map(({ name }) => name).sort(), names);

      assert.equal((await call("stellarsight_browse", { type: "mcp" })).items.length, 2);
      const [{ id }] = (
        await call("stellarsight_search", { query: "an agent that reads invoices" })
      ).items;
      const { howToCall } = await call("stellarsight_describe", { id });
      const paid = await spends(500_000n, () => call(howToCall.tool, howToCall));

      assert.deepEqual([paid.money, paid.body.total], ["moved", 165.5]);
      assert.ok(JSON.stringify(await call("stellarsight_budget", {})).includes(paid.txHash));
    });

    test("pays an MCP tool", async (t) => {
      const { call } = await connectAgent(t, kind);
      const [{ id }] = (await call("stellarsight_search", { query: "count words" })).items;

      const paid = await spends(20_000n, () =>
        call("stellarsight_pay", { listingId: id, params: { text: "a b" } }),
      );

      assert.equal(paid.body.words, 2);
    });

    test("gets refusals that fit the output schemas", async (t) => {
      const { call } = await connectAgent(t, kind);
      for (const [tool, args, code] of [
        ["pay", { ...FX, maxPrice: "99999" }, "PRICE_EXCEEDS_BUDGET"],
        ["pay", { ...FX, method: "FETCH" }, "BAD_REQUEST"],
        ["search", { query: "xylophone" }, "NO_RESULTS"],
        ["browse", { limit: 0 }, "BAD_REQUEST"],
        ["describe", { id: "nothing" }, "NOT_FOUND"],
      ]) {
        assert.equal(
          (await spends(0n, () => call(`stellarsight_${tool}`, args))).code,
          `STELLARSIGHT_${code}`,
        );
      }
    });

    test("hears of a payment's progress", async (t) => {
      const { call } = await connectAgent(t, kind);
      const heard = [];

      await spends(100_000n, () =>
        call("stellarsight_pay", FX, { onprogress: ({ progress }) => heard.push(progress) }),
      );

      assert.ok(heard.length >= 3, `heard ${heard}`);
      assert.ok(
        heard.every((progress, at) => at === 0 || progress > heard[at - 1]),
        `heard ${heard}`,
      );
    });

    test("asks the person above the threshold, and pays only on a yes", async (t) => {
      const answers = [() => ({ action: "decline" }), () => ({ action: "cancel" }), agree];
      const asked = [];
      const onQuestion = (question) => answers[asked.push(question.message) - 1](question);
      const { call } = await connectAgent(t, kind, { env: ASK_FIRST, onQuestion });

      const declined = await spends(0n, () => call("stellarsight_pay", FX));
      const dismissed = await spends(0n, () => call("stellarsight_pay", FX));
      const agreed = await spends(100_000n, () => call("stellarsight_pay", FX));

      assert.deepEqual([declined.money, dismissed.money, agreed.money], ["none", "none", "moved"]);
      assert.equal(asked.length, 3);
      assert.ok(
        asked[2].includes("0.01 USDC") && asked[2].includes(variable("SELLER_PUBLIC")),
        asked[2],
      );
    });

    test("is refused with a code when it cannot ask", async (t) => {
      const { call } = await connectAgent(t, kind, { env: ASK_FIRST });

      const refused = await spends(0n, () => call("stellarsight_pay", FX));

      assert.deepEqual([refused.code, refused.money], ["STELLARSIGHT_APPROVAL_REQUIRED", "none"]);
    });
  });
}
