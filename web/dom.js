// Elements, drags and timers. Strings become text nodes, so text from a trace is never parsed as HTML.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<Omit<HTMLElementTagNameMap[Tag], "innerHTML" | "outerHTML" | "style">>} [properties]
 * @param {(Node | string)[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function element(tag, properties = {}, ...children) {
    const made = Object.assign(document.createElement(tag), properties);
    made.append(...children);
    return made;
}

/**
 * @param {string} text
 * @param {() => void} onclick
 */
export const button = (text, onclick, className = "") => element("button", { onclick, className }, text);

/** @param {string} text */
export const hint = (text) => element("p", { className: "hint" }, text);

/** @param {string} text */
export const warning = (text) => element("p", { className: "warning" }, text);

/**
 * @template {HTMLElement} Kind
 * @param {string} id
 * @param {new () => Kind} kind
 * @returns {Kind}
 */
export function find(id, kind) {
    const found = document.getElementById(id);
    if (found instanceof kind) return found;
    throw new Error(`The page has no ${kind.name} called ${id}.`);
}

/** @param {string} id */
export const byId = (id) => find(id, HTMLElement);

/**
 * Follows the pointer from a press until its release.
 * @param {HTMLElement} target
 * @param {PointerEvent} press
 * @param {(event: PointerEvent) => void} onMove Not called for the few pixels by which a click may slip.
 * @param {(hasMoved: boolean) => void} [onRelease]
 */
export function drag(target, press, onMove, onRelease) {
    const listening = new AbortController();
    const { signal } = listening;
    let hasMoved = false;
    /** @param {PointerEvent} event */
    const move = (event) => {
        hasMoved ||= Math.hypot(event.clientX - press.clientX, event.clientY - press.clientY) > 3;
        if (hasMoved) onMove(event);
    };
    target.setPointerCapture(press.pointerId);
    target.addEventListener("pointermove", move, { signal });
    target.addEventListener("pointerup", () => onRelease?.(hasMoved), { signal });
    for (const end of ["pointerup", "pointercancel"])
        target.addEventListener(end, () => listening.abort(), { signal });
}

/** @param {number} milliseconds */
export const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/**
 * Calls `action` once calls have stopped for a while.
 * @param {number} milliseconds
 * @param {() => void} action
 */
export function debounced(milliseconds, action) {
    let timer = 0;
    return () => {
        clearTimeout(timer);
        timer = setTimeout(action, milliseconds);
    };
}

/**
 * Calls `action` in the next frame, however often it is asked for.
 * @param {() => void} action
 */
export function oncePerFrame(action) {
    let frame = 0;
    return () => {
        frame ||= requestAnimationFrame(() => {
            frame = 0;
            action();
        });
    };
}

/**
 * @param {number} value
 * @param {number} least
 * @param {number} most
 */
export const clamp = (value, least, most) => Math.max(least, Math.min(most, value));
