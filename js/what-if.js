import { all, on, one } from "./dom.js";

/**
 * @typedef {{kind: string, removed?: number[], texts?: Record<string, string>}} Request
 * @typedef {{text?: string, error?: string}} Reply
 * @typedef {(request: Request) => Promise<Reply>} Ask
 */

const TYPING_PAUSE_MS = 300;
const PATIENCE_MS = 4000;

/**
 * Untick clusters or edit values, and show the model's new score.
 * @param {HTMLElement} view
 * @param {Ask | undefined} ask reaches the model, where there is one
 */
export function enableWhatIf(view, ask) {
  const status = one(view, "[data-status]");
  const reset = one(view, "[data-reset]");
  const hint = status.textContent;
  const boxes = /** @type {HTMLInputElement[]} */ (all(view, "[data-keep]"));
  const editors = [...view.querySelectorAll("textarea")];
  const written = editors.map((editor) => editor.value);
  let latest = 0;
  let timer = 0;

  /** @param {string | null} text  A new message outdates every reply still on its way. */
  function say(text) {
    clearTimeout(timer);
    latest += 1;
    status.textContent = text ?? hint;
    reset.hidden = text === null;
    status.parentElement?.classList.toggle("crew-active", text !== null);
  }

  /**
   * @param {Request} request
   * @param {string} lead
   */
  async function consult(request, lead) {
    if (!ask) return say("Only single removals are stored here. More needs the live model.");
    say("Asking the model…");
    const mine = latest;
    timer = setTimeout(() => {
      status.textContent = "Waiting for the kernel, which is busy or not running…";
    }, PATIENCE_MS);
    const reply = await ask(request);
    if (mine === latest) say(reply.error ? `No score. ${reply.error}` : lead + reply.text);
  }

  function strikeRemoved() {
    const removed = boxes.flatMap((box, rank) => (box.checked ? [] : [rank]));
    for (const pill of all(view, '[data-level="clusters"] .crew-pill')) {
      pill.classList.toggle("crew-removed", removed.includes(Number(pill.dataset.group)));
    }
    return removed;
  }

  function update() {
    const removed = strikeRemoved();
    const edited = editors.filter((editor, at) => editor.value !== written[at]);
    if (!removed.length && !edited.length) return say(null);
    const numbers = new Intl.ListFormat("en").format(removed.map((rank) => String(rank + 1)));
    const changes = [removed.length && `without ${numbers}`, edited.length && "with your edits"];
    const lead = `W${changes.filter(Boolean).join(" and ").slice(1)} the model gives `;
    const stored = boxes.find((box) => !box.checked)?.dataset.without;
    if (stored && removed.length === 1 && !edited.length) return say(lead + stored);
    const texts = Object.fromEntries(edited.map((editor) => [editor.dataset.value, editor.value]));
    consult({ kind: "what-if", removed, texts }, lead);
  }

  /**
   * @param {HTMLTextAreaElement} editor
   * @param {boolean} open
   */
  function reveal(editor, open) {
    editor.hidden = !open;
    editor.parentElement?.querySelector("[data-edit]")?.setAttribute("aria-expanded", `${open}`);
  }

  /** @param {boolean} flipped  Whether the values take the counterfactual's text. */
  function restore(flipped) {
    for (const box of boxes) box.checked = true;
    strikeRemoved();
    editors.forEach((editor, at) => {
      const text = flipped ? editor.dataset.flipped : undefined;
      editor.value = text ?? written[at] ?? "";
      reveal(editor, text !== undefined);
    });
  }

  const showClusters = () => one(view, '[data-show="clusters"]').click();
  on(view, "change", "[data-keep]", update);
  on(view, "input", "textarea", () => {
    say("Asking the model…");
    timer = setTimeout(update, TYPING_PAUSE_MS);
  });
  on(view, "click", "[data-edit]", (button) => {
    const editor = button.parentElement?.querySelector("textarea");
    if (!editor) return;
    reveal(editor, Boolean(editor.hidden));
    editor.focus();
  });
  on(view, "click", "[data-reset]", () => {
    restore(false);
    say(null);
    boxes[0]?.focus({ preventScroll: true });
  });
  on(view, "click", "[data-apply]", (button) => {
    showClusters();
    restore(true);
    say(`With the edits the model gives ${button.dataset.apply}`);
  });
  on(view, "click", "[data-flip]", () => {
    showClusters();
    restore(false);
    consult({ kind: "flip" }, "");
  });
}
