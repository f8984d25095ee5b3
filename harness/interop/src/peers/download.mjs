// Buys one URL with @x402/fetch and streams the answer to standard output: `URL [--data JSON]`.

import { pipeline } from "node:stream/promises";
import { payingFetch } from "../official/client.mjs";

const [url = "", , body] = process.argv.slice(2);
const post = { method: "POST", headers: { "content-type": "application/json" }, body };
const answer = await payingFetch()(url, body ? post : {});
if (!answer.ok || !answer.body) throw new Error(`the seller answered ${answer.status}`);
await pipeline(answer.body, process.stdout);
