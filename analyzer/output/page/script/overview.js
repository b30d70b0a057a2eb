// What ran, where and how long; the warnings; and where the time went.
import { data } from "./data.js";
import { byId, element } from "./dom.js";
import { counted, format, shorten } from "./format.js";
import { splitBar, splitLegend, splitWords } from "./split.js";

function showFacts() {
  const { run } = data;
  const moreHosts = run.host_count - run.hosts.length;
  const duration = run.duration_s < 1 ? format(run.duration_s, "duration") : `${run.duration_s.toFixed(3)} s`;
  const facts = [
    [run.selected ? "Whole run" : "Duration", duration],
    ["Ranks", run.job_ranks.toLocaleString("en")],
    ["Threads", run.threads > run.ranks ? run.threads.toLocaleString("en") : ""],
    [run.host_count === 1 ? "Host" : "Hosts", run.hosts.join(", ") + (moreHosts ? ` and ${moreHosts} more` : "")],
    ["Started", run.started],
    ["Trace", run.complete ? "complete" : "INCOMPLETE"],
    ["Failed", run.failure],
  ];
  for (const [label, value] of facts)
    if (value)
      byId("facts").append(element("div", "", element("dt", "", label), element("dd", "", shorten(value, 200))));
  if (run.selected)
    byId("facts").after(
      element(
        "p",
        "",
        element("strong", "", `This page shows only a part of the run of ${duration}: ${shorten(run.selected, 200)}.`),
        " Its times and percentages are of that part. ",
        element("code", "", "spur summary"),
        " covers the whole run.",
      ),
    );
}

/**
 * The sentences have call paths and files between backquotes. Where a name has one too, they are left as they are.
 * @param {string} sentence
 */
export function withCode(sentence) {
  const names = [...data.names, ...data.io_files.map(({ path }) => path), ...data.causes.map(({ file }) => file)];
  if (names.some((name) => name.includes("`"))) return [sentence];
  return sentence.split("`").map((piece, k) => (k % 2 ? element("code", "", shorten(piece, 400)) : piece));
}

export function showOverview() {
  const { run } = data;
  const title = shorten(run.program || run.command.split(" ")[0] || run.trace, 100);
  document.title = `${title} · spur report`;
  byId("title").textContent = title;
  byId("command").textContent = run.command;
  showFacts();
  for (const warning of data.warnings)
    byId("warnings").append(element("p", "warning", element("strong", "", "Warning: "), ...withCode(warning)));
  for (const finding of data.placement.findings)
    byId("warnings").append(element("p", "warning", element("strong", "", "Placement: "), ...withCode(finding)));
  // A selected stage comes first among the stages.
  const total = data.table.rows[run.has_stage ? 1 : 0];
  if (total && total.split[0] !== null)
    byId("shares").append(
      splitBar(total.split),
      ...splitLegend(splitWords(total.split)),
      element("p", "hint", `Of the ${run.selected ? "selected " : ""}time of ${counted(run.ranks, "rank")}, added up.`),
    );
  byId("sentences").append(...data.sentences.map((sentence) => element("li", "", ...withCode(sentence))));
  byId("endings").hidden = data.endings.length === 0;
  byId("endings").textContent = ["Where the ranks were when the records end:", ...data.endings].join("\n");
  byId("footer").textContent =
    `Made by spur ${run.version} from ${run.trace}${run.recorder ? `, which ${run.recorder} recorded` : ""}.`;
}
