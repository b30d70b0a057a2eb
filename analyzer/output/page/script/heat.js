// The heat map of events by rank.
import { Chart, showScale } from "./chart.js";
import { chosen, toggle } from "./choice.js";
import { data, secondsOf, stages, unpack } from "./data.js";
import { byId, menu, note } from "./dom.js";
import { showRankInFlame } from "./flame.js";
import { format, ranksOf, share } from "./format.js";
import { colour } from "./theme.js";

const PARTS = ["Time", "Self time", "Sync (waiting)", ...(data.io_files.length > 0 ? ["File I/O"] : [])];
const ROW_PIXELS = 16;

const { rows, bands } = data.heat;
const ticks = unpack(data.heat.ticks);
const hasBands = bands.length < data.run.ranks;
const partMenu = menu("heat-part", PARTS, change);
const scaleMenu = menu("heat-scale", ["each row's own scale", "one scale"], change);

/** @type {Chart} */
let chart;

/** @param {number} row */
function valuesOf(row) {
  const start = (partMenu.selectedIndex * rows.length + row) * bands.length;
  return ticks.subarray(start, start + bands.length);
}

/** @param {number} value */
function write(value) {
  return `${format(secondsOf(value), "seconds")} ${data.run.time_unit}`;
}

/** @param {number} row */
function titleOf(row) {
  const { name, stage } = rows[row];
  return data.names[name] + (name === stage ? " (stage)" : stages.length > 1 ? ` · ${data.names[stage]}` : "");
}

function largestOfAll() {
  return Math.max(...rows.map((_, row) => Math.max(...valuesOf(row))));
}

function paint() {
  const { left, width } = chart.plot;
  const common = largestOfAll();
  rows.forEach(({ name }, row) => {
    const values = valuesOf(row);
    const largest = Math.max(...values);
    const [, y, , height] = chart.cell(0, row);
    const isChosen = name === chosen();
    if (isChosen) chart.box(colour("chosen-soft"), 0, y, chart.width, height);
    chart.label(titleOf(row), left - 8, y + height / 2, {
      align: "right",
      room: left - 12,
      variable: isChosen ? "chosen" : "text",
    });
    chart.label(write(largest), left + width + 8, y + height / 2);
    // Where bands share a pixel, the largest is drawn last.
    for (const [band, value] of [...values.entries()].sort((a, b) => a[1] - b[1])) {
      const level = value / (scaleMenu.selectedIndex ? common : largest);
      if (value) chart.shade(band, row, level, () => format(secondsOf(value), "duration"));
      else chart.box(colour("band"), ...chart.cell(band, row));
    }
    if (isChosen) for (const edge of [y - 1, y + height - 1]) chart.box(colour("chosen"), 0, edge, chart.width, 2);
  });
  chart.label("largest", left + width + 8, 7);
  chart.labelColumns((band) => String(bands[band].first), "rank");
}

function change() {
  note(
    "heat-note",
    `${PARTS[partMenu.selectedIndex]} in ${data.run.time_unit}, ${hasBands ? "the largest in each band of ranks" : "of each rank"}.`,
    "These are the longest rows of the table.",
    hasBands ? "A slow rank shows, but a fast one does not." : "One of even colour is balanced.",
    data.single_ranks.length === data.run.ranks && "A click shows that rank's flame graph.",
  );
  showScale("heat-legend", scaleMenu.selectedIndex ? write(largestOfAll()) : "the row's largest");
  chart.update();
}

export function showHeat() {
  byId("heat").hidden = rows.length === 0;
  if (rows.length === 0) return;
  chart = new Chart("heat-canvas", {
    layOut(width) {
      const left = Math.min(260, width / 3);
      const room = Math.min(width - left - 130, 240 * bands.length);
      return { left, top: 16, width: room, height: ROW_PIXELS * rows.length, columns: bands.length, rows: rows.length };
    },
    paint,
    describe: (band, row) => [
      titleOf(row),
      `${PARTS[partMenu.selectedIndex]}: ${write(valuesOf(row)[band])}, ${hasBands ? "the largest of" : "on"} ${ranksOf(bands[band])}`,
      valuesOf(row)[band] > 0 && `${share(valuesOf(row)[band], Math.max(...valuesOf(row)))} of the row's largest`,
    ],
    activate(band, row) {
      toggle(rows[row].name);
      if (!hasBands) showRankInFlame(bands[band].first);
    },
  });
  change();
}
