// Takes the README's screenshot. usage: node take.js TRACE PICTURE

import { fileURLToPath } from "node:url";
import { launchBrowser, serve, Viewer } from "../../tests/page/viewer.js";

const [trace, path] = process.argv.slice(2);
const server = await serve("--rules", fileURLToPath(new URL("rules.yaml", import.meta.url)), trace);
const browser = await launchBrowser();
try {
    const viewer = await Viewer.open(browser, { viewport: { width: 1280, height: 780 } });
    await viewer.page.goto(server.address);
    await viewer.waitForIndex();
    for (const name of ["Unfold CPU 0", "Unfold CPU 1"])
        await viewer.page.getByRole("button", { name }).click();
    const grip = await viewer.page.locator("#grip").boundingBox();
    await viewer.drag({ x: 900, y: grip.y + 3 }, { x: 900, y: grip.y + 58 });
    const strip = await viewer.page.locator("#overview-canvas").boundingBox();
    const at = (share) => ({ x: strip.x + share * strip.width, y: strip.y + strip.height / 2 });
    await viewer.drag(at(0.3), at(0.4));
    await viewer.click(140e6, "shop", "spans");
    await viewer.sees("#panel-selection", "Span: request");
    await viewer.press("c");
    await viewer.sees("#path-band", "Critical path");
    await viewer.openTab("Selection");
    await viewer.settle();
    await viewer.page.screenshot({ path });
} finally {
    await browser.close();
    await server.stop();
}
