/** The one place where pairs are searched, filtered and sorted. */

/**
 * @typedef {object} Row one pair, as `Row.data` in views/listing.py makes it
 * @property {number} at
 * @property {string} id
 * @property {string} label
 * @property {string[]} texts
 * @property {[name: string, score: string, outcome: string, isMatch: boolean | null][]} decisions
 * @property {string} note
 * @property {string[]} filters
 * @property {(number | null)[]} sorts
 * @property {[key: string, name: string, weight: number][][] | null} weights
 */

/**
 * @typedef {object} Query
 * @property {string} search
 * @property {string} filter
 * @property {number} sort a position in `Row.sorts`
 * @property {{name: string, rows: number[]} | null} only such as the pairs of one finding
 * @property {number} page
 */

/** @param {string} packed */
export async function unpack(packed) {
  const text = atob(packed);
  const bytes = new Uint8Array(text.length).map((_, at) => text.charCodeAt(at));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return await new Response(stream).json();
}

/** @type {WeakMap<Row, string>} */
const searchable = new WeakMap();

/**
 * @param {Row[]} rows
 * @param {string} search
 */
export function searched(rows, search) {
  const terms = search.toLowerCase().split(/\s+/).filter(Boolean);
  if (!terms.length) return rows;
  return rows.filter((row) => {
    const text = searchable.get(row) ?? [row.id, ...row.texts, row.note].join(" ").toLowerCase();
    searchable.set(row, text);
    return terms.every((term) => text.includes(term));
  });
}

/**
 * @param {Row[]} rows
 * @param {string} filter
 */
export function filtered(rows, filter) {
  return filter === "all" ? rows : rows.filter((row) => row.filters.includes(filter));
}

/**
 * @param {Row[]} rows
 * @param {Query["only"]} only
 */
export function among(rows, only) {
  const wanted = new Set(only?.rows);
  return only ? rows.filter((row) => wanted.has(row.at)) : rows;
}

/**
 * A pair that has no score comes last.
 * @param {Row[]} rows
 * @param {number} sort
 */
export function sorted(rows, sort) {
  const key = (/** @type {Row} */ row) => row.sorts[sort] ?? Number.MAX_VALUE;
  return [...rows].sort((a, b) => key(a) - key(b) || a.at - b.at);
}

/**
 * How many rows each filter leaves. A filter that leaves none stays on offer.
 * @param {Row[]} rows
 * @param {Iterable<string>} names
 */
export function counts(rows, names) {
  const found = new Map([["all", rows.length]]);
  for (const name of [...names].sort()) if (name !== "all") found.set(name, 0);
  for (const row of rows)
    for (const name of row.filters) found.set(name, (found.get(name) ?? 0) + 1);
  return found;
}

/** @param {number} count */
export function figure(count) {
  return count.toLocaleString("en-US");
}
