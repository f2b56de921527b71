// The mouse in the timeline: selecting, panning, zooming and the tooltip.

import { byId, clamp, drag, element } from "./dom.js";
import { openTab } from "./drawer.js";
import { formatCount, formatDuration, formatNumber, formatTime } from "./format.js";
import { fitSelection, select, selectItem } from "./selection.js";
import { on, state, toTime } from "./state.js";
import { piecesOf } from "./tiles.js";
import { hitTest } from "./track-list.js";
import { fromX, pan, span, zoom } from "./viewport.js";

/** @import {Lane} from "./api.js" */

/** How far from an item a click may be. */
const SLACK_PIXELS = 4;
const timeline = byId("timeline");
const tooltip = byId("tooltip");
const line = byId("pointer-line");

/** @type {number | null} */
let pointerX = null;

/** Where keys zoom: at the pointer, or in the middle if that is elsewhere. */
export const zoomCentre = () => pointerX ?? state.width / 2;

/** @param {MouseEvent} event */
function placeOf(event) {
    const { left, top } = byId("canvas").getBoundingClientRect();
    return { x: event.clientX - left, y: event.clientY - top };
}

const slack = () => (span() / state.width) * SLACK_PIXELS;

/**
 * A title and a detail for what a lane shows at a time.
 * @param {Lane} lane
 * @param {number} offset
 */
function describe(lane, offset) {
    const tile = piecesOf(lane.id).find((piece) => offset >= piece.begin && offset < piece.end)?.tile;
    if (!tile) return null;
    if (lane.kind === "counter") {
        const value = tile.columns.findLast((column) => column.begin <= offset)?.last ?? tile.valueBefore;
        return Number.isNaN(value) ? null : [formatNumber(value), ""];
    }
    /** @param {number} name */
    const nameOf = (name) => (lane.kind === "activity" ? "busy" : (state.names[name] ?? ""));
    const slice = tile.slices.find((slice) => offset >= slice.begin && offset <= slice.end);
    if (slice)
        return [
            nameOf(slice.name),
            formatDuration(slice.end - slice.begin) + (slice.isOpen ? ", not ended" : ""),
        ];
    /** @param {{begin: number}} column */
    const distance = (column) => Math.abs(column.begin - offset);
    const [column] = tile.columns
        .filter((near) => distance(near) <= slack())
        .sort((a, b) => distance(a) - distance(b));
    if (!column) return null;
    return [nameOf(column.name), column.count > 1 ? `and ${formatCount(column.count - 1, "other")}` : ""];
}

/** @param {number} offset */
function describeLoss(offset) {
    const isLost = state.losses.some(
        ({ begin, end }) => offset >= begin - slack() && offset <= end + slack(),
    );
    return isLost ? ["Events were lost here.", "Notices says why."] : null;
}

/** @param {PointerEvent} event */
function onMove(event) {
    const { x, y } = placeOf(event);
    pointerX = x >= 0 && x <= state.width ? x : null;
    line.hidden = pointerX === null;
    line.style.left = `${event.clientX}px`;
    const lane = pointerX === null || event.buttons ? undefined : hitTest(y).lane?.lane;
    const words = lane && (describe(lane, fromX(x)) ?? describeLoss(fromX(x)));
    tooltip.hidden = !words;
    if (!words) return;
    tooltip.replaceChildren(
        element("div", {}, element("b", {}, words[0]), ` ${words[1]}`),
        element("div", { className: "hint" }, formatTime(toTime(fromX(x)))),
    );
    tooltip.style.left = `${Math.min(event.clientX + 14, innerWidth - tooltip.offsetWidth - 4)}px`;
    tooltip.style.top = `${Math.min(event.clientY + 14, innerHeight - tooltip.offsetHeight - 4)}px`;
}

/**
 * @param {number} x
 * @param {number} y
 */
async function click(x, y) {
    const lane = hitTest(y).lane?.lane;
    const isFound =
        lane && (await selectItem({ lane: lane.id, time: toTime(fromX(x)), slack: Math.ceil(slack()) }));
    if (!isFound) select(null);
    else if (state.tab !== "events") openTab("selection");
}

/** @param {MouseEvent} event */
async function onDoubleClick(event) {
    const { x, y } = placeOf(event);
    if (x < 0 || x > state.width) return;
    await click(x, y);
    if (state.selection) fitSelection();
}

/** @param {PointerEvent} press */
function dragToPan(press) {
    let last = press.clientX;
    drag(timeline, press, (event) => {
        pan(last - event.clientX);
        last = event.clientX;
    });
}

/**
 * A drag that stays in one track selects only that track.
 * @param {PointerEvent} press
 */
function dragToSelect(press) {
    const start = placeOf(press);
    const anchor = fromX(start.x);
    const track = hitTest(start.y).row?.track.id ?? null;
    /** @param {PointerEvent} event */
    const extend = (event) => {
        const { x, y } = placeOf(event);
        const [begin, end] = [anchor, fromX(x)]
            .sort((a, b) => a - b)
            .map((at) => toTime(clamp(at, 0, state.length)));
        select({ begin, end, track: hitTest(y).row?.track.id === track ? track : null });
    };
    drag(timeline, press, extend, (hasMoved) => hasMoved || click(start.x, start.y));
}

/** @param {PointerEvent} press */
function onPress(press) {
    const { x } = placeOf(press);
    if (x < 0 || x > state.width || press.button > 1) return;
    if (press.shiftKey || press.button === 1) dragToPan(press);
    else dragToSelect(press);
}

/** @param {WheelEvent} event */
function onWheel(event) {
    const sideways = event.shiftKey ? event.deltaX || event.deltaY : event.deltaX;
    if (event.ctrlKey || event.metaKey) {
        zoom(Math.exp(clamp(event.deltaY, -50, 50) / 120), clamp(placeOf(event).x, 0, state.width));
    } else if (event.shiftKey || Math.abs(sideways) > Math.abs(event.deltaY)) {
        pan(sideways);
    } else {
        return;
    }
    event.preventDefault();
}

export function startPointer() {
    timeline.addEventListener("pointerdown", onPress);
    timeline.addEventListener("dblclick", onDoubleClick);
    timeline.addEventListener("pointermove", onMove);
    timeline.addEventListener("wheel", onWheel, { passive: false });
    timeline.addEventListener("pointerleave", () => {
        pointerX = null;
        tooltip.hidden = line.hidden = true;
    });
    on(["view"], () => (tooltip.hidden = true));
}
