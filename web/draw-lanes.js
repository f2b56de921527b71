// Draws one lane from its tiles.

import { contextOf, extentOf, fitText, widthOf } from "./canvas.js";
import { LEVELS, paintOfName, paintOfState, theme } from "./colors.js";
import { clamp } from "./dom.js";
import { formatNumber } from "./format.js";
import { frontier, state } from "./state.js";
import { piecesOf } from "./tiles.js";
import { span, toX } from "./viewport.js";

/** @import {Context} from "./canvas.js" */
/** @import {Paint} from "./colors.js" */
/** @import {Piece} from "./tiles.js" */
/** @import {LaneRow} from "./track-list.js" */

const LEAST_TEXT_WIDTH = 28;
/** The opacity of the part of a state that is above its level. */
const PALE = 0.28;

// A rectangle for each column would be too slow. A lane's items are written into an image that is LEVELS
// pixels high, which is then stretched over the lane.
const strip = contextOf(document.createElement("canvas"), { willReadFrequently: true });
let image = new ImageData(1, LEVELS);
let pixels = new Uint32Array(image.data.buffer);
const IS_LITTLE_ENDIAN = new Uint8Array(Uint16Array.of(1).buffer)[0] === 1;

/** @param {number} width */
function clearStrip(width) {
    if (image.width === width) return void pixels.fill(0);
    Object.assign(strip.canvas, { width, height: LEVELS });
    image = new ImageData(width, LEVELS);
    pixels = new Uint32Array(image.data.buffer);
}

/**
 * @param {Paint} paint
 * @param {number} opacity
 */
function pixelOf({ pixel }, opacity) {
    const alpha = Math.round(opacity * 255);
    if (IS_LITTLE_ENDIAN) return pixel | (alpha << 24);
    return (pixel << 24) | ((pixel & 0xff00) << 8) | ((pixel >> 8) & 0xff00) | alpha;
}

/**
 * Fills the strip's pixels from `left` up to `right`, as high as `level`, and above that with `upper`.
 * @param {number} left
 * @param {number} right
 * @param {number} level
 * @param {number} lower
 * @param {number} upper
 */
function fillStrip(left, right, level, lower, upper) {
    const width = pixels.length / LEVELS;
    const [from, to] = [Math.max(left, 0), Math.min(right, width)];
    for (let row = 0; row < LEVELS; row++) {
        const pixel = row < LEVELS - level ? upper : lower;
        // Most items are one pixel wide, for which a call of fill() costs more than this loop.
        for (let x = from; x < to; x++) pixels[row * width + x] = pixel;
    }
}

/**
 * @param {LaneRow} row
 * @returns {(name: number) => Paint}
 */
function painterOf({ lane, track }) {
    if (lane.kind === "activity") return () => paintOfName(track.name ?? track.label);
    const paintOf = lane.kind === "states" ? paintOfState : paintOfName;
    return (name) => paintOf(state.names[name] ?? "");
}

/**
 * @param {LaneRow} row
 * @param {Piece} piece
 */
function fillPiece(row, { tile, begin, end }) {
    const paintOf = painterOf(row);
    const { kind } = row.lane;
    const [origin, scale] = [state.view.begin, image.width / span()];
    const tickWidth = Math.round(2 * devicePixelRatio);
    /** @param {number} offset */
    const toPixel = (offset) => Math.round((clamp(offset, begin, end) - origin) * scale);
    for (const column of tile.columns) {
        if (column.end <= begin || column.begin >= end) continue;
        const paint = paintOf(column.name);
        const left = toPixel(column.begin);
        const right = Math.max(left + 1, toPixel(column.end));
        const opacity = 0.6 + 0.4 * column.busy;
        // An instant has no width, however far the view is zoomed in.
        if (kind === "instants") fillStrip(left, left + tickWidth, LEVELS, pixelOf(paint, 1), 0);
        else if (kind === "activity")
            fillStrip(left, right, Math.ceil(column.busy * LEVELS) || 1, pixelOf(paint, 1), 0);
        else fillStrip(left, right, paint.level, pixelOf(paint, opacity), pixelOf(paint, opacity * PALE));
    }
    for (const slice of tile.slices) {
        if (slice.end < begin || slice.begin >= end) continue;
        const paint = paintOf(slice.name);
        const left = toPixel(slice.begin);
        const right = Math.max(left + 1, toPixel(slice.end));
        // A gap sets wide neighbours of the same name apart.
        const gap = Number(slice.end <= end && right - left > 2 * tickWidth);
        fillStrip(left, right - gap, paint.level, pixelOf(paint, 1), pixelOf(paint, PALE));
    }
}

/**
 * @param {Context} context
 * @param {LaneRow} row
 * @param {Piece[]} pieces
 */
function drawItems(context, row, pieces) {
    clearStrip(context.canvas.width);
    for (const piece of pieces) fillPiece(row, piece);
    strip.putImageData(image, 0, 0);
    context.drawImage(strip.canvas, 0, row.top, state.width, row.height - 1);
}

