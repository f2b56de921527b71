// The server's requests and the shapes of its answers. docs/view-api.md describes both.

/**
 * @typedef {object} Status
 * @property {number} version
 * @property {number} track_version
 * @property {string} title
 * @property {"indexing" | "complete" | "failed"} state
 * @property {boolean} is_live
 * @property {boolean} is_reopened
 * @property {string | null} error
 * @property {string | null} begin
 * @property {string | null} end
 * @property {string | null} frontier
 * @property {number} events
 * @property {number} tracks
 * @property {number} names
 * @property {number} notices
 * @property {boolean} utc
 * @property {string[]} jobs
 */

/**
 * @typedef {"runs" | "activity" | "states" | "spans" | "instants" | "counter"} LaneKind
 * @typedef {{id: number, kind: LaneKind, items: number, min?: number | null, max?: number | null}} Lane
 * @typedef {{id: number, parent: number | null, kind: string, label: string, name: string | null,
 *            pid: number | null, host: string | null, children: number, lanes: Lane[]}} Track
 * @typedef {{begin: string | null, zoom: number, counts: number[]}} Overview
 * @typedef {{kind: string, severity: string, begin: string | null, end: string | null, file: string | null,
 *            message: string}} Notice
 * @typedef {{time: string | null, skip: number}} Place
 * @typedef {Place & {name: string, cpu: number | null, tid: number | null, pid: number | null,
 *            procname: string | null, track: number | null, fields: [string, string][]}} TraceEvent
 * @typedef {{lane: number, track: number, kind: LaneKind, number: number, name: string | null, begin: string,
 *            end: string, is_open: boolean, value: number | null, thread: number | null,
 *            waker: {track: number, time: string} | null, events: TraceEvent[]}} Item
 * @typedef {{name: string, type: string}} Column
 * @typedef {(string | null)[]} Row
 * @typedef {{total: number, columns: Column[], rows: Row[], warnings: string[]}} Table
 * @typedef {Table & {state: string, error: string | null, progress: number | null}} Job
 * @typedef {Record<string, string | number | bigint | null | undefined>} Parameters
 */

export const token = new URLSearchParams(location.hash.slice(1)).get("token") ?? "";

/** The server answered, and said no. */
export class Refusal extends Error {
    /**
     * @param {number} status
     * @param {string} message
     */
    constructor(status, message) {
        super(message);
        this.status = status;
    }
}

/**
 * Leaves out the parameters that have no value.
 * @param {Parameters} parameters
 */
export function encode(parameters) {
    const form = new URLSearchParams();
    for (const [key, value] of Object.entries(parameters)) {
        if (value !== null && value !== undefined && value !== "") form.set(key, String(value));
    }
    return form;
}

/**
 * @param {string} path
 * @param {RequestInit} [options]
 */
async function request(path, options) {
    const response = await fetch(`api/${path}`, {
        ...options,
        headers: { Authorization: `Bearer ${token}` },
    });
    if (response.ok) return response;
    if (response.status === 413) throw new Refusal(413, "The request is too long.");
    throw new Refusal(response.status, (await response.json()).error);
}

/**
 * @param {string} path
 * @param {Parameters} parameters
 * @param {AbortSignal} [signal]
 */
async function get(path, parameters, signal) {
    return (await request(`${path}?${encode(parameters)}`, { signal })).json();
}

/** @type {boolean | undefined} */
let wasReopened;

/**
 * Once the server has opened the trace again, its numbers of tracks, lanes and names are new.
 * @param {number} [after]
 * @returns {Promise<Status>}
 */
export async function getStatus(after) {
    const status = await get("status", { after });
    if (status.is_reopened !== (wasReopened ??= status.is_reopened)) location.reload();
    return status;
}

/** @type {() => Promise<Overview>} */
export const getOverview = () => get("overview", {});

/** @type {(from: number) => Promise<Notice[]>} */
export const getNotices = async (from) => (await get("notices", { from })).notices;

/** @type {(from: number) => Promise<string[]>} */
export const getNames = async (from) => (await get("names", { from })).names;

/** @type {(parameters: Parameters, signal?: AbortSignal) => Promise<{total: number, tracks: Track[]}>} */
export const getTracks = (parameters, signal) => get("tracks", parameters, signal);

/** @type {(parameters: Parameters) => Promise<ArrayBuffer>} */
export const getTiles = async (parameters) => (await request(`tiles?${encode(parameters)}`)).arrayBuffer();

/** @type {(parameters: Parameters, signal: AbortSignal) => Promise<Item | null>} */
export const getItem = async (parameters, signal) => (await get("item", parameters, signal)).item;

/**
 * @type {(parameters: Parameters, signal: AbortSignal) => Promise<{events: TraceEvent[], next: Place |
 *     null}>}
 */
export const getEvents = (parameters, signal) => get("events", parameters, signal);

/**
 * Runs a job to its end. The server forgets it afterwards, which also cancels it if `signal` aborts.
 * @param {Parameters} parameters
 * @param {AbortSignal} signal
 * @param {(share: number | null) => void} onProgress
 * @returns {Promise<Table>}
 */
export async function runJob(parameters, signal, onProgress) {
    // This request is never aborted: without the job's id, nothing could cancel the job.
    const { id } = await (await request("jobs", { method: "POST", body: encode(parameters) })).json();
    const forget = () => request(`jobs/${id}`, { method: "DELETE", keepalive: true }).catch(() => {});
    addEventListener("pagehide", forget);
    try {
        for (;;) {
            /** @type {Job} */
            const job = await get(`jobs/${id}`, {}, signal);
            if (job.state === "done") return job;
            if (job.state === "failed") throw new Error(job.error ?? "The query failed.");
            onProgress(job.progress);
        }
    } finally {
        removeEventListener("pagehide", forget);
        forget();
    }
}

/** For requests of which only the newest matters: each call aborts the signal that the last one gave. */
export function newestOnly() {
    let controller = new AbortController();
    return () => {
        controller.abort();
        controller = new AbortController();
        return controller.signal;
    };
}

/** @param {unknown} error */
export const isAbort = (error) => error instanceof DOMException && error.name === "AbortError";

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));
