// Uses the report as a reader would. Expected figures come from the test that made the trace.
const assert = require("node:assert/strict");

const settle = (page) =>
  page.evaluate(() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))));
const tableNames = (page) => page.locator("#table-rows tr.event > th").allTextContents();
const frame = (page, name) => page.locator(`.frame[aria-label^="${name}  "]`).first();
const textOf = async (page, selector) => settle(page).then(() => page.locator(selector).innerText());
const pictureOf = async (page, id) =>
  settle(page).then(() => page.$eval(`#${id}-canvas`, (canvas) => canvas.toDataURL()));

async function tooltipOf(page, target) {
  await target.hover();
  return textOf(page, "#tooltip");
}

async function press(page, selector, ...keys) {
  await page.focus(selector);
  for (const key of keys) await page.keyboard.press(key);
  return textOf(page, "#tooltip");
}

/** One event's figures in the table and in the flame graph. */
async function figuresOf(page, file, name) {
  const row = page.locator("#table-rows tr", { has: page.getByRole("button", { name, exact: true }) });
  return {
    mean_s: await row.locator("[data-key=mean_s]").innerText(),
    percent: await row.locator("[data-key=percent]").innerText(),
    tooltip: await tooltipOf(page, frame(page, name)),
  };
}

// The rest is for the program `known`, on three ranks.

async function useTable(page) {
  await page.fill("#table-search", "mpi_s");
  assert.deepEqual((await tableNames(page)).sort(), ["MPI_Send", "MPI_Sendrecv"]);
  const calls = page.locator("#table-rows thead [data-key=count]");
  await calls.click();
  assert.deepEqual(await tableNames(page), ["MPI_Sendrecv", "MPI_Send"]);
  await calls.locator("button").press("Enter");
  assert.deepEqual(await tableNames(page), ["MPI_Send", "MPI_Sendrecv"]);
  assert.equal(await calls.getAttribute("aria-sort"), "ascending");
  await page.fill("#table-search", "");
  const headings = await page.locator("#table-rows thead button").all();
  await page.focus("#table-search");
  for (const heading of headings) {
    await page.keyboard.press("Tab");
    const onFocus = await textOf(page, "#tooltip");
    assert.ok(onFocus.startsWith(await heading.locator("b").innerText()) && onFocus.length > 40, onFocus);
  }
  assert.match(await tooltipOf(page, calls.locator("button")), /How often it began/);
}

async function useFlame(page) {
  await page.selectOption("#flame-metric", { label: "Flops" });
  assert.match(
    await tooltipOf(page, frame(page, "multiply")),
    /100000 flop, mean over 3 ranks\n100.0% of parent, 100.0% of total/,
  );
  assert.match(await textOf(page, "#tooltip"), /All its 2 frames: 100007 flop/);
  await page.selectOption("#flame-ranks", { label: "sum over 3 ranks" });
  assert.match(await textOf(page, "#flame-note"), /^Flops, sum over 3 ranks: 300021 flop/);
  await page.selectOption("#flame-ranks", { label: "rank 2" });
  assert.match(await textOf(page, "#flame-note"), /^Flops, rank 2: 150007 flop/);
  await page.selectOption("#flame-metric", { label: "Bytes sent" });
  assert.match(await textOf(page, "#flame-note"), /rank 2: 11.7 KiB/);
  await page.selectOption("#flame-metric", { label: "Sync (waiting)" });
  await page.selectOption("#flame-ranks", { label: "rank 1" });
  assert.match(await tooltipOf(page, frame(page, "MPI_Recv")), /Sync \(waiting\): \d\.\d{6} s, rank 1/);
  await page.selectOption("#flame-metric", { label: "Time" });

  await page.fill("#flame-search", "HALO");
  assert.match(await textOf(page, "#flame-note"), /Found: \d\.\d{6} s, \d+\.\d% of total/);
  assert.equal(await page.locator(".frame:not(.faded)").count(), 1);
  await page.fill("#flame-search", "");
  const widthOf = async (name) => (await frame(page, name).boundingBox()).width;
  assert.ok((await widthOf("halo")) < (await widthOf("Total")));
  await frame(page, "halo").click();
  assert.equal(await widthOf("halo"), await widthOf("Total"));
  await page.keyboard.press("ArrowDown");
  assert.match(await textOf(page, "#tooltip"), /^late_message\n.*\nEstimated/);
  await page.keyboard.press("ArrowDown");
  assert.match(await textOf(page, "#tooltip"), /^MPI_Recv/);
  await page.keyboard.press("Escape");
  assert.ok((await widthOf("halo")) < (await widthOf("Total")));
  await page.click("#chosen");
}

