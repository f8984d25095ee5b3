import { x402Facilitator } from "@x402/core/facilitator";
import { createEd25519Signer } from "@x402/stellar";
import { ExactStellarScheme } from "@x402/stellar/exact/facilitator";
import express from "express";
import { NETWORK, variable } from "../environment.mjs";
import { listen } from "../listen.mjs";

/**
 * The official facilitator with its default fee ceiling, paying fees from `FEEPAYER_SECRET`.
 * @returns {Promise<import("../listen.mjs").Listening>}
 */
export function startOfficialFacilitator() {
  const signer = createEd25519Signer(variable("FEEPAYER_SECRET"), NETWORK);
  const scheme = new ExactStellarScheme([signer], {
    rpcConfig: { url: variable("STELLAR_RPC_URL") },
  });
  const facilitator = new x402Facilitator().register(NETWORK, scheme);
  const app = express().use(express.json());
  app.get("/supported", (_, response) => response.json(facilitator.getSupported()));
  for (const action of /** @type {const} */ (["verify", "settle"])) {
    app.post(`/${action}`, async ({ body }, response) => {
      response.json(await facilitator[action](body.paymentPayload, body.paymentRequirements));
    });
  }
  return listen(app);
}
