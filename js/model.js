/** @typedef {import("@anywidget/types").AnyModel} Model */

/**
 * @param {Model} model
 * @param {string} name
 * @param {unknown} value
 */
export function sync(model, name, value) {
  model.set(name, value);
  model.save_changes();
}

/**
 * Call `show` with a trait's value, now and at each change.
 * @param {Model} model
 * @param {string} name
 * @param {(value: any) => void} show
 */
export function follow(model, name, show) {
  model.on(`change:${name}`, () => show(model.get(name)));
  show(model.get(name));
}
