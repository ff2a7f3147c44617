// Fleets to report on, the program, and the browser.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";

import { chromium } from "playwright-core";

export const LATEST = ["--provider", "random@latest"];

/** Text that means something to HTML, Markdown, GitHub or a template. */
export const HOSTILE = [
  "<img src=x onerror=alert(1)>",
  "</td></table></details></script><script>alert(1)</script>",
  `"'><svg onload=alert(1)>`,
  "<!-- rows -->",
  "&lt; {{ 1 }}",
  "a|b\\|c\\\\|d\\",
  "`a``b```",
  " ``` ",
  "**a** _b_ ~~c~~ $d$ :tada:",
  "[a](https://example.invalid) ![b](x) www.example.invalid a@example.invalid",
  "@someone #1",
  "a\n\n# b\n```\n| c |",
];

const root = mkdtempSync(join(tmpdir(), "upstate-"));
process.on("exit", () => rmSync(root, { recursive: true }));

/** A new folder with these files, and copies of these folders. */
export function fleet(files, ...folders) {
  const folder = mkdtempSync(join(root, "fleet-"));
  for (const source of folders) cpSync(source, folder, { recursive: true });
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text);
  }
  return folder;
}

/** A state that is pending for the latest random provider. */
export function oldState({ type = "random_string", version = 1, key } = {}) {
  const attributes = { id: "none", length: 7, number: true, result: "hunter2" };
  const provider = 'provider["registry.terraform.io/hashicorp/random"]';
  const instances = [{ index_key: key, schema_version: version, attributes }];
  const resources = [{ mode: "managed", type, name: "a", provider, instances }];
  return JSON.stringify({
    version: 4,
    terraform_version: "1.5.7",
    serial: 1,
    lineage: "l",
    resources,
  });
}

export function copies(number, text) {
  return Object.fromEntries(Array.from({ length: number }, (_, n) => [`s${n}.tfstate`, text]));
}

/** An export of which nothing can be checked. Unlike Terraform's, its writer may be any text. */
function unknownStack(writer) {
  const type = "acme:index:Thing";
  const resource = { urn: `urn:pulumi:dev::app::${type}::a`, custom: true, id: "a", type };
  const resources = [{ ...resource, outputs: { id: "a" } }];
  const manifest = { time: "2024-01-01T00:00:00Z", magic: "", version: writer };
  return JSON.stringify({ version: 3, deployment: { manifest, resources } });
}

/** For each hostile text, a pending, a failed and an unchecked state that have it wherever it can go. */
export function hostileFleet() {
  const files = HOSTILE.flatMap((text, n) => [
    [`${n}${text}.tfstate`, oldState({ key: text })],
    [`stack-${n}.json`, unknownStack(text)],
    [`${n}${text}-cut.tfstate`, "{"],
  ]);
  return fleet(Object.fromEntries(files));
}

/** How a report spells a text. */
export const spelt = (text) => text.replaceAll("\n", "\\n");

export function run(program, args, { env, ...options }) {
  env = { PATH: process.env.PATH, UPSTATE_DATA_DIR: join(root, "data"), ...env };
  const ran = spawnSync(program, args, { encoding: "utf8", maxBuffer: 1 << 28, env, ...options });
  if (ran.error) throw ran.error;
  return ran.stdout;
}

export function report(folder, format, args) {
  return run(process.env.UPSTATE_PROGRAM, [...args, "--format", format], { cwd: folder });
}

export function launch() {
  return chromium.launch({ executablePath: process.env.CHROMIUM, args: ["--disable-gpu"] });
}

/** Opens a page from a file. `page.incidents` lists its requests, dialogs and errors. */
export async function open(browser, html, options = {}) {
  const url = pathToFileURL(join(fleet({ "report.html": html }), "report.html")).href;
  const page = await browser.newPage(options);
  page.incidents = [];
  page.on("request", (it) => it.url() === url || page.incidents.push(it.url()));
  page.on("console", (it) => page.incidents.push(it.text()));
  page.on("pageerror", (it) => page.incidents.push(it.message));
  page.on("dialog", (it) => page.incidents.push("a dialog") && it.dismiss());
  await page.goto(url, { timeout: 120_000 });
  return page;
}

/** Opens Markdown as GitHub's parser renders it. */
export function renderComment(browser, markdown) {
  const extensions = ["table", "autolink", "strikethrough", "tasklist"].flatMap((it) => ["-e", it]);
  return open(
    browser,
    `<meta charset="utf-8">${run("cmark-gfm", ["--unsafe", ...extensions], { input: markdown })}`,
  );
}

/** Asserts that there is only our own markup, and that all else is in code, where GitHub links nothing. */
export async function assertInert(page) {
  const ours = "h3, p, table, thead, tbody, tr, th, td, strong, b, details, summary, pre, code";
  assert.equal(await page.locator(`body :not(${ours})`).count(), 0);
  await page.locator("code").evaluateAll((all) => all.forEach((it) => it.remove()));
  assert.match(await page.locator("body").textContent(), /^[a-zA-Z0-9\s.,:;-]+$/);
  assert.deepEqual(page.incidents, []);
}
