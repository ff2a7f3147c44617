// The page and the comment of `check`, in Chromium and GitHub's parser.

import assert from "node:assert/strict";
import { after, test } from "node:test";

import { HOSTILE, assertInert, fleet, launch, oldState, open, renderComment, report, spelt } from "./support.js";

const browser = await launch();
after(() => browser.close());

const CHECK = ["check", "--workdirs", ".", "--provider", "random@3.9.0"];
const files = HOSTILE.flatMap((text, n) => [
  [`${n}${text}/main.tf.json`, JSON.stringify({ resource: { random_pet: { a: { [text]: 1 } } } })],
  [`${n}${text}/terraform.tfstate`, oldState({ key: text, version: n % 2 ? 9 : 1 })],
]);
const folder = fleet({ ...Object.fromEntries(files), "sound/main.tf": 'resource "random_pet" "a" {}' });
const { entries } = JSON.parse(report(folder, "json", CHECK));
const messages = new Set(entries.flatMap((it) => it.findings.map((it) => spelt(it.message))));

test("the page has every cause and entry, as text, and fits a phone", async () => {
  const viewport = { width: 375, height: 800 };
  const page = await open(browser, report(folder, "html", CHECK), { viewport });
  const causes = await page.locator("#causes summary").allTextContents();

  assert.equal(causes.length, HOSTILE.length + 1);
  for (const message of messages) assert.ok(causes.some((it) => it.includes(message)), message);
  assert.equal(await page.locator("#states tbody tr").count(), entries.length);
  await page.getByLabel("Verdict").selectOption("ready");
  assert.deepEqual(await page.locator("#states .name").allTextContents(), ["sound"]);
  assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
  assert.deepEqual(page.incidents, []);
});

test("the comment has every cause, as text", async () => {
  const page = await renderComment(browser, report(folder, "markdown", CHECK));
  const blocks = await page.locator("pre").allTextContents();

  assert.deepEqual(new Set(blocks.map((it) => it.split("\n")[0])), messages);
  await assertInert(page);
});
