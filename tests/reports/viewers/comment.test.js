// The Markdown report, as GitHub's parser renders it.

import assert from "node:assert/strict";
import { after, test } from "node:test";

import {
  HOSTILE,
  LATEST,
  assertInert,
  fleet,
  hostileFleet,
  launch,
  oldState,
  renderComment,
  report,
  spelt,
} from "./support.js";

const browser = await launch();
after(() => browser.close());

const render = (markdown) => renderComment(browser, markdown);

test("hostile text stays text", async () => {
  const [folder, args] = [hostileFleet(), ["plan", ".", ...LATEST]];
  const { states } = JSON.parse(report(folder, "json", args));
  const page = await render(report(folder, "markdown", args));
  const texts = (selector) => page.locator(selector).allTextContents();

  const names = await texts("details td:first-child");
  assert.deepEqual(names.sort(), states.map((it) => spelt(it.location)).sort());
  const writers = await texts("details:not([open]) td:nth-child(2)");
  assert.deepEqual(
    writers.filter((it) => it !== "Terraform 1.5.7").sort(),
    HOSTILE.map((it) => `Pulumi ${spelt(it)}`).sort(),
  );
  const changes = states
    .flatMap((it) => it.changes)
    .map((it) => `~ ${spelt(it.address)}  schema 1 -> 2\n`);
  assert.deepEqual((await texts("details details pre")).slice(0, HOSTILE.length), changes);
  await assertInert(page);
});

test("so does the name of a folder in the advice", async () => {
  const outs = [...HOSTILE, "@someone: upstate *a*"];
  const apply = (out) =>
    report(fleet({ "in/s.tfstate": oldState() }), "markdown", ["apply", "in", "--out", out]);
  const page = await render(outs.map(apply).join(""));

  const text = await page.locator("body").textContent();
  for (const out of outs) assert.ok(text.includes(spelt(out)), out);
  await assertInert(page);
});
