// One paid tool on each kind of server that the official MCP packages offer.

import { toNodeHandler } from "@modelcontextprotocol/node";
import { InMemoryEventStore } from "@modelcontextprotocol/sdk/examples/shared/inMemoryEventStore.js";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { SSEServerTransport } from "@modelcontextprotocol/sdk/server/sse.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { EmptyResultSchema } from "@modelcontextprotocol/sdk/types.js";
import * as v2 from "@modelcontextprotocol/server";
import { HTTPFacilitatorClient } from "@x402/core/server";
import express from "express";
import { randomUUID } from "node:crypto";
import { setTimeout } from "node:timers/promises";
import { z } from "zod";
import { NETWORK, variable } from "../environment.mjs";
import { listen } from "../listen.mjs";

/**
 * @typedef {import("../listen.mjs").Listening & { seen: string[] }} ToolSeller
 * `seen` lists what happened at the server, in order.
 */

const INFO = { name: "tides", version: "1.0.0" };
export const PRICE = 30_000n;

/**
 * The tool's result: a challenge, or after settling its answer with the receipt.
 * @param {string} port
 * @param {Record<string, unknown> | undefined} meta
 */
async function sellTide(port, meta) {
  const offer = {
    scheme: "exact",
    network: NETWORK,
    amount: String(PRICE),
    asset: variable("ASSET_SAC"),
    payTo: variable("SELLER_PUBLIC"),
    maxTimeoutSeconds: 60,
    extra: { areFeesSponsored: true },
  };
  const text = (/** @type {string} */ text) => [{ type: /** @type {const} */ ("text"), text }];
  const payment = /** @type {import("@x402/core/types").PaymentPayload | undefined} */ (
    meta?.["x402/payment"]
  );
  const facilitator = new HTTPFacilitatorClient({ url: variable("FACILITATOR_URL") });
  const receipt = payment && (await facilitator.settle(payment, offer));
  if (!receipt?.success) {
    const challenge = { x402Version: 2, resource: { url: "mcp://tool/tide" }, accepts: [offer] };
    return {
      isError: true,
      content: text(JSON.stringify(challenge)),
      structuredContent: challenge,
    };
  }
  return {
    content: text(`High tide in ${port} is at noon`),
    structuredContent: { cached: false },
    _meta: { "x402/payment-response": receipt },
  };
}

/**
 * A server of the first SDK. During the paid call it pings, and closes its stream where it can.
 * @param {string[]} seen
 */
function firstGeneration(seen) {
  const server = new McpServer(INFO);
  server.registerTool("tide", { inputSchema: { port: z.string() } }, async ({ port }, extra) => {
    if (extra._meta?.["x402/payment"]) {
      await extra.sendRequest({ method: "ping" }, EmptyResultSchema, { timeout: 5000 });
      seen.push("pong");
      // The example event store orders events by their millisecond.
      await setTimeout(5);
      extra.closeSSEStream?.();
    }
    return sellTide(port, extra._meta);
  });
  return server;
}

/**
 * Streamable HTTP with sessions, at `/mcp`.
 * @param {{ resumable?: boolean, forgetful?: boolean }} options A forgetful server loses its first
 * session when the payment arrives.
 * @returns {Promise<ToolSeller>}
 */
export async function startStatefulSeller({ resumable = false, forgetful = false } = {}) {
  /** @type {Map<string, StreamableHTTPServerTransport>} */
  const sessions = new Map();
  /** @type {string[]} */
  const seen = [];
  const app = express().use(express.json());
  app.all("/mcp", async (request, response) => {
    const id = request.get("mcp-session-id");
    if (forgetful && request.body?.params?._meta?.["x402/payment"] && !seen.includes("forgot")) {
      sessions.clear();
      seen.push("forgot");
    }
    if (request.get("last-event-id")) seen.push("resumed");
    let transport = id === undefined ? undefined : sessions.get(id);
    if (id === undefined) {
      const opened = new StreamableHTTPServerTransport({
        sessionIdGenerator: randomUUID,
        onsessioninitialized: (id) => void sessions.set(id, opened),
        onsessionclosed: () => void seen.push("ended"),
        ...(resumable && { eventStore: new InMemoryEventStore(), retryInterval: 200 }),
      });
      await firstGeneration(seen).connect(opened);
      transport = opened;
    }
    if (transport) await transport.handleRequest(request, response, request.body);
    else response.sendStatus(404);
  });
  return { ...(await listen(app)), seen };
}

/**
 * HTTP+SSE, with its stream at `/mcp`.
 * @returns {Promise<ToolSeller>}
 */
export async function startSseSeller() {
  /** @type {Map<unknown, SSEServerTransport>} */
  const sessions = new Map();
  /** @type {string[]} */
  const seen = [];
  const app = express().use(express.json());
  app.get("/mcp", async (_, response) => {
    const transport = new SSEServerTransport("/messages", response);
    sessions.set(transport.sessionId, transport);
    response.on("close", () => seen.push("ended"));
    await firstGeneration(seen).connect(transport);
  });
  app.post("/messages", async (request, response) => {
    const transport = sessions.get(request.query.sessionId);
    if (transport) await transport.handlePostMessage(request, response, request.body);
    else response.sendStatus(404);
  });
  return { ...(await listen(app)), seen };
}

/**
 * 2026-07-28 alone, at `/mcp`. The argument `port` must be repeated in a header.
 * @returns {Promise<ToolSeller>}
 */
export async function start2026Seller() {
  /** @type {string[]} */
  const seen = [];
  const create = () => {
    const server = new v2.McpServer(INFO);
    const inputSchema = z.object({ port: z.string().meta({ "x-mcp-header": "Port" }) });
    server.registerTool("tide", { inputSchema }, ({ port }, { mcpReq }) =>
      sellTide(port, mcpReq._meta),
    );
    return server;
  };
  const handle = toNodeHandler(v2.createMcpHandler(create, { legacy: "reject" }));
  const app = express().all("/mcp", (request, response) => {
    if (request.get("mcp-param-port")) seen.push("routed");
    return handle(request, response);
  });
  return { ...(await listen(app)), seen };
}
