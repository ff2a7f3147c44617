// The HTML report, in Chromium. Expected numbers are counted here, from the JSON report.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { after, afterEach, test } from "node:test";

import {
  HOSTILE,
  LATEST,
  copies,
  fleet,
  hostileFleet,
  launch,
  oldState,
  open,
  report,
  spelt,
} from "./support.js";

const browser = await launch();
after(() => browser.close());
afterEach(() => Promise.all(browser.contexts().map((it) => it.close())));

const PLAN = ["plan", ".", "--diff"];
const mixed = fleet(
  { "cut.tfstate": "{", "unpinned.tfstate": oldState() },
  "testdata/fleet",
  "testdata/cases",
);
const html = report(mixed, "html", PLAN);
const { states, summary } = JSON.parse(report(mixed, "json", PLAN));

const texts = (page, selector) => page.locator(selector).allTextContents();
const names = (page) => texts(page, "#states .name");
const locations = (list) => list.map((state) => state.location);
const sortBy = (page, name) => page.getByRole("button", { name, exact: true }).click();

function tally(labels) {
  return labels.reduce((counts, it) => ({ ...counts, [it]: (counts[it] ?? 0) + 1 }), {});
}

async function chart(page, id) {
  const [labels, numbers] = [await texts(page, `#${id} th`), await texts(page, `#${id} .number`)];
  return Object.fromEntries(labels.map((label, n) => [label, Number(numbers[n])]));
}

test("the charts have the numbers of the JSON report", async () => {
  const page = await open(browser, html);
  const behind = ["no-target", "needs-provider", "needs-secret", "held-by-flag", "identity"];
  const isBehind = (note) => behind.includes(note.kind);
  const due = (state) => [...state.changes, ...state.notes.filter(isBehind)];
  const distinct = (key) => states.flatMap((it) => [...new Set(due(it).map((item) => item[key]))]);
  const writer = ({ format, location, written_by: version }) => {
    const isByOpenTofu = readFileSync(join(mixed, location), "latin1").includes("registry.opentofu.org");
    const tool = format === "pulumi" ? "Pulumi" : isByOpenTofu ? "OpenTofu" : "Terraform";
    return version ? `${tool} ${version.match(/\d+\.\d+/)[0]}` : `${tool}, unknown`;
  };
  const types = distinct("address").flatMap(
    (it) => it?.match(/\b(aws|kubernetes|random)_\w+(?=\.)|\w+:\w+\/\w+:\w+/)?.[0] ?? [],
  );
  const label = ({ status, coverage }) =>
    status === "current" && coverage.checked === 0 ? "unchecked" : status;

  const readable = states.filter((it) => it.format);
  assert.deepEqual(await chart(page, "writers"), tally(readable.map(writer)));
  assert.deepEqual(await chart(page, "behind"), tally(distinct("kind")));
  assert.deepEqual(await chart(page, "types"), tally(types));
  const tiles = (await texts(page, "#statuses li")).map((it) => it.split(" ", 2));
  assert.deepEqual(
    Object.fromEntries(tiles.map(([number, name]) => [name, Number(number)])),
    tally(states.map(label)),
  );
  assert.ok(tiles.length > 3);

  const numbers = Object.values(await chart(page, "behind"));
  const measure = (bars) => bars.map((bar) => bar.getBoundingClientRect().width);
  const widths = await page.locator("#behind rect").evaluateAll(measure);
  numbers.forEach((it, n) => assert.ok(Math.abs(widths[n] / widths[0] - it / numbers[0]) < 0.02));
});

test("what apply wrote is no longer behind", async () => {
  const folder = fleet(copies(3, oldState()));
  const page = await open(
    browser,
    report(folder, "html", ["apply", ".", "--auto-approve", ...LATEST]),
  );

  assert.deepEqual(
    [await chart(page, "upgraded"), await chart(page, "behind")],
    [{ schema: 3 }, {}],
  );
  assert.match((await texts(page, "p code")).join(), /^upstate rollback \S+$/);
});

