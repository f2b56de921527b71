// The table of events. It starts at the selection, or else at the timeline's left edge.

import { getEvents, isAbort, messageOf, newestOnly } from "./api.js";
import { button, debounced, element, hint, warning } from "./dom.js";
import { isShowing } from "./drawer.js";
import { formatTime } from "./format.js";
import { goToEvent, selectedTrack } from "./selection.js";
import { frontier, on, state, toOffset, toTime } from "./state.js";
import { makeTable } from "./table.js";

/** @import {Parameters, Place, TraceEvent} from "./api.js" */
/** @import {Panel} from "./drawer.js" */

const PAGE_ROWS = 100;
const COLUMNS = [
    { name: "time", type: "time" },
    { name: "cpu", type: "number" },
    { name: "thread", type: "text" },
    { name: "event", type: "text" },
    { name: "fields", type: "code" },
];
/** The column of the thread stands for these. The selection has them all. */
const THREAD_FIELDS = /^context\.(v?[tp]id|procname)$/;

const newRequest = newestOnly();
const caption = element("span", { className: "grow hint" });
const onlyTrack = element("input", { type: "checkbox", onchange: () => keepInStep() });
const earlier = button("Earlier", () => turnPage(true));
const later = button("Later", () => turnPage(false));
const content = element("div", { className: "content" });

/** @type {TraceEvent[]} */
let shown = [];
/** Where the table was last put in step with the timeline, and with what filter. */
let anchor = "";

/** @param {TraceEvent} event */
function rowOf({ time, cpu, procname, tid, name, fields }) {
    const thread = [procname, tid].filter((part) => part !== null).join(" ");
    return [
        time,
        cpu === null ? null : String(cpu),
        thread,
        name,
        fields
            .filter(([name]) => !THREAD_FIELDS.test(name))
            .map((field) => field.join(" = "))
            .join(", "),
    ];
}

/** @param {TraceEvent[]} events */
function show(events) {
    const byRow = new Map(events.map((event) => [rowOf(event), event]));
    const rows = [...byRow.keys()];
    // Firmware has no CPUs or threads to name.
    const columns = COLUMNS.map((column, i) =>
        rows.some((row) => row[i]) ? column : { ...column, type: "hidden" },
    );
    const table = { columns, rows, total: events.length, warnings: [] };
    const last = events.at(-1)?.time;
    const notes = [
        events[0]?.time ? `From ${formatTime(events[0].time)}` : "Events",
        state.filter && `where ${state.filter}`,
        last && toOffset(last) > frontier() && !state.status?.is_live && "(provisional: not indexed yet)",
    ];
    /** @param {TraceEvent | undefined} event */
    const actionOn = (event) => (event ? () => goToEvent(event) : null);
    shown = events;
    caption.textContent = notes.filter(Boolean).join(" ");
    content.replaceChildren(
        events.length
            ? makeTable(table, { sorts: false, actionOf: (row) => actionOn(byRow.get(row)) })
            : hint("There are no events from here on."),
    );
    content.scrollTop = 0;
}

const chosenTrack = () => (onlyTrack.checked ? selectedTrack("thread", "process", "cpu")?.id : null);

/**
 * @param {Parameters} place
 * @param {boolean} isPaging Whether to keep the table if there is nothing more.
 */
async function load(place, isPaging) {
    const signal = newRequest();
    const isBackward = place.direction === "backward";
    content.ariaBusy = "true";
    try {
        const { events, next } = await getEvents(
            { ...place, where: state.filter, track: chosenTrack(), limit: PAGE_ROWS },
            signal,
        );
        if (events.length || !isPaging) show(events);
        earlier.disabled = isBackward && !next;
        later.disabled = !isBackward && !next && !state.status?.is_live;
        if (isBackward && !isPaging) content.scrollTop = content.scrollHeight;
    } catch (error) {
        if (isAbort(error)) return;
        content.replaceChildren(warning(messageOf(error)));
    }
    content.ariaBusy = "false";
}

/** @param {boolean} isBackward */
function turnPage(isBackward) {
    /** @type {Place} */
    const { time, skip } = (isBackward ? shown[0] : shown.at(-1)) ?? { time: String(startTime()), skip: 0 };
    load(isBackward ? { time, skip, direction: "backward" } : { time, skip: skip + 1 }, true);
}

const startTime = () => state.selection?.begin ?? toTime(Math.max(0, state.view.begin));

function keepInStep() {
    if (!isShowing("events") || !state.status) return;
    const showsEnd = state.status.is_live && state.follows && !state.selection;
    // A newer request would abort this one, and on a busy source none would ever end.
    if (showsEnd && content.ariaBusy === "true") return;
    const time = state.status.begin === null ? null : startTime();
    const place = showsEnd ? { time: toTime(state.length + 1), direction: "backward" } : { time };
    const filters = `${state.filter}/${chosenTrack()}/`;
    const isOwnRow = anchor.startsWith(filters) && shown.some((event) => event === state.selection?.event);
    if (anchor === filters + place.time || isOwnRow) return;
    anchor = filters + place.time;
    load(place, false);
}

/** @returns {Panel} */
export function eventsPanel() {
    on(["view", "selection"], debounced(120, keepInStep));
    on(["drawer", "filter"], keepInStep);
    on(["status"], () => (state.follows || !anchor) && keepInStep());
    const option = element("label", {}, onlyTrack, "Only the selected track");
    return {
        id: "events",
        title: "Events",
        parts: [element("div", { className: "bar" }, caption, option, earlier, later), content],
    };
}
