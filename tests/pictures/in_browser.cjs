// in_browser.cjs FUNCTION FILE [ARGUMENT...]
//
// Runs one function of page_checks.cjs or speedscope_checks.cjs in headless Chromium, and prints its result as JSON.
const assert = require("node:assert/strict");
const { execFileSync } = require("node:child_process");
const { pathToFileURL } = require("node:url");
const { chromium } = require("playwright-core");

const pageChecks = require("./page_checks.cjs");
const speedscopeChecks = require("./speedscope_checks.cjs");

async function main(name, file, ...rest) {
  const executablePath = execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
  const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
  try {
    const page = await browser.newPage({ viewport: { width: 1400, height: 900 }, offline: true });
    page.setDefaultTimeout(60000);
    const complaints = [];
    page.on("pageerror", (error) => complaints.push(error.stack));
    page.on("dialog", (dialog) => complaints.push(`dialog: ${dialog.message()}`));
    if (name in pageChecks) {
      const urls = [file, ...rest].map((path) => pathToFileURL(path).href);
      page.on("console", (message) => complaints.push(`console: ${message.text()}`));
      page.on("request", (request) => !urls.includes(request.url()) && complaints.push(`request: ${request.url()}`));
      await page.goto(urls[0]);
      await pageChecks.settle(page);
    }
    const result = await { ...pageChecks, ...speedscopeChecks }[name](page, file, ...rest);
    assert.deepEqual(complaints, []);
    console.log(JSON.stringify(result ?? null));
  } finally {
    await browser.close();
  }
}

main(...process.argv.slice(2)).catch((error) => {
  console.error(error);
  process.exitCode = 1;
});
