import { all, arrowKeys, on, one } from "./dom.js";
import { among, counts, figure, filtered, searched, sorted } from "./rows.js";
import { showSummary } from "./summary.js";

/** @typedef {import("./rows.js").Row} Row */
/** @typedef {import("./rows.js").Query} Query */

const SHOWN_CHARACTERS = 400;

/** The explorer's list, with its search, filter, sort, pager and summary. */
export class PairList {
  /** @type {Row[]} */
  rows = [];
  /** @type {Map<number, number>} from a pair's position to its place in `rows` */
  #places = new Map();
  /** @type {Set<string>} */
  #filters = new Set();
  /** @type {Row[]} */
  #found = [];
  /** @type {Row[]} */
  #page = [];
  /** @type {number | null} */
  #selected = null;
  #isSought = false; // the selected pair's page is still to be turned to

  /**
   * @param {HTMLElement} view
   * @param {{onSelect: (at: number) => void, onQuery?: () => void}} host
   */
  constructor(view, { onSelect, onQuery }) {
    this.view = view;
    this.pageSize = Number(view.dataset.pageSize);
    /** @type {Query} */
    this.query = { search: "", filter: view.dataset.filter ?? "all", sort: 0, only: null, page: 0 };
    this.search = /** @type {HTMLInputElement} */ (one(view, '[data-query="search"]'));
    this.filter = /** @type {HTMLSelectElement} */ (one(view, '[data-query="filter"]'));
    this.sort = /** @type {HTMLSelectElement} */ (one(view, '[data-query="sort"]'));

    const ask = (/** @type {Partial<Query>} */ change) => {
      this.#isSought = false;
      this.show({ ...this.query, page: 0, ...change });
      onQuery?.();
    };
    this.search.addEventListener("input", () => ask({ search: this.search.value }));
    this.filter.addEventListener("input", () => ask({ filter: this.filter.value, only: null }));
    this.sort.addEventListener("input", () => ask({ sort: this.sort.selectedIndex }));
    on(view, "click", "[data-everything]", () => ask({ only: null }));
    on(view, "click", "[data-turn]", (button) => {
      ask({ page: this.query.page + Number(button.dataset.turn) });
    });
    on(view, "click", "[data-only]", (button) => {
      const rows = (button.dataset.only ?? "").split(",").filter(Boolean).map(Number);
      // A summary's item is of the pairs in view; a finding is of them all.
      const wider = button.closest("[data-summary]") ? {} : { search: "", filter: "all" };
      this.show({
        ...this.query,
        ...wider,
        only: { name: button.dataset.name ?? "", rows },
        page: 0,
      });
      if (rows[0] !== undefined) onSelect(rows[0]);
    });
    on(view, "click", "[data-row]", (row) => onSelect(Number(row.dataset.row)));
    arrowKeys(view, "[data-row]");
  }

  get first() {
    return this.#found[0];
  }

