// What the way that text is set says: raised and small digits, turned arrows, and struck-out words.

const ORDINAL_ENDING = /^(st|nd|rd|th|er|re|e|ème)\b/i;

/**
 * The text that comes right before or after a node within its few nearest wrappers.
 * @type {(node: Node, side: 'previousSibling' | 'nextSibling') => string}
 */
function textBeside(node, side) {
  for (let each = /** @type {Node | null} */ (node), up = 0; each && up < 3; each = each.parentNode, up++) {
    for (let other = each[side], tried = 0; other && tried < 3; other = other[side], tried++) {
      const text = other instanceof Comment ? '' : other.textContent?.trim();
      if (text) return side === 'nextSibling' ? text.slice(0, 20) : text.slice(-20);
    }
  }
  return '';
}

/**
 * Whether two texts are near enough, and set differently enough, for `jointBetween` to be worth its time.
 * @type {(last: Piece, box: Box, text: string) => boolean}
 */
function mayNeedJoint({ box: before, source = '' }, box, text) {
  if (before.bottom <= box.top || box.left - before.right > 12) return false;
  return before.bottom !== box.bottom || (/^[\p{L}\p{N}]/u.test(text) && /[\p{L}\p{N}]/u.test(source.slice(-1)));
}

/**
 * What must be written between two texts that have no white space between them, so that they read as they look:
 * the point of `$19.99`, the mark of `30^1` and `101_2`, a space, or nothing.
 * @type {(left: Text, right: Text) => string}
 */
function jointBetween(left, right) {
  const before = left.data.slice(-30), after = right.data.slice(0, 30), digits = /\d$/.test(before) && /^\d/.test(after);
  if (left.parentNode === right.parentNode || !/\S$/.test(before) || !/^[-−+]?[\p{L}\p{N}]/u.test(after)) return '';
  if (left.parentElement?.localName === 'rt' || right.parentElement?.localName === 'rt') return '';
  if (digits && right.parentElement && /^\d+\/\d/.test(after) && styleOf(right.parentElement).fontVariantNumeric.includes('fractions')) return ' ';
  const a = textBox(left, left.length - 1, left.length), b = textBox(right, 0, 1), height = a.bottom - a.top;
  const gap = Math.max(b.left - a.right, a.left - b.right), size = (b.bottom - b.top) / height, rise = (middleOf(a).y - middleOf(b).y) / height;
  if (b.bottom <= a.top || b.top >= a.bottom) return digits ? ' ' : '';
  const raised = rise > 0.15 && size < 1.02, cents = (raised ? !isInSentence(left, right) : size < 0.9) && gap < height / 3 ? centsJoint(left, right) : null;
  if (cents !== null) return cents;
  if (gap > 3) return /[\p{L}\p{N}]$/u.test(before) ? ' ' : '';
  if (raised && right.parentElement && !isOpaque(getComputedStyle(right.parentElement))) {
    if (/^\d+[/⁄]/.test(after + textBeside(right, 'nextSibling'))) return ' ';
    return /\d$/.test(before) && ORDINAL_ENDING.test(after) ? '' : '^';
  }
  if (!digits) return '';
  // A badge's padding or a rule parts two numbers. A search's highlight may lie within one.
  if (gap > 1.5 && ![left, right].some(node => node.parentElement?.closest('mark,[class*=highlight i]'))) return ' ';
  return rise < -0.18 && size < 1 ? '_' : Math.abs(size - 1) > 0.1 || Math.abs(rise) > 0.15 ? ' ' : '';
}

/**
 * Whether an amount is set as a part of a sentence, where raised digits after it may as well be a footnote's.
 * @type {(left: Text, right: Text) => boolean}
 */
function isInSentence(left, right) {
  const lead = /(?:\p{L}+,?\s+)*(?=\p{Sc}\s?[\d.,]+$)/u.exec(left.data.slice(-80))?.[0] ?? '', words = lead.split(/\s+/).length - 1;
  return words >= 5 || (words >= 2 && /^([.,;]|\p{Ll}+\s+\S)/u.test(textBeside(right, 'nextSibling')) && !/^(per|an?|each)\s/.test(textBeside(right, 'nextSibling')));
}

/**
 * Whether two texts are parts of one word or number that has a box for each character, as counters and animated headings do.
 * @type {(left: Text, right: Text) => boolean}
 */
function continuesWord(left, right) {
  if (left.length !== 1 && right.length !== 1) return false;
  const pair = left.data.slice(-1) + right.data[0];
  if (!(left.length === right.length ? /^\S\S$/ : left.length === 1 ? /^[-−+.,\p{Sc}]\d$/u : /^\d[.,%]$/).test(pair)) return false;
  const a = textBox(left, left.length - 1, left.length), b = textBox(right, 0, 1);
  return Math.max(Math.abs(b.left - a.right), Math.abs(b.top - a.top), Math.abs(b.bottom - a.bottom)) < 1;
}

/**
 * The decimal point that two small digits after a whole amount of money stand for. Null if they are something else.
 * @type {(left: Text, right: Text) => string | null}
 */
