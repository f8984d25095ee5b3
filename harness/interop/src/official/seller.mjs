import { HTTPFacilitatorClient } from "@x402/core/server";
import * as matched from "@x402/express";
import { declareDiscoveryExtension } from "@x402/extensions/bazaar";
import { ExactStellarScheme } from "@x402/stellar/exact/server";
import express from "express";
import * as newest from "x402-express-newest";
import { NETWORK, variable } from "../environment.mjs";
import { listen } from "../listen.mjs";

/** @typedef {Record<string, { accepts: typeof TERMS & { price: string } }>} Routes */
/** @typedef {(facilitator: HTTPFacilitatorClient, routes: Routes) => import("express").RequestHandler} Paywall */

export const TERMS = { scheme: "exact", network: NETWORK, payTo: variable("SELLER_PUBLIC") };
const ROUTES = {
  "GET /tides/:port": {
    accepts: { ...TERMS, price: "$0.0025" },
    description: "The height of the tide in a harbour",
    extensions: declareDiscoveryExtension({
      input: { unit: "m" },
      inputSchema: {
        properties: { unit: { type: "string", enum: ["m", "ft"], description: "Unit of height" } },
        required: ["unit"],
      },
    }),
  },
  "POST /reverse": { accepts: { ...TERMS, price: "$0.004" } },
};

/** Newer middleware asks a scheme for its payment flows. This one has only ever had the usual one. */
class SchemeWithFlows extends ExactStellarScheme {
  defaultAssetTransferMethod = "default";
  paymentFlows = /** @type {const} */ ({
    default: { supported: ["authorization"], default: "authorization" },
  });
}

/**
 * The middleware that was released with @x402/stellar, and the newest, which checks the echo.
 * @type {Record<string, Paywall>}
 */
export const PAYWALLS = {
  "@x402/express 2.9": (facilitator, routes) => {
    const server = new matched.x402ResourceServer(facilitator);
    return matched.paymentMiddleware(routes, server.register(NETWORK, new ExactStellarScheme()));
  },
  "@x402/express 2.27": (facilitator, routes) => {
    const server = new newest.x402ResourceServer(facilitator);
    return newest.paymentMiddleware(routes, server.register(NETWORK, new SchemeWithFlows()));
  },
};

/**
 * Sells `GET /tides/:port` for 0.0025 USDC and `POST /reverse` for 0.004.
 * @param {Paywall} paywall
 * @param {string} facilitatorUrl
 * @returns {Promise<import("../listen.mjs").Listening>}
 */
export function startOfficialSeller(paywall, facilitatorUrl) {
  const app = express().use(
    paywall(new HTTPFacilitatorClient({ url: facilitatorUrl }), ROUTES),
    express.json(),
  );
  app.get("/tides/:port", ({ params, query }, response) => {
    response.json({ port: params.port, unit: query.unit });
  });
  app.post("/reverse", ({ body }, response) => {
    response.json({ text: [...body.text].reverse().join("") });
  });
  return listen(app);
}
