// Draws the timeline whenever something in it changes.

import { beginFrame, drawLosses } from "./canvas.js";
import { theme } from "./colors.js";
import { byId, find, oncePerFrame } from "./dom.js";
import { drawLane } from "./draw-lanes.js";
import { drawHighlights, drawOverlay, drawPath } from "./draw-overlay.js";
import { drawRuler } from "./draw-ruler.js";
import { announce, on, state } from "./state.js";
import { fetchMissing } from "./tiles.js";
import { lists, mainList, pinnedList } from "./track-list.js";
import { listPins, listTracks } from "./tree.js";

/** @import {Context} from "./canvas.js" */
/** @import {TrackList} from "./track-list.js" */

const timeline = byId("timeline");
const canvas = find("canvas", HTMLCanvasElement);

/**
 * Returns the ids of the lanes in sight.
 * @param {Context} context
 * @param {TrackList} list
 */
function drawList(context, list) {
    const rows = list.rowsInSight();
    const lanes = list.lanesInSight();
    context.save();
    context.beginPath();
    context.rect(0, list.bounds.top, state.width, list.bounds.height);
    context.clip();
    for (const row of rows) {
        context.fillStyle = theme.raised;
        if (row.track.kind === "process") context.fillRect(0, row.top, state.width, row.height);
        context.fillStyle = theme.grid;
        context.fillRect(0, row.top + row.height - 1, state.width, 1);
    }
    // Losses lie behind the items, which stay readable.
    const last = rows.at(-1);
    if (last) drawLosses(context, list.bounds.top, last.top + last.height - list.bounds.top);
    for (const lane of lanes) drawLane(context, lane);
    drawHighlights(context, rows);
    context.restore();
    return lanes.map(({ lane }) => lane.id);
}

function whyEmpty() {
    const { status } = state;
    if (!status || (status.tracks && status.begin !== null)) return "";
    if (status.state === "indexing") return status.is_live ? "Waiting for events…" : "Reading the trace…";
    if (!status.events) return "There are no events to show.";
    return "These events have no times, so they have no place here. The Events tab lists them.";
}

function draw() {
    byId("path-band").hidden = !state.path.length;
    byId("empty").textContent = whyEmpty();
    byId("empty").hidden = !whyEmpty();
    const height = timeline.clientHeight;
    const context = beginFrame(canvas, height);
    if (!state.status?.begin) return void (timeline.ariaBusy = String(state.status?.state !== "complete"));
    drawRuler(context, height);
    drawPath(context);
    const lanes = lists.flatMap((list) => drawList(context, list));
    drawOverlay(context, height);
    for (const list of lists) list.showLabels();
    timeline.ariaBusy = String(!fetchMissing(lanes));
}

export function startTimeline() {
    const drawSoon = oncePerFrame(draw);
    const redraw = () => {
        timeline.ariaBusy = "true";
        drawSoon();
    };
    on(["tree"], () => {
        pinnedList.scroller.hidden = !listPins().length;
        pinnedList.setTracks(listPins());
        mainList.setTracks(listTracks());
    });
    on(["status", "view", "tree", "tiles", "selection", "marks", "theme"], redraw);
    for (const list of lists) list.scroller.addEventListener("scroll", redraw);
    new ResizeObserver(() => {
        state.width = Math.max(1, mainList.scroller.clientWidth - canvas.offsetLeft);
        announce("view");
    }).observe(mainList.scroller);
}
