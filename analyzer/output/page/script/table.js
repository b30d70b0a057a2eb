// The table of stages and events. Events are sorted within their stages.
import { chosen, nameButton, onChoice } from "./choice.js";
import { SCOPE, cellOf, data, stages } from "./data.js";
import { byId, element, note, setTabStop } from "./dom.js";
import { heading } from "./findings.js";
import { counted, format } from "./format.js";
import { splitBar, splitLegend, splitWords } from "./split.js";
import { explain } from "./tooltip.js";

/** @typedef {import("./types.js").Row} Row */
/** @typedef {(row: Row) => number | string} SortKey */

const { rows } = data.table;
const columns = data.table.columns.filter(({ key }) => key === "slowest" || rows.some((row) => cellOf(row, key)));
const search = byId("table-search", HTMLInputElement);
const body = element("tbody");

/** @type {{key: SortKey, descends: boolean}} */
let order = { key: (row) => cellOf(row, "percent") ?? 0, descends: true };

/** @param {Row} row */
function makeLine(row) {
  const button = nameButton(row.name);
  button.tabIndex = -1;
  button.append(row.is_unfinished ? " *" : "", row.is_throttled ? " ~" : "");
  const describe = () => [
    data.names[row.name],
    row.depth === 1 && "A stage. It leaves out the stages inside it, so that stages add up to the total.",
    splitWords(row.split).join(", "),
    row.is_unfinished && "* Still open when the records end, and counted up to there.",
    row.is_throttled && "~ Throttled. All calls are counted, but the time of the later ones is in their callers.",
  ];
  explain(button, describe);
  const name = element("th", "left", button);
  name.scope = "row";
  const bar = element("td", "", splitBar(row.split));
  explain(bar, describe);
  const cells = columns.map(({ key, style }) => {
    const cell = element("td", cellOf(row, key) || key === "slowest" ? "" : "zero", format(cellOf(row, key), style));
    cell.dataset.key = key;
    return cell;
  });
  return element("tr", row.depth < 2 ? "stage" : "event", name, bar, ...cells);
}

const lines = new Map(rows.map((row) => [row, makeLine(row)]));

/**
 * @param {Row} left
 * @param {Row} right
 */
function compare(left, right) {
  const [a, b] = order.descends ? [order.key(right), order.key(left)] : [order.key(left), order.key(right)];
  return typeof a === "string" ? a.localeCompare(String(b), "en", { numeric: true }) : a - Number(b);
}

function fill() {
  const wanted = search.value.trim().toLowerCase();
  /** @param {Row} row */
  const matches = (row) => data.names[row.name].toLowerCase().includes(wanted);
  const shown = rows.slice(0, 1);
  let found = 0;
  for (const stage of [...stages].sort((a, b) => compare(a.row, b.row))) {
    const events = stage.events.filter(matches).sort(compare);
    if (events.length > 0 || matches(stage.row)) shown.push(stage.row, ...events);
    found += events.length;
  }
  body.replaceChildren(...shown.flatMap((row) => lines.get(row) ?? []));
  setTabStop(body, body.querySelector("button"));
  note(
    "table-note",
    wanted ? `${counted(found, "event")} found.` : `Over ${counted(data.run.ranks, "rank")}.`,
    "An event includes the events that it calls. Each heading explains itself, and sorts.",
    data.run.time_unit !== "s" && "A rank's time is the sum of its threads'.",
    data.table.hidden > 0 &&
      `The ${counted(data.table.hidden, "shortest row")} are left out; \`spur summary --all\` has them.`,
    data.run.device_streams > 0 && "Device streams are not on this page; `spur summary` has them.",
  );
}

/**
 * @param {HTMLElement} cell
 * @param {SortKey} key
 * @param {boolean} descendsFirst
 */
function sortable(cell, key, descendsFirst = true) {
  cell.addEventListener("click", () => {
    const before = cell.getAttribute("aria-sort");
    order = { key, descends: before ? before === "ascending" : descendsFirst };
    for (const other of cell.parentElement?.children ?? []) other.removeAttribute("aria-sort");
    cell.setAttribute("aria-sort", order.descends ? "descending" : "ascending");
    fill();
  });
  return cell;
}

function makeHead() {
  const figures = columns.map((column) => {
    const unit = column.unit.replace("%s", data.run.time_unit).replace("%w", SCOPE);
    const cell = heading(column.heading, unit, column.help.replaceAll("%w", SCOPE));
    cell.dataset.key = column.key;
    if (column.key === "percent") cell.setAttribute("aria-sort", "descending");
    return sortable(cell, (row) => cellOf(row, column.key) ?? -1);
  });
  const splitHelp =
    "How the row's time splits over all ranks: compute is outside all recorded calls, sync is waiting for another rank or thread, I/O is in calls on files, idle is a thread without work, and comm is the rest of the calls of MPI and thread runtimes, but for MPI's start-up. It sorts by the share of sync.";
  return element(
    "tr",
    "",
    sortable(
      heading("Event", "", "Choose one to highlight it in all views.", "left"),
      (row) => data.names[row.name],
      false,
    ),
    sortable(heading("Split", "% of row", splitHelp, "left"), (row) => row.split[2] ?? -1),
    ...figures,
  );
}

/** @param {KeyboardEvent} event */
function moveByKey(event) {
  const buttons = [...body.querySelectorAll("button")];
  const at = buttons.findIndex((button) => button === event.target);
  const next = buttons[{ ArrowUp: at - 1, ArrowDown: at + 1, Home: 0, End: buttons.length - 1 }[event.key] ?? -1];
  if (!next) return;
  event.preventDefault();
  setTabStop(body, next);
  next.focus();
}

function markChosen() {
  for (const [row, line] of lines) line.classList.toggle("chosen", row.name === chosen());
  const first = body.querySelector("tr.chosen");
  const window = byId("table-rows").parentElement;
  if (!(first instanceof HTMLElement) || !window || body.contains(document.activeElement)) return;
  if (first.offsetTop < window.scrollTop + 48 || first.offsetTop > window.scrollTop + window.clientHeight - 24)
    window.scrollTop = first.offsetTop - window.clientHeight / 2;
}

export function showTable() {
  byId("table-rows").append(element("thead", "", makeHead()), body);
  byId("table").append(element("p", "hint", ...splitLegend()));
  search.addEventListener("input", fill);
  body.addEventListener("keydown", moveByKey);
  onChoice(markChosen);
  fill();
}
