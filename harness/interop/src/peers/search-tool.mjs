import { z } from "zod";
import { NETWORK } from "../environment.mjs";

/**
 * A tool result, for the model and for the host.
 * @param {Record<string, unknown>} result
 * @returns {import("@modelcontextprotocol/sdk/types.js").CallToolResult}
 */
export function toolResult(result) {
  return { content: [{ type: "text", text: JSON.stringify(result) }], structuredContent: result };
}

/**
 * Adds a tool that forwards one search to a Bazaar, and checks and cleans nothing.
 * @param {import("@modelcontextprotocol/sdk/server/mcp.js").McpServer} server
 * @param {string} name
 * @param {string} bazaarUrl
 * @returns {void}
 */
export function addSearchTool(server, name, bazaarUrl) {
  server.registerTool(name, { inputSchema: { query: z.string() } }, async ({ query }) => {
    const search = new URLSearchParams({ query, network: NETWORK, limit: "5" });
    const answer = await fetch(`${bazaarUrl}/discovery/search?${search}`);
    const page = /** @type {{ resources: unknown[] }} */ (await answer.json());
    return toolResult({ ok: answer.ok, results: page.resources });
  });
}
