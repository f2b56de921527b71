// What is drawn over the lanes: the selection, marks, the wake-up arrow, the critical path and the frontier.

import { extentOf, fitText } from "./canvas.js";
import { paintOfName, paintOfState, theme } from "./colors.js";
import { clamp } from "./dom.js";
import { badgeOf, RULER_HEIGHT } from "./draw-ruler.js";
import { frontier, state, toInterval, toOffset } from "./state.js";
import { layOutLanes, lists } from "./track-list.js";
import { tracks } from "./tree.js";
import { toX } from "./viewport.js";

/** @import {Context} from "./canvas.js" */
/** @import {Times} from "./state.js" */
/** @import {TrackRow} from "./track-list.js" */

/**
 * Outlines the selected item, and underlines the steps of the critical path.
 * @param {Context} context
 * @param {TrackRow[]} rows
 */
export function drawHighlights(context, rows) {
    const { selection, path } = state;
    const byTrack = new Map(rows.map((row) => [row.track.id, row]));
    context.fillStyle = theme.danger;
    for (const step of path) {
        const row = byTrack.get(step.track ?? -1);
        if (!row) continue;
        const { left, width } = extentOf(toInterval(step));
        context.fillRect(left, row.top, width, 3);
    }
    const row = byTrack.get(selection?.track ?? -1);
    const lane = row && layOutLanes(row).find(({ lane }) => lane.id === selection?.item?.lane);
    if (!selection || !lane) return;
    const { left, width } = extentOf(toInterval(selection));
    context.strokeStyle = theme.text;
    context.lineWidth = 2;
    context.strokeRect(left - 1, lane.top, width + 2, lane.height - 1);
}

/**
 * Lines at both ends, and the duration on the ruler.
 * @param {Context} context
 * @param {Times} times
 * @param {string} color
 * @param {number} height
 */
function drawRange(context, times, color, height) {
    const { left, width } = extentOf(toInterval(times));
    if (left + width < 0 || left > state.width) return;
    context.fillStyle = color;
    context.fillRect(left, 0, 1, height);
    const badge = badgeOf(context, times);
    if (!badge) return context.fillRect(left - 3, 0, 7, 7);
    context.fillRect(left + width, 0, 1, height);
    context.fillRect(left, 0, width, 2);
    const { text, room, x } = badge;
    context.fillRect(x, 0, room, RULER_HEIGHT - 6);
    context.fillStyle = theme.ground;
    context.fillText(text, x + 6, RULER_HEIGHT / 2 - 2);
}

/**
 * The height of a track's first lane, or of its folded process, or the edge beyond which it lies.
 * @param {number} id
 */
function heightOfTrack(id) {
    for (const shown of [id, tracks.get(id)?.parent]) {
        for (const list of lists) {
            const row = list.rowOf(shown);
            if (row) return clamp(row.top + 10, list.bounds.top, list.bounds.top + list.bounds.height);
        }
    }
    return null;
}

/** @param {Context} context */
function drawWakeUp(context) {
    const item = state.selection?.item;
    if (!item?.waker) return;
    const x = Math.round(toX(toOffset(item.waker.time)));
    const from = heightOfTrack(item.waker.track);
    const to = heightOfTrack(item.track);
    if (from === null || to === null || x < 0 || x > state.width) return;
    const tail = to - Math.sign(to - from) * 9;
    context.fillStyle = theme.text;
    context.fillRect(x - 1, from, 2, tail - from);
    context.fill(new Path2D(`M${x} ${to}L${x - 5} ${tail}h10z`));
    context.fill(new Path2D(`M${x - 5} ${from}l5 -5l5 5l-5 5z`));
}

/**
 * The band under the ruler, which names the thread of each step.
 * @param {Context} context
 */
export function drawPath(context) {
    for (const step of state.path) {
        const { left, width } = extentOf(toInterval(step));
        if (left + width < 0 || left > state.width) continue;
        const x = Math.max(left, 0);
        context.fillStyle = paintOfName(step.name).css;
        context.fillRect(left, RULER_HEIGHT + 2, width > 4 ? width - 1 : width, 17);
        context.fillStyle = paintOfState(step.state).css;
        context.fillRect(left, RULER_HEIGHT + 20, width, 3);
        context.fillStyle = theme.ink;
        if (width > 28)
            fitText(
                context,
                width > 140 ? `${step.name}: ${step.state}` : step.name,
                x + 4,
                RULER_HEIGHT + 11,
                left + width - x - 7,
            );
    }
}

/**
 * @param {Context} context
 * @param {number} height
 */
function drawFrontier(context, height) {
    const left = Math.max(0, toX(frontier()));
    if (left >= state.width || state.status?.is_live) return;
    context.fillStyle = theme.veil;
    context.fillRect(left, RULER_HEIGHT, state.width - left, height);
    context.fillStyle = theme.faint;
    const text = "Not indexed yet. The Events tab can already read this time.";
    fitText(
        context,
        state.status?.error ? "Not indexed" : text,
        left + 12,
        height / 2,
        state.width - left - 24,
    );
}

/**
 * @param {Context} context
 * @param {number} height
 */
export function drawOverlay(context, height) {
    const { selection } = state;
    drawFrontier(context, height);
    if (selection && !selection.item) {
        const { left, width } = extentOf(toInterval(selection));
        context.fillStyle = theme.tint;
        context.fillRect(left, 0, width, height);
    }
    if (selection) drawRange(context, selection, theme.accent, selection.item ? RULER_HEIGHT : height);
    for (const mark of state.marks) drawRange(context, mark, theme.mark, height);
    drawWakeUp(context);
}
