// Who sent how much to whom.
import { Chart, showScale } from "./chart.js";
import { data, unpack } from "./data.js";
import { byId, menu, note } from "./dom.js";
import { counted, format, ranksOf, roundUp } from "./format.js";
import { colour } from "./theme.js";

const { size, band_ranks: bandRanks } = data.matrix;
const cells = unpack(data.matrix.cells);
const partMenu = menu("matrix-part", ["Bytes", "Messages"], change);

/** @type {Chart} */
let chart;
let largest = 0;

/** @param {number} band */
function ranksIn(band) {
  return ranksOf({ first: band * bandRanks, last: Math.min((band + 1) * bandRanks, data.run.peers) - 1 });
}

function paint() {
  const { left, top, height } = chart.plot;
  const stride = Math.max(roundUp((16 * size) / height), 1);
  chart.box(colour("band"), left, top, height, height);
  for (let from = 0; from < size; from++) {
    if (from % stride === 0)
      chart.label(String(from * bandRanks), left - 8, top + ((from + 0.5) * height) / size, { align: "right" });
    for (let to = 0; to < size; to++) {
      const at = 2 * (from * size + to);
      const value = cells[at + partMenu.selectedIndex];
      if (cells[at + 1] > 0)
        chart.shade(to, from, value / (largest || 1), () => format(value, partMenu.selectedIndex ? "count" : "bytes"));
    }
  }
  chart.label("from rank", left - 8, 7, { align: "right" });
  chart.labelColumns((band) => String(band * bandRanks), "to rank");
}

function change() {
  const ofBytes = partMenu.selectedIndex === 0;
  largest = cells.reduce((most, value, at) => (at % 2 === partMenu.selectedIndex ? Math.max(most, value) : most), 0);
  note(
    "matrix-note",
    `${ofBytes ? "Bytes" : "Messages"} sent, summed for each pair of ${bandRanks > 1 ? `bands of ${bandRanks} ranks` : "ranks"}.`,
    "Collectives are not in it.",
  );
  showScale("matrix-legend", ofBytes ? format(largest, "bytes") : counted(largest, "message"));
  chart.update();
}

export function showMatrix() {
  if (size === 0) {
    note("matrix-note", `No point-to-point message was sent${data.run.selected ? " in the selected part" : ""}.`);
    byId("matrix-canvas").hidden = partMenu.disabled = true;
    return;
  }
  chart = new Chart("matrix-canvas", {
    layOut(width) {
      const side = Math.min(width - 80, size > 32 ? 384 : 260);
      return { left: 70, top: 18, width: side, height: side, columns: size, rows: size };
    },
    paint,
    describe(to, from) {
      const [bytes, messages] = cells.subarray(2 * (from * size + to));
      return [
        `From ${ranksIn(from)} to ${ranksIn(to)}`,
        counted(messages, "message") + (bytes ? `, ${format(bytes, "bytes")}` : ""),
        bytes > 0 && `${format(bytes / messages, "bytes")} in the mean`,
      ];
    },
  });
  change();
}
