// Whatever @x402/fetch gets from an @x402/express seller, we get too.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { promisify } from "node:util";
import { variable } from "../src/environment.mjs";
import { PRICE, noise, startApiSeller } from "../src/official/api-seller.mjs";
import { payingFetch } from "../src/official/client.mjs";
import { PAYWALLS } from "../src/official/seller.mjs";
import { CLIENTS, binary, connectAgent, spends } from "./support.mjs";

const scratch = () => mkdtempSync(join(variable("STELLARSIGHT_HOME"), "agent-"));
const SCAN = noise(5 << 20);
const uploads = mkdtempSync(join(tmpdir(), "uploads-"));
const scan = join(uploads, "scan.pdf");
writeFileSync(scan, SCAN);
after(() => rmSync(uploads, { recursive: true }));

function form() {
  const body = new FormData();
  body.append("lang", "pt");
  body.append("scan", new File([SCAN], "scan.pdf", { type: "application/pdf" }));
  return body;
}

/** Each kind as fetch asks for it, and as `stellarsight pay` does. */
const KINDS = [
  ["a streamed completion", "/chat", { method: "POST" }, ["-X", "POST"]],
  ["a polled job", "/jobs", { method: "POST" }, ["-X", "POST"]],
  ["a redirect to a download", "/report", { method: "POST" }, ["-X", "POST"]],
  [
    "an upload",
    "/upload",
    { method: "POST", body: form() },
    ["-F", "lang=pt", "-F", `scan=@${scan}`],
  ],
  [
    "a raw body",
    "/raw",
    { method: "PUT", body: SCAN, headers: { "content-type": "application/pdf" } },
    ["-X", "PUT", "--data-binary", `@${scan}`, "-H", "Content-Type: application/pdf"],
  ],
  [
    "a form",
    "/form",
    { method: "POST", body: new URLSearchParams({ q: "a&b" }) },
    ["--body-type", "form", "-p", "q=a&b"],
  ],
  ["an image", "/picture", {}, []],
  ["a large download", "/large", {}, []],
  [
    "a header and a list",
    "/regional?id=a&id=b",
    { headers: { "x-region": "eu" } },
    ["-H", "X-Region: eu"],
  ],
  ["Brotli and Latin-1", "/latin", {}, []],
];

async function ours(url, options) {
  const [home, output] = [scratch(), join(scratch(), "answer")];
  const { stdout } = await promisify(execFile)(
    binary("stellarsight"),
    ["pay", url, ...options, "-o", output, "--json"],
    { env: { ...process.env, STELLARSIGHT_HOME: home } },
  );
  return { result: JSON.parse(stdout), bytes: () => readFileSync(output) };
}

async function started(t, paywall) {
  const { url, close } = await startApiSeller(paywall, variable("FACILITATOR_URL"));
  t.after(close);
  return url;
}

for (const [name, paywall] of Object.entries(PAYWALLS)) {
  for (const [kind, path, init, options] of KINDS) {
    test(`${kind} from ${name} is the same through us and through @x402/fetch`, async (t) => {
      const url = (await started(t, paywall)) + path;
      // fetch would take its payment along to a download, so there it is followed by hand.
      let theirs = await payingFetch()(url, { ...init, redirect: "manual" });
      if (theirs.status === 303) theirs = await fetch(new URL(theirs.headers.get("location"), url));
      const expected = Buffer.from(await theirs.arrayBuffer());
      assert.ok(theirs.ok, `${theirs.status}`);

      const { result, bytes } = await spends(PRICE, () => ours(url, options));
      assert.deepEqual([result.ok, result.money, result.status], [true, "moved", theirs.status]);
      assert.ok(bytes().equals(expected), `${bytes().subarray(0, 200)}`);
      const header = (key) => theirs.headers.get(key) ?? undefined;
      if (expected.length) assert.equal(result.contentType, header("content-type"));
      assert.equal(result.location, header("location") && new URL(header("location"), url).href);
      for (const key of ["retry-after", "content-disposition"]) {
        assert.equal(result.headers?.[key], header(key));
      }
    });
  }
}

for (const kind of CLIENTS) {
  test(`${kind.name} gets a picture, a file and a job, and sends a file`, async (t) => {
    const seller = await started(t, PAYWALLS["@x402/express 2.27"]);
    const env = { SELLER_URL: seller, STELLARSIGHT_UPLOAD_DIRS: uploads };
    const agent = await connectAgent(t, kind, { env });
    const pay = (args) => agent.raw({ name: "stellarsight_pay", arguments: args });

    const picture = await pay({ url: `${seller}/picture` });
    const [, image, link] = picture.content;
    assert.deepEqual(
      [image.type, image.mimeType, link.type],
      ["image", "image/png", "resource_link"],
    );
    assert.equal(image.data, readFileSync(picture.structuredContent.file, "base64"));
    assert.equal((await agent.client.readResource({ uri: link.uri })).contents[0].blob, image.data);

    const large = await pay({ url: `${seller}/large` });
    assert.ok(JSON.stringify(large).length < 5000);
    assert.ok(readFileSync(new URL(large.content[1].uri)).equals(noise(40 << 20)));

    const job = await agent.call("stellarsight_pay", { url: `${seller}/jobs`, method: "POST" });
    const done = await agent.call("stellarsight_pay", { url: job.location });
    assert.deepEqual([done.body, done.money], [{ state: "done" }, "none"]);

    const files = { scan: { path: "scan.pdf" } };
    const sent = await agent.call("stellarsight_pay", { url: `${seller}/upload`, files });
    assert.deepEqual([sent.body[0].file, sent.body[0].type], ["scan.pdf", "application/pdf"]);
    const latin = await agent.call("stellarsight_pay", { url: `${seller}/latin` });
    assert.equal(latin.body, "São Paulo");
  });
}
