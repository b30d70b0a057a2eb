// Fills the page, section by section.
import { byId, element } from "./dom.js";
import { showFindings } from "./findings.js";
import { showFlame } from "./flame.js";
import { showHeat } from "./heat.js";
import { showHistogram } from "./histogram.js";
import { showMatrix } from "./matrix.js";
import { showOverview } from "./overview.js";
import { showSteps } from "./steps.js";
import { showTable } from "./table.js";
import { showTimeline } from "./timeline.js";

for (const show of [
  showOverview,
  showFindings,
  showTable,
  showFlame,
  showTimeline,
  showHeat,
  showMatrix,
  showHistogram,
  showSteps,
])
  show();

for (const section of document.querySelectorAll("section"))
  if (!section.hidden)
    byId("sections").appendChild(element("a", "", section.dataset.title ?? "")).href = `#${section.id}`;
