import { all, arrowKeys, on } from "./dom.js";
import { enableWhatIf } from "./what-if.js";

/**
 * Add behaviour to one explanation's markup.
 * @param {HTMLElement} view
 * @param {{ask?: import("./what-if.js").Ask, onPin?: (rank: number | null) => void}} host
 * @returns {(rank: number | null) => void} moves the pin
 */
export function enhance(view, { ask, onPin } = {}) {
  /** @type {number | null} */
  let pinned = null;

  /** @param {Event} event */
  function link(event) {
    const entering = event.type === "pointerover" || event.type === "focusin";
    const source = event.target instanceof Element ? event.target.closest("[data-group]") : null;
    for (const element of all(view, ".crew-linked")) element.classList.remove("crew-linked");
    const level = source?.closest("[data-level]");
    if (!entering || !source || !level) return;
    for (const element of all(level, `[data-group="${source.getAttribute("data-group")}"]`)) {
      element.classList.add("crew-linked");
    }
  }

  /** @param {number | null} rank */
  function pin(rank) {
    pinned = rank;
    for (const element of all(view, '[data-level="clusters"] [data-group]')) {
      const isPinned = element.dataset.group === String(rank);
      element.classList.toggle("crew-pinned", isPinned);
      element.querySelector("[data-pin]")?.setAttribute("aria-pressed", String(isPinned));
    }
    for (const why of all(view, "[data-why]")) {
      why.hidden = why.dataset.why !== String(rank);
      if (why.hidden) continue;
      why.closest("details")?.setAttribute("open", "");
      show("clusters");
    }
  }

  /** @param {number | null} rank */
  function choose(rank) {
    pin(rank);
    onPin?.(rank);
  }

  /** @param {string | undefined} name */
  function show(name) {
    for (const level of all(view, "[data-level]")) level.hidden = level.dataset.level !== name;
    for (const button of all(view, "[data-show]")) {
      button.setAttribute("aria-pressed", String(button.dataset.show === name));
    }
  }

  for (const type of ["pointerover", "pointerleave", "focusin", "focusout"]) {
    view.addEventListener(type, link);
  }
  on(view, "click", '[data-level="clusters"] [data-group]', (element, event) => {
    const rank = Number(element.dataset.group);
    if (!(event.target instanceof HTMLInputElement)) choose(rank === pinned ? null : rank);
  });
  on(view, "click", "[data-show]", (button) => show(button.dataset.show));
  view.addEventListener("keydown", (event) => event.key === "Escape" && choose(null));
  arrowKeys(view, "[data-pin]");
  arrowKeys(view, "[data-keep]");
  if (view.querySelector("[data-status]")) {
    enableWhatIf(view, "live" in view.dataset ? ask : undefined);
  }
  return pin;
}
