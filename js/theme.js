const POLL_MS = 400;
const pixel = document.createElement("canvas").getContext("2d", { willReadFrequently: true });

/**
 * The nearest opaque background. The system's preference is not the notebook's theme, and some
 * hosts put white behind widgets in a dark theme.
 * @param {Element} element
 * @returns {[number, number, number]}
 */
function paperBehind(element) {
  if (!pixel) return [255, 255, 255];
  // Painting the colour reads it in whichever colour space the host wrote it.
  pixel.clearRect(0, 0, 1, 1);
  pixel.fillStyle = getComputedStyle(element).backgroundColor;
  pixel.fillRect(0, 0, 1, 1);
  const [red = 0, green = 0, blue = 0, alpha = 0] = pixel.getImageData(0, 0, 1, 1).data;
  if (alpha > 127) return [red, green, blue];
  const parent = element.parentNode;
  const outer = parent instanceof ShadowRoot ? parent.host : element.parentElement;
  if (outer) return paperBehind(outer);
  return getComputedStyle(element).colorScheme === "dark" ? [18, 18, 18] : [255, 255, 255];
}

/**
 * Keep `data-crew-theme` and `--paper` true to the background. Hosts announce a new theme in no
 * common way, and load its stylesheet later, so this polls.
 * @param {HTMLElement} element
 * @returns {() => void} stops following
 */
export function followTheme(element) {
  const update = () => {
    if (!element.isConnected) return;
    const [red, green, blue] = paperBehind(element);
    const paper = `rgb(${red} ${green} ${blue})`;
    if (element.style.getPropertyValue("--paper") === paper) return;
    element.style.setProperty("--paper", paper);
    element.dataset.crewTheme = 0.299 * red + 0.587 * green + 0.114 * blue < 128 ? "dark" : "light";
  };
  update();
  requestAnimationFrame(update);
  const timer = setInterval(update, POLL_MS);
  return () => clearInterval(timer);
}
