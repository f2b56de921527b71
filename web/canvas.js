// Drawing that the overview, the ruler and the lanes share. Units are CSS pixels.

import { theme } from "./colors.js";
import { clamp } from "./dom.js";
import { state } from "./state.js";
import { toX } from "./viewport.js";

/** @import {Interval} from "./state.js" */
/** @typedef {CanvasRenderingContext2D} Context */

/**
 * @param {HTMLCanvasElement} canvas
 * @param {CanvasRenderingContext2DSettings} [settings]
 */
export function contextOf(canvas, settings) {
    const context = canvas.getContext("2d", settings);
    if (!context) throw new Error("The browser cannot draw on a canvas.");
    return context;
}

/**
 * Sizes and clears a canvas.
 * @param {HTMLCanvasElement} canvas
 * @param {number} height
 */
export function beginFrame(canvas, height) {
    const pixels = {
        width: Math.round(state.width * devicePixelRatio),
        height: Math.round(height * devicePixelRatio),
    };
    if (canvas.width !== pixels.width || canvas.height !== pixels.height) Object.assign(canvas, pixels);
    Object.assign(canvas.style, { width: `${state.width}px`, height: `${height}px` });
    const context = contextOf(canvas);
    context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    context.imageSmoothingEnabled = false;
    context.font = `11px ${theme.sans}`;
    context.textBaseline = "middle";
    context.fillStyle = theme.ground;
    context.fillRect(0, 0, state.width, height);
    return context;
}

/**
 * Where an interval is drawn: at least a pixel wide, and cut just outside the canvas, which is inexact with
 * large coordinates.
 * @param {Interval} interval
 */
export function extentOf({ begin, end }, place = toX) {
    const left = Math.round(clamp(place(begin), -9, state.width + 9));
    return { left, width: Math.max(1, Math.round(clamp(place(end), -9, state.width + 9)) - left) };
}

const MOST_MEASURED_TEXTS = 10000;
/** @type {Map<string, number>} */
const textWidths = new Map();

/**
 * Every canvas has the same font, and the same few names come in every frame.
 * @param {Context} context
 * @param {string} text
 */
export function widthOf(context, text) {
    let width = textWidths.get(text);
    if (width === undefined) {
        if (textWidths.size >= MOST_MEASURED_TEXTS) textWidths.clear();
        textWidths.set(text, (width = context.measureText(text).width));
    }
    return width;
}

/**
 * Writes as much of a text as fits.
 * @param {Context} context
 * @param {string} text
 * @param {number} x
 * @param {number} y
 * @param {number} room
 */
export function fitText(context, text, x, y, room) {
    // No letter is narrower than three pixels, so a very long name is never measured whole.
    let shown = text.slice(0, Math.max(0, room / 3));
    let width = widthOf(context, shown);
    if (width <= room && shown === text) return context.fillText(text, x, y);
    while (shown.length > 2 && width > room - 10) {
        shown = shown.slice(0, Math.min(shown.length - 1, (shown.length * (room - 10)) / width));
        width = widthOf(context, shown);
    }
    if (shown.length > 2) context.fillText(`${shown}…`, x, y);
}

/** @type {Map<string, CanvasPattern | null>} */
const hatchings = new Map();

/**
 * @param {Context} context
 * @param {string} color
 */
function hatching(context, color) {
    if (!hatchings.has(color)) {
        const square = contextOf(Object.assign(document.createElement("canvas"), { width: 8, height: 8 }));
        square.fillStyle = color;
        for (let i = 0; i < 8; i++) square.fillRect(i, 7 - i, 1, 1);
        hatchings.set(color, context.createPattern(square.canvas, "repeat"));
    }
    return hatchings.get(color) ?? color;
}

const HATCH_OPACITY = 0.45;
const FADE_STEPS = 6;
const FADE_STEP_PIXELS = 16;

/**
 * Hatches lost time, under a solid line. On a side where its end is not known, the hatching fades away.
 * @param {Context} context
 * @param {number} top
 * @param {number} height
 */
export function drawLosses(context, top, height, place = toX) {
    let drawnTo = 0;
    for (const loss of state.losses) {
        const { left, width } = extentOf(loss, place);
        if (left > state.width) break;
        if (left + width <= drawnTo) continue;
        drawnTo = left + width;
        context.fillStyle = theme.danger;
        context.fillRect(left, top, Math.max(width, 2), 2);
        context.globalAlpha = HATCH_OPACITY;
        // A hatching needs more room than this.
        if (width > 3) context.fillStyle = hatching(context, theme.danger);
        context.fillRect(left, top, width, height);
        context.fillStyle = hatching(context, theme.danger);
        for (let step = 0; step < FADE_STEPS && (loss.mayBeginEarlier || loss.mayEndLater); step++) {
            const distance = step * FADE_STEP_PIXELS;
            context.globalAlpha = HATCH_OPACITY * (1 - step / FADE_STEPS);
            if (loss.mayBeginEarlier) context.fillRect(left - distance, top, -FADE_STEP_PIXELS, height);
            if (loss.mayEndLater) context.fillRect(drawnTo + distance, top, FADE_STEP_PIXELS, height);
        }
        context.globalAlpha = 1;
    }
}

/**
 * A tick for each match of the search.
 * @param {Context} context
 * @param {number} top
 */
export function drawMatches(context, top, place = toX) {
    let previous = NaN;
    context.fillStyle = theme.mark;
    for (const time of state.matches) {
        const x = Math.round(place(Number(time - state.origin)));
        if (x !== previous && x >= 0 && x <= state.width) context.fillRect(x - 1, top, 2, 6);
        previous = x;
    }
}
