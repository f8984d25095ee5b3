import * as v2 from "@modelcontextprotocol/client";
import * as v2Stdio from "@modelcontextprotocol/client/stdio";
import * as v1 from "@modelcontextprotocol/sdk/client/index.js";
import * as v1Stdio from "@modelcontextprotocol/sdk/client/stdio.js";
import * as v1Http from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { Asset, Keypair, rpc, xdr } from "@stellar/stellar-sdk";
import assert from "node:assert/strict";
import { mkdtempSync } from "node:fs";
import { join } from "node:path";
import { variable } from "../src/environment.mjs";

const USDC = new Asset("USDC", "GBBD47IF6LWK7P7MDEVSCWR7DPUWV3NY3DTQEVFL4NAT4AQH3ZLLFLA5");
const HOST = { name: "interop", version: "1.0.0" };

export const ledger = new rpc.Server(variable("STELLAR_RPC_URL"), { allowHttp: true });

export const binary = (name) => join(variable("STELLARSIGHT_BIN_DIR"), name);

async function balance(account) {
  const accountId = Keypair.fromPublicKey(account).xdrAccountId();
  const key = new xdr.LedgerKeyTrustLine({ accountId, asset: USDC.toTrustLineXDRObject() });
  const { entries } = await ledger.getLedgerEntries(xdr.LedgerKey.trustline(key));
  return entries[0].val.trustLine().balance().toBigInt();
}

/** Runs `action`, and checks on the ledger that exactly `amount` went from the payer to the seller. */
export async function spends(amount, action) {
  const balances = () =>
    Promise.all(["PAYER_PUBLIC", "SELLER_PUBLIC"].map((name) => balance(variable(name))));
  const [payer, seller] = await balances();
  const result = await action();
  const context = `the ledger's balances after ${JSON.stringify(result)}`;
  assert.deepEqual(await balances(), [payer - amount, seller + amount], context);
  return result;
}

const secondGeneration = (mode, version) => ({
  name: `@modelcontextprotocol/client on ${version}`,
  version,
  Stdio: v2Stdio.StdioClientTransport,
  Http: v2.StreamableHTTPClientTransport,
  create: (capabilities) => new v2.Client(HOST, { capabilities, versionNegotiation: { mode } }),
  elicitation: "elicitation/create",
  callTool: (client, request, options) => client.callTool(request, options),
});

/** Both generations of the official client; the second in both eras of the protocol. */
export const CLIENTS = [
  {
    name: "@modelcontextprotocol/sdk",
    Stdio: v1Stdio.StdioClientTransport,
    Http: v1Http.StreamableHTTPClientTransport,
    create: (capabilities) => new v1.Client(HOST, { capabilities }),
    elicitation: ElicitRequestSchema,
    callTool: (client, request, options) => client.callTool(request, undefined, options),
  },
  secondGeneration("legacy", "2025-11-25"),
  secondGeneration("auto", "2026-07-28"),
];

/** Connects for one test. Having listed the tools, the client checks each result against its schema. */
async function connect(t, kind, transport, { onQuestion, list = true } = {}) {
  const client = kind.create(onQuestion ? { elicitation: { form: {} } } : {});
  if (onQuestion) client.setRequestHandler(kind.elicitation, ({ params }) => onQuestion(params));
  const errors = [];
  client.onerror = (error) => errors.push(error);
  await client.connect(transport);
  t.after(async () => {
    const seen = errors.slice();
    await client.close();
    assert.deepEqual(seen, []);
  });
  if (kind.version) assert.equal(client.getNegotiatedProtocolVersion(), kind.version);
  const { tools } = list ? await client.listTools() : {};
  const raw = (request, options) => kind.callTool(client, request, options);
  const call = async (name, args, options) => {
    const result = await raw({ name, arguments: args }, options);
    const brief = JSON.parse(result.content[0].text);
    for (const field of ["ok", "code", "reason", "money", "paymentId"]) {
      assert.equal(brief[field], result.structuredContent[field]);
    }
    assert.equal(result.isError ?? false, !result.structuredContent.ok);
    return result.structuredContent;
  };
  return { client, tools, call, raw };
}

/** `stellarsight mcp` with an empty journal, as a host starts it. */
export function connectAgent(t, kind, { env = {}, onQuestion } = {}) {
  const shared = ["STELLAR_NETWORK", "STELLAR_RPC_URL", "INDEX_URL", "SELLER_URL", "PAYER_SECRET"];
  const transport = new kind.Stdio({
    command: binary("stellarsight"),
    args: ["mcp"],
    cwd: "/",
    env: {
      ...Object.fromEntries(shared.map((name) => [name, variable(name)])),
      STELLARSIGHT_HOME: mkdtempSync(join(variable("STELLARSIGHT_HOME"), "agent-")),
      ...env,
    },
  });
  return connect(t, kind, transport, { onQuestion });
}

export function connectHttp(t, kind, url, options) {
  return connect(t, kind, new kind.Http(new URL(url)), options);
}
