// The keyboard. The help dialog in index.html lists the same keys.

import { toggleTheme } from "./colors.js";
import { toggleDrawer } from "./drawer.js";
import { openFinder } from "./finder.js";
import { openHelp } from "./header.js";
import { clearPath, showCriticalPath } from "./panel-path.js";
import { focusSearch, goToMatch } from "./panel-search.js";
import { zoomCentre } from "./pointer.js";
import { fitSelection, select, selectNeighbour, toggleMark } from "./selection.js";
import { state } from "./state.js";
import { follow, pan, showAll, zoom } from "./viewport.js";

/** A press makes one step. A key that is held makes a step in each such time, smoothly. */
const STEP_MILLISECONDS = 110;

/**
 * By the key's place, so that they lie together on any layout.
 * @type {Record<string, (steps: number) => void>}
 */
const MOVES = {
    KeyW: (steps) => zoom(1.5 ** -steps, zoomCentre()),
    KeyS: (steps) => zoom(1.5 ** steps, zoomCentre()),
    KeyA: (steps) => pan((-steps * state.width) / 10),
    KeyD: (steps) => pan((steps * state.width) / 10),
};

/** @type {Record<string, (event: KeyboardEvent) => unknown>} */
const COMMANDS = {
    f: fitSelection,
    0: showAll,
    l: follow,
    m: toggleMark,
    c: showCriticalPath,
    q: toggleDrawer,
    t: toggleTheme,
    ",": () => selectNeighbour(-1),
    ".": () => selectNeighbour(1),
    "/": focusSearch,
    "?": openHelp,
    enter: (event) => goToMatch(event.shiftKey),
    escape: () => {
        select(null);
        clearPath();
    },
};

/**
 * For each held key, the time up to which it has moved the view.
 * @type {Map<string, number>}
 */
const held = new Map();
let frame = 0;

/** @param {number} now */
function keepMoving(now) {
    for (const [code, since] of held) {
        if (now <= since) continue;
        MOVES[code](Math.min(1, (now - since) / STEP_MILLISECONDS));
        held.set(code, now);
    }
    frame = held.size ? requestAnimationFrame(keepMoving) : 0;
}

/** @param {string} code */
function startMoving(code) {
    if (held.has(code)) return;
    MOVES[code](1);
    held.set(code, performance.now() + STEP_MILLISECONDS);
    frame ||= requestAnimationFrame(keepMoving);
}

/**
 * Whether the key belongs to the control that has the focus.
 * @param {KeyboardEvent} event
 */
function isForControl({ key, target }) {
    if (!(target instanceof HTMLElement)) return false;
    if (target.matches("textarea, input:not([type=checkbox])")) return true;
    return key === "Enter" && target.matches("button, tr");
}

/** @param {KeyboardEvent} event */
function onKey(event) {
    const key = event.key.toLowerCase();
    if (document.querySelector("dialog[open]")) return;
    if (event.ctrlKey || event.metaKey || event.altKey) {
        if (key !== "p" || event.altKey) return;
        openFinder();
    } else if (isForControl(event)) {
        if (key !== "escape" || !(event.target instanceof HTMLElement)) return;
        event.target.blur();
    } else if (Object.hasOwn(MOVES, event.code)) {
        startMoving(event.code);
    } else if (Object.hasOwn(COMMANDS, key)) {
        COMMANDS[key](event);
    } else {
        return;
    }
    event.preventDefault();
}

/**
 * A button that the mouse pressed gives up the focus, so that Enter goes to the next match and not to it.
 * @param {MouseEvent} event
 */
function releaseFocus({ target, detail: clickCount }) {
    if (clickCount && target instanceof HTMLButtonElement) target.blur();
}

export function startKeys() {
    addEventListener("click", releaseFocus, { capture: true });
    addEventListener("keydown", onKey);
    addEventListener("keyup", (event) => held.delete(event.code));
    addEventListener("blur", () => held.clear());
}
