// A scrolling list of tracks: where each row and lane lies, and labels for the rows in sight.

import { byId, element } from "./dom.js";
import { formatCount } from "./format.js";
import { state } from "./state.js";
import { canFold, isUnfolded, lanesOf, originOf, setUnfolded, togglePin, unfoldTo } from "./tree.js";

/** @import {Lane, Track} from "./api.js" */

/**
 * @typedef {{track: Track, top: number, height: number}} TrackRow
 * @typedef {TrackRow & {lane: Lane}} LaneRow
 */

const LANE_HEIGHTS = { runs: 19, activity: 19, states: 16, spans: 18, instants: 14, counter: 40 };
const LEAST_ROW_HEIGHT = 24;
const PADDING = 2;

/** @param {Track} track */
function heightOf(track) {
    const lanes = lanesOf(track).reduce((sum, lane) => sum + LANE_HEIGHTS[lane.kind], 0);
    return Math.max(LEAST_ROW_HEIGHT, lanes + 2 * PADDING + 1);
}

/**
 * @param {TrackRow} row
 * @returns {LaneRow[]}
 */
export function layOutLanes({ track, top, height }) {
    const lanes = lanesOf(track);
    let next = top + PADDING;
    return lanes.map((lane) => {
        const laneHeight = lanes.length > 1 ? LANE_HEIGHTS[lane.kind] : height - 2 * PADDING - 1;
        next += laneHeight;
        return { track, lane, top: next - laneHeight, height: laneHeight };
    });
}

/** @param {Track} track */
function contentsOf(track) {
    const hidden = track.lanes.length - lanesOf(track).length;
    if (track.kind === "process") return formatCount(track.children, "thread");
    if (hidden) return formatCount(hidden, "more row");
    if (track.children && !isUnfolded(track)) return formatCount(track.children, "more track");
    return track.lanes.length || track.children ? "" : "no events";
}

/** @param {Track} track */
const noteOn = (track) => [originOf(track), contentsOf(track)].filter(Boolean).join(", ");

export class TrackList {
    /**
     * From the list's top.
     * @type {TrackRow[]}
     */
    #rows = [];
    /**
     * By track id. A label is kept while it is right, so that it keeps the focus.
     * @type {Map<number, HTMLElement>}
     */
    #labels = new Map();
    #column = element("div");

    /** @param {HTMLElement} scroller */
    constructor(scroller) {
        this.scroller = scroller;
        scroller.append(this.#column);
    }

    /**
     * In a list that has been scrolled, the first row in sight stays put, whatever is added above it.
     * @param {Track[]} tracks
     */
    setTracks(tracks) {
        const { scrollTop } = this.scroller;
        const [anchor] = scrollTop ? this.#inSight() : [];
        let bottom = 0;
        this.#rows = tracks.map((track) => {
            const row = { track, top: bottom, height: heightOf(track) };
            bottom += row.height;
            return row;
        });
        this.#column.style.height = `${bottom}px`;
        const moved = this.#rows.find((row) => row.track.id === anchor?.track.id);
        if (moved && moved.top !== anchor.top) this.scroller.scrollTop = scrollTop + moved.top - anchor.top;
    }

    /** The part of the timeline that the list takes. */
    get bounds() {
        return { top: this.scroller.offsetTop, height: this.scroller.clientHeight };
    }

    #inSight() {
        const { scrollTop, clientHeight } = this.scroller;
        return this.#rows.filter(
            (row) => row.top + row.height > scrollTop && row.top < scrollTop + clientHeight,
        );
    }

    /** @param {TrackRow} row */
    #place(row) {
        return { ...row, top: row.top + this.scroller.offsetTop - Math.round(this.scroller.scrollTop) };
    }

    /** From the timeline's top. */
    rowsInSight() {
        return this.#inSight().map((row) => this.#place(row));
    }

    lanesInSight() {
        const { top, height } = this.bounds;
        const lanes = this.rowsInSight().flatMap(layOutLanes);
        return lanes.filter((lane) => lane.top + lane.height > top && lane.top < top + height);
    }

    /**
     * From the timeline's top; it may be out of sight.
     * @param {number | null | undefined} id
     */
    rowOf(id) {
        const row = this.#rows.find((row) => row.track.id === id);
        return row && this.#place(row);
    }

    /** @param {number} id */
    scrollTo(id) {
        const row = this.#rows.find((row) => row.track.id === id);
        const { scrollTop, clientHeight } = this.scroller;
        if (!row || (row.top >= scrollTop && row.top + row.height <= scrollTop + clientHeight)) return;
        this.scroller.scrollTop = row.top - Math.max(0, (clientHeight - row.height) / 3);
    }

    /** @param {Track} track */
    #makeLabel(track) {
        const toggle = () => canFold(track) && setUnfolded(track, !isUnfolded(track));
        const isPinned = state.pins.includes(track.id);
        const isChild = track.parent !== null && this !== pinnedList;
        const line = element(
            "div",
            {},
            element(
                "button",
                {
                    className: "toggle",
                    ariaLabel: `Unfold ${track.label}`,
                    ariaExpanded: String(isUnfolded(track)),
                    disabled: !canFold(track),
                    onclick: toggle,
                },
                "▸",
            ),
            element("span", { className: "name", title: track.label, onclick: toggle }, track.label),
            element("span", { className: "hint", title: noteOn(track) }, noteOn(track)),
            element(
                "button",
                { className: "pin", ariaPressed: String(isPinned), onclick: () => togglePin(track.id) },
                isPinned ? "Unpin" : "Pin",
            ),
        );
        return element("div", { className: `track ${track.kind}${isChild ? " child" : ""}` }, line);
    }

    showLabels() {
        const old = this.#labels;
        this.#labels = new Map();
        /** @type {HTMLElement | undefined} */
        let previous;
        for (const { track, top, height } of this.#inSight()) {
            const look = [track.label, track.parent, noteOn(track), canFold(track), isUnfolded(track)];
            const signature = String([...look, state.pins.includes(track.id)]);
            let label = old.get(track.id);
            if (label?.dataset.signature === signature) {
                old.delete(track.id);
            } else {
                label = this.#makeLabel(track);
                label.dataset.signature = signature;
                if (previous) previous.after(label);
                else this.#column.prepend(label);
            }
            Object.assign(label.style, { top: `${top}px`, height: `${height}px` });
            label.classList.toggle("selected", track.id === (state.selection?.track ?? revealed));
            this.#labels.set(track.id, label);
            previous = label;
        }
        for (const label of old.values()) label.remove();
    }
}

export const pinnedList = new TrackList(byId("pinned"));
export const mainList = new TrackList(byId("tracks"));
export const lists = [pinnedList, mainList];

/**
 * The track that was last looked for. It is highlighted while no other is selected.
 * @type {number | null}
 */
let revealed = null;

/**
 * Unfolds and scrolls until a track is in sight.
 * @param {number} id
 */
export async function reveal(id) {
    revealed = id;
    if (!state.pins.includes(id)) await unfoldTo(id);
    const list = state.pins.includes(id) ? pinnedList : mainList;
    list.scrollTo(id);
    list.showLabels();
}

/**
 * The row and the lane at a height in the timeline.
 * @param {number} y
 */
export function hitTest(y) {
    /** @param {{top: number, height: number}} box */
    const holds = (box) => y >= box.top && y < box.top + box.height;
    const list = lists.find((list) => holds(list.bounds));
    return { row: list?.rowsInSight().find(holds), lane: list?.lanesInSight().find(holds) };
}
