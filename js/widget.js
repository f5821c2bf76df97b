import { all } from "./dom.js";
import { enhance } from "./explanation.js";
import { showExplorer } from "./explorer.js";
import { connect } from "./kernel.js";
import { follow, sync } from "./model.js";
import { startPage } from "./page.js";
import { followTheme } from "./theme.js";

/** @typedef {import("@anywidget/types").AnyModel} Model */

/** @param {{model: Model, el: HTMLElement}} context */
function render({ model, el }) {
  // The next output is a static copy, for when there is no kernel to draw this one.
  el.appendChild(document.createElement("style")).textContent =
    `[data-crew-copy="${model.get("_copy")}"] { display: none !important; }`;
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
  const kernel = connect(model);
  /** @type {((rank: number | null) => void) | undefined} */
  let pin;
  follow(model, "_markup", (markup) => {
    kernel.forget();
    container.innerHTML = markup;
    const [view] = all(container, "[data-explanation]");
    pin = view && enhance(view, { kernel, onPin: (rank) => sync(model, "pinned", rank) });
    pin?.(model.get("pinned"));
  });
  model.on("change:pinned", () => pin?.(model.get("pinned")));
}

// An exported page inlines this bundle, and a module cannot import itself.
Object.assign(globalThis, { crewWidgetsStartPage: startPage });

export default { render };
