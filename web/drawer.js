// The drawer under the timeline, with a tab for each panel.

import { byId, clamp, drag, element } from "./dom.js";
import { announce, on, state } from "./state.js";

/**
 * @typedef {object} Panel
 * @property {string} id
 * @property {string} title
 * @property {HTMLElement[]} parts
 * @property {string} [job] The kind of job without which it has no tab.
 */

const body = byId("panels");

/** @param {string} id */
export const isShowing = (id) => state.tab === id && !body.hidden;

/** @param {string} id */
export function openTab(id) {
    state.tab = id;
    body.hidden = false;
    announce("drawer");
}

export function toggleDrawer() {
    body.hidden = !body.hidden;
    announce("drawer");
}

/** @param {Panel} panel */
function addPanel({ id, title, parts, job }) {
    const tab = element("button", { role: "tab", onclick: () => openTab(id) }, title);
    const page = element(
        "div",
        { id: `panel-${id}`, className: "panel", role: "tabpanel", ariaLabel: title },
        ...parts,
    );
    byId("tabs").append(tab);
    body.append(page);
    on(["drawer", "status"], () => {
        tab.hidden = job !== undefined && !state.status?.jobs.includes(job);
        tab.ariaSelected = String(isShowing(id));
        page.hidden = !isShowing(id);
    });
}

/** @param {Panel[]} panels */
export function startDrawer(panels) {
    const grip = byId("grip");
    panels.forEach(addPanel);
    byId("fold").onclick = toggleDrawer;
    on(["drawer"], () => (byId("fold").textContent = body.hidden ? "Show" : "Hide"));
    grip.addEventListener("pointerdown", (press) => {
        const height = body.offsetHeight;
        drag(grip, press, (event) => {
            if (body.hidden) toggleDrawer();
            body.style.height = `${clamp(height + press.clientY - event.clientY, 60, innerHeight)}px`;
        });
    });
    announce("drawer");
}
