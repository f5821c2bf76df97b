import { one } from "./dom.js";

const PATIENCE_MS = 4000;
const SLOW =
  "Still waiting for the kernel. It is explaining this pair, or running a cell. " +
  "If it has stopped, run this cell again.";

/** The chosen pair's side of the explorer. Its content shows only while it is that pair's. */
export class Pane {
  #timer = 0;

  /** @param {HTMLElement} view */
  constructor(view) {
    this.about = one(view, "[data-about]");
    this.waiting = one(view, "[data-waiting]");
    this.current = one(view, "[data-current]");
    this.preface = one(view, "[data-preface]");
    this.detail = one(view, "[data-detail]");
  }

  /** @param {import("./rows.js").Row | undefined} row */
  name(row) {
    this.about.hidden = !row;
    if (!row) return;
    const id = document.createElement("b");
    id.textContent = `Pair ${row.id}`;
    const outcomes = row.decisions.map(([name, , outcome]) => (name ? `${name}: ` : "") + outcome);
    const facts = [row.label ? `labelled a ${row.label}` : "no label", ...outcomes];
    this.about.replaceChildren(id, ` · ${facts.join(" · ")}`);
  }

  /** @param {"none" | "waiting" | "ready"} state */
  set(state) {
    clearTimeout(this.#timer);
    this.current.hidden = state !== "ready";
    this.waiting.hidden = state === "ready";
    this.waiting.textContent =
      state === "none" ? "Choose a pair to see its explanation." : "Opening…";
    if (state !== "waiting") return;
    this.#timer = window.setTimeout(() => this.waiting.replaceChildren(SLOW), PATIENCE_MS);
  }
}