async function useTimeline(page) {
  const spanOf = async () =>
    (await textOf(page, "#timeline-status"))
      .match(/From (\S+) s to (\S+) s/)
      .slice(1)
      .map(Number);
  assert.match(await textOf(page, "#timeline-status"), /151 messages drawn/);
  const [, end] = await spanOf();
  await page.click("#timeline-in");
  const [from, to] = await spanOf();
  assert.ok(Math.abs(from - end / 4) < 0.002 && Math.abs(to - (3 * end) / 4) < 0.002, `${from} ${to}`);
  const box = await page.locator("#timeline-canvas").boundingBox();
  await page.mouse.move(box.x + 400, box.y + 30);
  await page.mouse.down();
  await page.mouse.move(box.x + 1300, box.y + 30);
  await page.mouse.up();
  assert.equal((await spanOf())[0], 0);
  await page.click("#timeline-reset");
  // Rank 1 waits in the 0.8 s before the last message.
  const seen = new Set();
  await press(page, "#timeline-canvas", "+", "+", "ArrowDown", ...Array(15).fill("ArrowLeft"));
  for (let step = 0; step < 30; step++) seen.add(await press(page, "#timeline-canvas", "ArrowRight"));
  assert.match([...seen].join(), /MPI_Recv\nin Solve > halo\nrank 1, at \S+ s\n\S+ m?s of sync/);
  await press(page, "#timeline-canvas", "Home");
  const withPath = await pictureOf(page, "timeline");
  await page.uncheck("#timeline-critical");
  assert.notEqual(await pictureOf(page, "timeline"), withPath);
}

async function useCharts(page) {
  assert.match(
    await press(page, "#matrix-canvas", "Home", "ArrowRight"),
    /From rank 0 to rank 1\n50 messages, 3.9 KiB/,
  );
  const before = await Promise.all(["timeline", "heat", "histogram"].map((id) => pictureOf(page, id)));
  await page.locator("#table-rows").getByRole("button", { name: "halo", exact: true }).click();
  for (const [k, id] of ["timeline", "heat", "histogram"].entries())
    assert.notEqual(await pictureOf(page, id), before[k], id);
  assert.match(await page.locator(".frame.chosen").getAttribute("aria-label"), /^halo/);
  assert.match(await textOf(page, "#histogram-note"), /^3 calls/);
  await page.selectOption("#histogram-row", { label: "multiply · Solve" });
  assert.match(await textOf(page, "#histogram-note"), /^300 calls/);
  assert.deepEqual(await page.locator("#table-rows tr.chosen > th").allTextContents(), ["multiply", "multiply"]);
}

async function useThemes(page) {
  const looks = async () => [
    await page.$eval("body", (body) => getComputedStyle(body).backgroundColor),
    await pictureOf(page, "heat"),
  ];
  const light = await looks();
  await page.emulateMedia({ colorScheme: "dark" });
  await settle(page);
  for (const [k, look] of (await looks()).entries()) assert.notEqual(look, light[k]);
  await page.click("#theme");
  assert.deepEqual(await looks(), light);
}

/** It gives the text at the top. */
async function useEverything(page) {
  for (const use of [useTable, useFlame, useTimeline, useCharts, useThemes]) await use(page);
  return textOf(page, "#run");
}

/** Visits each view of each page, for any trace. It gives what they say. */
async function readAll(page, file, ...more) {
  const pages = [];
  for (const next of [null, ...more]) {
    if (next) await page.goto(new URL(next, page.url()).href).then(() => settle(page));
    const said = { names: await tableNames(page) };
    for (const id of ["timeline", "heat", "matrix", "histogram", "steps"])
      if (await page.isVisible(`#${id}-canvas`))
        said[id] = await press(page, `#${id}-canvas`, "ArrowRight", "+", "Enter");
    for (const metric of await page.locator("#flame-metric option").allTextContents())
      if (await page.isEnabled("#flame-metric")) await page.selectOption("#flame-metric", { label: metric });
    said.text = await textOf(page, "main");
    said.markup = await page.locator("main img, main script, main b:not(thead b)").count();
    said.tooltips = [];
    for (const button of (await page.locator("#table-rows tr.event button").all()).slice(0, 14))
      said.tooltips.push((await tooltipOf(page, button)).split("\n")[0]);
    pages.push(said);
  }
  return pages;
}

module.exports = { settle, figuresOf, useEverything, readAll };
