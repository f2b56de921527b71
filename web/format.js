// Times, durations and numbers as text.

import { state } from "./state.js";

const UNITS = /** @type {const} */ ([
    [1e9, "s"],
    [1e6, "ms"],
    [1e3, "µs"],
    [1, "ns"],
]);

/** @param {number} nanoseconds */
export function formatDuration(nanoseconds, digits = 4) {
    const [size, unit] = UNITS.find(([size]) => Math.abs(nanoseconds) >= size) ?? UNITS[3];
    const value = nanoseconds / size;
    return `${Math.abs(value) >= 10 ** digits ? Math.round(value) : Number(value.toPrecision(digits))} ${unit}`;
}

/**
 * Seconds, with all nine decimals in groups of three.
 * @param {bigint} nanoseconds
 */
function formatSeconds(nanoseconds) {
    const digits = String(nanoseconds < 0n ? -nanoseconds : nanoseconds).padStart(10, "0");
    const fraction = [digits.slice(-9, -6), digits.slice(-6, -3), digits.slice(-3)].join("\u202f");
    return `${nanoseconds < 0n ? "-" : ""}${digits.slice(0, -9)}.${fraction} s`;
}

/**
 * The time since the trace began.
 * @param {bigint | string} time
 */
export const formatTime = (time) => formatSeconds(BigInt(time) - state.origin);

/**
 * The date and the time of day. A clock that reads under a year counts from a boot, and has no date.
 * @param {bigint} time
 */
export function formatClock(time) {
    if (time < 365n * 86400n * 10n ** 9n) return formatSeconds(time);
    const date = new Date(Number(time / 10n ** 6n));
    const isUtc = state.status?.utc;
    // Swedish dates are those of ISO 8601.
    const text = date.toLocaleString("sv", { timeZone: isUtc ? "UTC" : undefined });
    return `${text}.${String(time % 10n ** 9n).padStart(9, "0")}${isUtc ? " UTC" : ""}`;
}

const numbers = new Intl.NumberFormat("en", { maximumFractionDigits: 6 });

/** @param {number} value */
export const formatNumber = (value) =>
    value && Math.abs(value) < 1e-3 ? String(value) : numbers.format(value);

/**
 * @param {number} count
 * @param {string} noun
 */
export const formatCount = (count, noun, plural = `${noun}s`) =>
    `${formatNumber(count)} ${count === 1 ? noun : plural}`;
