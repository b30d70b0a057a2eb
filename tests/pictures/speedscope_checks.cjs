// Opens a file in speedscope itself.
const { dirname, join } = require("node:path");
const { pathToFileURL } = require("node:url");

const { settle } = require("./page_checks.cjs");

/** For each file: the profile's title, and the total of each function as its Sandwich view shows that. */
async function speedscopeTotals(page, ...files) {
  const results = [];
  // Its table has only the rows that fit the window, and a frame without time of its own comes last.
  await page.setViewportSize({ width: 1000, height: 12000 });
  for (const file of files) {
    const home = dirname(require.resolve("speedscope/package.json"));
    await page.goto(pathToFileURL(join(home, "dist/release/index.html")).href);
    await page.setInputFiles("input[type=file]", file);
    await page.getByText("Sandwich").click();
    await page.locator("table tr:visible").nth(1).waitFor();
    await settle(page);
    const rows = await page.$$eval("table tr:visible", (all) =>
      all.map((row) => [...row.cells].map((cell) => cell.textContent)),
    );
    results.push({
      text: await page.locator("body").innerText(),
      totals: Object.fromEntries(rows.slice(1).map(([total, , name]) => [name, total])),
    });
  }
  return results;
}

module.exports = { speedscopeTotals };