test("every change, attribute and note is in its state's row", async () => {
  const page = await open(browser, html);
  const [listed, rows] = [await names(page), await texts(page, "#states tbody tr")];

  for (const { location, changes, notes } of states) {
    const paths = changes.flatMap((change) => change.attributes ?? []).map((it) => it.path);
    const wanted = [
      ...changes.map((it) => it.address ?? it.kind),
      ...notes.map((it) => it.message),
    ];
    for (const text of [...wanted, ...paths])
      assert.ok(rows[listed.indexOf(location)].includes(text), text);
  }
});

test("a heading sorts, and sorts back", async () => {
  const page = await open(browser, html);
  const column = async (read) =>
    (await names(page)).map((name) => read(states.find((it) => it.location === name)));
  const first = await names(page);

  await sortBy(page, "Changes");
  const counts = states.map((it) => it.changes.length).sort((a, b) => b - a);
  assert.deepEqual(await column((it) => it.changes.length), counts);
  await sortBy(page, "Changes");
  assert.deepEqual(await column((it) => it.changes.length), counts.reverse());
  assert.deepEqual(await texts(page, "[aria-sort=ascending]"), ["Changes"]);

  await sortBy(page, "Written by");
  const versions = await column((it) => it.written_by ?? "");
  assert.ok(versions.findLastIndex((it) => it.startsWith("1.5.")) < versions.indexOf("1.15.5"));
  await sortBy(page, "State");
  assert.deepEqual(
    (await names(page)).filter((it) => !it.startsWith("t")),
    locations(states)
      .filter((it) => !it.startsWith("t"))
      .sort(),
  );
  await sortBy(page, "Status");
  assert.deepEqual(await names(page), first);
  assert.deepEqual([...new Set(await column((it) => it.status))], Object.keys(summary.states));
});

test("words and a status filter together", async () => {
  const page = await open(browser, html);
  const shows = async (keep) => {
    const wanted = locations(states.filter(keep));
    assert.deepEqual((await names(page)).sort(), wanted.sort());
    assert.deepEqual(await texts(page, "#shown"), [`${wanted.length} of ${states.length}`]);
  };
  const mentions = (state, text) =>
    JSON.stringify([state.location, state.changes, state.notes]).includes(text);

  await page.getByLabel("Filter").fill("RANDOM_string");
  await shows((it) => mentions(it, "random_string"));
  await page.locator("#status").selectOption("pending");
  await shows((it) => mentions(it, "random_string") && it.status === "pending");
  await page.getByLabel("Filter").fill("aws tf011");
  await shows((it) => it.location.startsWith("tf011-aws"));
  await page.getByLabel("Filter").fill("nonesuch");
  await shows(() => false);
});

test("the keyboard filters, sorts and unfolds", async () => {
  const page = await open(browser, html);
  const tabTo = async (selector) => {
    for (let n = 0; n < 20; n++) {
      await page.keyboard.press("Tab");
      if (await page.locator(`${selector}:focus`).count()) return;
    }
    assert.fail(`${selector} is out of reach`);
  };

  await tabTo("#words");
  await page.keyboard.type("tf012-");
  await tabTo("th button");
  await page.keyboard.press("Enter");
  await page.keyboard.press("Space");
  await tabTo("#states summary");
  assert.ok(!(await page.locator("#states li").first().isVisible()));
  await page.keyboard.press("Enter");

  assert.deepEqual(
    (await names(page)).map((it) => it.split("/")[0]),
    ["tf012-random", "tf012-pinned", "tf012-aws"],
  );
  assert.ok(await page.locator("#states li").first().isVisible());
});

