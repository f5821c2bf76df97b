import { all, arrowKeys, on, one } from "./dom.js";
import { follow, sync } from "./model.js";

/**
 * @typedef {{search: string, filter: string, sort: string, examples: number[], page: number}} Query
 * @typedef {{rows: string, total: number, query: Query}} Listing one page of rows, as markup
 */

/**
 * Add behaviour to the explorer's list. The rows come from `host`, a page at a time.
 * @param {HTMLElement} view
 * @param {{onQuery: (query: Query) => void, onSelect: (position: number) => void}} host
 * @param {Query} query
 */
export function enhanceExplorer(view, host, query) {
  const pageSize = Number(view.dataset.pageSize);
  const controls = /** @type {HTMLInputElement[]} */ (all(view, "[data-query]"));
  /** @type {number | null} */
  let selected = null;

  function showQuery() {
    for (const control of controls) {
      const value = query[/** @type {"search" | "filter" | "sort"} */ (control.dataset.query)];
      if (control.value !== value) control.value = value;
    }
    one(view, '[data-examples=""]').hidden = !query.examples.length;
    const summaries = all(view, "[data-summary]");
    const shown = summaries.find((summary) => summary.dataset.summary === query.filter);
    for (const summary of summaries) summary.hidden = summary !== shown;
  }

  /** @param {Partial<Query>} change */
  function ask(change) {
    query = { ...query, page: 0, ...change };
    showQuery();
    host.onQuery(query);
  }

  /** @param {number | null} position */
  function markSelected(position) {
    selected = position;
    for (const row of all(view, "[data-row]")) {
      row.setAttribute("aria-current", String(row.dataset.row === String(position)));
    }
  }

  /** @param {Listing} listing */
  function showListing(listing) {
    if (Object.entries(query).some(([key, value]) => differs(listing.query, key, value))) return;
    const first = query.page * pageSize;
    const last = Math.min(first + pageSize, listing.total);
    one(view, "[data-rows]").innerHTML = listing.rows;
    one(view, "[data-count]").textContent = last
      ? `${first + 1}–${last} of ${listing.total}`
      : "No pair fits.";
    one(view, '[data-turn="-1"]').toggleAttribute("disabled", first === 0);
    one(view, '[data-turn="1"]').toggleAttribute("disabled", last === listing.total);
    markSelected(selected);
  }

  on(view, "input", "[data-query]", (control) => {
    const { value } = /** @type {HTMLInputElement} */ (control);
    const name = String(control.dataset.query);
    ask(name === "sort" ? { sort: value } : { [name]: value, examples: [] });
  });
  on(view, "click", "[data-turn]", (button) => {
    ask({ page: Math.max(0, query.page + Number(button.dataset.turn)) });
  });
  on(view, "click", "[data-examples]", (button) => {
    const examples = (button.dataset.examples ?? "").split(",").filter(Boolean).map(Number);
    ask({ examples, search: "" });
    if (examples[0] !== undefined) host.onSelect(examples[0]);
  });
  on(view, "click", "[data-row]", (row) => host.onSelect(Number(row.dataset.row)));
  on(view, "keydown", "[data-row]", (row, event) => {
    if (/** @type {KeyboardEvent} */ (event).key === "Enter") row.click();
  });
  arrowKeys(view, "[data-row]");
  showQuery();
  return { showListing, markSelected };
}

/**
 * A listing for an older query is stale.
 * @param {Record<string, unknown>} query
 * @param {string} key
 * @param {unknown} value
 */
function differs(query, key, value) {
  return String(query[key]) !== String(value);
}

/**
 * @param {import("./model.js").Model} model
 * @param {HTMLElement} root
 * @returns {HTMLElement} the pane for the selected pair
 */
export function showExplorer(model, root) {
  root.innerHTML = model.get("_frame");
  const explorer = enhanceExplorer(
    one(root, "[data-explorer]"),
    {
      onQuery: (query) => sync(model, "_query", query),
      onSelect: (position) => sync(model, "selected", position),
    },
    model.get("_query"),
  );
  follow(model, "_listing", explorer.showListing);
  follow(model, "selected", explorer.markSelected);
  return one(root, "[data-detail]");
}
