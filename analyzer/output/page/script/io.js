// The findings of `spur io`, and the files with the most time.
import { data } from "./data.js";
import { byId, element, note } from "./dom.js";
import { heading, meterCell } from "./findings.js";
import { format, shorten } from "./format.js";
import { withCode } from "./overview.js";
import { explain } from "./tooltip.js";

/** @param {import("./types.js").FileGroup} file */
function fileRow(file) {
  const name = element("span", "name", shorten(file.label, 200));
  explain(name, () => [shorten(file.path, 400)]);
  const figures = [
    format(file.time_s, "seconds"),
    format(file.bytes_read, "bytes"),
    format(file.bytes_written, "bytes"),
    file.bytes_per_s === null ? "-" : `${format(file.bytes_per_s, "bytes")}/s`,
    format(file.calls, "count"),
    format((100 * file.metadata_s) / file.time_s, "rough"),
    file.ranks.replace(/^ranks? /, ""),
  ];
  return element(
    "tr",
    "",
    meterCell(file.percent),
    ...figures.map((figure) => element("td", "", figure)),
    element("td", "left wide", element("div", "path", name)),
  );
}

export function showIo() {
  if (data.io_files.length === 0) {
    byId("io").hidden = true;
    return;
  }
  note(
    "io-note",
    "The files with the most time, summed over ranks.",
    "A * stands for a number in which files differ. `spur io` also has the call sites and the sizes of operations.",
  );
  byId("io-findings").append(
    ...data.io_findings.map(({ text, advice }) => element("li", "", ...withCode(text), " ", ...withCode(advice))),
  );
  const head = element(
    "tr",
    "",
    heading("Share", "% of I/O", "Its part of all time in file I/O."),
    heading("Time", `sum, ${data.run.time_unit}`, "In the calls on it, without MPI-IO's waits for other ranks."),
    heading("Read", "sum", "The bytes that all ranks read from it."),
    heading("Written", "sum", "The bytes that all ranks wrote to it."),
    heading("Rate", "of one rank", "Its bytes over its time. Not known with transfers that are not blocking."),
    heading("Calls", "sum", "Reads, writes, syncs and calls for metadata."),
    heading("Metadata", "% of time", "In open, close, stat, seek and other calls that move no data."),
    heading("Ranks", "", "Those that took part."),
    heading("File", "", "As much of its path as tells it from the others.", "left"),
  );
  const body = element("tbody", "", ...data.io_files.map(fileRow));
  byId("io-files").append(element("table", "", element("thead", "", head), body));
}
