// The lists of `spur waits`, and the efficiencies.
import { nameButton } from "./choice.js";
import { SCOPE, data } from "./data.js";
import { byId, element } from "./dom.js";
import { format, shorten } from "./format.js";
import { explain } from "./tooltip.js";

const SHOWN_ENTRIES = 5;

const FACTORS = [
  ["Parallel", "The mean share of computing between MPI_Init and MPI_Finalize. It is load balance × communication."],
  ["Load balance", "The mean time of computing over the largest. The rest is lost to uneven work."],
  ["Communication", `The largest time of computing over the ${SCOPE}'s. It is serialisation × transfer.`],
  ["Serialisation", "What would be left even on an instant network, where ranks still wait for each other's work."],
  ["Transfer", "The time on an instant network over the real one. The rest is lost to the network and to MPI itself."],
  ["Process", "The main threads' mean share of time outside MPI. It is load balance × communication."],
  ["Thread", "The share of that time in which a rank's threads compute. It is the product of the next three."],
  ["Serial regions", "The rest is lost while threads have no work."],
  ["Thread balance", "The rest is lost in waits at barriers and for tasks."],
  ["Scheduling", "The rest is lost to locks, and to the thread runtime itself."],
  ["Not I/O", "The other factors take file I/O for computing. This one is the share of that time which is no I/O."],
];

const IO_FACTOR = FACTORS.length - 1;

const HYBRID_PARALLEL = ["Parallel", "The threads' mean share of computing. It is process × thread."];

/** With threads, each efficiency has a table, in which it stands before its factors. */
const HYBRID_TABLES = [
  [0, 5, 6],
  [5, 1, 2, 3, 4],
  [6, 7, 8, 9],
];

/**
 * @param {string} title
 * @param {string} unit
 * @param {string} help
 * @param {string} className
 */
export function heading(title, unit, help, className = "") {
  const button = element("button", "plain", element("b", "", title), element("small", "", unit));
  button.type = "button";
  explain(button, () => [unit ? `${title} (${unit})` : title, help]);
  const cell = element("th", className, button);
  cell.scope = "col";
  return cell;
}

/** @param {import("./types.js").Figure} percent */
export function meterCell(percent) {
  const meter = element("span", "meter");
  meter.style.width = `${Math.min(percent ?? 0, 100)}%`;
  return element("td", "", format(percent, "percent"), meter);
}

/** @param {import("./types.js").Entry} entry */
function pathCell(entry) {
  if (entry.path.length === 0) return element("td", "left wide", "(outside all events)");
  const names = entry.path.map((name) => shorten(data.names[name], 200));
  const button = nameButton(entry.path[0]);
  explain(button, () => [
    entry.code || (entry.is_cut ? "… > " : "") + [...names].reverse().join(" > "),
    entry.pattern || false,
    entry.margin_s > 0 && `Estimated, to within ${format(entry.margin_s, "seconds")} s`,
  ]);
  const callers = element(
    "span",
    "name callers",
    [entry.file && `of ${shorten(entry.file, 200)}`, ...names.slice(1).map((name) => `‹ ${name}`)]
      .filter(Boolean)
      .join(" "),
  );
  return element("td", "left wide", element("div", "path", button, callers));
}

/**
 * @param {string} title
 * @param {import("./types.js").Entry[]} entries
 * @param {[string, string, string][]} columns The headings of the share, the time and the rank.
 * @param {string} remark
 */
function showList(title, entries, columns, remark = "") {
  const named = entries.filter((entry) => entry.hidden === 0).slice(0, SHOWN_ENTRIES);
  if (named.length === 0 && !remark) return;
  const rows = named.map((entry) =>
    element(
      "tr",
      "",
      meterCell(entry.percent),
      element("td", "", format(entry.time_s, "seconds")),
      element("td", "", entry.thread === undefined ? String(entry.rank) : `${entry.rank}.${entry.thread}`),
      pathCell(entry),
    ),
  );
  const head = element(
    "tr",
    "",
    ...columns.map((column) => heading(...column)),
    heading(
      data.measured ? "Code" : "Event",
      "‹ its callers",
      "The call path, from the inside out. Choose an event to highlight it in all views.",
      "left",
    ),
  );
  const more = entries.length > named.length ? "The command spur waits lists the rest. " : "";
  const table = element("table", "", element("thead", "", head), element("tbody", "", ...rows));
  byId("findings").append(element("div", "", element("h3", "", title), table, element("p", "hint", more + remark)));
}

