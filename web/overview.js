// The strip that shows the whole trace: its density of events, its losses, and the part that is in sight.

import { beginFrame, drawLosses, drawMatches, extentOf } from "./canvas.js";
import { theme } from "./colors.js";
import { byId, clamp, drag, find, oncePerFrame } from "./dom.js";
import { formatDuration } from "./format.js";
import { on, state, toInterval, toOffset } from "./state.js";
import { setView, showAll, span, whole } from "./viewport.js";

/** @import {Context} from "./canvas.js" */

const HEIGHT = 43;
const BAR_PITCH = 5;
const canvas = find("overview-canvas", HTMLCanvasElement);

/** @param {number} offset */
function place(offset) {
    const { begin, end } = whole();
    return ((offset - begin) / (end - begin)) * state.width;
}

/** @param {PointerEvent} event */
function offsetAt(event) {
    const { begin, end } = whole();
    return begin + ((event.clientX - canvas.getBoundingClientRect().left) / state.width) * (end - begin);
}

/** The events under each bar. A bin is shared among the bars that it overlaps, so that no pattern appears. */
function countByBar() {
    const bars = new Float64Array(Math.ceil(state.width / BAR_PITCH));
    const { overview } = state;
    if (!overview?.begin) return bars;
    const first = toOffset(overview.begin);
    /** @param {number} bin */
    const edge = (bin) => place(clamp(first + bin * 2 ** overview.zoom, 0, state.length + 1)) / BAR_PITCH;
    overview.counts.forEach((count, bin) => {
        const [left, right] = [edge(bin), edge(bin + 1)];
        for (let bar = Math.floor(left); count && bar < right && left < right; bar++)
            bars[bar] += (count * (Math.min(right, bar + 1) - Math.max(left, bar))) / (right - left);
    });
    return bars;
}

/** @param {Context} context */
function drawDensity(context) {
    const bars = countByBar();
    const most = Math.max(...bars);
    context.fillStyle = theme.accent;
    context.globalAlpha = 0.55;
    bars.forEach((count, bar) => {
        // The square root keeps quiet times visible beside a burst.
        const height = Math.ceil(Math.sqrt(count / most) * (HEIGHT - 8));
        if (count) context.fillRect(bar * BAR_PITCH, HEIGHT - height, BAR_PITCH - 1, height);
    });
    context.globalAlpha = 1;
}

function draw() {
    const context = beginFrame(canvas, HEIGHT);
    if (!state.status?.begin) return;
    drawDensity(context);
    drawLosses(context, 0, HEIGHT, place);
    drawMatches(context, 0, place);
    for (const mark of state.marks) context.fillRect(extentOf(toInterval(mark), place).left, 0, 1, HEIGHT);
    const { left, width } = extentOf(state.view, place);
    context.fillStyle = theme.veil;
    context.fillRect(0, 0, left, HEIGHT);
    context.fillRect(left + width, 0, state.width, HEIGHT);
    const isPart = span() < state.length;
    context.strokeStyle = theme.accent;
    context.lineWidth = 2;
    if (isPart) context.strokeRect(left, 1, width, HEIGHT - 2);
    const all = formatDuration(state.length);
    byId("extent").textContent = isPart
        ? `Showing ${formatDuration(span(), 3)} of ${all}`
        : `Showing all ${all}`;
}

/**
 * A drag moves the part in sight if it starts there, and else picks a new part.
 * @param {PointerEvent} press
 */
function onPress(press) {
    const start = offsetAt(press);
    const { begin, end } = state.view;
    const moves = start > begin && start < end && span() < state.length;
    drag(
        canvas,
        press,
        (event) => {
            const now = offsetAt(event);
            if (moves) setView(begin + now - start, end + now - start);
            else setView(Math.min(start, now), Math.max(start, now));
        },
        (hasMoved) => hasMoved || setView(start - span() / 2, start + span() / 2),
    );
}

export function startOverview() {
    on(["status", "view", "marks", "theme"], oncePerFrame(draw));
    canvas.addEventListener("pointerdown", onPress);
    canvas.addEventListener("dblclick", showAll);
}