/**
 * Names the slices that have room, and ends open ones in an arrow.
 * @param {Context} context
 * @param {LaneRow} row
 * @param {Piece[]} pieces
 */
function drawNames(context, { lane, top, height }, pieces) {
    const middle = top + height / 2;
    let previous = NaN;
    for (const slice of pieces.flatMap((piece) => piece.tile.slices)) {
        // A slice is in every tile that it overlaps.
        if (slice.begin === previous) continue;
        previous = slice.begin;
        const left = Math.max(0, toX(slice.begin));
        const right = Math.min(state.width, toX(slice.end));
        if (right - left < LEAST_TEXT_WIDTH) continue;
        const name = state.names[slice.name] ?? "";
        // Cut short, "running" and "runnable" would look alike.
        if (lane.kind === "states" && widthOf(context, name) > right - left - 7) continue;
        context.fillStyle =
            lane.kind !== "states" ? theme.ink : name === "sleeping" ? theme.faint : theme.text;
        const hasArrow = slice.isOpen && lane.kind === "spans";
        if (hasArrow) context.fillText("→", right - 13, middle);
        fitText(context, name, left + 4, middle, right - left - (hasArrow ? 20 : 7));
    }
}

/**
 * Names the instants whose whole name has room before the next, unless the track's name says it.
 * @param {Context} context
 * @param {LaneRow} row
 * @param {Piece[]} pieces
 */
function nameInstants(context, { track, top, height }, pieces) {
    const columns = pieces.flatMap(({ tile, begin, end }) =>
        tile.columns.filter((column) => column.begin >= begin && column.begin < end),
    );
    context.fillStyle = theme.faint;
    columns.forEach((column, i) => {
        const left = toX(column.begin) + 5;
        const room = Math.min(state.width, toX(columns[i + 1]?.begin ?? Infinity)) - left - 3;
        if (left < 0 || room < LEAST_TEXT_WIDTH) return;
        const name = state.names[column.name] ?? "";
        const text = column.count > 1 ? `${name} +${column.count - 1}` : name;
        if (name !== track.name && widthOf(context, text) <= room)
            context.fillText(text, left, top + height / 2);
    });
}

/**
 * The least and the most that a counter's lane must have room for.
 * @param {LaneRow} row
 * @param {Piece[]} pieces
 */
function rangeOf({ lane }, pieces) {
    let least = Math.min(0, lane.min ?? 0);
    let most = Math.max(0, lane.max ?? 0);
    // A live counter may have outgrown what the tree says.
    for (const column of pieces.flatMap((piece) => piece.tile.columns)) {
        if (Number.isFinite(column.least)) least = Math.min(least, column.least);
        if (Number.isFinite(column.most)) most = Math.max(most, column.most);
    }
    return { least, most };
}

/**
 * @param {Context} context
 * @param {LaneRow} row
 * @param {Piece[]} pieces
 */
function drawCounter(context, row, pieces) {
    const { least, most } = rangeOf(row, pieces);
    /** @param {number} value */
    const toY = (value) =>
        Math.round(row.top + (row.height - 2) * clamp((most - value) / (most - least || 1), 0, 1));
    const area = new Path2D();
    const line = new Path2D();
    /**
     * @param {number} begin
     * @param {number} end
     * @param {number} value
     */
    const hold = (begin, end, value) => {
        if (Number.isNaN(value) || end <= begin) return;
        const { left, width } = extentOf({ begin, end });
        area.rect(left, Math.min(toY(value), toY(0)), width, Math.abs(toY(0) - toY(value)) + 1);
        line.rect(left, toY(value), width, 1);
    };
    for (const piece of pieces) {
        let value = piece.tile.valueBefore;
        let since = piece.begin;
        for (const column of piece.tile.columns) {
            if (column.begin >= piece.end) break;
            if (column.begin >= piece.begin) {
                const ends = [value, column.least, column.most].filter((end) => !Number.isNaN(end)).map(toY);
                const top = Math.min(...ends);
                hold(since, column.begin, value);
                line.rect(extentOf(column).left, top, 1, Math.max(...ends) - top + 1);
                since = column.begin;
            }
            value = column.last;
        }
        hold(since, Math.min(piece.end, state.length, frontier()), value);
    }
    context.fillStyle = paintOfName(row.track.label).css;
    context.globalAlpha = 0.35;
    context.fill(area);
    context.globalAlpha = 1;
    context.fill(line);
    const scale = `${formatNumber(least)} to ${formatNumber(most)}`;
    context.fillStyle = theme.ground;
    context.fillRect(0, row.top, widthOf(context, scale) + 8, 14);
    context.fillStyle = theme.faint;
    context.fillText(scale, 4, row.top + 7);
}

/**
 * @param {Context} context
 * @param {LaneRow} row
 */
export function drawLane(context, row) {
    const pieces = piecesOf(row.lane.id);
    if (row.lane.kind === "counter") return drawCounter(context, row, pieces);
    drawItems(context, row, pieces);
    if (row.lane.kind === "activity") return;
    if (row.lane.kind === "instants") nameInstants(context, row, pieces);
    else drawNames(context, row, pieces);
}
