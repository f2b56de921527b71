// The panel that describes what is selected.

import { getEvents, newestOnly } from "./api.js";
import { button, element } from "./dom.js";
import { openTab } from "./drawer.js";
import { formatClock, formatDuration, formatNumber, formatTime } from "./format.js";
import { canShowPath, showCriticalPath } from "./panel-path.js";
import { fitSelection, goTo, selectedTrack } from "./selection.js";
import { on, state } from "./state.js";
import { reveal } from "./track-list.js";
import { labelOf } from "./tree.js";

/** @import {Item, TraceEvent} from "./api.js" */
/** @import {Panel} from "./drawer.js" */
/** @import {Selection} from "./state.js" */
/** @typedef {[string, Node | string | null]} Fact */

const KINDS = {
    runs: "Run",
    activity: "Busy",
    states: "State",
    spans: "Span",
    instants: "Event",
    counter: "Counter",
};
const content = element("div", { className: "content" });
const newRequest = newestOnly();

/**
 * Facts with no value are left out.
 * @param {string} title
 * @param {Fact[]} facts
 * @param {Node[]} more
 */
function card(title, facts, ...more) {
    const entries = facts.flatMap(([name, value]) =>
        value === null ? [] : [element("dt", {}, name), element("dd", {}, value)],
    );
    return element("section", {}, element("h2", {}, title), element("dl", {}, ...entries), ...more);
}

/** @param {number | null} id */
const trackLink = (id) => (id === null ? null : button(labelOf(id), () => reveal(id), "link"));

/** @param {TraceEvent} event */
function eventCard(event) {
    const cpu = event.cpu === null ? "" : ` on CPU ${event.cpu}`;
    return card(event.name, [["At", event.time && formatTime(event.time) + cpu], ...event.fields]);
}

/**
 * @param {Item} item
 * @returns {Fact[]}
 */
function factsOfItem({ value, thread, waker }) {
    /** @param {{track: number, time: string}} by */
    const wakerLink = ({ track, time }) =>
        button(
            `${labelOf(track)} at ${formatTime(time)}`,
            () => goTo({ begin: BigInt(time), end: BigInt(time), track }),
            "link",
        );
    return [
        ["Value", value === null ? null : formatNumber(value)],
        ["Thread", trackLink(thread)],
        ["Woken by", waker && wakerLink(waker)],
    ];
}

/** @param {Selection} selection */
function titleOf({ item, begin, end }) {
    if (!item) return end > begin ? "Range" : "Moment";
    return item.name && item.kind !== "activity" ? `${KINDS[item.kind]}: ${item.name}` : KINDS[item.kind];
}

/** @param {Selection} selection */
function selectionCard(selection) {
    const { begin, end, item, track } = selection;
    const duration = formatDuration(Number(end - begin), 12) + (item?.is_open ? ", and not ended" : "");
    const actions = [button("Zoom to fit", fitSelection)];
    if (end > begin) actions.push(button("Span statistics", () => openTab("spans")));
    if (canShowPath()) actions.push(button("Critical path", showCriticalPath));
    return card(
        titleOf(selection),
        [
            ["Track", trackLink(track)],
            [end > begin ? "Begins" : "At", formatTime(begin)],
            ["Clock", formatClock(begin)],
            ["Duration", end > begin || item?.is_open ? duration : null],
            ...(item ? factsOfItem(item) : []),
        ],
        element("div", { className: "actions" }, ...actions),
    );
}

/**
 * A row of a table gives only a time, so its events are fetched.
 * @param {Selection} selection
 * @param {AbortSignal} signal
 */
async function eventsOf({ item, event, begin, end }, signal) {
    if (item) return item.events;
    if (event) return [event];
    if (end > begin) return [];
    const { events } = await getEvents({ time: begin, track: selectedTrack("thread")?.id, limit: 8 }, signal);
    return events.filter(({ time }) => time === String(begin));
}

/** With nothing selected, the panel describes the trace and the first steps. */
function showTrace() {
    const { status } = state;
    const isTimed = Boolean(status?.begin);
    const trace = card("Trace", [
        ["Begins", isTimed ? formatClock(state.origin) : null],
        ["Duration", isTimed ? formatDuration(state.length) : null],
        ["Events", status && formatNumber(status.events)],
        ["Tracks", status && formatNumber(status.tracks)],
    ]);
    const steps = card("Nothing is selected", [
        ["Click", "an item, to see its fields"],
        ["Drag", "across the tracks, for the statistics of that time"],
        ["W and S", "zoom at the pointer"],
        ["A and D", "pan"],
        ["?", "lists every key"],
    ]);
    content.replaceChildren(element("div", { className: "cards" }, trace, steps));
}

async function show() {
    const signal = newRequest();
    const { selection } = state;
    if (!selection) return showTrace();
    const cards = element("div", { className: "cards" }, selectionCard(selection));
    content.replaceChildren(cards);
    cards.append(...(await eventsOf(selection, signal)).map(eventCard));
}

/** @returns {Panel} */
export function selectionPanel() {
    on(["selection"], show);
    on(["status"], () => state.selection || showTrace());
    return { id: "selection", title: "Selection", parts: [content] };
}
