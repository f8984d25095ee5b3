// Our agent, facilitator, seller and Bazaar, each beside the official ones.

import { HTTPFacilitatorClient } from "@x402/core/server";
import {
  validateDiscoveryExtension,
  validateDiscoveryExtensionSpec,
  withBazaar,
} from "@x402/extensions/bazaar";
import { decodePaymentResponseHeader } from "@x402/fetch";
import assert from "node:assert/strict";
import { test } from "node:test";
import { variable } from "../src/environment.mjs";
import { payingClient, payingFetch } from "../src/official/client.mjs";
import { startOfficialFacilitator } from "../src/official/facilitator.mjs";
import { PAYWALLS, startOfficialSeller } from "../src/official/seller.mjs";
import { CLIENTS, connectAgent, connectHttp, ledger, spends } from "./support.mjs";

const bazaar = withBazaar(new HTTPFacilitatorClient({ url: variable("INDEX_URL") })).extensions
  .bazaar;

async function started(t, starting) {
  const { url, close } = await starting;
  t.after(close);
  return url;
}

async function assertSettled(hash) {
  assert.equal((await ledger.getTransaction(hash)).status, "SUCCESS");
}

async function payOfficially(url, options) {
  const answer = await payingFetch()(url, options);
  assert.equal(answer.status, 200, await answer.clone().text());
  await assertSettled(
    decodePaymentResponseHeader(answer.headers.get("payment-response")).transaction,
  );
  return answer.json();
}

for (const [name, paywall] of Object.entries(PAYWALLS)) {
  test(`the official MCP client has our agent pay ${name} through the official facilitator`, async (t) => {
    const seller = await started(
      t,
      startOfficialSeller(paywall, await started(t, startOfficialFacilitator())),
    );
    const agent = await connectAgent(t, CLIENTS[0], { env: { SELLER_URL: seller } });
    assert.ok(agent.tools.some(({ name }) => name === "stellarsight_pay"));

    const tide = await spends(25_000n, () =>
      agent.call("stellarsight_pay", { url: `${seller}/tides/NLRTM`, params: { unit: "ft" } }),
    );
    const reversed = await spends(40_000n, () =>
      agent.call("stellarsight_pay", {
        url: `${seller}/reverse`,
        method: "POST",
        params: { text: "abc" },
      }),
    );

    assert.deepEqual([tide.money, tide.body], ["moved", { port: "NLRTM", unit: "ft" }]);
    assert.deepEqual([reversed.money, reversed.body], ["moved", { text: "cba" }]);
    await assertSettled(tide.txHash);
  });

  test(`${name} works with our facilitator, and is then found and paid by its listing`, async (t) => {
    const seller = await started(t, startOfficialSeller(paywall, variable("FACILITATOR_URL")));

    const tide = await spends(25_000n, () => payOfficially(`${seller}/tides/NLRTM?unit=m`));
    assert.deepEqual(tide, { port: "NLRTM", unit: "m" });

    const agent = await connectAgent(t, CLIENTS[0], { env: { SELLER_URL: seller } });
    const id = `${seller}/tides/:port`;
    const { items } = await agent.call("stellarsight_search", { query: "tide in a harbour" });
    assert.ok(
      items.some((item) => item.id === id),
      JSON.stringify(items),
    );
    const params = { port: "DEHAM", unit: "ft" };
    const paid = await spends(25_000n, () =>
      agent.call("stellarsight_pay", { listingId: id, params }),
    );
    assert.deepEqual(paid.body, params);
  });
}

test("the official x402 client pays our seller", async () => {
  const seller = variable("SELLER_URL");
  const invoice = { method: "POST", body: JSON.stringify({ text: "Tea 2.50\nTotal 2.50" }) };

  const quote = await spends(100_000n, () => payOfficially(`${seller}/v1/fx/usd-brl?amount=2`));
  const read = await spends(500_000n, () => payOfficially(`${seller}/v1/ocr/invoice`, invoice));
  const iban = await spends(20_000n, () =>
    payOfficially(`${seller}/v1/iban/GB82WEST12345698765432`),
  );

  assert.deepEqual([quote.brl, read.addsUp, iban.valid], [10.87, true, true]);
});

test("the official Bazaar client reads our index, whose listings pass the official validators", async () => {
  const { items } = await bazaar.listResources({ limit: 100 });
  const ours = items.filter(({ resource }) => resource.startsWith(variable("SELLER_URL")));

  assert.equal(ours.length, 19);
  for (const { extensions } of ours) {
    assert.deepEqual(validateDiscoveryExtension(extensions.bazaar), { valid: true });
    assert.deepEqual(validateDiscoveryExtensionSpec(extensions.bazaar), { valid: true });
  }
  const { resources } = await bazaar.search({ query: "usd to brl exchange rate" });
  assert.equal(resources[0].resource, `${variable("SELLER_URL")}/v1/fx/usd-brl`);
});

for (const kind of CLIENTS) {
  test(`${kind.name} pays our seller's MCP tool with the official payer`, async (t) => {
    // Having listed the tools, the first generation would hold the challenge to the output schema.
    const seller = await connectHttp(t, kind, `${variable("SELLER_URL")}/mcp`, { list: false });
    const request = { name: "word_count", arguments: { text: "one two three" } };
    const asked = await seller.raw(request);

    const payment = await payingClient().createPaymentPayload(asked.structuredContent);
    const result = await spends(20_000n, () =>
      seller.raw({ ...request, _meta: { "x402/payment": payment } }),
    );

    assert.equal(result.structuredContent.words, 3);
    await assertSettled(result._meta["x402/payment-response"].transaction);
  });
}
