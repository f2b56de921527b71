// Keeps the view in the address's fragment, so that reloading and going back work.

import { encode, token } from "./api.js";
import { debounced } from "./dom.js";
import { select, selectItem } from "./selection.js";
import { announce, on, state, toInterval, toTime } from "./state.js";
import { fetchTracks, refreshTree } from "./tree.js";
import { follow, setView } from "./viewport.js";

/** @import {Times} from "./state.js" */

/** Until the address has been read, the state is older than it and must not replace it. */
let isRestoring = false;
/** The state as it was last saved or restored. */
let saved = "";

/** @param {Times} times */
const formatTimes = ({ begin, end }) => `${begin}_${end}`;

/** @param {boolean} unfolded */
const idsThatAre = (unfolded) =>
    [...state.unfolded].flatMap(([id, is]) => (is === unfolded ? id : [])).join("_");

const describeTree = () => `${state.pins} ${idsThatAre(true)} ${idsThatAre(false)}`;

function describeState() {
    const { view, selection } = state;
    const item = selection?.item;
    const parameters = encode({
        token,
        view: state.follows ? null : formatTimes({ begin: toTime(view.begin), end: toTime(view.end) }),
        pins: state.pins.join("_"),
        unfolded: idsThatAre(true),
        folded: idsThatAre(false),
        item: item && `${item.lane}_${item.number}`,
        range: selection && !item ? formatTimes(selection) : null,
        track: item ? null : selection?.track,
        marks: state.marks.map(formatTimes).join("_"),
        where: state.filter,
        tab: state.tab === "selection" ? null : state.tab,
    });
    return `#${parameters}`;
}

function save() {
    if (isRestoring || describeState() === saved) return;
    saved = describeState();
    history.pushState(null, "", saved);
}

/**
 * The address may have been edited, so a malformed list counts as empty.
 * @param {string | null} text
 */
const parseIntegers = (text) =>
    text && /^-?\d{1,19}(_-?\d{1,19})*$/.test(text) ? text.split("_").map(BigInt) : [];

/** @param {string | null} text */
const parseIds = (text) =>
    parseIntegers(text)
        .map(Number)
        .filter((id) => id >= 0);

/**
 * @param {string | null} text
 * @returns {Times[]}
 */
function parseTimes(text) {
    const times = parseIntegers(text);
    return times.flatMap((end, i) => (i % 2 && times[i - 1] <= end ? { begin: times[i - 1], end } : []));
}

/** @param {URLSearchParams} address */
async function restoreSelection(address) {
    const [lane, number] = parseIds(address.get("item"));
    const [range] = parseTimes(address.get("range"));
    const [track = null] = parseIds(address.get("track"));
    if (number !== undefined && (await selectItem({ lane, number }))) return;
    await fetchTracks([track]);
    select(range ? { ...range, track } : null);
}

async function restore() {
    const address = new URLSearchParams(location.hash.slice(1));
    if ((address.get("token") ?? "") !== token) return location.reload();
    const [view] = parseTimes(address.get("view")).map(toInterval);
    const filter = address.get("where") ?? "";
    const tab = address.get("tab");
    const oldTree = describeTree();
    isRestoring = true;
    if (view) setView(view.begin, view.end);
    else follow();
    state.pins = [...new Set(parseIds(address.get("pins")))];
    state.marks = parseTimes(address.get("marks"));
    state.tab = tab && document.getElementById(`panel-${tab}`) ? tab : "selection";
    state.unfolded.clear();
    for (const id of parseIds(address.get("unfolded"))) state.unfolded.set(id, true);
    for (const id of parseIds(address.get("folded"))) state.unfolded.set(id, false);
    if (filter !== state.filter) {
        state.filter = filter;
        announce("filter");
    }
    try {
        await Promise.all([describeTree() !== oldTree && refreshTree(), restoreSelection(address)]);
    } finally {
        announce("marks");
        announce("drawer");
        saved = describeState();
        isRestoring = false;
    }
}

/** Call it once the trace's range is known. */
export function startAddress() {
    // A pause ends a gesture, and each gesture is one step of the history.
    on(["view", "tree", "selection", "marks", "filter", "drawer"], debounced(250, save));
    addEventListener("popstate", restore);
    restore();
}
