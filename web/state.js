// What the page knows and what the user has chosen. A part changes it, then announces the topic.

/** @import {Item, Notice, Overview, Status, TraceEvent} from "./api.js" */

/**
 * Times from the server are exact, as bigint. What is drawn uses offsets: nanoseconds after `state.origin`,
 * as doubles, which are exact for a hundred days.
 * @typedef {{begin: number, end: number}} Interval
 * @typedef {{begin: bigint, end: bigint}} Times
 * @typedef {Interval & {mayBeginEarlier: boolean, mayEndLater: boolean}} Loss
 * @typedef {Times & {track: number | null, item?: Item, event?: TraceEvent}} Selection
 * @typedef {Times & {state: string, name: string, track: number | null}} PathStep
 * @typedef {"status" | "view" | "tree" | "tiles" | "selection" | "marks" | "filter" | "theme" | "drawer"} Topic
 */

export const state = {
    /** @type {Status | null} */
    status: null,
    origin: 0n,
    /** The offset of the trace's end. */
    length: 1,
    /** @type {string[]} */
    names: [],
    /** @type {Notice[]} */
    notices: [],
    /**
     * In order of time, with no overlap.
     * @type {Loss[]}
     */
    losses: [],
    /** @type {Overview | null} */
    overview: null,

    /** @type {Interval} */
    view: { begin: 0, end: 1 },
    /** Of the lanes, in CSS pixels. */
    width: 1,
    /** Until the user moves the view, it shows the whole trace, or the end of a live one. */
    follows: true,
    /** @type {Selection | null} */
    selection: null,
    /** @type {Times[]} */
    marks: [],
    /** @type {PathStep[]} */
    path: [],
    filter: "",
    /**
     * The times of events that match the filter.
     * @type {bigint[]}
     */
    matches: [],
    /** @type {number[]} */
    pins: [],
    /**
     * Whether a track is unfolded, where the user has said.
     * @type {Map<number, boolean>}
     */
    unfolded: new Map(),
    tab: "selection",
};

const topics = new EventTarget();

/**
 * @param {Topic[]} names
 * @param {() => void} listener
 */
export function on(names, listener) {
    for (const name of names) topics.addEventListener(name, listener);
}

/** @param {Topic} name */
export function announce(name) {
    topics.dispatchEvent(new Event(name));
}

/** @param {bigint | string} time */
export const toOffset = (time) => Number(BigInt(time) - state.origin);

/** @param {number} offset */
export const toTime = (offset) => state.origin + BigInt(Math.round(offset));

/**
 * @param {Times} times
 * @returns {Interval}
 */
export const toInterval = (times) => ({ begin: toOffset(times.begin), end: toOffset(times.end) });

/** The offset from which nothing is indexed; Infinity once everything is. */
export function frontier() {
    if (state.status?.state === "complete") return Infinity;
    return state.status?.frontier ? toOffset(state.status.frontier) : 0;
}
