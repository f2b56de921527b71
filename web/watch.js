// Follows the server's status, and fetches what each change makes out of date.

import { getNames, getNotices, getOverview, getStatus, messageOf, Refusal } from "./api.js";
import { sleep } from "./dom.js";
import { showAlert } from "./header.js";
import { announce, state, toOffset } from "./state.js";
import { forgetTiles } from "./tiles.js";
import { refreshTree } from "./tree.js";
import { keepFollowing } from "./viewport.js";

/** @import {Status} from "./api.js" */
/** @import {Loss} from "./state.js" */

const LOSS_KINDS = ["damage", "unreadable", "discarded", "lost"];
const MOST_NOTICES = 50000;
const PAUSE_MILLISECONDS = 50;
const RETRY_MILLISECONDS = 2000;

/**
 * @template Entry
 * @param {Entry[]} list
 * @param {number} count
 * @param {(from: number) => Promise<Entry[]>} getPage
 */
async function extend(list, count, getPage) {
    while (list.length < count) {
        const page = await getPage(list.length);
        if (!page.length) return;
        list.push(...page);
    }
}

/** A loss with only one known end lies at that end, and reaches on for a time that is not known. */
function mergeLosses() {
    const losses = state.notices.flatMap(({ kind, begin, end }) => {
        const [first, last] = [begin ?? end, end ?? begin];
        return LOSS_KINDS.includes(kind) && first && last
            ? { begin: toOffset(first), end: toOffset(last), mayBeginEarlier: !begin, mayEndLater: !end }
            : [];
    });
    /** @type {Loss[]} */
    const merged = [];
    for (const loss of losses.sort((a, b) => a.begin - b.begin)) {
        const last = merged.at(-1);
        if (!last || loss.begin > last.end) merged.push(loss);
        else if (loss.end >= last.end) Object.assign(last, { end: loss.end, mayEndLater: loss.mayEndLater });
    }
    return merged;
}

/**
 * Offsets count from the trace's beginning, which may move while that is only a guess.
 * @param {bigint} origin
 */
function moveOrigin(origin) {
    const shift = Number(state.origin - origin);
    state.origin = origin;
    state.view = { begin: state.view.begin + shift, end: state.view.end + shift };
    forgetTiles();
}

/** @param {Status} status */
async function take(status) {
    const old = state.status;
    [state.overview] = await Promise.all([
        getOverview(),
        extend(state.names, status.names, getNames),
        extend(state.notices, Math.min(status.notices, MOST_NOTICES), getNotices),
    ]);
    state.status = status;
    if (status.begin !== null && status.begin !== old?.begin) moveOrigin(BigInt(status.begin));
    if (status.end !== null) state.length = Math.max(1, toOffset(status.end));
    if (status.notices !== old?.notices || status.begin !== old.begin) state.losses = mergeLosses();
    keepFollowing();
    announce("status");
    if (status.track_version !== old?.track_version || status.state !== old.state) await refreshTree();
}

/** @param {unknown} error */
function explain(error) {
    if (!(error instanceof Refusal))
        return "The server has gone. What is on screen stays, but nothing more can be fetched.";
    if (error.status === 401)
        return "This address lacks the right token. Open the whole address that runnel view printed.";
    return messageOf(error);
}

/**
 * Runs for as long as the page.
 * @param {() => void} onReady Called once, when the trace's range is known.
 */
export async function watch(onReady) {
    let isReady = false;
    /** @type {number | undefined} */
    let version;
    for (;;) {
        try {
            const status = await getStatus(version);
            if (version === undefined || status.error)
                showAlert(status.error ? `Reading stopped: ${status.error}` : "");
            if (status.version !== version) await take(status);
            version = status.version;
            if (!isReady && (status.begin !== null || status.state !== "indexing")) {
                isReady = true;
                onReady();
            }
            await sleep(PAUSE_MILLISECONDS);
        } catch (error) {
            showAlert(explain(error));
            if (error instanceof Refusal && error.status === 401) return;
            version = undefined;
            await sleep(RETRY_MILLISECONDS);
        }
    }
}
