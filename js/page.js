import { all, one } from "./dom.js";
import { enhance } from "./explanation.js";
import { enhanceExplorer } from "./explorer.js";
import { followTheme } from "./theme.js";

/** Start an exported page, where no kernel stands behind the markup. */
export function startPage() {
  followTheme(document.body);
  for (const view of all(document, "[data-explanation]")) enhance(view);
  for (const view of all(document, "[data-explorer]")) startReport(view);
}

/** @param {HTMLElement} view */
function startReport(view) {
  const store = /** @type {HTMLTemplateElement} */ (one(view, "[data-all-rows]"));
  /** @type {string[]} */
  const details = JSON.parse(one(view, "[data-details]").textContent ?? "[]");
  const pageSize = Number(view.dataset.pageSize);
  // Python has worked out each row's text, filters and sort keys.
  const rows = all(store.content, "tr").map((element, position) => {
    /** @type {{text: string, filters: string[], sorts: Record<string, number>}} */
    const keys = JSON.parse(element.dataset.keys ?? "");
    return { element, position, ...keys };
  });
  let wanted = 0;

  /** @param {import("./explorer.js").Query} query */
  function onQuery(query) {
    const terms = query.search.toLowerCase().split(/\s+/);
    const found = rows
      .filter((row) => row.filters.includes(query.filter))
      .filter((row) => terms.every((term) => row.text.includes(term)))
      .filter((row) => !query.examples.length || query.examples.includes(row.position))
      .sort((a, b) => Number(a.sorts[query.sort]) - Number(b.sorts[query.sort]));
    const page = found.slice(query.page * pageSize, (query.page + 1) * pageSize);
    const markup = page.map((row) => row.element.outerHTML).join("");
    explorer.showListing({ rows: markup, total: found.length, query });
  }

  /** @param {number} position */
  async function onSelect(position) {
    wanted = position;
    explorer.markSelected(position);
    const bytes = Uint8Array.from(atob(details[position] ?? ""), (char) => char.charCodeAt(0));
    const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
    const markup = await new Response(stream).text();
    if (wanted !== position) return;
    const detail = one(view, "[data-detail]");
    detail.innerHTML = markup;
    enhance(one(detail, "[data-explanation]"));
  }

  const query = { search: "", filter: "all", sort: "position", examples: [], page: 0 };
  const explorer = enhanceExplorer(view, { onQuery, onSelect }, query);
  onQuery(query);
  explorer.markSelected(0);
}
