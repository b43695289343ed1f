// Describes controls that have only a colour or a shape: colour swatches, and the parts of a drawing.

/** Each hue's name, up to this many degrees. @type {[number, string][]} */
const HUES = [[15, 'red'], [45, 'orange'], [70, 'yellow'], [165, 'green'], [195, 'cyan'], [255, 'blue'], [285, 'purple'], [335, 'magenta'], [360, 'red']];
/** @type {Record<string, string | undefined>} */
const SHADES = { 'light red': 'pink', 'light magenta': 'pink', 'dark orange': 'brown', 'dark yellow': 'olive', 'dark magenta': 'purple' };

/**
 * The everyday name of a computed colour, or nothing if it is not a plain one.
 * @param {string} colour
 */
function colourName(colour) {
  const [red, green, blue, alpha] = channelsOf(colour);
  if (!(alpha > 0.5 && red >= 0)) return '';
  const max = Math.max(red, green, blue), min = Math.min(red, green, blue), light = (max + min) / 510;
  if (max - min < 14 || light < 0.08) return light < 0.15 ? 'black' : light > 0.93 ? 'white' : 'grey';
  const hue = (Math.atan2(Math.sqrt(3) * (green - blue), 2 * red - green - blue) * 180 / Math.PI + 360) % 360;
  const name = `${light < 0.3 ? 'dark ' : light > 0.75 ? 'light ' : ''}${HUES.find(([end]) => hue <= end)?.[1]}`;
  return SHADES[name] ?? name;
}

/**
 * The colour of an empty control that shows nothing else. A part of a drawing has no place in the
 * reading order, so it also says its size and where its middle is.
 * @param {Element} element
 * @returns {string[]}
 */
function colourNotes(element) {
  const drawn = element instanceof SVGGeometryElement || element instanceof SVGTextElement;
  if ((!drawn && (element.firstChild || element.matches('input,select,textarea'))) || accessibleName(element)) return [];
  const style = getComputedStyle(element);
  if (!drawn) return style.backgroundImage === 'none' && style.maskImage === 'none' ? [colourName(style.backgroundColor)].filter(Boolean) : [];
  const box = boxOf(element), { x, y } = middleOf(box), { round } = Math;
  // A frame does not know where it lies on the screen.
  const place = window === top ? ` at ${round(x)},${round(y)}` : '';
  return [colourName(style.fill), `${round(box.right - box.left)}x${round(box.bottom - box.top)}${place}`].filter(Boolean);
}
