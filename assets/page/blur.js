// Text that a page blurs. It is often made up, as the figures behind a paywall are, so it is named and not read.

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

/** @param {Layer} layer */
function isBlurred(layer) {
  const blurred = blurredLayerOf(layer);
  return !!blurred && blurRadius(blurred) >= parseFloat(layer.style.fontSize) * BLUR_PER_FONT_SIZE;
}

/**
 * What stands for a text that cannot be read: a word for the first in a blurred part, and in each of its cells and controls.
 * @param {Layer} layer
 * @param {Set<Element>} noted The parts that have their word.
 */
function blurNote(layer, noted) {
  if (!isBlurred(layer) || layer.style.visibility !== 'visible') return '';
  const part = nearest(layer.element, each => each === layer.blurred?.element || each.matches(`${CELL_SELECTOR},${CONTROL_SELECTOR}`));
  return !part || noted.has(part) ? '' : (noted.add(part), '(blurred)');
}
