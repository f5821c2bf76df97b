import { all, one } from "./dom.js";

/** @typedef {import("./kernel.js").Outcome} Outcome */

const LOOK_MS = 200;

/**
 * The bar with the score of the records as they stand on screen.
 * @param {HTMLElement} view
 */
export function verdictBar(view) {
  const bar = one(view, ".crew-top");
  const status = one(bar, "[data-status]");
  const hint = status.textContent;
  let timer = 0;

  // `position: sticky` holds within the cell's output only, and some hosts scroll outside our
  // frame. An observer's first report gives the part of the view that is on screen in either case.
  const observer = new IntersectionObserver((entries) => {
    observer.disconnect();
    const seen = entries.at(-1);
    if (!seen?.isIntersecting || !timer) return;
    const hidden = seen.intersectionRect.top - seen.boundingClientRect.top - 4;
    float(Math.min(hidden, view.offsetHeight - bar.offsetHeight));
  });

  function look() {
    if (view.isConnected) observer.observe(view);
    else keepInView(false);
  }

  /** @param {boolean} wanted  Whether the bar follows the reader down the view. */
  function keepInView(wanted) {
    clearInterval(timer);
    timer = 0;
    removeEventListener("scroll", look, true);
    if (!wanted) return float(0);
    addEventListener("scroll", look, true);
    timer = setInterval(look, LOOK_MS); // scrolling outside our frame sends no event
    look();
  }

  /** @param {number} distance */
  function float(distance) {
    bar.style.translate = distance > 0 ? `0 ${distance}px` : "";
    bar.classList.toggle("crew-floating", distance > 0);
  }

  return {
    /** @param {Outcome | string} outcome  or a word for why there is none */
    show(outcome) {
      const { verdict, score, direction, percent } =
        typeof outcome === "string"
          ? { verdict: outcome, score: "…", direction: "none", percent: 0 }
          : outcome;
      one(bar, ".crew-head").className = `crew-head crew-${direction}`;
      one(bar, ".crew-verdict").textContent = verdict;
      one(bar, ".crew-score").textContent = score;
      for (const fill of all(bar, ".crew-bar")) fill.style.width = `${percent}%`;
    },

    /**
     * @param {string | null} text  null for the hint
     * @param {{alert?: boolean, retry?: boolean}} options
     */
    say(text, { alert = false, retry = false } = {}) {
      status.textContent = text ?? hint;
      status.parentElement?.classList.toggle("crew-alert", alert);
      one(bar, "[data-retry]").hidden = !retry;
    },

    keepInView,
  };
}
