// The official @x402/fetch client as a payer for `stellarsight-sim grade`.

import { variable } from "./environment.mjs";
import { payingFetch } from "./official/client.mjs";

/** @returns {Promise<Record<string, unknown>>} The line that the output ends with. */
async function buy() {
  if (process.env.MCP_TOOL) return { unsupported: "paid MCP tools" };
  if (process.env.MAX_PER_DAY) return { unsupported: "a daily budget" };
  const body = process.env.REQUEST_BODY;
  const url = variable("RESOURCE_SERVER_URL") + variable("ENDPOINT_PATH");
  const response = await payingFetch(variable("MAX_PRICE"))(url, {
    method: variable("REQUEST_METHOD"),
    ...(body ? { body, headers: { "content-type": "application/json" } } : {}),
  });
  return { success: response.ok, status_code: response.status, data: await response.text() };
}

const result = await buy().catch((error) => ({ success: false, error: String(error) }));
console.log(JSON.stringify(result));
