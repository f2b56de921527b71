// The panels that sum up the selected time: span statistics, CPU time and the flame graph.

import { encode } from "./api.js";
import { debounced } from "./dom.js";
import { isShowing } from "./drawer.js";
import { makeFlameGraph } from "./flame-graph.js";
import { formatDuration, formatTime } from "./format.js";
import { JobView } from "./job-view.js";
import { selectedTrack } from "./selection.js";
import { on, state } from "./state.js";

/** @import {Panel} from "./drawer.js" */

/**
 * The selected time and track as a job's parameters, and in words. Without a range, it is the whole trace.
 */
export function scope() {
    const { selection } = state;
    if (!selection || selection.begin === selection.end)
        return { parameters: {}, caption: "The whole trace" };
    const { begin, end } = selection;
    const track = selectedTrack("thread", "process");
    return {
        parameters: { begin, end, track: track?.id },
        caption: `${formatDuration(Number(end - begin))} from ${formatTime(begin)}, ${track?.label ?? "all threads"}`,
    };
}

/**
 * @param {string} kind
 * @param {string} title
 * @param {Omit<Parameters<JobView["run"]>[1], "caption">} options
 * @returns {Panel}
 */
function statisticsPanel(kind, title, options) {
    const view = new JobView("");
    let shown = "";
    const update = async () => {
        if (!isShowing(kind)) {
            // What nobody looks at is not worth reading the trace for.
            if (view.isBusy) {
                view.say("");
                shown = "";
            }
            return;
        }
        const { parameters, caption } = scope();
        // A click on the tab asks again if the trace has grown, or if the last question got no answer.
        const question = `${encode(parameters)} ${state.status?.is_live && state.status.events}`;
        if (shown === question || !state.status) return;
        shown = question;
        const table = await view.run({ kind, ...parameters }, { caption, ...options });
        if (!table && !view.isBusy) shown = "";
    };
    on(["selection"], debounced(200, update));
    on(["drawer"], update);
    return { id: kind, job: kind, title, parts: [view.root] };
}

export const statisticsPanels = () => [
    statisticsPanel("spans", "Spans", { empty: "No span lies in this time." }),
    statisticsPanel("cpu", "CPU time", {
        empty: "CPU time needs the scheduler's events, and this time has none.",
    }),
    statisticsPanel("flame", "Flame graph", {
        empty: "No span or call chain lies in this time.",
        noun: "frame",
        render: makeFlameGraph,
    }),
];
