// The time of each step, and the parts that the top events took.
import { Chart } from "./chart.js";
import { chosen, nameButton } from "./choice.js";
import { data, unpack } from "./data.js";
import { byId, legendKey, note } from "./dom.js";
import { counted, format, shorten } from "./format.js";
import { colour } from "./theme.js";

/** The series of analyzer/result/steps.h. The events follow them. */
const [TIME, SLOWEST, MPI, IO, OTHER, FIRST_EVENT] = [0, 1, 2, 3, 4, 5];

const { first, count, per_bar: perBar, names } = data.steps;
const ns = unpack(data.steps.ns);
const barCount = Math.ceil(count / perBar);
const COLOURS = 6;

/**
 * @param {number} bar
 * @param {number[]} places Of the series to be added up.
 */
function secondsIn(bar, places) {
  return places.reduce((sum, at) => sum + ns[bar * (FIRST_EVENT + names.length) + at], 0) / 1e9;
}

/** @param {number[]} places */
function barsOf(places) {
  return Array.from({ length: barCount }, (_, bar) => secondsIn(bar, places));
}

const events = names
  .map((name, k) => ({ name, places: [FIRST_EVENT + k], sum: barsOf([FIRST_EVENT + k]).reduce((a, b) => a + b, 0) }))
  .filter(({ sum }) => sum > 0)
  .sort((a, b) => b.sum - a.sum);
const series = [
  ...events.slice(0, COLOURS).map((event, k) => ({ ...event, variable: `series-${k}` })),
  { name: null, places: [OTHER, ...events.slice(COLOURS).flatMap(({ places }) => places)], variable: "other" },
];

/** @param {Chart} chart */
function paint(chart) {
  const sums = barsOf(series.flatMap(({ places }) => places));
  const scale = chart.drawLevels(Math.max(...sums), (seconds) => format(seconds, "duration"), 1e-9);
  const highlights = chosen() !== null && series.some(({ name }) => name === chosen());
  for (let bar = 0; bar < barCount; bar++) {
    const [x, y, width, height] = chart.cell(bar, 0);
    let top = y + height;
    for (const { name, places, variable } of series) {
      const length = secondsIn(bar, places) * scale;
      chart.pen.globalAlpha = !highlights || name === chosen() ? 1 : 0.2;
      chart.box(colour(variable), x, (top -= length), width, length);
    }
  }
  chart.pen.globalAlpha = 1;
  chart.labelColumns((bar) => String(first + bar * perBar), "step");
}

/** @param {number} bar */
function describe(bar) {
  /** @param {number[]} places */
  const write = (...places) => format(secondsIn(bar, places), "duration");
  const from = first + bar * perBar;
  const to = Math.min(from + perBar, first + count) - 1;
  return [
    from === to ? `Step ${from}` : `Steps ${from}–${to}, their mean`,
    `${write(TIME)} in the mean over ranks, and ${write(SLOWEST)} on the slowest`,
    `In MPI: ${write(MPI)}`,
    secondsIn(bar, [IO]) > 0 && `In file I/O: ${write(IO)}`,
    ...series.map(
      ({ name, places }) => `${name === null ? "all else" : shorten(data.names[name], 60)}: ${write(...places)}`,
    ),
  ];
}

export function showSteps() {
  if (count === 0) {
    const where = data.run.selected ? "The selected part has no whole step." : "The program marked no steps.";
    note("steps-note", where, "OpenFOAM's time steps are marked by themselves; other programs call spur_step().");
    byId("steps-canvas").hidden = true;
    return;
  }
  note(
    "steps-note",
    `Self time of the largest events in ${counted(count, "step")}, mean over ${counted(data.run.ranks, "rank")}.`,
    perBar > 1 && `Each bar is the mean of ${perBar} steps.`,
    data.run.time_unit !== "s" && "A rank's time is the sum of its threads'.",
    data.run.has_stage && "Steps are shown whole, but the events are those of the selected stage.",
  );
  byId("steps-legend").append(
    ...series.map(({ name, variable }) => legendKey(variable, name === null ? "all else" : nameButton(name))),
  );
  new Chart("steps-canvas", {
    layOut: (width) => ({
      left: 70,
      top: 10,
      width: Math.min(width - 90, 60 * barCount),
      height: 220,
      columns: barCount,
      rows: 1,
    }),
    paint,
    describe,
  });
}
