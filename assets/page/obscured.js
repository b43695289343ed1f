// Text that a page blurs or draws as dots. It is made up, as the figures behind a paywall often are, or a secret. So it is
// named and not read.

/** In pixels. Under a quarter of its size, letters can still be made out. */
const MIN_BLUR = 3, BLUR_PER_FONT_SIZE = 1 / 4;

/** @param {Layer} layer */
function blurRadius({ style, is = {} }) {
  const filter = is.filter ??= style.filter;
  return filter === 'none' ? 0 : parseFloat(/blur\(([\d.]+)/.exec(filter)?.[1] ?? '0');
}

/**
 * The nearest layer that is blurred. One that has yet to fade in will be sharp when it shows.
 * @param {Layer} layer
 * @returns {Layer | null}
 */
function blurredLayerOf(layer) {
  if (layer.blurred !== undefined) return layer.blurred;
  const isOwn = blurRadius(layer) >= MIN_BLUR && !nearest(layer.element, each => +styleOf(each).opacity < MIN_OPACITY || isAppearing(each));
  return layer.blurred = isOwn ? layer : layer.outer && blurredLayerOf(layer.outer);
}

/** How the text directly inside an element is obscured, if it is. @param {Layer} layer */
function obscuredBy(layer) {
  const blurred = blurredLayerOf(layer);
  if (blurred && blurRadius(blurred) >= parseFloat(layer.style.fontSize) * BLUR_PER_FONT_SIZE) return 'blurred';
  return drawsDots(layer.style) ? 'masked' : null;
}

/** @param {CSSStyleDeclaration} style */
const drawsDots = style => style.getPropertyValue('-webkit-text-security') !== 'none';

/**
 * What stands for a text that cannot be read: a word for the first in an obscured part, and in each of its cells and controls.
 * @param {Layer} layer
 * @param {Set<Element>} noted The parts that have their word.
 */
function obscuredNote(layer, noted) {
  const way = obscuredBy(layer), whole = way === 'blurred' ? layer.blurred : layer;
  if (!way || layer.style.visibility !== 'visible') return '';
  const part = nearest(layer.element, each => each === whole?.element || each.matches(`${CELL_SELECTOR},${CONTROL_SELECTOR}`));
  return !part || noted.has(part) ? '' : (noted.add(part), `(${way})`);
}
