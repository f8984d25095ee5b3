import { once } from "node:events";

/** @typedef {{ url: string, close: () => void }} Listening */

/**
 * Serves an app on a free loopback port.
 * @param {import("express").Express} app
 * @returns {Promise<Listening>}
 */
export async function listen(app) {
  const server = app.listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
  return { url: `http://127.0.0.1:${port}`, close: () => server.close().closeAllConnections() };
}
