// The dialog that finds a track by its name.

import { getTracks, newestOnly } from "./api.js";
import { button, byId, clamp, element, find } from "./dom.js";
import { formatCount } from "./format.js";
import { state } from "./state.js";
import { reveal } from "./track-list.js";
import { originOf, togglePin } from "./tree.js";

/** @import {Track} from "./api.js" */

const MOST_RESULTS = 50;
const dialog = find("finder", HTMLDialogElement);
const input = find("finder-text", HTMLInputElement);
const list = byId("finder-list");
const newRequest = newestOnly();

/** @type {Track[]} */
let found = [];
let current = 0;
/** Enter waits for this, so that it never acts on the results of an earlier text. */
let searching = Promise.resolve();

/**
 * @param {Track} track
 * @param {boolean} pins
 */
async function choose(track, pins) {
    dialog.close();
    if (pins) await togglePin(track.id);
    await reveal(track.id);
}

/** @param {number} index */
function highlight(index) {
    current = clamp(index, 0, found.length - 1);
    [...list.children].forEach((option, i) => (option.ariaSelected = String(i === current)));
    list.children[current]?.scrollIntoView({ block: "nearest" });
}

/** @param {Track} track */
function makeOption(track) {
    const pin = button(state.pins.includes(track.id) ? "Unpin" : "Pin", () => choose(track, true));
    return element(
        "div",
        { role: "option", onclick: (event) => event.target === pin || choose(track, false) },
        element("span", { className: "name" }, track.label),
        element("span", { className: "hint" }, originOf(track) || track.kind),
        pin,
    );
}

async function search() {
    const { total, tracks } = await getTracks(
        { match: input.value.trim(), limit: MOST_RESULTS },
        newRequest(),
    );
    found = tracks;
    list.replaceChildren(...tracks.map(makeOption));
    highlight(0);
    byId("finder-note").textContent = total
        ? `${formatCount(total, "track")}. Enter goes to a track, and Shift+Enter pins it.`
        : "No track has this in its name.";
}

/** @param {KeyboardEvent} event */
async function onKey(event) {
    if (!["ArrowDown", "ArrowUp", "Enter"].includes(event.key)) return;
    event.preventDefault();
    if (event.key !== "Enter") return highlight(current + (event.key === "ArrowDown" ? 1 : -1));
    await searching;
    if (found[current]) await choose(found[current], event.shiftKey);
}

export function openFinder() {
    input.value = "";
    dialog.showModal();
    searching = search();
}

export function startFinder() {
    input.addEventListener("input", () => (searching = search()));
    input.addEventListener("keydown", onKey);
    byId("open-finder").onclick = openFinder;
}
