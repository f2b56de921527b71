// Measures the viewer's page in Chromium, and prints the figures as JSON. usage: node page.js MEASUREMENT PATH

import { appendFileSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { launchBrowser, serve } from "../../tests/page/viewer.js";

const LAPTOP = { width: 1366, height: 768 };
/** It has room for about 50 lanes. */
const MONITOR = { width: 1920, height: 1440 };
const PACKETS = 30;
const RESTING_CPU_SECONDS = 0.015;
const TICKS_A_SECOND = 100;

const browser = await launchBrowser();
const session = await browser.newBrowserCDPSession();
/** Whatever happens, these are stopped at the end. */
const servers = [];

/** Gives the processes of the browser, with their ids and their CPU seconds. */
const listProcesses = async () => (await session.send("SystemInfo.getProcessInfo")).processInfo;

/** @param {number} pid */
function cpuSecondsOf(pid) {
    const [user, system] = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1].split(" ").slice(11);
    return (Number(user) + Number(system)) / TICKS_A_SECOND;
}

/** @param {number} pid */
const peakMibOf = (pid) =>
    Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1]) / 1024;

/** A new browser works for some seconds on things of its own. */
async function awaitRest() {
    for (let before = -1, now = 0; now - before > RESTING_CPU_SECONDS; await sleep(1000)) {
        before = now;
        now = (await listProcesses()).reduce((sum, { cpuTime }) => sum + cpuTime, 0);
    }
}

/**
 * Opens an empty tab, and waits until the browser has finished starting. `cost` gives the CPU seconds that all of
 * the browser has spent since, and the peak memory of its largest tab.
 * @param {{width: number, height: number}} viewport
 */
async function openTab(viewport) {
    const page = await browser.newPage({ viewport });
    page.setDefaultTimeout(0);
    await awaitRest();
    const before = new Map((await listProcesses()).map(({ id, cpuTime }) => [id, cpuTime]));
    async function cost() {
        const processes = await listProcesses();
        return {
            cpu: processes.reduce((sum, { id, cpuTime }) => sum + cpuTime - (before.get(id) ?? 0), 0),
            peak_mib: Math.max(...processes.map(({ id, type }) => (type === "renderer" ? peakMibOf(id) : 0))),
        };
    }
    return { page, cost };
}

/** Runs in the page. It notes when the timeline has drawn all that is in sight, and what the status then says. */
function notePictures() {
    window.pictures = [];
    new MutationObserver(() => {
        if (!document.querySelector("#timeline[aria-busy=false] .track")) return;
        const status = document.getElementById("status").textContent;
        // A timer that is set in a frame runs after that frame has been painted.
        setTimeout(() => window.pictures.push({ time: Date.now(), status }));
    }).observe(document, { subtree: true, attributeFilter: ["aria-busy"] });
}

/**
 * @param {import("playwright-core").Page} page
 * @param {string[]} words
 */
async function view(page, ...words) {
    await page.addInitScript(notePictures);
    const server = await serve("--no-cache", ...words);
    servers.push(server);
    await page.goto(server.address);
    return server;
}

/**
 * Waits for the first picture whose status matches.
 * @param {import("playwright-core").Page} page
 * @param {RegExp} pattern
 */
const pictureOf = (page, pattern) =>
    page.evaluate(async (pattern) => {
        const find = () => window.pictures.find(({ status }) => pattern.test(status));
        while (!find()) await new Promise((resolve) => setTimeout(resolve, 20));
        return find();
    }, pattern);

const COMPLETE = /^[\d,]+ events$/;

/** @param {string} trace */
async function firstPicture(trace) {
    const { page } = await openTab(LAPTOP);
    const start = Date.now();
    await view(page, trace);
    return { seconds: ((await pictureOf(page, /./)).time - start) / 1000 };
}

/** @param {string} trace */
async function wholePicture(trace) {
    const { page, cost } = await openTab(LAPTOP);
    const server = await view(page, trace);
    const { status } = await pictureOf(page, COMPLETE);
    const { cpu, peak_mib } = await cost();
    return {
        cpu: cpu + cpuSecondsOf(server.pid),
        peak_mib: peak_mib + peakMibOf(server.pid),
        events: Number(status.replace(/\D/g, "")),
    };
}

/** @param {string} json */
async function devTools(json) {
    const { page, cost } = await openTab(LAPTOP);
    await page.goto("devtools://devtools/bundled/devtools_app.html?panel=timeline");
    const chooser = page.locator(".panel.timeline input[type=file]").first();
    await chooser.waitFor({ state: "attached" });
    await page.evaluate(async () => {
        const panel = (await import("./panels/timeline/timeline.js")).TimelinePanel.TimelinePanel.instance();
        window.loading = panel.once("RecordingCompleted").then(async ({ errorText }) => {
            if (errorText) throw new Error(errorText);
            await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
            return panel.getTraceEngineRawTraceEventsForLayoutTests().length;
        });
    });
    await chooser.setInputFiles(json);
    return { entries: await page.evaluate(() => window.loading), ...(await cost()) };
}

/** Runs in the page. It notes how long each frame keeps the page's thread, from its start until it is painted. */
function noteFrames() {
    const painted = new MessageChannel();
    window.durations = [];
    painted.port1.onmessage = ({ data }) => window.durations.push(performance.now() - data);
    // Asked for again before the page asks, this is the first thing in each frame.
    requestAnimationFrame(function begin() {
        requestAnimationFrame(begin);
        painted.port2.postMessage(performance.now());
    });
}

/**
 * Zooms in, pans and zooms out, with keys that are held.
 * @param {string} trace
 */
async function frames(trace) {
    const { page } = await openTab(MONITOR);
    await view(page, trace);
    await pictureOf(page, COMPLETE);
    const thread = await page.context().newCDPSession(page);
    await thread.send("Performance.enable", { timeDomain: "threadTicks" });
    await page.evaluate(noteFrames);
    for (const key of "wds") await page.keyboard.press(key, { delay: 2500 });
    const { metrics } = await thread.send("Performance.getMetrics");
    const milliseconds = await page.evaluate(() => window.durations);
    return {
        milliseconds,
        cpu: metrics.find(({ name }) => name === "TaskDuration").value,
        lanes: await page.evaluate(
            async () => (await import("./track-list.js")).mainList.lanesInSight().length,
        ),
    };
}

/**
 * Appends packets of one event, each of which is its size in bits, its time and its number.
 * @param {string} folder
 */
async function live(folder) {
    const { page } = await openTab(LAPTOP);
    const milliseconds = [];
    await view(page, "--follow", folder);
    for (let number = 1; number <= PACKETS; number++) {
        const packet = Buffer.alloc(12);
        [96, number * 1e6, number].forEach((value, i) => packet.writeUInt32LE(value, 4 * i));
        // The pauses vary, so that packets meet the server's timers at every phase.
        await sleep((number * 37) % 200);
        const start = Date.now();
        appendFileSync(join(folder, "stream"), packet);
        milliseconds.push((await pictureOf(page, new RegExp(`: ${number} event`))).time - start);
    }
    return { milliseconds };
}

const [measurement, path] = process.argv.slice(2);
try {
    console.log(
        JSON.stringify(await { firstPicture, wholePicture, devTools, frames, live }[measurement](path)),
    );
} finally {
    await Promise.all([browser.close(), ...servers.map((server) => server.stop())]);
}
