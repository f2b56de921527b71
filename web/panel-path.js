// The critical path of the selection: what its thread waited for, step by step.

import { openTab } from "./drawer.js";
import { JobView } from "./job-view.js";
import { scope } from "./panel-statistics.js";
import { selectedTrack } from "./selection.js";
import { announce, state } from "./state.js";
import { cellsOf } from "./table.js";

/** @import {Panel} from "./drawer.js" */

const ADVICE =
    "Select a span, a state or a range within one thread, and press C to see what the thread waited for.";
const view = new JobView(ADVICE);

export function canShowPath() {
    const { selection, status } = state;
    return Boolean(
        status?.jobs.includes("path") &&
        selection &&
        selection.end > selection.begin &&
        selectedTrack("thread"),
    );
}

export function clearPath() {
    view.say(ADVICE);
    state.path = [];
    announce("marks");
}

export async function showCriticalPath() {
    clearPath();
    openTab("path");
    if (!canShowPath()) return;
    const { parameters, caption } = scope();
    const empty = "A critical path needs the scheduler's events, and this thread has none in this time.";
    const table = await view.run({ kind: "path", ...parameters }, { caption, empty, noun: "step" });
    if (!table) return;
    state.path = table.rows.map((row) => {
        const cell = cellsOf(table, row);
        return {
            begin: BigInt(cell("begin") ?? 0),
            end: BigInt(cell("end") ?? 0),
            state: cell("state") ?? "unknown",
            name: cell("name") ?? cell("tid") ?? "unknown",
            track: cell("track") === null ? null : Number(cell("track")),
        };
    });
    announce("marks");
}

/** @returns {Panel} */
export const pathPanel = () => ({ id: "path", job: "path", title: "Critical path", parts: [view.root] });