test("hostile text stays text, and nothing is requested", async () => {
  const tags = (page) =>
    page.evaluate(() => [
      ...new Set([...document.querySelectorAll("#states *")].map((it) => it.localName)),
    ]);
  const folder = hostileFleet();
  const page = await open(browser, report(folder, "html", ["audit", ".", ...LATEST]));
  const json = JSON.parse(report(folder, "json", ["audit", ".", ...LATEST]));
  await sortBy(page, "State");

  assert.deepEqual((await names(page)).sort(), locations(json.states).map(spelt).sort());
  assert.deepEqual(
    await texts(page, "tr.unchecked td:nth-child(3)"),
    HOSTILE.map((it) => `Pulumi ${spelt(it)}`),
  );
  const addresses = await texts(page, "#states li code");
  for (const { address } of json.states.flatMap((it) => it.changes))
    assert.ok(addresses.includes(spelt(address)), address);
  const usual = await tags(await open(browser, html));
  assert.deepEqual(
    (await tags(page)).filter((tag) => !usual.includes(tag)),
    [],
  );
  assert.deepEqual(page.incidents, []);
});

test("the policy would stop markup that got through", async () => {
  const added =
    '<script>document.title = "ran"</script><img src="a.png"><link rel="stylesheet" href="a.css">';
  const page = await open(browser, html.replace("<main>", `<main>${added}`));

  assert.match(await page.title(), /^upstate/);
  assert.equal(page.incidents.filter((it) => it.includes("Content Security Policy")).length, 3);
});

test("without JavaScript every state can be read", async () => {
  const page = await open(browser, html, { javaScriptEnabled: false });

  assert.equal(await page.locator("#states .name:visible").count(), states.length);
  assert.equal(await page.locator("input:visible, select:visible, button:visible").count(), 0);
  await page.locator("#states summary").first().click();
  assert.ok(await page.locator("#states li").first().isVisible());
});

test("a narrow window needs no scrolling sideways", async () => {
  const page = await open(browser, html, { viewport: { width: 320, height: 600 } });
  await page.locator("details").evaluateAll((all) => all.forEach((it) => (it.open = true)));

  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 320);
});

test("dark mode is dark, but paper is white and unfolded", async () => {
  const page = await open(browser, html, { colorScheme: "dark" });
  const red = (property) =>
    page.evaluate((it) => Number(getComputedStyle(document.body)[it].match(/\d+/)), property);

  assert.ok((await red("backgroundColor")) < 50 && (await red("color")) > 200);
  await page.emulateMedia({ media: "print" });
  assert.ok((await red("backgroundColor")) === 255 && (await red("color")) < 50);
  assert.ok(
    await page
      .locator("#states li")
      .last()
      .evaluate((it) => it.checkVisibility()),
  );
});

test("an empty fleet says so", async () => {
  const page = await open(browser, report(fleet({}), "html", PLAN));

  assert.deepEqual(
    [await texts(page, "h1, p"), page.incidents],
    [["upstate: 0 states", "No state was found.", "Targets that hold no state: ."], []],
  );
});

test("of ten thousand states, each can be found", async () => {
  const page = await open(
    browser,
    report(fleet(copies(10_000, oldState())), "html", ["audit", "."]),
  );
  const rows = () => page.locator("#states tbody tr").count();

  assert.equal(await rows(), 500);
  await page.locator("#more").click();
  assert.equal(await rows(), 1000);
  await page.locator("th button").first().click();
  await page.locator("th button").first().click();
  assert.deepEqual((await names(page)).slice(0, 2), ["s9999.tfstate", "s9998.tfstate"]);
  await page.locator("#words").fill("s1234.");
  assert.deepEqual(await names(page), ["s1234.tfstate"]);

  await page.locator("#words").fill("s1");
  const printed = await page.evaluate(() => {
    dispatchEvent(new Event("beforeprint"));
    const number = document.querySelectorAll("#states tbody tr").length;
    dispatchEvent(new Event("afterprint"));
    return number;
  });
  assert.deepEqual([printed, await rows()], [1111, 500]);
});