  /** @param {number | null} at */
  row(at) {
    return this.rows[this.#places.get(at ?? -1) ?? -1];
  }

  /** @param {Row[]} rows new ones, or newer forms of those that are listed */
  add(rows) {
    for (const row of rows) {
      const place = this.#places.get(row.at) ?? this.rows.length;
      this.#places.set(row.at, place);
      this.rows[place] = row;
      for (const name of row.filters) this.#filters.add(name);
    }
    this.show(this.query);
    this.#seek();
  }

  /**
   * Mark a pair, and turn to its page.
   * @param {number | null} at
   * @param {boolean} turn
   */
  select(at, turn = true) {
    this.#selected = at;
    this.#isSought = turn;
    this.#seek();
    this.#mark();
  }

  #seek() {
    const row = this.row(this.#selected);
    if (!row || !this.#isSought) return;
    this.#isSought = false;
    if (!this.#found.includes(row)) {
      this.show({ ...this.query, search: "", filter: "all", only: null });
    }
    const page = Math.floor(this.#found.indexOf(row) / this.pageSize);
    if (page !== this.query.page) this.show({ ...this.query, page });
    // scrollIntoView would move the whole notebook.
    const [list, line] = [one(this.view, "[data-rows]"), one(this.view, `[data-row="${row.at}"]`)];
    const lowest = line.offsetTop + line.offsetHeight - list.clientHeight;
    list.scrollTop = Math.min(line.offsetTop, Math.max(list.scrollTop, lowest));
  }

  #mark() {
    for (const line of all(this.view, "[data-row]")) {
      line.setAttribute("aria-current", String(line.dataset.row === String(this.#selected)));
    }
  }

  /** @param {Query} query */
  show(query) {
    const matching = searched(this.rows, query.search);
    const left = filtered(matching, query.filter);
    this.#found = sorted(among(left, query.only), query.sort);
    const lastPage = Math.max(0, Math.ceil(this.#found.length / this.pageSize) - 1);
    const isNew = query !== this.query;
    this.query = { ...query, page: Math.min(query.page, lastPage) };
    this.#showControls(matching);
    this.#showPage();
    if (isNew) one(this.view, "[data-rows]").scrollTop = 0;
    for (const summary of all(this.view, "[data-summary]")) showSummary(summary, left);
  }

  /** @param {Row[]} matching */
  #showControls(matching) {
    const { search, filter, sort, only } = this.query;
    const options = [...counts(matching, [...this.#filters, filter])].map(([name, count]) => {
      const title = name.includes(": ") ? name : name.charAt(0).toUpperCase() + name.slice(1);
      return new Option(`${title} (${figure(count)})`, name);
    });
    this.filter.replaceChildren(...options);
    this.filter.value = filter;
    this.sort.selectedIndex = sort;
    if (this.search.value !== search) this.search.value = search;
    const everything = one(this.view, "[data-everything]");
    everything.hidden = !only;
    everything.textContent = `${only?.name} ✕`;
    for (const button of all(this.view, "[data-only][aria-pressed]")) {
      button.setAttribute("aria-pressed", String(button.dataset.name === only?.name));
    }
  }

  #showPage() {
    const [first, total] = [this.query.page * this.pageSize, this.#found.length];
    const page = this.#found.slice(first, first + this.pageSize);
    const list = one(this.view, "[data-rows]");
    const focused = all(list, ":focus")[0]?.dataset.row;
    // A row that is redrawn under a pressed button loses the click.
    const lines = all(list, "[data-row]");
    const fresh = page.map((row) => lines[this.#page.indexOf(row)] ?? this.#line(row));
    if (fresh.length !== lines.length || fresh.some((line, at) => line !== lines[at])) {
      list.replaceChildren(...fresh);
    }
    this.#page = page;
    all(list, `[data-row="${focused}"]`)[0]?.focus({ preventScroll: true });
    one(this.view, "[data-count]").textContent = total
      ? `${figure(first + 1)}–${figure(first + page.length)} of ${figure(total)}`
      : "No pair fits.";
    one(this.view, '[data-turn="-1"]').toggleAttribute("disabled", first === 0);
    one(this.view, '[data-turn="1"]').toggleAttribute("disabled", first + page.length === total);
    this.#mark();
  }

  /** @param {Row} row */
  #line(row) {
    const blank = /** @type {HTMLTemplateElement} */ (one(this.view, "[data-blank-row]"));
    const line = one(document.importNode(blank.content, true), "button");
    line.dataset.row = String(row.at);
    one(line, ".crew-id").textContent = row.id;
    one(line, ".crew-because").textContent = row.note;
    all(line, ".crew-text").forEach((text, side) => {
      text.textContent = row.texts[side]?.slice(0, SHOWN_CHARACTERS) || "(blank)";
    });
    for (const [name, score, outcome, isMatch] of row.decisions) {
      const chip = one(line, ".crew-decisions").appendChild(document.createElement("span"));
      chip.className = isMatch === null ? "crew-none" : isMatch ? "crew-for" : "crew-against";
      chip.textContent = [name && `${name}:`, score, outcome].filter(Boolean).join(" ");
    }
    return line;
  }
}
