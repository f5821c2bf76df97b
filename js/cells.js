import { all, one } from "./dom.js";

/**
 * @typedef {object} Edit  New text for one value.
 * @property {string} text
 * @property {number[]} spared  the clusters that were unticked before it was typed: what is typed counts
 * @property {number} [trial]  the reason or counterfactual that it is from
 */

/** One value of one record: its words as they are scored, or an editor with just those words. */
export class Cell {
  /** @param {HTMLElement} element */
  constructor(element) {
    this.element = element;
    this.at = String(element.dataset.value);
    this.words = one(element, ".crew-value");
    this.editor = element.querySelector("textarea");
    this.written = { text: this.editor?.value ?? "", markup: this.words.innerHTML };
    /** @type {string | undefined} */
    this.drawn = this.written.markup;
  }

  /**
   * @param {Edit | undefined} edit
   * @param {string | undefined} markup  the kernel's drawing of the edit, once it has come
   * @param {number[]} removed
   */
  draw(edit, markup, removed) {
    const wanted = edit ? markup : this.written.markup;
    if (wanted === undefined) this.words.textContent = edit?.text ?? "";
    else if (wanted !== this.drawn) this.words.innerHTML = wanted;
    this.drawn = wanted;
    for (const run of all(this.words, "[data-group]")) {
      const rank = Number(run.dataset.group);
      run.classList.toggle("crew-removed", removed.includes(rank) && !edit?.spared.includes(rank));
    }
  }

  /**
   * @param {Edit | undefined} edit
   * @returns {boolean} whether the editor holds just what is scored
   */
  open(edit) {
    if (!this.editor) return true;
    const isWhole = !this.words.querySelector(".crew-removed");
    // Cut by hand, a list would lose its brackets: it opens whole, unless nothing is left of it.
    const canCut = "prose" in this.element.dataset || !this.standingText();
    this.editor.value = isWhole || !canCut ? (edit ?? this.written).text : this.standingText();
    this.toggle(true);
    this.fit();
    this.editor.focus();
    return isWhole || canCut;
  }

  /** @param {boolean} isOpen */
  toggle(isOpen) {
    if (!this.editor) return;
    this.editor.hidden = !isOpen;
    this.words.hidden = isOpen;
    one(this.element, "[data-edit]").setAttribute("aria-expanded", String(isOpen));
  }

  fit() {
    if (!this.editor) return;
    this.editor.style.height = "0";
    this.editor.style.height = `${this.editor.scrollHeight + 2}px`;
  }

  /** The words that are not struck, with the first space that stood between each two. */
  standingText() {
    let [text, gap] = ["", ""];
    for (const run of all(this.words, "[data-group], ins")) {
      if (run.previousSibling instanceof Text) gap ||= run.previousSibling.data;
      if (run.classList.contains("crew-removed")) continue;
      const words = [...run.childNodes].filter((node) => node.nodeName !== "SUP");
      text = (text ? text + gap : "") + words.map((node) => node.textContent).join("");
      gap = "";
    }
    return text;
  }
}
