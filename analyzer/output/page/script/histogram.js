// How long the single calls of one row took.
import { Chart } from "./chart.js";
import { choose, chosen, onChoice } from "./choice.js";
import { cellOf, data, secondsOf, stages, unpack } from "./data.js";
import { byId, menu, note } from "./dom.js";
import { counted, format, share, shorten } from "./format.js";
import { colour } from "./theme.js";

const choices = stages.flatMap((stage) =>
  [...stage.events, stage.row]
    .filter((row) => row.call_s[0] !== null)
    .map((row) => {
      const place =
        row === stage.row ? " (stage)" : stages.length > 1 ? ` · ${shorten(data.names[stage.row.name], 30)}` : "";
      return { row, label: shorten(data.names[row.name], 60) + place };
    }),
);
const rowMenu = menu(
  "histogram-row",
  choices.map(({ label }) => label),
  () => choose(choices[rowMenu.selectedIndex].row.name),
);

/** @type {Chart} */
let chart;
/** @type {number[]} */
let edges = [];
/** @type {number[]} */
let counts = [];

/** @param {number} bar */
function edgeOf(bar) {
  return format(secondsOf(edges[bar]), "duration");
}

function total() {
  return counts.reduce((sum, count) => sum + count, 0);
}

/** The bins are not all as wide, which would show as peaks that are not there. */
function evenedCounts() {
  const widths = counts.map((_, bar) => Math.log((edges[bar + 1] + 1) / (edges[bar] + 1)));
  const mean = widths.reduce((sum, width) => sum + width, 0) / widths.length;
  return counts.map((count, bar) => (count * mean) / widths[bar]);
}

function paint() {
  const heights = evenedCounts();
  const scale = chart.drawLevels(Math.max(...heights, 1), (count) => format(count, "count"), 1);
  const isChosen = choices[rowMenu.selectedIndex].row.name === chosen();
  heights.forEach((count, bar) => {
    const [x, y, width, height] = chart.cell(bar, 0);
    // A lone slow call is what people look for, so it must not vanish.
    const length = count > 0 ? Math.max(count * scale, 2) : 0;
    chart.box(colour(isChosen ? "chosen" : "compute"), x, y + height - length, width, length);
  });
  chart.label("calls, evened out for the widths of the bins", chart.plot.left, 7);
  chart.labelColumns(edgeOf, "time of one call, on a roughly logarithmic scale", 0);
}

function change() {
  const { row } = choices[rowMenu.selectedIndex];
  const numbers = [...unpack(row.histogram)];
  edges = numbers.filter((_, at) => at % 2 === 0);
  counts = numbers.filter((_, at) => at % 2 === 1);
  byId("histogram-canvas").hidden = counts.length === 0;
  note(
    "histogram-note",
    `${counted(total(), "call")}, of all ranks together.`,
    row.has_folds && "Calls that were folded are not in it.",
    row.is_throttled && "Calls that were throttled are not in it.",
  );
  const [least, median, high, most] = row.call_s.map((seconds) => format(seconds, "duration"));
  byId("histogram-figures").textContent =
    `Shortest ${least}, median ${median}, 95th percentile ${high}, longest ${most}. The middle two are within 3.2%.`;
  chart.update();
}

/** Of an event in several stages, its longest row is shown unless another is already. */
function followChoice() {
  const own = choices.filter(({ row }) => row.name === chosen());
  own.sort((a, b) => (cellOf(b.row, "mean_s") ?? 0) - (cellOf(a.row, "mean_s") ?? 0));
  if (own.length > 0 && !own.includes(choices[rowMenu.selectedIndex])) rowMenu.selectedIndex = choices.indexOf(own[0]);
  change();
}

export function showHistogram() {
  byId("histogram").hidden = choices.length === 0;
  if (choices.length === 0) return;
  rowMenu.selectedIndex = Math.max(
    choices.findIndex(({ row }) => (cellOf(row, "count") ?? 0) >= 10),
    0,
  );
  chart = new Chart("histogram-canvas", {
    layOut: (width) => ({
      left: 70,
      top: 24,
      width: Math.min(width - 90, 80 * counts.length),
      height: 254,
      columns: counts.length,
      rows: 1,
    }),
    paint,
    describe: (bar) => [
      `${edgeOf(bar)} to ${edgeOf(bar + 1)}`,
      `${counted(counts[bar], "call")}, ${share(counts[bar], total())} of all`,
    ],
  });
  onChoice(followChoice);
  change();
}
