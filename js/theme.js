const POLL_MS = 400;
const pixel = document.createElement("canvas").getContext("2d", { willReadFrequently: true });

/**
 * Whether the nearest opaque background is dark. The system's preference is not the notebook's
 * theme, and some hosts put white behind widgets in a dark theme.
 * @param {Element} element
 * @returns {boolean}
 */
function isOnDark(element) {
  if (!pixel) return false;
  // Painting the colour reads it in whichever colour space the host wrote it.
  pixel.clearRect(0, 0, 1, 1);
  pixel.fillStyle = getComputedStyle(element).backgroundColor;
  pixel.fillRect(0, 0, 1, 1);
  const [red = 0, green = 0, blue = 0, alpha = 0] = pixel.getImageData(0, 0, 1, 1).data;
  if (alpha > 127) return 0.299 * red + 0.587 * green + 0.114 * blue < 128;
  const parent = element.parentNode;
  const outer = parent instanceof ShadowRoot ? parent.host : element.parentElement;
  return outer ? isOnDark(outer) : getComputedStyle(element).colorScheme === "dark";
}

/**
 * Keep `data-crew-theme` true to the background. Hosts announce a new theme in no common way, and
 * load its stylesheet later, so this polls.
 * @param {HTMLElement} element
 * @returns {() => void} stops following
 */
export function followTheme(element) {
  const update = () => {
    if (!element.isConnected) return;
    const theme = isOnDark(element) ? "dark" : "light";
    if (element.dataset.crewTheme !== theme) element.dataset.crewTheme = theme;
  };
  update();
  requestAnimationFrame(update);
  const timer = setInterval(update, POLL_MS);
  return () => clearInterval(timer);
}
