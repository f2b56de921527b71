// The header, the line for errors under it, and the help.

import { LEVELS, paintOfState, STATES, toggleTheme } from "./colors.js";
import { byId, element, find } from "./dom.js";
import { openTab } from "./drawer.js";
import { formatCount } from "./format.js";
import { frontier, on, state } from "./state.js";
import { follow, pan } from "./viewport.js";

/** @import {Status} from "./api.js" */

/**
 * An empty text hides the line.
 * @param {string} text
 */
export function showAlert(text) {
    byId("alert").textContent = text;
    byId("alert").hidden = !text;
}

/** @param {Status} status */
function describe(status) {
    const events = formatCount(status.events, "event");
    if (status.state === "failed") return `Stopped after ${events}`;
    if (status.state === "complete") return events;
    return `${status.is_live ? "Live" : "Indexing"}: ${events}`;
}

function showStatus() {
    const { status, notices } = state;
    if (!status) return;
    const name = status.title.split("/").findLast(Boolean) ?? status.title;
    document.title = `${name} – runnel`;
    byId("title").textContent = name;
    byId("title").title = status.title;
    byId("status").textContent = describe(status);
    const progress = find("progress", HTMLProgressElement);
    progress.hidden = status.state !== "indexing" || status.is_live;
    if (!progress.hidden) progress.value = frontier() / state.length;
    const warnings = notices.filter((notice) => notice.severity !== "remark").length;
    byId("losses").hidden = !warnings;
    byId("losses").textContent =
        (notices.length < status.notices ? "Over " : "") + formatCount(warnings, "warning");
    byId("follow").hidden = !status.is_live;
}

export function openHelp() {
    const samples = [...STATES.keys()].map((name) => {
        const { css, level } = paintOfState(name);
        const sample = element("span", {}, name);
        const pale = `color-mix(in srgb, ${css} 28%, transparent)`;
        sample.style.background = `linear-gradient(to top, ${css} ${(100 * level) / LEVELS}%, ${pale} 0)`;
        return sample;
    });
    byId("legend").replaceChildren(...samples);
    find("help", HTMLDialogElement).showModal();
}

export function startHeader() {
    on(["status"], showStatus);
    on(["view"], () => (byId("follow").ariaPressed = String(state.follows)));
    byId("follow").onclick = () => (state.follows ? pan(0) : follow());
    byId("losses").onclick = () => openTab("notices");
    byId("theme").onclick = toggleTheme;
    byId("open-help").onclick = openHelp;
    for (const dialog of document.querySelectorAll("dialog")) dialog.setAttribute("closedby", "any");
}
