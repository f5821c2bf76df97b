/**
 * @param {ParentNode} root
 * @param {string} selector
 * @returns {HTMLElement[]}
 */
export function all(root, selector) {
  return [...root.querySelectorAll(selector)].filter((node) => node instanceof HTMLElement);
}

/**
 * The element that the template is known to hold.
 * @param {ParentNode} root
 * @param {string} selector
 */
export function one(root, selector) {
  const [element] = all(root, selector);
  if (!element) throw new Error(`The markup lacks ${selector}.`);
  return element;
}

/**
 * Handle events from inside any element that matches `selector`, now or later.
 * @param {HTMLElement} root
 * @param {string} type
 * @param {string} selector
 * @param {(element: HTMLElement, event: Event) => void} handle
 */
export function on(root, type, selector, handle) {
  root.addEventListener(type, (event) => {
    const element = event.target instanceof Element ? event.target.closest(selector) : null;
    if (element instanceof HTMLElement) handle(element, event);
  });
}

/**
 * Let the up and down arrows move the focus among the elements that match `selector`.
 * @param {HTMLElement} root
 * @param {string} selector
 */
export function arrowKeys(root, selector) {
  on(root, "keydown", selector, (element, event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[/** @type {KeyboardEvent} */ (event).key];
    if (!step) return;
    event.preventDefault();
    const stops = all(root, selector);
    const next = stops[stops.indexOf(element) + step];
    next?.closest("details")?.setAttribute("open", "");
    next?.focus();
  });
}
