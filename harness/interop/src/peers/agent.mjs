// The least that a paying MCP server on the official packages can be: no budget, no journal.

import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { z } from "zod";
import { variable } from "../environment.mjs";
import { payingFetch } from "../official/client.mjs";
import { addSearchTool, toolResult } from "./search-tool.mjs";

const pay = payingFetch();
const server = new McpServer({ name: "peer-agent", version: "1.0.0" });
addSearchTool(server, "stellarsight_search", variable("INDEX_URL"));
server.registerTool("stellarsight_pay", { inputSchema: { url: z.string() } }, async ({ url }) => {
  const answer = await pay(url);
  return toolResult({ ok: answer.ok, body: await answer.json() });
});
await server.connect(new StdioServerTransport());
