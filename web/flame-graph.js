// A flame graph, with callers on top. A click on a frame widens it.

import { paintOfName } from "./colors.js";
import { element } from "./dom.js";
import { formatCount, formatDuration } from "./format.js";
import { on } from "./state.js";
import { cellsOf } from "./table.js";

/** @import {Table} from "./api.js" */
/** @typedef {{name: string, depth: number, start: number, self: number, total: number}} Frame */

const FRAME_HEIGHT = 20;
const LEAST_SHARE = 0.001;

/** Draws the newest graph again. */
let repaint = () => {};
on(["theme"], () => repaint());

/**
 * Places each frame after its elder siblings, under a first frame that holds all.
 * @param {Table} table
 */
function layOut(table) {
    /** Where the next frame of each depth starts. */
    const starts = [0, 0];
    /** @type {Frame[]} */
    const frames = table.rows.map((row) => {
        const cell = cellsOf(table, row);
        const depth = Number(cell("depth")) + 1;
        const [start, total] = [starts[depth], Number(cell("total"))];
        starts[depth] += total;
        starts[depth + 1] = start;
        return { name: cell("name") ?? "", depth, start, self: Number(cell("self")), total };
    });
    return [{ name: "all", depth: 0, start: 0, self: 0, total: starts[1] }, ...frames];
}

/** @param {Table} table */
export function makeFlameGraph(table) {
    const frames = layOut(table);
    const isTimed = table.columns.some(({ type }) => type === "duration");
    /** @param {number} weight */
    const format = (weight) => (isTimed ? formatDuration(weight) : formatCount(weight, "sample"));
    const graph = element("div", { className: "flame" });

    /** @param {Frame} focus */
    function show(focus) {
        let depths = 0;
        repaint = () => show(focus);
        graph.replaceChildren();
        for (const frame of frames) {
            const left = Math.max(0, (frame.start - focus.start) / focus.total);
            const share = Math.min(1, (frame.start + frame.total - focus.start) / focus.total) - left;
            if (!(share >= LEAST_SHARE)) continue;
            const text = `${frame.name}, ${format(frame.total)}`;
            const title = `${text}, of which ${format(frame.self)} in itself`;
            const box = element("button", { title, onclick: () => show(frame) }, share > 0.02 ? text : "");
            Object.assign(box.style, {
                top: `${frame.depth * FRAME_HEIGHT}px`,
                left: `${100 * left}%`,
                width: `${100 * share}%`,
                background: frame.depth ? paintOfName(frame.name).css : "var(--line)",
                color: frame.depth ? "var(--ink)" : "var(--text)",
            });
            graph.append(box);
            depths = Math.max(depths, frame.depth + 1);
        }
        graph.style.height = `${depths * FRAME_HEIGHT}px`;
    }

    show(frames[0]);
    return graph;
}
