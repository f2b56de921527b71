// SQL on the trace.

import { button, element } from "./dom.js";
import { JobView } from "./job-view.js";

/** @import {Panel} from "./drawer.js" */

/** @returns {Panel} */
export function sqlPanel() {
    const view = new JobView(
        "The tables are events, spans, and one for each event name. A row with a column called time leads to that time.",
    );
    const text = element("textarea", {
        className: "grow",
        ariaLabel: "SQL",
        rows: 2,
        spellcheck: false,
        value:
            sessionStorage.getItem("sql") ??
            "SELECT time, duration, name, procname FROM spans ORDER BY duration DESC LIMIT 20",
    });
    const run = () => {
        sessionStorage.setItem("sql", text.value);
        view.run({ kind: "sql", query: text.value }, { caption: "Result", empty: "The query gave no rows." });
    };
    text.addEventListener(
        "keydown",
        (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && run(),
    );
    const bar = element("div", { className: "bar" }, text, button("Run (Ctrl+Enter)", run));
    return { id: "sql", job: "sql", title: "SQL", parts: [bar, view.root] };
}
