import { Cell } from "./cells.js";
import { all, on, one } from "./dom.js";
import { verdictBar } from "./verdict.js";

/**
 * @typedef {import("./kernel.js").Outcome} Outcome
 * @typedef {object} Draft  The records as they stand. All that shows is drawn from it.
 * @property {number[]} removed  the unticked clusters
 * @property {Record<string, import("./cells.js").Edit>} edits  by the value's position
 * @property {Record<string, string>} cells  the markup of the edits
 * @property {HTMLElement} [tried]  the button that made it
 * @property {Outcome} [outcome]  where the explanation holds it
 */

const TYPING_PAUSE_MS = 300;

/**
 * Untick clusters, edit values or try a reason, and show the model's score for the result.
 * @param {HTMLElement} view
 * @param {import("./kernel.js").Kernel | undefined} kernel
 * @param {() => void} onDraw
 */
export function enableWhatIf(view, kernel, onDraw) {
  /** @type {Outcome} */
  const original = JSON.parse(String(view.dataset.explanation));
  const bar = verdictBar(view);
  const boxes = /** @type {HTMLInputElement[]} */ (all(view, "[data-keep]"));
  const cells = all(view, "[data-value]").map((element) => new Cell(element));
  const [found] = all(view, "[data-found]");
  /** @type {Draft} */
  let draft = intact();
  /** @type {{cell: Cell, before: Draft, text: string, isAsScored: boolean} | null} */
  let editing = null;
  let timer = 0;
  let staleness = ""; // says that the model has changed, for as long as it has

  /** @returns {Draft} */
  function intact() {
    return { removed: [], edits: {}, cells: {}, outcome: original };
  }

  const isEdited = () => draft.removed.length + Object.keys(draft.edits).length > 0;

  function draw() {
    for (const cell of cells) cell.draw(draft.edits[cell.at], draft.cells[cell.at], draft.removed);
    for (const box of boxes) {
      box.checked = !draft.removed.includes(Number(box.dataset.keep));
      box.closest("tr")?.classList.toggle("crew-removed", !box.checked);
    }
    for (const button of all(view, "[data-trial]")) {
      button.setAttribute("aria-pressed", String(button === draft.tried));
    }
    const isAnswered = found?.hidden === false;
    const isStored = !isEdited() && view.querySelector("[data-stored-flip]") !== null;
    for (const button of all(view, "[data-flip]")) button.hidden = isAnswered || isStored;
    view.classList.toggle("crew-edited", isEdited());
    one(view, "[data-reset]").hidden = !isEdited();
    bar.keepInView(isEdited() || editing !== null);
    onDraw();
  }

  function sayWhatChanged() {
    if (staleness) return bar.say(staleness, { alert: true });
    bar.say(isEdited() ? `Edited. It was ${original.verdict} ${original.score}.` : null);
  }

  /**
   * @param {Draft} next
   * @param {number} [delay]
   */
  function change(next, delay = 0) {
    clearTimeout(timer);
    kernel?.forget();
    draft = next;
    // An answer to "What would flip this?" holds for the records that it was asked of.
    if (found && !found.contains(draft.tried ?? null)) found.hidden = true;
    draw();
    const stored = storedOutcome();
    bar.show(stored ?? (kernel ? "SCORING" : "NO SCORE"));
    sayWhatChanged();
    if (kernel && isEdited()) timer = setTimeout(consult, delay);
    else if (!stored) bar.say("This needs the live model. One change at a time is stored here.");
  }

  /** @returns {Outcome | undefined} */
  function storedOutcome() {
    if (staleness && isEdited()) return;
    if (draft.outcome || Object.keys(draft.edits).length) return draft.outcome;
    const without = boxes.find((box) => !box.checked)?.dataset.without;
    if (!draft.removed.length) return original;
    return without && draft.removed.length === 1 ? JSON.parse(without) : undefined;
  }

  /** Stored scores are asked for too: that is how a changed model comes to light. */
  function consult(flip = false) {
    clearTimeout(timer);
    one(view, "[data-retry]").onclick = () => {
      kernel?.giveUp();
      bar.say("Asking again…");
      consult(flip);
    };
    kernel?.ask({ removed: draft.removed, edits: draft.edits, flip }, hear);
  }

  /** @param {import("./kernel.js").Reply} reply */
  function hear(reply) {
    if (reply.stale || reply.outcome) staleness = reply.stale ? String(reply.error) : "";
    if (reply.cells) draft = { ...draft, cells: reply.cells };
    if (found && reply.flip) Object.assign(found, { innerHTML: reply.flip, hidden: false });
    const hadFocus = view.querySelector("[data-flip]:focus") !== null;
    draw();
    if (found && reply.flip && hadFocus) found.querySelector("button")?.focus();
    if (!reply.waiting) bar.show(reply.outcome ?? storedOutcome() ?? "NO SCORE");
    const problem = reply.error ?? reply.waiting;
    if (problem) bar.say(problem, { alert: true, retry: !reply.stale });
    else sayWhatChanged();
  }

  function takeTyping() {
    if (!editing?.cell.editor) return;
    const { cell, before } = editing;
    const text = editing.cell.editor.value;
    cell.fit();
    if (text === editing.text && editing.isAsScored) return change(before, TYPING_PAUSE_MS);
    const edits = { ...before.edits, [cell.at]: { text, spared: before.removed } };
    if (text === cell.written.text && !before.removed.length) delete edits[cell.at];
    const { [cell.at]: _, ...drawn } = before.cells;
    change({ removed: before.removed, edits, cells: drawn }, TYPING_PAUSE_MS);
  }

  function closeEditor() {
    if (!editing) return;
    const { cell, before, text, isAsScored } = editing;
    cell.toggle(false);
    editing = null;
    if (!isAsScored && cell.editor?.value === text) change(before); // it was only looked at
    bar.keepInView(isEdited());
  }

  on(view, "change", "[data-keep]", (box) => {
    closeEditor();
    const rank = Number(box.dataset.keep);
    /** @param {number[]} ranks */
    const others = (ranks) => ranks.filter((other) => other !== rank);
    const edits = Object.entries(draft.edits).map(([at, edit]) => [
      at,
      { ...edit, spared: others(edit.spared) },
    ]);
    const removed = draft.removed.includes(rank) ? others(draft.removed) : [...draft.removed, rank];
    change({ removed, edits: Object.fromEntries(edits), cells: draft.cells });
  });

  on(view, "click", "[data-edit]", (button) => {
    const cell = cells.find(({ element }) => element.contains(button));
    const wasOpen = editing?.cell === cell;
    closeEditor();
    if (!cell?.editor || wasOpen) return;
    const isAsScored = cell.open(draft.edits[cell.at]);
    editing = { cell, before: draft, text: cell.editor.value, isAsScored };
    bar.keepInView(true);
    if (!isAsScored) takeTyping();
  });

  on(view, "input", "textarea", takeTyping);

  on(view, "keydown", "textarea", (_, event) => {
    const { key, shiftKey, isComposing } = /** @type {KeyboardEvent} */ (event);
    if (!editing || isComposing || !(key === "Escape" || (key === "Enter" && !shiftKey))) return;
    event.preventDefault();
    const { cell, before } = editing;
    closeEditor();
    if (key === "Escape") change(before);
    one(cell.element, "[data-edit]").focus();
  });

  on(view, "click", "[data-trial]", (button) => {
    closeEditor();
    const trial = JSON.parse(String(button.dataset.trial));
    change(draft.tried === button ? intact() : { ...trial, removed: [], tried: button });
  });

  on(view, "click", "[data-reset]", () => {
    closeEditor();
    change(intact());
    all(view, "[data-trial], [data-edit], [data-keep]")[0]?.focus({ preventScroll: true });
  });

  on(view, "click", "[data-flip]", () => {
    closeEditor();
    bar.say("Searching for an edit that flips it…");
    consult(true);
  });
}