/**
 * @param {number[]} order
 * @param {boolean} isHybrid
 */
function efficiencyTable(order, isHybrid) {
  const factors = order.map((k) => (isHybrid && k === 0 ? HYBRID_PARALLEL : FACTORS[k]));
  const head = element(
    "tr",
    "",
    heading("Stage", "", `The whole ${SCOPE}, and its longest stages.`, "left"),
    ...factors.map(([title, help]) => heading(title, "%", help)),
  );
  const rows = data.efficiencies.map(({ name, percents }) =>
    element(
      "tr",
      "",
      element("th", "left name", shorten(data.names[name], 200)),
      ...order.map((k) => meterCell(percents[k])),
    ),
  );
  return element("table", "", element("thead", "", head), element("tbody", "", ...rows));
}

function showEfficiencies() {
  const isHybrid = data.efficiencies[0].has_threads;
  const [first, ...others] = isHybrid ? HYBRID_TABLES : [[0, 1, 2, 3, 4]];
  const orders = [data.io_files.length > 0 ? [...first, IO_FACTOR] : first, ...others];
  byId("efficiencies").append(...orders.map((order) => efficiencyTable(order, isHybrid)));
}

function showHelpers() {
  if (!data.helpers.text) return;
  const head = element(
    "tr",
    "",
    heading("Calls", "sum", "How often it began, on all helpers."),
    heading("Time", "sum, s", "The time with all that it calls, added up over the helpers."),
    heading("Time", "max, s", "The same on the helper that has the most."),
    heading("Event", "", "The longest ones. The command spur summary lists them all.", "left"),
  );
  const rows = data.helpers.rows.map((row) =>
    element(
      "tr",
      "",
      element("td", "", format(row.calls, "count")),
      element("td", "", format(row.sum_s, "seconds")),
      element("td", "", format(row.max_s, "seconds")),
      element("td", "left wide", element("div", "path", element("span", "name", shorten(data.names[row.name], 200)))),
    ),
  );
  const table = element("table", "", element("thead", "", head), element("tbody", "", ...rows));
  const part = element("div", "", element("h3", "", "Helpers"), table, element("p", "hint", data.helpers.text));
  part.id = "helpers";
  byId("findings").append(part);
}

export function showFindings() {
  const summed = `sum, ${data.run.time_unit}`;
  showEfficiencies();
  showList(
    "What caused the waiting",
    data.causes,
    [
      ["Share", "% of sync", "Its part of all waiting."],
      ["Cost", summed, "The waiting of all ranks that came from this rank spending more time here than they did."],
      ["Rank", "", "The rank that made the others wait. Where those were its own threads, also the thread."],
    ],
    data.unexplained_percent ? `${format(data.unexplained_percent, "percent")}% has no known cause.` : "",
  );
  showList("Where ranks waited", data.waits, [
    ["Share", "% of sync", "Its part of all waiting."],
    ["Time", summed, "The waiting in this call, added up over ranks."],
    ["Rank", "", "The rank that waited longest."],
  ]);
  showList("What ran while other threads had no work", data.idle_causes, [
    ["Share", "%", "Its part of all the time in which threads had no work."],
    ["Cost", summed, "The time in which other threads had no work, while the one that could give them some was here."],
    ["Rank", "", "The rank that has the most of it."],
  ]);
  showList("On the critical path", data.critical_path, [
    ["Share", "% of path", `The critical path is the chain of work that set the length of the ${SCOPE}.`],
    ["Time", "s", "The event's own time on that chain."],
    ["Rank", "", "The rank that has the most of it."],
  ]);
  showHelpers();
}
