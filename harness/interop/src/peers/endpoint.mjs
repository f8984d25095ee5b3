// The least that a stateless discovery endpoint on the official SDK can be: no limits, no metrics.

import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { createServer } from "node:http";
import { variable } from "../environment.mjs";
import { addSearchTool } from "./search-tool.mjs";

const bazaarUrl = variable("RAIL402_MCP_UPSTREAM");

// The SDK serves a stateless request with a server and a transport of its own.
const listener = createServer(async (request, response) => {
  const server = new McpServer({ name: "peer-endpoint", version: "1.0.0" });
  addSearchTool(server, "search_stellar_resources", bazaarUrl);
  const transport = new StreamableHTTPServerTransport({ enableJsonResponse: true });
  response.on("close", () => server.close());
  await server.connect(transport);
  await transport.handleRequest(request, response);
});
listener.listen(0, "127.0.0.1", () => console.error(JSON.stringify(listener.address())));
