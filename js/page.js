import { all, one } from "./dom.js";
import { enhance } from "./explanation.js";
import { PairList } from "./list.js";
import { Pane } from "./pane.js";
import { unpack } from "./rows.js";
import { followTheme } from "./theme.js";

/** Start an exported page, where no kernel stands behind the markup. */
export function startPage() {
  followTheme(document.body);
  for (const view of all(document, "[data-explanation]")) enhance(view);
  for (const view of all(document, "[data-explorer]")) startReport(view);
}

/**
 * The query and the chosen pair live in the browser's history, so Back and Reload restore both.
 * @param {HTMLElement} view
 */
async function startReport(view) {
  /** @type {Record<number, string>} */
  const panes = JSON.parse(one(view, "[data-panes]").textContent ?? "{}");
  const pane = new Pane(view);
  /** @type {number | null} */
  let selected = null;
  const state = () => ({ query: list.query, selected });
  const list = new PairList(view, {
    onQuery: () => history.replaceState(state(), ""),
    onSelect(at) {
      open(at, true);
      history.pushState(state(), "");
    },
  });

  /**
   * @param {number | null} at
   * @param {boolean} turn
   */
  async function open(at, turn) {
    selected = at;
    list.select(at, turn);
    pane.name(list.row(at));
    pane.set(at === null ? "none" : "waiting");
    if (at === null) return;
    const [preface, detail] = await unpack(panes[at] ?? "");
    if (selected !== at) return;
    pane.preface.innerHTML = preface;
    pane.detail.innerHTML = detail;
    for (const explanation of all(pane.detail, "[data-explanation]")) enhance(explanation);
    pane.set("ready");
  }

  function restore() {
    list.show(history.state.query);
    open(list.row(history.state.selected)?.at ?? null, false);
  }

  list.add(await unpack(view.dataset.packed ?? ""));
  selected = list.first?.at ?? null;
  if (!history.state?.query) history.replaceState(state(), "");
  restore();
  addEventListener("popstate", () => history.state?.query && restore());
}