function centsJoint(left, right) {
  if (!/^\d\d\s?\p{Sc}?\s*$/u.test(right.data) || right.parentElement?.closest('sup a,a[href^="#"]:has(>sup:only-child)')) return null;
  const whole = textBeside(left, 'previousSibling') + left.data.slice(-30), amount = /(\p{Sc}\s?)?(?<![\d.,])(\d{1,3}([.,' ]\d{3})+|\d+)([.,]?)$/u.exec(whole);
  if (!amount || !(amount[1] || /^\d\d\s?\p{Sc}/u.test(right.data + textBeside(right, 'nextSibling')))) return null;
  return amount[4] ? '' : amount[3]?.startsWith('.') ? ',' : '.';
}

/** Each arrow beside its opposite. */
const ARROWS = '▲▼△▽▴▾↑↓⬆⬇';

/** @param {CSSStyleDeclaration} style */
function isUpsideDown({ transform, rotate, scale }) {
  const turn = new DOMMatrix().rotate(parseFloat(rotate) || 0).scale(1, +scale.split(' ').slice(0, 2).reverse()[0] || 1);
  return turn.multiply(new DOMMatrix(transform)).d < -0.5;
}

/**
 * A text as it looks: stars that are not lit, an arrow that is turned over, or a reading that stands above its word.
 * @type {(text: string, layer: Layer) => string}
 */
function asDrawn(text, layer) {
  if (text.includes('★')) return withHollowStars(text, layer);
  if (layer.element.localName === 'rt') return `(${text.trim()})`;
  const arrow = text.length < 4 && text.trim() ? ARROWS.indexOf(text.trim()) : -1;
  if (arrow < 0) return text;
  return isUpsideDown(layer.style) === (!!layer.outer && isUpsideDown(layer.outer.style)) ? text : text.replace(ARROWS[arrow], ARROWS[arrow ^ 1]);
}

/**
 * Whether a line is drawn through an element's text. It reaches down from ancestors without being inherited.
 * @param {Layer} layer
 * @returns {boolean}
 */
function isStruck(layer) {
  if (layer.struck !== undefined) return layer.struck;
  const { style, outer, is = {} } = layer;
  return layer.struck = (is.decoration ??= style.textDecorationLine).includes('line-through')
    || (!!outer && isStruck(outer) && !/^inline-/.test(style.display) && !/absolute|fixed/.test(style.position));
}

const PRICE = /^\s*(\p{Sc}\s?[\d.,]*|[\d.,\s]+\p{Sc}|(\p{L}{1,3}\.?\s?)?[\d.,]+[.,]\d\d(\s?\p{L}{1,3})?)\s*$/u;

/**
 * Whether a text is struck out. Only for a price is it worth looking for a line that the page draws by itself.
 * @type {(text: string, layer: Layer) => boolean}
 */
function isStruckText(text, layer) {
  if (isStruck(layer)) return true;
  if (text.length > 24 || !(PRICE.test(text) || (/^[\d.,]+$/.test(text) && (layer.crossed || layer.outer?.crossed)))) return false;
  for (let each = /** @type {Layer | null} */ (layer), up = 0; each && up < 3; each = each.outer, up++) {
    each.crossed ??= hasLineAcross(each);
    if (each.crossed) return true;
    if (displayOf(each) !== 'inline') break;
  }
  return false;
}

/**
 * Whether a thin gradient or pseudo-element runs through the middle of an element that is no larger than its text.
 * @param {Layer} layer
 */
function hasLineAcross(layer) {
  const { element, style, is } = layer, isGradient = isThinBand(style);
  if (!isGradient && (is?.position || style.position) === 'static') return false;
  const lines = ['::before', '::after'].map(pseudo => getComputedStyle(element, pseudo)).filter(line => line.content === '""' && line.position === 'absolute');
  if (!isGradient && !lines.length) return false;
  scratchRange.selectNodeContents(element);
  const box = boxOf(element), text = boxOf(scratchRange), width = box.right - box.left, height = box.bottom - box.top;
  if (width > text.right - text.left + 30 || height > 2 * parseFloat(style.fontSize) + 10) return false;
  return isGradient || lines.some(line => {
    const [left, top, length, inner, above, below] = [line.left, line.top, line.width, line.height, line.borderTopWidth, line.borderBottomWidth].map(parseFloat);
    if (left > width * 0.2 || left + length < width * 0.8 || !isPseudoShown(layer, line)) return false;
    if (isThinBand(line)) return inner > height / 2;
    const thickness = line.boxSizing === 'border-box' ? inner : inner + above + below, middle = top + thickness / 2 + new DOMMatrix(line.transform).f;
    return thickness <= 4 && (above + below > 0 || (inner > 0 && channelsOf(line.backgroundColor)[3] > 0.3)) && Math.abs(middle / height - 0.5) <= 0.2;
  });
}

/**
 * Whether a background is clear but for a level or slanting line through its middle.
 * @param {CSSStyleDeclaration} style
 */
function isThinBand(style) {
  const image = style.backgroundImage;
  if (!/^linear-gradient\((?!to (left|right),|(90|270)deg)/.test(image) || !/^(auto|100% 100%)$/.test(style.backgroundSize)) return false;
  const stops = [...image.matchAll(/(rgba?\([^)]*\))(?: (?:calc\()?([\d.]+)%)?/g)].map(([, colour, at]) => ({ isClear: !channelsOf(colour)[3], at: +at }));
  const edges = [stops[stops.findIndex(stop => !stop.isClear) - 1], stops[stops.findLastIndex(stop => !stop.isClear) + 1]];
  return edges.every(stop => stop && Math.abs(stop.at - 50) <= 8);
}

/** Marks text as struck out. @param {string} text */
const struckOut = text => text.replace(/\S(.*\S)?/g, '~~$&~~');
/** Joins the marks of struck-out texts that follow one another. @param {string} text */
const joinStruck = text => (text.includes('~~') ? text.replace(/(?<=[^\s~])~~( ?)~~(?=[^\s~])/g, '$1') : text);
