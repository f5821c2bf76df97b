import { all, arrowKeys, on } from "./dom.js";
import { enableWhatIf } from "./what-if.js";

/**
 * Add behaviour to one explanation's markup.
 * @param {HTMLElement} view
 * @param {{kernel?: import("./kernel.js").Kernel, onPin?: (rank: number | null) => void}} host
 * @returns {(rank: number | null) => void} moves the pin
 */
export function enhance(view, { kernel, onPin } = {}) {
  /** @type {number | null} */
  let pinned = null;

  /** @param {Event} event */
  function link(event) {
    const entering = event.type === "pointerover" || event.type === "focusin";
    const source = event.target instanceof Element ? event.target.closest("[data-group]") : null;
    for (const element of all(view, ".crew-linked")) element.classList.remove("crew-linked");
    if (!entering || !source) return;
    for (const element of all(view, `[data-group="${source.getAttribute("data-group")}"]`)) {
      element.classList.add("crew-linked");
    }
  }

  function markPinned() {
    for (const element of all(view, "[data-group]")) {
      const isPinned = element.dataset.group === String(pinned);
      element.classList.toggle("crew-pinned", isPinned);
      element.querySelector("[data-pin]")?.setAttribute("aria-pressed", String(isPinned));
    }
  }

  /** @param {number | null} rank */
  function pin(rank) {
    pinned = rank;
    markPinned();
    for (const why of all(view, "[data-why]")) {
      why.hidden = why.dataset.why !== String(rank);
      if (!why.hidden) why.closest("details")?.setAttribute("open", "");
    }
  }

  /** @param {number | null} rank */
  function choose(rank) {
    pin(rank);
    onPin?.(rank);
  }

  for (const type of ["pointerover", "pointerleave", "focusin", "focusout"]) {
    view.addEventListener(type, link);
  }
  on(view, "click", "[data-group]", (element, event) => {
    const rank = Number(element.dataset.group);
    const isTick = event.target instanceof Element && event.target.closest("label");
    if (!isTick && view.querySelector("[data-pin]")) choose(rank === pinned ? null : rank);
  });
  on(view, "focusin", ".crew-fold", (fold) => fold.classList.add("crew-open"));
  view.addEventListener("keydown", (event) => event.key === "Escape" && choose(null));
  arrowKeys(view, "[data-pin]");
  arrowKeys(view, "[data-keep]");
  if (view.querySelector("[data-status]")) {
    enableWhatIf(view, "live" in view.dataset ? kernel : undefined, markPinned);
  }
  return pin;
}
