// Fetches, decodes and keeps the tiles of the lanes in sight.

import { getTiles } from "./api.js";
import { clamp, sleep } from "./dom.js";
import { announce, state, toOffset, toTime } from "./state.js";
import { span } from "./viewport.js";

/** @import {Interval} from "./state.js" */

/**
 * @typedef {Interval & {busy: number, count: number, name: number, least: number, most: number,
 *                       last: number}} TileColumn
 * @typedef {Interval & {name: number, isOpen: boolean}} Slice
 * @typedef {{columns: TileColumn[], slices: Slice[], valueBefore: number, isFinal: boolean,
 *            version: number}} Tile
 * @typedef {Interval & {tile: Tile}} Piece A tile, and the part of it to draw.
 */

const MOST_ZOOM = 54;
const MOST_LANES = 128;
const MOST_TILES = 3000;
const RETRY_MILLISECONDS = 2000;

/**
 * The least recently drawn come first.
 * @type {Map<string, Tile>}
 */
const cache = new Map();
let isFetching = false;

/**
 * @param {number} lane
 * @param {number} zoom
 * @param {bigint} number
 */
const keyOf = (lane, zoom, number) => `${lane}/${zoom}/${number}`;

/**
 * @param {number} zoom
 * @param {bigint} number
 */
const beginOf = (zoom, number) => toOffset(number << BigInt(zoom + 8));

/** The zoom whose columns are nearest to a pixel, and the numbers of its tiles that are in sight. */
function tilesInSight() {
    const zoom = clamp(Math.round(Math.log2(span() / state.width)), 0, MOST_ZOOM);
    const shift = BigInt(zoom + 8);
    const numbers = [];
    const last = toTime(state.view.end) >> shift;
    for (let number = toTime(Math.floor(state.view.begin)) >> shift; number <= last; number++) {
        numbers.push(number);
    }
    return { zoom, numbers };
}

/**
 * @param {DataView} data
 * @param {number} at
 * @param {number} tileBegin
 * @param {number} zoom
 * @param {boolean} isCounter
 */
function decodeColumn(data, at, tileBegin, zoom, isCounter) {
    const begin = tileBegin + data.getUint8(at) * 2 ** zoom;
    return {
        begin,
        end: begin + 2 ** zoom,
        busy: data.getUint8(at + 1) / 255,
        count: data.getUint32(at + 4, true),
        name: isCounter ? 0 : data.getUint32(at + 8, true),
        least: isCounter ? data.getFloat64(at + 8, true) : NaN,
        most: isCounter ? data.getFloat64(at + 16, true) : NaN,
        last: isCounter ? data.getFloat64(at + 24, true) : NaN,
    };
}

/**
 * @param {DataView} data
 * @param {number} at
 * @returns {Slice}
 */
function decodeSlice(data, at) {
    return {
        begin: toOffset(data.getBigInt64(at, true)),
        end: toOffset(data.getBigInt64(at + 8, true)),
        name: data.getUint32(at + 16, true),
        isOpen: (data.getUint32(at + 20, true) & 1) !== 0,
    };
}

/**
 * @param {DataView} data
 * @param {number} zoom
 * @param {number} version
 */
function store(data, zoom, version) {
    for (let at = 0; at < data.byteLength;) {
        const lane = data.getUint32(at, true);
        const flags = data.getUint32(at + 4, true);
        const number = data.getBigInt64(at + 8, true);
        const columnCount = data.getUint32(at + 16, true);
        const sliceCount = data.getUint32(at + 20, true);
        const valueBefore = data.getFloat64(at + 24, true);
        const isCounter = (flags & 2) !== 0;
        const begin = beginOf(zoom, number);
        /** @type {Tile} */
        const tile = { columns: [], slices: [], valueBefore, isFinal: (flags & 1) !== 0, version };
        at += 32;
        for (let i = 0; i < columnCount; i++, at += isCounter ? 32 : 12) {
            tile.columns.push(decodeColumn(data, at, begin, zoom, isCounter));
        }
        for (let i = 0; i < sliceCount; i++, at += 24) tile.slices.push(decodeSlice(data, at));
        cache.set(keyOf(lane, zoom, number), tile);
    }
    for (const key of cache.keys()) {
        if (cache.size <= MOST_TILES) break;
        cache.delete(key);
    }
}

/**
 * @param {number[]} lanes
 * @param {number} zoom
 * @param {bigint} first
 * @param {bigint} count
 */
async function fetchTiles(lanes, zoom, first, count) {
    const version = state.status?.version ?? 0;
    isFetching = true;
    try {
        store(new DataView(await getTiles({ lanes: lanes.join(), zoom, first, count })), zoom, version);
    } catch (error) {
        reportError(error);
        await sleep(RETRY_MILLISECONDS);
    }
    isFetching = false;
    announce("tiles");
}

/**
 * Fetches what these lanes lack, and announces it. Only one request is under way at a time, so that a fast
 * zoom skips the levels that it passes through. Returns whether they lack nothing.
 * @param {number[]} lanes
 */
export function fetchMissing(lanes) {
    const { zoom, numbers } = tilesInSight();
    const version = state.status?.version ?? 0;
    /** @type {(lane: number, number: bigint) => boolean} */
    const lacks = (lane, number) => {
        const tile = cache.get(keyOf(lane, zoom, number));
        return !tile || (!tile.isFinal && tile.version !== version);
    };
    const wanted = [...new Set(lanes)].filter((lane) => numbers.some((number) => lacks(lane, number)));
    if (wanted.length && !isFetching) {
        const missing = numbers.filter((number) => wanted.some((lane) => lacks(lane, number)));
        const count = missing[missing.length - 1] - missing[0] + 1n;
        fetchTiles(wanted.slice(0, MOST_LANES), zoom, missing[0], count);
    }
    return !wanted.length;
}

/**
 * @param {number} lane
 * @param {number} zoom
 * @param {bigint} number
 */
function use(lane, zoom, number) {
    const key = keyOf(lane, zoom, number);
    const tile = cache.get(key);
    if (tile && cache.delete(key)) cache.set(key, tile);
    return tile;
}

/**
 * A tile or, until it comes, those of other zooms that cover the same time.
 * @param {number} lane
 * @param {number} zoom
 * @param {bigint} number
 * @param {number} finer How many finer zooms to try.
 * @returns {Piece[]}
 */
function cover(lane, zoom, number, finer, coarser = 12) {
    for (let up = 0; up <= coarser; up++) {
        const tile = use(lane, zoom + up, number >> BigInt(up));
        if (tile) return [{ tile, begin: beginOf(zoom, number), end: beginOf(zoom, number + 1n) }];
    }
    if (!finer || !zoom) return [];
    return [0n, 1n].flatMap((half) => cover(lane, zoom - 1, 2n * number + half, finer - 1, 0));
}

/**
 * What there is to draw of a lane, in order of time.
 * @param {number} lane
 */
export function piecesOf(lane) {
    const { zoom, numbers } = tilesInSight();
    return numbers.flatMap((number) => cover(lane, zoom, number, 3));
}

export const forgetTiles = () => cache.clear();
