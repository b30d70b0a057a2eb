// Fills the page, section by section. The figures are the analyzer's: the script only divides sums by the number of
// ranks or by each other, and adds up what lies under a pixel.
import { byId, element } from "./dom.js";
import { showFindings } from "./findings.js";
import { showFlame } from "./flame.js";
import { showHeat } from "./heat.js";
import { showHistogram } from "./histogram.js";
import { showIo } from "./io.js";
import { showMatrix } from "./matrix.js";
import { showOverview } from "./overview.js";
import { showPlacement } from "./placement.js";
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
  showIo,
  showSteps,
  showPlacement,
])
  show();

for (const section of document.querySelectorAll("section"))
  if (!section.hidden)
    byId("sections").appendChild(element("a", "", section.dataset.title ?? "")).href = `#${section.id}`;
