// Shows a table of the server's. Rows are added as the user scrolls to them.

import { button, element } from "./dom.js";
import { formatDuration, formatTime } from "./format.js";
import { goTo } from "./selection.js";
import { reveal } from "./track-list.js";

/** @import {Column, Row, Table} from "./api.js" */

const ROWS_AT_ONCE = 200;
const NUMERIC_TYPES = ["time", "duration", "number"];

/** @param {Column} column */
const isShown = ({ type }) => type !== "track" && type !== "hidden";

/**
 * In SQL, any value may stand in a column of times.
 * @param {string | null} cell
 * @returns {cell is string}
 */
const isInteger = (cell) => /^-?\d+$/.test(cell ?? "");

/**
 * @param {Column} column
 * @param {string | null} cell
 */
function makeCell({ type }, cell) {
    let text = cell ?? "";
    if (type === "time" && isInteger(cell)) text = formatTime(cell);
    if (type === "duration" && isInteger(cell)) text = formatDuration(Number(cell));
    return element("td", { className: type, title: cell ?? "" }, text);
}

/**
 * Reads a row's cells by their columns' names.
 * @param {Table} table
 * @param {Row} row
 */
export function cellsOf({ columns }, row) {
    /** @param {string} name */
    return (name) => row[columns.findIndex((column) => column.name === name)] ?? null;
}

/**
 * What a click on a row does: it goes to the row's time, or else to its track.
 * @param {Table} table
 * @param {Row} row
 */
function destinationOf(table, row) {
    const cell = cellsOf(table, row);
    const trackCell = row[table.columns.findIndex((column) => column.type === "track")] ?? null;
    const track = trackCell === null ? null : Number(trackCell);
    const [begin, end, duration] = [cell("time") ?? cell("begin"), cell("end"), cell("duration")];
    if (!isInteger(begin)) return track === null ? null : () => reveal(track);
    const last = isInteger(end) ? BigInt(end) : BigInt(begin) + (isInteger(duration) ? BigInt(duration) : 0n);
    return () => goTo({ begin: BigInt(begin), end: last < BigInt(begin) ? BigInt(begin) : last, track });
}

/**
 * @param {Table} table
 * @param {Row} row
 * @param {(() => unknown) | null} action
 */
function makeRow({ columns }, row, action) {
    const cells = columns.flatMap((column, i) => (isShown(column) ? makeCell(column, row[i]) : []));
    const line = element("tr", {}, ...cells);
    if (!action) return line;
    line.tabIndex = 0;
    line.onkeydown = (event) => void (event.key === "Enter" && line.click());
    line.onclick = () => {
        line.parentElement?.querySelector(".selected")?.classList.remove("selected");
        line.classList.add("selected");
        action();
    };
    return line;
}

/**
 * @param {Column} column
 * @returns {(a: string | null, b: string | null) => number}
 */
function comparerOf({ type }) {
    return (a, b) => {
        if (a === null || b === null) return Number(a !== null) - Number(b !== null);
        if (isInteger(a) && isInteger(b)) return Number(BigInt(a) - BigInt(b));
        return NUMERIC_TYPES.includes(type) ? Number(a) - Number(b) : a.localeCompare(b);
    };
}

/**
 * @param {Table} table
 * @param {object} [options]
 * @param {(row: Row) => (() => unknown) | null} [options.actionOf]
 * @param {boolean} [options.sorts] By default only a whole table is sorted, since the top of a part would
 *     mislead.
 */
export function makeTable(
    table,
    { actionOf = (row) => destinationOf(table, row), sorts = table.rows.length === table.total } = {},
) {
    const body = element("tbody");
    let rows = table.rows;
    const lastRowWatcher = new IntersectionObserver(
        (entries) => entries.some((entry) => entry.isIntersecting) && showMore(),
    );

    function showMore() {
        const shown = body.childElementCount;
        body.append(
            ...rows.slice(shown, shown + ROWS_AT_ONCE).map((row) => makeRow(table, row, actionOf(row))),
        );
        lastRowWatcher.disconnect();
        if (body.lastElementChild && body.childElementCount < rows.length)
            lastRowWatcher.observe(body.lastElementChild);
    }

    /**
     * @param {HTMLElement} heading
     * @param {number} i
     */
    function sortBy(heading, i) {
        const compare = comparerOf(table.columns[i]);
        const sign = heading.ariaSort === "descending" ? 1 : -1;
        for (const other of headings) other.ariaSort = null;
        heading.ariaSort = sign > 0 ? "ascending" : "descending";
        rows = table.rows.toSorted((a, b) => sign * compare(a[i], b[i]));
        body.replaceChildren();
        showMore();
    }

    const headings = table.columns.flatMap(({ name, type }, i) => {
        if (!isShown({ name, type })) return [];
        const heading = element("th", { className: type });
        heading.append(sorts ? button(name, () => sortBy(heading, i), "link") : name);
        return heading;
    });
    showMore();
    return element("table", {}, element("thead", {}, element("tr", {}, ...headings)), body);
}
