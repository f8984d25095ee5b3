// The ordinary kinds of paid API, as an Express seller writes them.

import { HTTPFacilitatorClient } from "@x402/core/server";
import express from "express";
import { createHash } from "node:crypto";
import { setTimeout } from "node:timers/promises";
import { brotliCompressSync, crc32, deflateSync } from "node:zlib";
import { listen } from "../listen.mjs";
import { TERMS } from "./seller.mjs";

/** In atomic units. */
export const PRICE = 10_000n;
const PAID = [
  "POST /chat",
  "POST /jobs",
  "POST /report",
  "POST /upload",
  "PUT /raw",
  "POST /form",
  "GET /picture",
  "GET /large",
  "GET /regional",
  "GET /latin",
];

/** @param {Uint8Array} bytes */
const sha256 = (bytes) => createHash("sha256").update(bytes).digest("hex");

/**
 * Bytes that are the same each time, and do not compress.
 * @param {number} length
 */
export const noise = (length) => createHash("shake128", { outputLength: length }).digest();

/** A grey PNG of 200 by 200 pixels, about 40 KB. */
function picture() {
  const chunk = (/** @type {string} */ kind, /** @type {Buffer} */ data) => {
    const [length, check] = [Buffer.alloc(4), Buffer.alloc(4)];
    const named = Buffer.concat([Buffer.from(kind), data]);
    length.writeUInt32BE(data.length);
    check.writeUInt32BE(crc32(named));
    return Buffer.concat([length, named, check]);
  };
  const rows = noise(201 * 200).map((byte, at) => (at % 201 ? byte : 0));
  return Buffer.concat([
    Buffer.from("89504e470d0a1a0a", "hex"),
    chunk("IHDR", Buffer.from([0, 0, 0, 200, 0, 0, 0, 200, 8, 0, 0, 0, 0])),
    chunk("IDAT", deflateSync(rows)),
    chunk("IEND", Buffer.alloc(0)),
  ]);
}

/**
 * @param {import("./seller.mjs").Paywall} paywall
 * @param {string} facilitatorUrl
 * @returns {Promise<import("../listen.mjs").Listening>}
 */
export function startApiSeller(paywall, facilitatorUrl) {
  const accepts = { ...TERMS, price: "$0.001" };
  const routes = Object.fromEntries(PAID.map((route) => [route, { accepts }]));
  const app = express().use(paywall(new HTTPFacilitatorClient({ url: facilitatorUrl }), routes));
  const raw = express.raw({ type: () => true, limit: "64mb" });

  app.post("/chat", async (_, response) => {
    response.type("text/event-stream");
    for (const word of ["high", "tide", "[DONE]"]) {
      response.write(`data: ${word}\n\n`);
      await setTimeout(20);
    }
    response.end();
  });
  app.post("/jobs", (_, response) => {
    response.status(202).location("/jobs/7").set("Retry-After", "1").end();
  });
  app.get("/jobs/7", (_, response) => void response.json({ state: "done" }));
  app.post("/report", (_, response) => response.redirect(303, "/files/report"));
  app.get("/files/report", ({ headers }, response) => {
    const leaked = headers["payment-signature"] ?? headers["x-payment"];
    response.attachment("report.csv").send(leaked ? "the payment came along" : "a,b\n1,2\n");
  });
  app.post("/upload", raw, async ({ body, headers }, response) => {
    const init = { headers: { "content-type": headers["content-type"] ?? "" } };
    const parts = [];
    for (const [name, part] of await new Response(body, init).formData()) {
      if (typeof part === "string") parts.push({ name, text: part });
      else
        parts.push({ name, file: part.name, type: part.type, sha256: sha256(await part.bytes()) });
    }
    response.json(parts);
  });
  app.put("/raw", raw, ({ body, headers }, response) => {
    response.json({ type: headers["content-type"], sha256: sha256(body) });
  });
  app.post("/form", express.urlencoded(), ({ body }, response) => void response.json(body));
  app.get("/picture", (_, response) => void response.type("png").send(picture()));
  app.get("/large", (_, response) => void response.attachment("large.bin").send(noise(40 << 20)));
  app.get("/regional", ({ headers, query }, response) => {
    response.json({ region: headers["x-region"], id: query.id });
  });
  app.get("/latin", (_, response) => {
    response.set({ "Content-Type": "text/plain; charset=iso-8859-1", "Content-Encoding": "br" });
    response.send(brotliCompressSync(Buffer.from("São Paulo", "latin1")));
  });
  return listen(app);
}
