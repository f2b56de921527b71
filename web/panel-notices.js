// What the trace lost, and what else is wrong with it.

import { element, hint } from "./dom.js";
import { isShowing } from "./drawer.js";
import { formatCount, formatNumber } from "./format.js";
import { on, state } from "./state.js";
import { makeTable } from "./table.js";

/** @import {Panel} from "./drawer.js" */

const COLUMNS = [
    { name: "begin", type: "time" },
    { name: "end", type: "time" },
    { name: "kind", type: "text" },
    { name: "file", type: "text" },
    { name: "message", type: "prose" },
];

/** @returns {Panel} */
export function noticesPanel() {
    const content = element("div", { className: "content" });
    let shown = -1;
    on(["status", "drawer"], () => {
        const total = state.status?.notices ?? 0;
        if (!isShowing("notices") || shown === total) return;
        shown = total;
        if (!total) return content.replaceChildren(hint("No loss or damage has been found."));
        const folder = `${state.status?.title.replace(/\/$/, "")}/`;
        const rows = state.notices.map(({ begin, end, kind, file, message }) => [
            begin,
            end,
            kind,
            file?.startsWith(folder) ? file.slice(folder.length) : file,
            message,
        ]);
        const part = rows.length < total ? `The first ${formatNumber(rows.length)} of ` : "";
        content.replaceChildren(
            hint(`${part}${formatCount(total, "notice")}. Time in which events were lost is hatched in red.`),
            makeTable({ columns: COLUMNS, rows, total, warnings: [] }),
        );
    });
    return { id: "notices", title: "Notices", parts: [content] };
}
