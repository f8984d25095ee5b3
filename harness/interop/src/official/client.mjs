import { wrapFetchWithPayment, x402Client } from "@x402/fetch";
import { USDC_TESTNET_ADDRESS, createEd25519Signer } from "@x402/stellar";
import { ExactStellarScheme } from "@x402/stellar/exact/client";
import { NETWORK, variable } from "../environment.mjs";

/** The official client's own default ceiling: one dollar. */
const DEFAULT_CAP = "10000000";

/**
 * The official payer, as its README sets it up. It refuses an RPC without TLS.
 * @param {string} [cap] The most that one payment may be, in atomic units of USDC.
 * @returns {x402Client}
 */
export function payingClient(cap = DEFAULT_CAP) {
  const signer = createEd25519Signer(variable("PAYER_SECRET"), NETWORK);
  const url = process.env.STELLAR_RPC_TLS_URL || variable("STELLAR_RPC_URL");
  // @x402/stellar 2.9.0 is older than the spend controls, so it cannot name USDC as its default.
  const usdc = { network: NETWORK, asset: USDC_TESTNET_ADDRESS, maxAmountPerPayment: cap };
  return new x402Client()
    .register("stellar:*", new ExactStellarScheme(signer, { url }))
    .setSpendControls({ allowedAssets: [usdc] });
}

/**
 * @param {string} [cap]
 * @returns {typeof fetch}
 */
export function payingFetch(cap) {
  return wrapFetchWithPayment(fetch, payingClient(cap));
}
