import { all } from "./dom.js";
import { enhance } from "./explanation.js";
import { showExplorer } from "./explorer.js";
import { follow, sync } from "./model.js";
import { startPage } from "./page.js";
import { followTheme } from "./theme.js";

/** @typedef {import("@anywidget/types").AnyModel} Model */

/** @param {{model: Model, el: HTMLElement}} context */
function render({ model, el }) {
  const host = el.appendChild(document.createElement("div"));
  // JupyterLab would take keys pressed in here for its own shortcuts.
  host.dataset.lmSuppressShortcuts = "true";
  host.addEventListener("keydown", (event) => event.stopPropagation());
  const shadow = host.attachShadow({ mode: "open" });
  shadow.appendChild(document.createElement("style")).textContent = model.get("_style");
  const root = shadow.appendChild(document.createElement("div"));
  root.className = "crew-root";
  showExplanation(model, model.get("_frame") ? showExplorer(model, root) : root);
  return followTheme(root);
}

/**
 * @param {Model} model
 * @param {HTMLElement} container
 */
function showExplanation(model, container) {
  /** @type {Map<number, (reply: import("./what-if.js").Reply) => void>} */
  const waiting = new Map();
  model.on("msg:custom", (reply) => {
    waiting.get(reply.id)?.(reply);
    waiting.delete(reply.id);
  });

  /** @type {import("./what-if.js").Ask} */
  const ask = (request) =>
    new Promise((resolve) => {
      const id = Math.random(); // every view of this widget hears every reply
      waiting.set(id, resolve);
      model.send({ id, ...request });
    });

  /** @type {((rank: number | null) => void) | undefined} */
  let pin;
  follow(model, "_markup", (markup) => {
    container.innerHTML = markup;
    const [view] = all(container, "[data-explanation]");
    pin = view && enhance(view, { ask, onPin: (rank) => sync(model, "pinned", rank) });
    pin?.(model.get("pinned"));
  });
  model.on("change:pinned", () => pin?.(model.get("pinned")));
}

// An exported page inlines this bundle, and a module cannot import itself.
Object.assign(globalThis, { crewWidgetsStartPage: startPage });

export default { render };
