// Selecting items, ranges and events, and going to them.

import { getItem, newestOnly } from "./api.js";
import { announce, state, toInterval } from "./state.js";
import { reveal } from "./track-list.js";
import { fetchTracks, tracks } from "./tree.js";
import { bringIntoView, fit, showAll } from "./viewport.js";

/** @import {Parameters, TraceEvent} from "./api.js" */
/** @import {Selection} from "./state.js" */

const newRequest = newestOnly();

/** @param {Selection | null} selection */
export function select(selection) {
    newRequest();
    state.selection = selection;
    announce("selection");
}

/**
 * Selects an item that the server finds, and returns whether there is one.
 * @param {Parameters} parameters
 */
export async function selectItem(parameters) {
    const signal = newRequest();
    const item = await getItem(parameters, signal);
    if (!item) return false;
    await fetchTracks([item.track, item.thread, item.waker?.track]);
    signal.throwIfAborted();
    select({ begin: BigInt(item.begin), end: BigInt(item.end), track: item.track, item });
    return true;
}

/** @param {1 | -1} step */
export async function selectNeighbour(step) {
    const item = state.selection?.item;
    if (!item || item.number + step < 0) return;
    await selectItem({ lane: item.lane, number: item.number + step });
    if (state.selection) bringIntoView(toInterval(state.selection));
}

/**
 * Selects, and brings the time and the track into sight.
 * @param {Selection} selection
 */
export async function goTo(selection) {
    await fetchTracks([selection.track]);
    select(selection);
    bringIntoView(toInterval(selection));
    if (selection.track !== null) await reveal(selection.track);
}

/** @param {TraceEvent} event */
export function goToEvent(event) {
    const time = BigInt(event.time ?? state.origin);
    return goTo({ begin: time, end: time, track: event.track, event });
}

export function fitSelection() {
    if (state.selection) fit(toInterval(state.selection));
    else showAll();
}

export function toggleMark() {
    if (!state.selection) return;
    const { begin, end } = state.selection;
    const others = state.marks.filter((mark) => mark.begin !== begin || mark.end !== end);
    state.marks = others.length < state.marks.length ? others : [...others, { begin, end }];
    announce("marks");
}

/**
 * The selection's track, if it is of one of these kinds. A run on a CPU stands for its thread.
 * @param {string[]} kinds
 */
export function selectedTrack(...kinds) {
    const track = tracks.get(state.selection?.item?.thread ?? state.selection?.track ?? -1);
    return track && kinds.includes(track.kind) ? track : null;
}
