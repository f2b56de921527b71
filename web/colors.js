// The theme, and the colours of names and of thread states.

import { announce } from "./state.js";

/**
 * `pixel` is the colour as 0xBBGGRR. `level` is the solid share of an item's height, in quarters, so that
 * states differ in shape as well as in colour.
 * @typedef {{css: string, pixel: number, level: number}} Paint
 */

export const LEVELS = 4;

/**
 * Hue, saturation and level.
 * @type {Map<string, [number, number, number]>}
 */
export const STATES = new Map([
    ["running", [140, 48, 4]],
    ["runnable", [210, 85, 2]],
    ["preempted", [275, 65, 2]],
    ["blocked", [24, 95, 1]],
    ["sleeping", [220, 8, 0]],
    ["unknown", [50, 40, 0]],
]);

/** The style sheet's values, for the canvas. */
export const theme = {
    ground: "",
    raised: "",
    line: "",
    grid: "",
    text: "",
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
const isDark = () => document.documentElement.dataset.theme === "dark";

/**
 * @param {number} hue
 * @param {number} saturation
 * @param {number} level
 * @param {number} shade
 * @returns {Paint}
 */
function makePaint(hue, saturation, level, shade) {
    const lightness = ((isDark() ? 39 : 68) + shade) / 100;
    const chroma = (saturation / (isDark() ? 125 : 100)) * Math.min(lightness, 1 - lightness);
    const [red, green, blue] = [0, 8, 4].map((phase) => {
        const sector = (phase + hue / 30) % 12;
        return Math.round(255 * (lightness - chroma * Math.max(-1, Math.min(sector - 3, 9 - sector, 1))));
    });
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
        paint = makePaint(hash % 360, 58, LEVELS, ((hash >>> 16) % 3) * 3 - 2);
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
    for (const [name, look] of STATES) statePaints.set(name, makePaint(...look, dark ? 0 : -6));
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
