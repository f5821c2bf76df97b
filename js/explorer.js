import { on, one } from "./dom.js";
import { PairList } from "./list.js";
import { follow, sync } from "./model.js";
import { Pane } from "./pane.js";
import { figure, unpack } from "./rows.js";

/** @typedef {import("./model.js").Model} Model */

/**
 * The explorer with a kernel behind it.
 * @param {Model} model
 * @param {HTMLElement} root
 * @returns {HTMLElement} the element for the selected pair's markup
 */
export function showExplorer(model, root) {
  root.innerHTML = model.get("_frame");
  const view = one(root, "[data-explorer]");
  const pane = new Pane(view);
  const list = new PairList(view, {
    onSelect(at) {
      list.select(at);
      sync(model, "selected", at);
    },
  });

  function showPane() {
    const [at, shown] = [model.get("selected"), model.get("_shown")];
    const isCurrent = shown.at === at && shown.attempt === model.get("_attempt");
    pane.name(list.row(at));
    pane.set(at === null ? "none" : isCurrent ? "ready" : "waiting");
  }

  on(view, "click", "[data-again]", () => sync(model, "_attempt", model.get("_attempt") + 1));
  model.on("change:_attempt", showPane);
  follow(model, "selected", (at) => {
    list.select(at);
    showPane();
  });
  follow(model, "_shown", (shown) => {
    pane.preface.innerHTML = shown.preface ?? "";
    if (shown.row) list.add([JSON.parse(shown.row)]);
    showPane();
  });
  fetchRows(model, view, (rows) => {
    list.add(rows.filter((row) => !list.row(row.at)));
    pane.name(list.row(model.get("selected")));
  });
  return pane.detail;
}

/**
 * Messages, unlike traits, are not saved with the notebook.
 * @param {Model} model
 * @param {HTMLElement} view
 * @param {(rows: import("./rows.js").Row[]) => void} add
 */
function fetchRows(model, view, add) {
  const [total, partial] = [Number(view.dataset.total), one(view, "[data-partial]")];
  const asker = Math.random(); // every view of this widget hears every reply
  let count = 0;

  /** @param {string} packed */
  async function take(packed) {
    const rows = await unpack(packed);
    count += rows.length;
    partial.hidden = count >= total;
    partial.textContent = `Only ${figure(count)} of the ${figure(total)} pairs are listed so far. The rest come when the kernel is free.`;
    add(rows);
    if (count < total) model.send({ rows: count, asker });
  }

  model.on("msg:custom", (reply) => {
    if (reply.asker !== asker) return;
    if (reply.error) partial.textContent = `Only ${figure(count)} pairs are listed. ${reply.error}`;
    else take(reply.packed);
  });
  take(view.dataset.packed ?? "");
}
