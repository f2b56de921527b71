// Runs one job at a time, and shows its progress, then its table or its error.

import { isAbort, messageOf, newestOnly, runJob } from "./api.js";
import { button, element, hint, warning } from "./dom.js";
import { formatCount, formatNumber } from "./format.js";
import { makeTable } from "./table.js";

/** @import {Parameters, Table} from "./api.js" */

/** @param {string} text */
const doubt = (text) => element("p", { className: "doubt" }, `Warning: ${text}.`);

export class JobView {
    #newRequest = newestOnly();
    #caption = element("span", { className: "grow hint" });
    #progress = element("progress", { ariaLabel: "Read so far", hidden: true });
    #cancel = button("Cancel", () => this.say("Cancelled."));
    #content = element("div", { className: "content" });
    #bar = element("div", { className: "bar" }, this.#caption, this.#progress, this.#cancel);
    root = element("div", { className: "job" }, this.#bar, this.#content);

    /** @param {string} text What it says until its first job. */
    constructor(text) {
        this.say(text);
    }

    get isBusy() {
        return this.root.ariaBusy === "true";
    }

    /**
     * @param {string} caption
     * @param {boolean} isBusy
     * @param {Node[]} content
     */
    #show(caption, isBusy, ...content) {
        this.#caption.textContent = caption;
        this.root.ariaBusy = String(isBusy);
        this.#progress.hidden = this.#cancel.hidden = !isBusy;
        this.#progress.removeAttribute("value");
        this.#content.replaceChildren(...content);
    }

    /**
     * Cancels the job, if one is running.
     * @param {string} text
     */
    say(text) {
        this.#newRequest();
        this.#show(text, false);
    }

    /**
     * Gives the table, or null if the job failed or was cancelled.
     * @param {Parameters} parameters
     * @param {object} options
     * @param {string} options.caption
     * @param {string} options.empty What to say if there is no row.
     * @param {string} [options.noun] What a row is.
     * @param {(table: Table) => Node} [options.render]
     */
    async run(parameters, { caption, empty, noun = "row", render = makeTable }) {
        const signal = this.#newRequest();
        this.#show(caption, true);
        try {
            const table = await runJob(
                parameters,
                signal,
                (share) => share !== null && (this.#progress.value = share),
            );
            const part =
                table.rows.length < table.total ? `the first ${formatNumber(table.rows.length)} of ` : "";
            const content = table.total ? render(table) : hint(empty);
            this.#show(
                `${caption}: ${part}${formatCount(table.total, noun)}`,
                false,
                ...table.warnings.map(doubt),
                content,
            );
            return table;
        } catch (error) {
            if (!isAbort(error) && !signal.aborted) this.#show(caption, false, warning(messageOf(error)));
            return null;
        }
    }
}
