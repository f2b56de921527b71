// Starts `runnel view` and opens its page in Chromium.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { chromium } from "playwright-core";

export function launchBrowser(...options) {
    const executablePath = execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
    return chromium.launch({ executablePath, args: ["--disable-gpu", "--no-proxy-server", ...options] });
}

/** Gives the address, the process id, and a function that ends the server and fails unless it ended well. */
export async function serve(...words) {
    const child = spawn(process.env.RUNNEL, ["view", "--no-browser", ...words], {
        stdio: ["ignore", "pipe", "pipe"],
    });
    const ending = Promise.all([once(child, "exit"), text(child.stderr)]);
    const { value: address } = await createInterface(child.stdout)[Symbol.asyncIterator]().next();
    async function stop() {
        child.kill("SIGINT");
        const [[status, signal], messages] = await ending;
        if (status !== 0) throw new Error(`runnel view ended with ${signal ?? status}\n${messages}`);
    }
    if (!address) await stop();
    return { address, pid: child.pid, stop };
}

/** The page, as a user sees and works it. */
export class Viewer {
    /** Uncaught errors and breaches of the content security policy. */
    errors = [];
    requests = [];

    constructor(page) {
        this.page = page;
        page.setDefaultTimeout(Number(process.env.PAGE_TIMEOUT_MS ?? 60000));
        page.on("pageerror", (error) => this.errors.push(error.stack));
        page.on(
            "console",
            (line) => /Content Security Policy/.test(line.text()) && this.errors.push(line.text()),
        );
        page.on("request", (request) => this.requests.push(request));
    }

    /** Opens a tab of a laptop's size. */
    static async open(browser, options = {}) {
        return new Viewer(await browser.newPage({ viewport: { width: 1366, height: 768 }, ...options }));
    }

    /** Waits until the timeline has drawn all that is in sight. */
    async settle() {
        await this.page.locator("#timeline[aria-busy=false]").waitFor();
    }

    async waitForIndex() {
        await this.sees("#status", /^[\d,]+ events?$/);
        await this.page.locator("#tracks .track").first().waitFor();
        await this.settle();
    }

    async sees(selector, text) {
        const found = this.page.locator(selector);
        try {
            await found.filter({ hasText: text, visible: true }).first().waitFor();
        } catch (cause) {
            throw new Error(`${selector} should show ${text}, not: ${await found.allInnerTexts()}`, {
                cause,
            });
        }
    }

    async press(...keys) {
        for (const key of keys) await this.page.keyboard.press(key);
    }

    async openTab(name) {
        await this.page.getByRole("tab", { name, exact: true }).click();
    }

    /** The cells of a panel's table. */
    async rows(panel) {
        const rows = this.page.locator(`#panel-${panel} tbody tr`);
        await rows.first().waitFor();
        return rows.evaluateAll((all) => all.map((row) => [...row.cells].map((cell) => cell.textContent)));
    }

    /** The time in sight, in nanoseconds since the trace began. */
    view() {
        return this.page.evaluate(async () => (await import("./state.js")).state.view);
    }

    track(label, list = "tracks") {
        return this.page.locator(`#${list} .track:not(.process)`).filter({ hasText: label }).first();
    }

    /** Where a time is on the screen, in the `index`th lane of a kind of the track that has this label. */
    async point(time, label, kind, index = 0) {
        await this.settle();
        const { begin, end } = await this.view();
        const canvas = await this.page.locator("#canvas").boundingBox();
        const y = await this.page.evaluate(
            async ([label, kind, index]) => {
                const { lists } = await import("./track-list.js");
                const lanes = lists.flatMap((list) => list.lanesInSight());
                const row = lanes.filter((row) => row.track.label.includes(label) && row.lane.kind === kind)[
                    index
                ];
                return row.top + row.height / 2;
            },
            [label, kind, index],
        );
        return { x: canvas.x + ((time - begin) / (end - begin)) * canvas.width, y: canvas.y + y };
    }

    async click(...place) {
        const { x, y } = await this.point(...place);
        await this.page.mouse.click(x, y);
    }

    async drag(from, to) {
        await this.page.mouse.move(from.x, from.y);
        await this.page.mouse.down();
        await this.page.mouse.move(to.x, to.y, { steps: 2 });
        await this.page.mouse.up();
    }

    /** The timeline's red, green and blue at a point of the screen. */
    async colorAt(point) {
        await this.settle();
        return this.page.locator("#canvas").evaluate((canvas, { x, y }) => {
            const { left, top } = canvas.getBoundingClientRect();
            return [
                ...canvas
                    .getContext("2d")
                    .getImageData(x - left, y - top, 1, 1)
                    .data.slice(0, 3),
            ];
        }, point);
    }
}
