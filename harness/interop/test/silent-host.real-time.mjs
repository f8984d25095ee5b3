// A host that gives up without a word, as the OpenAI Agents SDK does, on five-second ledgers.

import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { variable } from "../src/environment.mjs";
import { CLIENTS, connectAgent, spends } from "./support.mjs";

const PURCHASES = 4;
// Shorter than a settlement, so that each purchase's first answer reaches nobody.
const HOST_TIMEOUT_MS = 200;

test("four purchases make four payments, and a ready key buys a fifth", async (t) => {
  const { call } = await connectAgent(t, CLIENTS[0]);
  const purchase = (n) => ({ url: `${variable("SELLER_URL")}/v1/fx/usd-brl`, params: { n } });
  const answers = [];
  let abandoned = 0;

  await spends(BigInt(PURCHASES) * 100_000n, async () => {
    for (let n = 0; n < PURCHASES; n++) {
      const first = call("stellarsight_pay", purchase(n));
      let answer = await Promise.race([first, sleep(HOST_TIMEOUT_MS)]);
      if (!answer) {
        abandoned++;
        // The server flushes its answer while the model is still thinking.
        await first;
        answer = await call("stellarsight_pay", purchase(n));
        assert.equal(answer.repeat, true);
      }
      answers.push(answer);
    }
  });

  assert.ok(abandoned >= PURCHASES - 1, `the host gave up only ${abandoned} times`);
  assert.deepEqual(new Set(answers.map(({ money }) => money)), new Set(["moved"]));
  assert.equal(new Set(answers.map(({ txHash }) => txHash)).size, PURCHASES);

  const anew = { ...purchase(PURCHASES - 1), idempotencyKey: answers.at(-1).buyAgain };
  await spends(100_000n, async () => {
    await call("stellarsight_pay", anew);
    return call("stellarsight_pay", anew);
  });
});
