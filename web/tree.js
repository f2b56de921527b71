// The tracks that the page has fetched, and which of them are unfolded or pinned.

import { getTracks } from "./api.js";
import { announce, state } from "./state.js";

/** @import {Parameters, Track} from "./api.js" */

/** In a trace with no more tracks than this, processes start unfolded. */
const FEW_TRACKS = 60;
/** A track with more lanes than this starts folded to its first few. */
const MANY_LANES = 12;
const FOLDED_LANES = 4;
const IDS_A_REQUEST = 1000;

/** @type {Map<number, Track>} */
export const tracks = new Map();
/**
 * By the parent's id, with null for the top.
 * @type {Map<number | null, Track[]>}
 */
const children = new Map();
/** @type {Set<string>} */
const hosts = new Set();

/** @param {Parameters} parameters */
async function fetchAll(parameters) {
    /** @type {Track[]} */
    const all = [];
    for (;;) {
        const page = await getTracks({ ...parameters, from: all.length, limit: 10000 });
        all.push(...page.tracks);
        for (const track of page.tracks) {
            tracks.set(track.id, track);
            if (track.host) hosts.add(track.host);
        }
        if (all.length >= page.total || !page.tracks.length) return all;
    }
}

/**
 * Makes sure that `tracks` has these.
 * @param {(number | null | undefined)[]} ids
 */
export async function fetchTracks(ids) {
    const missing = [...new Set(ids)].filter((id) => typeof id === "number" && !tracks.has(id));
    for (let i = 0; i < missing.length; i += IDS_A_REQUEST) {
        await fetchAll({ ids: missing.slice(i, i + IDS_A_REQUEST).join() });
    }
}

/** @param {number | null} parent */
async function fetchChildren(parent) {
    children.set(parent, await fetchAll({ parent }));
}

/** @param {Track} track */
export const canFold = (track) => track.children > 0 || track.lanes.length > FOLDED_LANES;

/** @param {Track} track */
export function isUnfolded(track) {
    const atFirst = track.children
        ? (state.status?.tracks ?? 0) <= FEW_TRACKS
        : track.lanes.length <= MANY_LANES;
    return state.unfolded.get(track.id) ?? atFirst;
}

/**
 * A folded track keeps its last lane, which has its instants if there are any.
 * @param {Track} track
 */
export const lanesOf = (track) =>
    isUnfolded(track)
        ? track.lanes
        : track.lanes.filter((_, i, all) => i < FOLDED_LANES - 1 || i === all.length - 1);

/**
 * What a track's label leaves unsaid: its host if there are several, and that it is a counter, and whose.
 * @param {Track} track
 */
export function originOf({ kind, host, pid }) {
    const counter = kind === "counter" && (pid === null ? "counter" : `counter of ${pid}`);
    return [hosts.size > 1 && host, counter].filter(Boolean).join(", ");
}

/**
 * The tree as a list, without what is folded away.
 * @param {number | null} parent
 * @returns {Track[]}
 */
export function listTracks(parent = null) {
    return (children.get(parent) ?? []).flatMap((track) =>
        track.children && isUnfolded(track) ? [track, ...listTracks(track.id)] : [track],
    );
}

export const listPins = () => state.pins.flatMap((id) => tracks.get(id) ?? []);

/** @param {number | null} parent */
async function refreshBranch(parent) {
    await fetchChildren(parent);
    const unfolded = (children.get(parent) ?? []).filter((track) => track.children && isUnfolded(track));
    await Promise.all(unfolded.map((track) => refreshBranch(track.id)));
}

export async function refreshTree() {
    const pins = state.pins.filter((id) => id < (state.status?.tracks ?? 0));
    await Promise.all([refreshBranch(null), pins.length && fetchAll({ ids: pins.join() })]);
    announce("tree");
}

/**
 * @param {Track} track
 * @param {boolean} unfolded
 */
export async function setUnfolded(track, unfolded) {
    state.unfolded.set(track.id, unfolded);
    if (unfolded && track.children) await fetchChildren(track.id);
    announce("tree");
}

/**
 * Unfolds what hides a track.
 * @param {number} id
 */
export async function unfoldTo(id) {
    await fetchTracks([id]);
    const parentId = tracks.get(id)?.parent ?? null;
    if (parentId === null) return;
    await unfoldTo(parentId);
    const parent = tracks.get(parentId);
    if (parent && !isUnfolded(parent)) await setUnfolded(parent, true);
}

/** @param {number} id */
export async function togglePin(id) {
    state.pins = state.pins.includes(id) ? state.pins.filter((pin) => pin !== id) : [...state.pins, id];
    await fetchTracks([id]);
    announce("tree");
}

/** @param {number} id */
export const labelOf = (id) => tracks.get(id)?.label ?? `track ${id}`;
