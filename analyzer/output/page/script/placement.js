// What is wrong with the placement, and where each rank ran.
import { data } from "./data.js";
import { byId, element } from "./dom.js";
import { heading } from "./findings.js";
import { format, shorten } from "./format.js";

/** @type {[string, string, string, import("./types.js").Style][]} In the order of a row's figures. */
const COLUMNS = [
  ["Threads", "", "Its own, without those that MPI and the like keep for themselves.", "count"],
  ["Memory", "peak", "The most that was resident at one time.", "bytes"],
  ["Time", "sum", "The lives of its threads. It is the sum of the next three.", "duration"],
  ["Ran", "sum", "CPU time.", "duration"],
  ["No core", "sum", "Threads could have run, but waited for a core.", "duration"],
  ["Blocked", "sum", "Threads slept, or waited for a file, a pipe, a lock or the like.", "duration"],
  ["Spinning", "estimate", "The CPU time inside MPI and the thread runtimes, which also moves data.", "duration"],
  ["Compute", "sum", "The time outside MPI, I/O and the thread runtimes. The next three divide it.", "duration"],
  ["Ran", "%, estimate", "The part of the compute that was on a core.", "rough"],
  ["No core", "%, estimate", "The part of the compute that waited for a core.", "rough"],
  ["Blocked", "%, estimate", "The part of the compute that was blocked.", "rough"],
];

export function showPlacement() {
  const { ranks, hidden } = data.placement;
  byId("placement").hidden = ranks.length === 0;
  const head = element(
    "tr",
    "",
    heading("Rank", "", "Its number."),
    heading("Host", "", "Where it ran.", "left"),
    heading("CPUs", "affinity", "Those that any of its threads may use.", "left"),
    ...COLUMNS.map(([title, unit, help]) => heading(title, unit, help)),
  );
  const rows = ranks.map((row) =>
    element(
      "tr",
      "",
      element("td", "", String(row.rank)),
      element("td", "left", shorten(row.host, 60)),
      element("td", "left", shorten(row.cpus, 40)),
      ...COLUMNS.map((column, k) => element("td", "", format(row.figures[k], column[3]))),
    ),
  );
  byId("placement-rows").append(element("thead", "", head), element("tbody", "", ...rows));
  byId("placement-note").textContent =
    `${hidden ? `${hidden} more ranks lost less time. ` : ""}The command spur placement has each host and thread.`;
}
