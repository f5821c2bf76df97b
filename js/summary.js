import { all, one } from "./dom.js";
import { figure } from "./rows.js";

const SHOWN = 5;
const EXAMPLES = 20;
const SCALE_FLOOR = 0.1;
const NEGLIGIBLE = 0.0005;

/** @typedef {{name: string, total: number, size: number, seen: [size: number, at: number][]}} Item */

/**
 * The leading items of one kind, ranked as `Explanations.summary` ranks them.
 * @param {import("./rows.js").Row[]} rows
 * @param {number} kind 0 for attributes, which are shown by their size and need not recur
 */
function leading(rows, kind) {
  /** @type {Map<string, Item>} */
  const items = new Map();
  for (const row of rows) {
    for (const [key, name, weight] of row.weights?.[kind] ?? []) {
      const item = items.get(key) ?? { name, total: 0, size: 0, seen: [] };
      item.total += weight;
      item.size += Math.abs(weight);
      item.seen.push([Math.abs(weight), row.at]);
      items.set(key, item);
    }
  }
  const rank = (/** @type {Item} */ item) =>
    kind ? Math.abs(item.total) : item.size / item.seen.length;
  return [...items.values()]
    .filter((item) => !kind || item.seen.length > 1)
    .sort((a, b) => rank(b) - rank(a))
    .slice(0, SHOWN)
    .map((item) => ({ ...item, mean: (kind ? item.total : item.size) / item.seen.length }));
}

/**
 * Fill the summary's tables from the pairs that the search and the filter leave.
 * @param {HTMLElement} summary
 * @param {import("./rows.js").Row[]} rows
 */
export function showSummary(summary, rows) {
  const blank = /** @type {HTMLTemplateElement} */ (one(summary, "[data-item]"));
  one(summary, "[data-summed]").textContent =
    rows.length === 1 ? "this pair" : `these ${figure(rows.length)} pairs`;
  all(summary, "tbody").forEach((body, kind) => {
    const items = leading(rows, kind);
    const scale = Math.max(SCALE_FLOOR, ...items.map((item) => Math.abs(item.mean)));
    body.replaceChildren(
      ...items.map(({ name, mean, seen }) => {
        const line = document.importNode(blank.content, true);
        const [link, bar] = [one(line, "button"), one(line, ".crew-size span")];
        const [weight, pairs] = all(line, ".crew-number");
        const sign = !kind || Math.abs(mean) < NEGLIGIBLE ? "" : mean > 0 ? "+" : "−";
        const strongest = seen.sort((a, b) => b[0] - a[0]).slice(0, EXAMPLES);
        link.textContent = name;
        link.dataset.name = `Where “${name.slice(0, 30)}” weighs most`;
        link.dataset.only = strongest.map(([, at]) => at).join();
        bar.className = { "": "crew-none", "+": "crew-for", "−": "crew-against" }[sign];
        bar.style.width = `${(100 * Math.abs(mean)) / scale}%`;
        weight?.append(sign + Math.abs(mean).toFixed(3));
        pairs?.append(figure(seen.length));
        return line;
      }),
    );
  });
}
