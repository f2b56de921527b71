// The ruler, and the grid under the lanes.

import { drawMatches, extentOf } from "./canvas.js";
import { theme } from "./colors.js";
import { byId, clamp } from "./dom.js";
import { formatDuration, formatTime } from "./format.js";
import { state, toInterval, toTime } from "./state.js";
import { span, toX } from "./viewport.js";

/** @import {Context} from "./canvas.js" */
/** @import {Times} from "./state.js" */

export const RULER_HEIGHT = 26;
const LEAST_TICK_PIXELS = 90;

/**
 * The label that gives a range's duration on the ruler; null for a moment, and for a range out of sight.
 * @param {Context} context
 * @param {Times | null} times
 */
export function badgeOf(context, times) {
    if (!times || times.begin === times.end) return null;
    const { left, width } = extentOf(toInterval(times));
    if (left + width < 0 || left > state.width) return null;
    const text = formatDuration(Number(times.end - times.begin));
    const room = context.measureText(text).width + 12;
    return { text, room, x: clamp(left + (width - room) / 2, 0, state.width - room) };
}

/**
 * The first tick's time stands beside the ruler, and the others count from it.
 * @param {Context} context
 * @param {number} height
 */
export function drawRuler(context, height) {
    const least = Math.max(1, (span() / state.width) * LEAST_TICK_PIXELS);
    const power = 10 ** Math.floor(Math.log10(least));
    const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
    const first = Math.max(0, Math.ceil(state.view.begin / step) * step);
    const count = Math.floor((state.view.end - first) / step);
    const badges = [state.selection, ...state.marks].flatMap((times) => badgeOf(context, times) ?? []);
    for (let i = 0; i <= count; i++) {
        const x = Math.round(toX(first + i * step));
        context.fillStyle = theme.grid;
        context.fillRect(x, RULER_HEIGHT, 1, height);
        context.fillStyle = theme.line;
        context.fillRect(x, 5, 1, RULER_HEIGHT - 5);
        context.fillStyle = theme.faint;
        const label = i ? `+${formatDuration(i * step)}` : "+0";
        const right = x + 4 + context.measureText(label).width;
        if (right < state.width && !badges.some((badge) => badge.x < right && badge.x + badge.room > x))
            context.fillText(label, x + 4, RULER_HEIGHT / 2);
    }
    drawMatches(context, RULER_HEIGHT - 7);
    byId("view-start").textContent = `From ${formatTime(toTime(first))}`;
}
