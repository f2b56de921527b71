// Starts the page's parts.

import { startAddress } from "./address.js";
import { isAbort, messageOf } from "./api.js";
import { startTheme } from "./colors.js";
import { byId } from "./dom.js";
import { startDrawer } from "./drawer.js";
import { startFinder } from "./finder.js";
import { showAlert, startHeader } from "./header.js";
import { startKeys } from "./keys.js";
import { startOverview } from "./overview.js";
import { eventsPanel } from "./panel-events.js";
import { noticesPanel } from "./panel-notices.js";
import { pathPanel } from "./panel-path.js";
import { searchPanel } from "./panel-search.js";
import { selectionPanel } from "./panel-selection.js";
import { sqlPanel } from "./panel-sql.js";
import { statisticsPanels } from "./panel-statistics.js";
import { startPointer } from "./pointer.js";
import { startTimeline } from "./timeline.js";
import { watch } from "./watch.js";

/**
 * A failure that nothing caught is shown, unless another is: the first is likely its cause.
 * @param {unknown} error
 */
function report(error) {
    if (byId("alert").hidden) showAlert(messageOf(error));
}

addEventListener("error", (event) => event.error && report(event.error));
addEventListener("unhandledrejection", (event) =>
    isAbort(event.reason) ? event.preventDefault() : report(event.reason),
);
byId("alert").onclick = () => showAlert("");

startTheme();
startHeader();
startOverview();
startTimeline();
startPointer();
startKeys();
startFinder();
startDrawer([
    selectionPanel(),
    eventsPanel(),
    ...statisticsPanels(),
    pathPanel(),
    searchPanel(),
    sqlPanel(),
    noticesPanel(),
]);
await watch(startAddress);
// Only a wrong token ends the watch. An address with another token differs only in its fragment, and loads nothing.
addEventListener("hashchange", () => location.reload());
