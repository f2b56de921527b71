// The time that is in sight: zooming, panning, and following a live trace.

import { clamp } from "./dom.js";
import { announce, state } from "./state.js";

/** @import {Interval} from "./state.js" */

const LEAST_SPAN = 10;
let liveSpan = 10e9;

export const span = () => state.view.end - state.view.begin;

/** @param {number} offset */
export const toX = (offset) => ((offset - state.view.begin) / span()) * state.width;

/** @param {number} x */
export const fromX = (x) => state.view.begin + (x / state.width) * span();

/**
 * The trace, with a margin that keeps its first and last events clear of the edges.
 * @returns {Interval}
 */
export function whole() {
    const margin = Math.max(state.length / 200, LEAST_SPAN);
    return { begin: -margin, end: state.length + margin };
}

/**
 * Shows this time, or the nearest that the trace has, and stops following.
 * @param {number} begin
 * @param {number} end
 */
export function setView(begin, end) {
    const limits = whole();
    const length = clamp(end - begin, LEAST_SPAN, limits.end - limits.begin);
    const start = clamp((begin + end - length) / 2, limits.begin, limits.end - length);
    state.view = { begin: start, end: start + length };
    state.follows = false;
    announce("view");
}

/**
 * @param {number} factor Over 1 shows more time.
 * @param {number} x The place that stays still.
 */
export function zoom(factor, x) {
    const length = Math.max(span() * factor, LEAST_SPAN);
    const begin = fromX(x) - (x / state.width) * length;
    setView(begin, begin + length);
}

/** @param {number} pixels */
export const pan = (pixels) => setView(fromX(pixels), fromX(state.width + pixels));

/** @param {Interval} interval */
export function fit({ begin, end }) {
    const margin = end > begin ? (end - begin) / 8 : span() / 20;
    setView(begin - margin, end + margin);
}

/**
 * Pans only if no part of the interval is in sight.
 * @param {Interval} interval
 */
export function bringIntoView({ begin, end }) {
    if (end < state.view.begin || begin > state.view.end) setView(begin - span() / 2, begin + span() / 2);
}

/** Moves a view that follows to where the trace now ends. */
export function keepFollowing() {
    if (!state.follows) return;
    const { begin, end } = whole();
    const last = state.length + liveSpan / 200;
    const scrolls = state.status?.is_live && state.length > liveSpan;
    state.view = scrolls ? { begin: last - liveSpan, end: last } : { begin, end };
    announce("view");
}

/** A live trace is then followed at the present zoom. */
export function follow() {
    if (!state.follows && span() < state.length) liveSpan = span();
    state.follows = true;
    keepFollowing();
}

export function showAll() {
    if (state.status?.is_live) setView(whole().begin, whole().end);
    else follow();
}
