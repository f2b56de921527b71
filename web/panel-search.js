// Searching events with a filter, and stepping through the matches.

import { getEvents, newestOnly, Refusal } from "./api.js";
import { find } from "./dom.js";
import { openTab } from "./drawer.js";
import { JobView } from "./job-view.js";
import { goToEvent } from "./selection.js";
import { announce, on, state, toTime } from "./state.js";
import { cellsOf } from "./table.js";

/** @import {Panel} from "./drawer.js" */

const ADVICE =
    'Press / and type a filter, such as size > 1024 && $ctx.procname == "serv*". Enter goes to the next match.';
const input = find("search", HTMLInputElement);
const view = new JobView(ADVICE);
const newRequest = newestOnly();

export function focusSearch() {
    input.focus();
    input.select();
}

async function search() {
    input.value = state.filter;
    state.matches = [];
    newRequest();
    announce("marks");
    if (!state.filter) return view.say(ADVICE);
    const caption = `Events where ${state.filter}`;
    const table = await view.run(
        { kind: "search", where: state.filter },
        { caption, empty: "No event matches.", noun: "event" },
    );
    if (!table) return;
    state.matches = table.rows.flatMap((row) => cellsOf(table, row)("time") ?? []).map(BigInt);
    announce("marks");
}

/**
 * Goes on from the selection, and past an end starts again at the other.
 * @param {boolean} isBackward
 */
export async function goToMatch(isBackward) {
    if (!state.filter) return;
    const signal = newRequest();
    const event = state.selection?.event;
    const here = event
        ? { time: event.time, skip: event.skip + (isBackward ? 0 : 1) }
        : { time: state.selection?.begin ?? toTime(isBackward ? state.view.end : state.view.begin) };
    const direction = isBackward ? "backward" : "forward";
    try {
        for (const place of [here, { time: isBackward ? toTime(state.length + 1) : null }]) {
            const { events } = await getEvents(
                { ...place, direction, where: state.filter, limit: 1 },
                signal,
            );
            if (events.length) return await goToEvent(events[0]);
        }
    } catch (error) {
        // The panel already says what is wrong with a filter.
        if (!(error instanceof Refusal && error.status === 400)) throw error;
    }
}

function takeFilter() {
    if (input.value.trim() === state.filter) return;
    state.filter = input.value.trim();
    if (state.filter && state.tab !== "events") openTab("search");
    announce("filter");
}

/** @returns {Panel} */
export function searchPanel() {
    on(["filter"], search);
    input.addEventListener("input", () => input.value || takeFilter());
    input.addEventListener("keydown", (event) => {
        if (event.key !== "Enter") return;
        takeFilter();
        goToMatch(event.shiftKey);
    });
    return { id: "search", job: "search", title: "Search", parts: [view.root] };
}
