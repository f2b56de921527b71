// The theme, and the colours of names and of thread states.

import { announce } from "./state.js";

/**
 * `pixel` is the colour as 0xBBGGRR. `level` is the solid share of an item's height, in quarters, so that
 * states differ in shape as well as in colour.
 * @typedef {{css: string, pixel: number, level: number}} Paint
 */

export const LEVELS = 4;

/**
 * Hue, chroma and level. Colours are in OKLCH, where all hues of one lightness look equally light, so that
 * text can be read on each.
 * @type {Map<string, [number, number, number]>}
 */
export const STATES = new Map([
    ["running", [150, 0.13, 4]],
    ["runnable", [250, 0.14, 2]],
    ["preempted", [310, 0.15, 2]],
    ["blocked", [50, 0.17, 1]],
    ["sleeping", [260, 0.01, 0]],
    ["unknown", [90, 0.05, 0]],
]);
/** Of names. They lie further apart between green and blue, which are the hardest to tell apart. */
const HUES = [15, 40, 65, 90, 115, 145, 190, 235, 260, 285, 310, 335, 355];
const SHADES = [-0.045, 0, 0.04];

/** The style sheet's values, for the canvas. */
export const theme = {
    ground: "",
    raised: "",
    line: "",
    grid: "",
    text: "",
    ink: "",
    faint: "",
    accent: "",
    tint: "",
    danger: "",
    mark: "",
    veil: "",
    sans: "",
};

/** @type {Map<string, Paint>} */
const paints = new Map();
/** @type {Paint[]} */
const palette = [];
const swatch = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
const isDark = () => document.documentElement.dataset.theme === "dark";

/**
 * @param {number} hue
 * @param {number} chroma
 * @param {number} level
 * @param {number} lightness
 * @returns {Paint}
 */
function makePaint(hue, chroma, level, lightness) {
    if (!swatch) throw new Error("The browser cannot draw on a canvas.");
    swatch.fillStyle = `oklch(${lightness} ${chroma} ${hue})`;
    swatch.fillRect(0, 0, 1, 1);
    const [red, green, blue] = swatch.getImageData(0, 0, 1, 1).data;
    return { css: `rgb(${red} ${green} ${blue})`, pixel: red | (green << 8) | (blue << 16), level };
}

/**
 * A name has the same colour everywhere, and in every trace.
 * @param {string} name
 */
export function paintOfName(name) {
    let paint = paints.get(name);
    if (!paint) {
        let hash = 0x811c9dc5;
        for (let i = 0; i < name.length; i++) hash = Math.imul(hash ^ name.charCodeAt(i), 0x01000193) >>> 0;
        const [hue, shade] = [hash % HUES.length, (hash >>> 16) % SHADES.length];
        paint = palette[shade * HUES.length + hue] ??= makePaint(
            HUES[hue],
            0.105,
            LEVELS,
            (isDark() ? 0.71 : 0.79) + SHADES[shade],
        );
        paints.set(name, paint);
    }
    return paint;
}

/** @type {Map<string, Paint>} */
const statePaints = new Map();

/** @param {string} name */
export const paintOfState = (name) => statePaints.get(name) ?? paintOfName(name);

/** @param {boolean} dark */
function setTheme(dark) {
    document.documentElement.dataset.theme = dark ? "dark" : "light";
    const style = getComputedStyle(document.documentElement);
    Object.assign(theme, ...Object.keys(theme).map((key) => ({ [key]: style.getPropertyValue(`--${key}`) })));
    paints.clear();
    palette.length = 0;
    for (const [name, look] of STATES) statePaints.set(name, makePaint(...look, dark ? 0.52 : 0.74));
    announce("theme");
}

export function toggleTheme() {
    setTheme(!isDark());
    sessionStorage.setItem("theme", isDark() ? "dark" : "light");
}

export function startTheme() {
    const system = matchMedia("(prefers-color-scheme: dark)");
    const chosen = sessionStorage.getItem("theme");
    system.addEventListener("change", () => setTheme(system.matches));
    setTheme(chosen ? chosen === "dark" : system.matches);
}
