// Works the real page with keys and the mouse. tests/heavy/page_test.py makes the traces and runs this.

import assert from "node:assert/strict";
import { once } from "node:events";
import { appendFileSync, copyFileSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { launchBrowser, serve, Viewer } from "./viewer.js";

const { EXCHANGE, HOSTILE, CROWD, LOSSY, PACKETS, RULES, PRIMES, FIRMWARE, HOSTS, SAMPLES } = process.env;
const MARKUP = "<img src=x onerror=alert(1)>";
const MS = 1e6;
const REQUEST = [5 * MS, "client", "spans"];
const WHITE = [255, 255, 255];

/** A site whose name has been made to lead to this machine. */
const REBOUND = "rebound.test";

const browser = await launchBrowser(`--host-resolver-rules=MAP ${REBOUND} 127.0.0.1`);
after(() => browser.close());
// One tab serves every test, since starting a tab costs more than a test does.
const viewer = await Viewer.open(browser);
const { page } = viewer;

/** Opens a trace. The test fails if the page has an error, or asks anything of another origin. */
async function open(t, ...words) {
    const server = await serve(...words);
    const { origin } = new URL(server.address);
    t.after(async () => {
        const foreign = viewer.requests
            .map((request) => request.url())
            .filter((url) => !url.startsWith(`${origin}/`));
        const faults = [...viewer.errors, ...foreign];
        await server.stop();
        assert.deepEqual(faults, []);
    });
    await page.goto(server.address, { waitUntil: "commit" });
    // Until now the tab had the last test's page, whose server has gone.
    viewer.errors = [];
    viewer.requests = [];
    if (!words.includes("--follow")) await viewer.waitForIndex();
    return server;
}

const lengthOf = ({ begin, end }) => end - begin;
const assertNear = (value, wanted, slack) =>
    assert.ok(Math.abs(value - wanted) <= slack, `${value} is not ${wanted}`);

/** Waits until the view passes a test, and gives it. */
async function viewWhere(holds) {
    for (let tries = 0; ; tries++) {
        const view = await viewer.view();
        if (holds(view)) return view;
        assert.ok(tries < 600, `the view stays ${JSON.stringify(view)}`);
        await page.waitForTimeout(50);
    }
}

test("a slice is drawn where it lies, and a click gives its exact fields", async (t) => {
    await open(t, EXCHANGE);
    const colorAt = async (time) => viewer.colorAt(await viewer.point(time * MS, "server", "spans"));
    assert.deepEqual([await colorAt(3.96), await colorAt(7.04)], [WHITE, WHITE]);
    assert.notDeepEqual(await colorAt(4.015), WHITE);
    assert.deepEqual(await colorAt(4.015), await colorAt(6.97));

    await viewer.click(...REQUEST);
    await viewer.sees("#tooltip", "request 8 ms");
    await viewer.sees(
        "#panel-selection",
        /Span: request.*0\.001.000.000 s.*\.124456789.*8 ms.*id9223372036854775807/,
    );
    await viewer.click(2 * MS, "client", "spans", 1);
    await viewer.sees("#panel-selection", /Span: parse.*"hello"/);
    await viewer.press(".");
    await viewer.sees("#panel-selection", /Span: syscall:read.*5\.7 ms.*fd3.*ret42/);
    await viewer.press(",");
    await viewer.sees("#panel-selection", "Span: parse");
    await viewer.click(9.6 * MS, "client", "spans");
    await viewer.sees("#panel-selection", /Span: flush.*not ended/);
    await viewer.click(5 * MS, "CPU 1", "runs");
    await viewer.sees("#panel-selection", /Run: server.*4\.1 ms.*Threadserver 201/);
    await viewer.press("Escape");
    await viewer.sees("#panel-selection", "Nothing is selected");
    assert.ok(await page.locator("#alert").isHidden());
});

test("keys and the mouse zoom at the pointer, pan and fit", async (t) => {
    await open(t, EXCHANGE);
    const all = await viewer.view();
    const place = [3 * MS, "client", "spans"];
    const pointer = await viewer.point(...place);
    await page.mouse.move(pointer.x, pointer.y);
    await viewer.press("w", "w", "w");
    assertNear((await viewer.point(...place)).x, pointer.x, 4);
    const near = await viewWhere((view) => lengthOf(view) < lengthOf(all) / 3);
    await viewer.press("d");
    const right = await viewWhere((view) => view.begin > near.begin);
    await viewer.press("a");
    await viewWhere((view) => view.begin < right.begin);
    await viewer.press("s");
    const wider = await viewWhere((view) => lengthOf(view) > 1.4 * lengthOf(near));

    await page.keyboard.down("Control");
    await page.mouse.wheel(0, -100);
    const wheeled = await viewWhere((view) => lengthOf(view) < 0.9 * lengthOf(wider));
    await page.keyboard.up("Control");
    await page.keyboard.down("Shift");
    await viewer.drag(pointer, { ...pointer, x: pointer.x - 100 });
    await page.keyboard.up("Shift");
    const { width } = await page.locator("#canvas").boundingBox();
    assertNear((await viewer.view()).begin, wheeled.begin + (100 * lengthOf(wheeled)) / width, 1000);

    await viewer.press("0");
    assert.deepEqual(await viewer.view(), all);
    await viewer.click(2 * MS, "client", "spans", 1);
    await viewer.sees("#panel-selection", "Span: parse");
    await viewer.press("f");
    assert.deepEqual(await viewer.view(), { begin: 1.375 * MS, end: 2.625 * MS });

    await page.keyboard.down("Shift");
    await page.mouse.wheel(0, 100);
    await viewWhere((view) => view.begin > 1.4 * MS);
    await page.keyboard.up("Shift");
    await viewer.press("0");
    const query = await viewer.point(5 * MS, "server", "spans");
    await page.mouse.dblclick(query.x, query.y);
    await viewWhere((view) => view.begin === 3.625 * MS && view.end === 7.375 * MS);
    await viewer.press("0");

    const strip = await page.locator("#overview-canvas").boundingBox();
    const at = (share) => ({ x: strip.x + share * strip.width, y: strip.y + 20 });
    await viewer.drag(at(0.5), at(0.75));
    assertNear((await viewer.view()).begin, 5 * MS, 0.05 * MS);
    assertNear((await viewer.view()).end, 7.5 * MS, 0.05 * MS);
});

test("the address holds the view, the pins, the selection and the marks", async (t) => {
    await open(t, EXCHANGE);
    const all = await viewer.view();
    await viewer.click(5 * MS, "server", "spans");
    await page.waitForURL(/item=/);
    await viewer.track("server").hover();
    await viewer.track("server").getByRole("button", { name: "Pin" }).click();
    await viewer.press("m", "f");
    await page.waitForURL(/view=.*pins=.*marks=1700000000127456789_1700000000130456789/);
    const view = await viewer.view();
    await page.reload();
    await viewer.sees("#pinned", "server 201");
    await viewer.sees("#panel-selection", "Span: query");
    assert.deepEqual(await viewer.view(), view);
    await viewer.press("m");
    await page.waitForURL((url) => !url.hash.includes("marks"));
    while (page.url().includes("view=")) await page.goBack();
    await viewWhere((now) => now.end === all.end);

    await page.goto(`${page.url().split("&")[0]}&view=9_x&pins=-1_99999&range=5_1&tab=nothing`);
    await viewer.sees("#panel-selection", "Nothing is selected");
    assert.deepEqual(await viewer.view(), all);
});

test("a sleep has an arrow from its waker, and C gives the critical path", async (t) => {
    await open(t, EXCHANGE);
    const onArrow = await viewer.point(7.5 * MS, "client", "spans");
    const before = await viewer.colorAt(onArrow);
    await viewer.click(5 * MS, "client", "states");
    await viewer.sees("#panel-selection", /State: sleeping.*Woken byserver 201 at 0\.007.500.000/);
    assert.notDeepEqual(await viewer.colorAt(onArrow), before);
    await viewer.click(...REQUEST);
    await viewer.sees("#panel-selection", "Span: request");
    await viewer.press("c");
    const steps = (await viewer.rows("path")).map((row) => `${row[3]} ${row[2]}`);
    assert.deepEqual(steps, [
        "client running",
        "server runnable",
        "server running",
        "client runnable",
        "client running",
    ]);
    await viewer.sees("#path-band", "Critical path");
    await viewer.press("Escape");
    await page.locator("#path-band").waitFor({ state: "hidden" });
});

test("spans, CPU time and the flame graph are those of the selected range", async (t) => {
    await open(t, EXCHANGE);
    await viewer.openTab("Flame graph");
    await page.locator(".flame").getByText("request, 8 ms").click();
    await viewer.sees(".flame", "parse, 1 ms");
    assert.equal(await page.locator(".flame").getByText("query").count(), 0);

    const totals = async () => (await viewer.rows("spans")).map((row) => `${row[0]} ${row[2]}`);
    await viewer.openTab("Spans");
    assert.deepEqual(await totals(), [
        "request 8 ms",
        "syscall:read 5.7 ms",
        "query 3 ms",
        "parse 1 ms",
        "irq:disk 200 µs",
    ]);
    await page.locator("#panel-spans th").getByText("self").click();
    assert.equal((await totals())[2], "request 8 ms");
    await viewer.drag(
        await viewer.point(1.2 * MS, "client", "spans"),
        await viewer.point(7.8 * MS, "server", "spans"),
    );
    await viewer.sees("#panel-spans", /all threads: 2 rows/);
    assert.deepEqual(await totals(), ["query 3 ms", "parse 1 ms"]);
    await viewer.openTab("CPU time");
    assert.equal((await viewer.rows("cpu")).find((row) => row[0] === "server")[3], "4.1 ms");

    await viewer.openTab("Spans");
    await viewer.drag(
        await viewer.point(1.2 * MS, "client", "spans"),
        await viewer.point(7.8 * MS, "client", "spans"),
    );
    await viewer.sees("#panel-spans", /client 101: 1 row/);
    assert.deepEqual(await totals(), ["parse 1 ms"]);
});

test("the table of events keeps in step with the timeline, and pages", async (t) => {
    await open(t, EXCHANGE);
    const names = async () => (await viewer.rows("events")).map((row) => row[3]);
    await viewer.openTab("Events");
    assert.equal((await names()).length, 25);
    await viewer.click(5 * MS, "server", "spans");
    await viewer.sees("#panel-events", /From 0\.004.000.000/);
    assert.deepEqual((await names()).slice(0, 3), ["query_begin", "alloc", "query_end"]);
    await page.getByRole("button", { name: "Earlier" }).click();
    await viewer.sees("#panel-events", /From 0\.000.000.000/);
    assert.equal((await names()).length, 12);
    await page.getByRole("button", { name: "Later" }).click();
    await viewer.sees("#panel-events", /From 0\.004.000.000/);
    await page.getByLabel("Only the selected track").check();
    await page.locator("#panel-events").getByText("request_end").waitFor({ state: "detached" });
    await page.locator("#panel-events").getByText("size = 3000").click();
    await viewer.openTab("Selection");
    await viewer.sees("#panel-selection", /alloc.*0\.005.000.000 s on CPU 1size3000/);
});

test("a search steps through its matches, and explains a bad filter", async (t) => {
    await open(t, EXCHANGE);
    await viewer.press("/");
    await page.keyboard.type("size > 1024\n");
    await viewer.sees("#panel-search", "2 events");
    await viewer.openTab("Selection");
    await viewer.sees("#panel-selection", "size2000");
    await viewer.press("Enter");
    await viewer.sees("#panel-selection", "size3000");
    await viewer.press("/", "Enter", "Escape");
    await viewer.sees("#panel-selection", "size2000");
    await viewer.press("Shift+Enter");
    await viewer.sees("#panel-selection", "size3000");
    await viewer.press("/");
    await page.keyboard.type("nonesuch > 1\n");
    await viewer.sees("#panel-search .warning", "nonesuch");
});

test("a row of SQL leads to its time, and a slow query blocks nothing and can be cancelled", async (t) => {
    await open(t, EXCHANGE);
    const run = async (query) => {
        await page.getByRole("textbox", { name: "SQL" }).fill(query);
        await viewer.press("Control+Enter");
    };
    await viewer.openTab("SQL");
    await run("SELECT time, size FROM alloc WHERE size = 3000");
    await page.locator("#panel-sql td").getByText("3000").click();
    await page.waitForURL(/range=1700000000128456789_1700000000128456789/);
    await run("SELECT * FROM nonesuch");
    await viewer.sees("#panel-sql .warning", "nonesuch");
    await run("CREATE TABLE mine (x)");
    await viewer.sees("#panel-sql .warning", "only");
    await run("SELECT 1 AS " + "x".repeat(70000));
    await viewer.sees("#panel-sql .warning", /too long|fetch/);

    await run("WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n");
    await viewer.click(...REQUEST);
    await viewer.sees("#panel-selection", "Span: request");
    await viewer.openTab("SQL");
    const cancelled = page.waitForResponse((response) => response.request().method() === "DELETE");
    await page.getByRole("button", { name: "Cancel" }).click();
    assert.equal((await cancelled).status(), 200);
    await viewer.sees("#panel-sql", "Cancelled");
});

test("a counter holds its value until the next", async (t) => {
    await open(t, "--rules", RULES, EXCHANGE);
    const place = (time) => [time * MS, "alloc size", "counter"];
    assert.deepEqual(await viewer.colorAt(await viewer.point(...place(1.5))), WHITE);
    assert.notDeepEqual(await viewer.colorAt(await viewer.point(...place(6.5))), WHITE);
    await viewer.click(...place(6.5));
    await viewer.sees("#tooltip", "3,000");
    await viewer.sees("#panel-selection", /Counter: alloc size.*Value3,000/);
});

test("the scopes, messages and counters of runnel_trace.h are shown with no option", async (t) => {
    await open(t, PRIMES);
    await viewer.sees("#tracks .counter", /primescounter of \d+/);
    await viewer.sees("#tracks .process", "2 threads");
    await viewer.press("/");
    await page.keyboard.type('message == "*block 19"\n');
    await viewer.sees("#tracks .thread.selected", "primes");
    await viewer.openTab("Selection");
    await viewer.sees("#panel-selection", /found \d+ primes in block 19/);
    await viewer.openTab("Spans");
    const counts = (await viewer.rows("spans")).map(([name, count]) => `${count} ${name}`);
    assert.deepEqual(counts, ["2 work", "20 count"]);
});

test("a process and a CPU fold, and a pinned track stays", async (t) => {
    await open(t, EXCHANGE);
    await viewer.track("server").hover();
    await viewer.track("server").getByRole("button", { name: "Pin" }).click();
    await page.locator("#tracks .process").getByText("server 201").click();
    await viewer.track("server").waitFor({ state: "detached" });
    await viewer.click(5 * MS, "server", "spans");
    await viewer.sees("#panel-selection", "Span: query");
    await viewer.click(8.3 * MS, "Interrupts, CPU 1", "spans");
    await viewer.sees("#panel-selection", /Span: irq:disk.*200 µs/);
    await page.getByRole("button", { name: "Unfold CPU 1" }).click();
    await viewer.track("Interrupts, CPU 1").waitFor({ state: "detached" });
    await page.getByRole("button", { name: "Unpin" }).click();
    await page.locator("#pinned").waitFor({ state: "hidden" });
});

test("events with no thread have a track for each name, and each stream's spans have one", async (t) => {
    await open(t, FIRMWARE);
    const labels = await page.locator("#tracks .name").allInnerTexts();
    assert.deepEqual(labels, ["Spans", "Spans, stream 2", "sample", "tick"]);
    await viewer.click(2.5 * MS, "sample", "instants");
    await viewer.sees("#panel-selection", /Event: sample.*core1/);
});

test("tracks name their host where there are several", async (t) => {
    await open(t, HOSTS);
    assert.deepEqual(await page.locator("#tracks .hint").allInnerTexts(), ["left", "right"]);
});

test("a flame graph of call chains counts samples", async (t) => {
    await open(t, SAMPLES);
    await viewer.openTab("Flame graph");
    await viewer.sees(".flame", "all, 3 samples");
});

test("help, the drawer and the theme", async (t) => {
    await open(t, EXCHANGE);
    await page.emulateMedia({ colorScheme: "dark" });
    t.after(() => page.emulateMedia({ colorScheme: "light" }));
    await page.locator("html[data-theme=dark]").waitFor();
    const empty = await viewer.point(0.5 * MS, "server", "spans");
    assert.ok(Math.max(...(await viewer.colorAt(empty))) < 60);
    await viewer.press("t");
    assert.deepEqual(await viewer.colorAt(empty), WHITE);
    await viewer.press("?");
    await viewer.sees("#help", /Zoom at the pointer.*preempted/s);
    await viewer.press("Escape", "q");
    assert.ok((await page.locator("#help").isHidden()) && (await page.locator("#panels").isHidden()));
    await viewer.press("q");
    const { y, height } = await page.locator("#panels").boundingBox();
    const grip = { x: 900, y: (await page.locator("#grip").boundingBox()).y + 3 };
    await viewer.drag(grip, { ...grip, y: grip.y - 100 });
    assertNear((await page.locator("#panels").boundingBox()).height, height + 100, 1);
    assertNear((await page.locator("#panels").boundingBox()).y, y - 100, 1);
});

test("of 8,000 threads, only those in sight are fetched, and any can be found and pinned", async (t) => {
    await open(t, CROWD);
    await viewer.press("Control+p");
    await page.keyboard.type("17654\n");
    await viewer.sees("#tracks .track.selected", "17654");
    await viewer.click(7.654 * MS, "17654", "instants");
    await viewer.sees("#panel-selection", "n7654");
    await viewer.press("Control+p");
    await page.keyboard.type("1234");
    await viewer.sees("#finder-note", "11 tracks");
    await viewer.press("ArrowDown", "Shift+Enter");
    await viewer.sees("#pinned", "12340");
    await page.mouse.wheel(0, 2000);
    await viewer.track("17654").waitFor({ state: "detached" });
    await viewer.settle();
    const lanes = viewer.requests.flatMap(
        (request) => new URL(request.url()).searchParams.get("lanes")?.split(",") ?? [],
    );
    assert.ok(new Set(lanes).size < 400 && (await page.locator(".track").count()) < 40);
});

test("time that is not indexed yet is veiled, and its events are provisional", async (t) => {
    await open(t, EXCHANGE);
    // No small trace takes long enough to index, so the server's first answer is set back.
    const setBack = async (route) => {
        const status = await (await route.fetch()).json();
        const frontier = String(BigInt(status.begin) + 5_000_000n);
        await route.fulfill({ json: { ...status, state: "indexing", events: 12, frontier } });
    };
    await page.route(/api\/status\?$/, setBack, { times: 1 });
    await page.reload();
    await viewer.sees("#status", "Indexing: 12 events");
    await viewer.sees("#tracks", "server");
    assertNear(await page.locator("#progress").evaluate((bar) => bar.value), 0.5, 0.01);
    const colorAt = async (time) => viewer.colorAt(await viewer.point(time * MS, "server", "spans"));
    assert.deepEqual(await colorAt(2.5), WHITE);
    assert.notDeepEqual(await colorAt(8.5), WHITE);
    await viewer.openTab("Events");
    await viewer.sees("#panel-events", "provisional");
});

test("lost time is hatched and listed", async (t) => {
    await open(t, LOSSY);
    const isHatched = async (time) => {
        const { x, y } = await viewer.point(time, "7", "instants");
        const colors = await Promise.all([...Array(8).keys()].map((i) => viewer.colorAt({ x: x + i, y })));
        return colors.some(([red, green]) => red > green + 40);
    };
    assert.deepEqual(
        [await isHatched(3 * MS), await isHatched(5 * MS), await isHatched(7 * MS)],
        [false, true, false],
    );
    await viewer.click(5 * MS, "7", "instants");
    await viewer.sees("#tooltip", "Events were lost here");
    await page.getByRole("button", { name: "1 warning" }).click();
    await viewer.sees("#panel-notices tbody", /0\.004.000.000 s0\.006.000.000 sdiscarded.*9 events/);
});

test("markup in names and fields stays text in every panel", async (t) => {
    await open(t, HOSTILE);
    const assertText = async (selector) => {
        await viewer.sees(selector, MARKUP);
        assert.equal(await page.locator("img").count(), 0);
    };
    await assertText("#tracks");
    await viewer.click(2 * MS, MARKUP, "spans", 1);
    await assertText("#tooltip");
    await assertText("#panel-selection h2");
    await viewer.press("c");
    await assertText("#panel-path tbody");
    await viewer.press("Escape");
    for (const tab of ["Events", "Spans", "CPU time", "Flame graph"]) {
        await viewer.openTab(tab);
        await assertText(".panel .content");
    }
    await viewer.openTab("SQL");
    await page.getByRole("button", { name: "Run" }).click();
    await assertText("#panel-sql tbody");
    await viewer.press("Control+p");
    await page.keyboard.type("<img");
    await assertText("#finder-list");
});

/** Follows an empty folder, and gives a function that appends packets until it has so many. */
async function openLive(t) {
    const folder = mkdtempSync(join(tmpdir(), "live-"));
    let count = 0;
    const growTo = (packets) => {
        for (; count < packets; count++)
            appendFileSync(join(folder, "stream"), readFileSync(join(PACKETS, `packet_${count}`)));
    };
    copyFileSync(join(PACKETS, "metadata"), join(folder, "metadata"));
    await open(t, "--follow", folder);
    t.after(() => rmSync(folder, { recursive: true }));
    await viewer.sees("#empty", "Waiting for events");
    return growTo;
}

test("a live trace scrolls until the user takes over", async (t) => {
    const growTo = await openLive(t);
    growTo(21);
    await viewer.sees("#status", "Live: 42 events");
    await viewWhere((view) => view.begin > 9e9 && view.end > 20e9);
    await viewer.click(15e9, "7", "instants");
    await viewer.sees("#panel-selection", "n15000000");
    await viewer.press("a");
    const held = await viewer.view();
    growTo(31);
    await viewer.sees("#status", "Live: 62 events");
    assert.deepEqual(await viewer.view(), held);
    await viewer.press("Escape", "l");
    await viewWhere((view) => view.end > 30e9);
    assert.equal(await page.locator("#follow").getAttribute("aria-pressed"), "true");
    await viewer.openTab("Events");
    growTo(40);
    await viewer.sees("#panel-events", "n = 39000500");
});

test("the rows in sight stay put when threads appear above them", async (t) => {
    const growTo = await openLive(t);
    growTo(41);
    await viewer.sees("#status", "Live: 180 events");
    await viewer.press("Control+p");
    await page.keyboard.type("1050\n");
    await viewer.sees("#tracks .selected", "1050");
    const before = await viewer.track("1050").boundingBox();
    const height = await page.locator("#tracks").evaluate((list) => list.scrollHeight);
    growTo(42);
    await page.waitForFunction((height) => document.getElementById("tracks").scrollHeight > height, height);
    await viewer.settle();
    assert.deepEqual(await viewer.track("1050").boundingBox(), before);
});

test("another site can neither read the trace nor frame the page, even with the token", async (t) => {
    const { address } = await open(t, EXCHANGE);
    const site = createServer((_, response) => response.end("<!doctype html>")).listen(0, "127.0.0.1");
    await once(site, "listening");
    const other = await browser.newPage();
    t.after(() => Promise.all([other.close(), site.close()]));
    await other.goto(`http://127.0.0.1:${site.address().port}/`);
    const reading = other.evaluate(async (address) => {
        const headers = { Authorization: `Bearer ${address.split("token=")[1]}` };
        return (await fetch(new URL("/api/status", address), { headers })).status;
    }, address);
    await assert.rejects(reading, /Failed to fetch/);
    const refusal = other.waitForEvent("console", (line) => line.text().includes("frame-ancestors"));
    await other.setContent(`<iframe src="${address}"></iframe>`);
    await refusal;
    assert.equal((await other.goto(address.replace("127.0.0.1", REBOUND))).status(), 403);
});

test("the page says when its token is wrong, and when the server has gone", async (t) => {
    const server = await open(t, EXCHANGE);
    await page.goto(server.address.replace(/token=.*/, "token=0"));
    await viewer.sees("#alert", "lacks the right token");
    assert.equal(await page.locator(".track").count(), 0);
    await page.goto(server.address);
    await viewer.waitForIndex();
    await server.stop();
    await viewer.sees("#alert", "The server has gone");
});
