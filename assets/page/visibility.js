// Whether the user could see an element or its text, given the ways in which pages hide things.

/** Smaller letters cannot be read. */
const MIN_FONT_SIZE = 4;
/** Anything fainter cannot be made out. */
const MIN_OPACITY = 0.05;

/** A page uses few colours many times. @type {Map<string, number[]>} */
const colours = new Map();

/**
 * The channels and alpha of a computed colour. Other colour spaces give only their alpha.
 * @param {string} colour
 */
function channelsOf(colour) {
  let channels = colours.get(colour);
  if (channels) return channels;
  const [red, green, blue, alpha = 1] = colour.startsWith('rgb') ? (colour.match(/[\d.]+/g) ?? []).map(Number)
    : [NaN, NaN, NaN, +(/\/ ([\d.]+)\)$/.exec(colour)?.[1] ?? 1)];
  if (colours.size > 1000) colours.clear();
  colours.set(colour, channels = [red, green, blue, alpha]);
  return channels;
}

/** @param {CSSStyleDeclaration} style */
const isOpaque = style => channelsOf(style.backgroundColor)[3] > 0.95;

/**
 * Whether a style hides its element and all that is inside it.
 * @param {CSSStyleDeclaration} style
 * @param {string} position
 */
function isClippedAway(style, position, filter = style.filter) {
  if (position === 'absolute' || position === 'fixed') {
    const [top, right, bottom, left] = style.clip.match(/-?[\d.]+|auto/g)?.map(Number) ?? [];
    if (bottom - top <= 1 || right - left <= 1) return true;
  }
  const path = style.clipPath;
  return (path !== 'none' && /^(inset\((50|100)%\)|circle\(0(px|%)|polygon\((0(px|%),? ?)+\))/.test(path))
    || filter.includes('opacity(0)');
}

/**
 * Whether an element shows only its front, and that faces away, as one side of a flip card does.
 * @type {(element: Element, style: CSSStyleDeclaration) => boolean}
 */
function isTurnedAway(element, style) {
  if (style.backfaceVisibility !== 'hidden') return false;
  let turned = new DOMMatrix();
  for (let each = /** @type {Element | null} */ (element); each; each = parentOf(each)) {
    const { transform, transformStyle, rotate } = getComputedStyle(each), axis = /^([xy]) (\S+)$/.exec(rotate);
    if (each !== element && transformStyle !== 'preserve-3d') break;
    turned = new DOMMatrix(axis ? `rotate${axis[1]}(${axis[2]})` : 'none').multiply(new DOMMatrix(transform)).multiply(turned);
  }
  return turned.inverse().m33 < 0;
}

/**
 * Whether the walk asks if an element is turned away. A side that is in the flow has one sibling, in a placed or a flex box.
 * @type {(is: Partial<Measures>, outer: Partial<Measures>) => boolean}
 */
const mayBeCardSide = (is, outer) => is.position === 'absolute'
  || (is.display === 'block' && (outer.position !== 'static' || outer.display === 'flex') && outer.element?.childElementCount === 2);

/** @param {string | undefined} display */
const isGrid = display => display === 'grid' || display === 'inline-grid';

/** A grid with more children lays them out, and does not stack them. */
const MAX_STACKED = 12;

/**
 * Whether a grid's child lies wholly under an opaque one: with a higher `z-index`, or the same and later.
 * @type {(element: Element, style: CSSStyleDeclaration, grid: Layer) => boolean}
 */
function isStackedUnder(element, style, grid) {
  grid.raised ??= grid.element.children[MAX_STACKED] ? [] : [...grid.element.children].filter(child => {
    const own = styleOf(child);
    return (+own.zIndex > 0 || own.gridRowStart !== 'auto') && isOpaque(own) && +own.opacity > 0.95 && own.visibility === 'visible' && /static|relative/.test(own.position) && own.clipPath === 'none';
  });
  return grid.raised.some(cover => {
    const box = boxOf(element);
    if (cover === element || !areaOf(box) || areaOf(intersect(box, boxOf(cover))) < areaOf(box) * 0.98) return false;
    const { zIndex, position, order } = styleOf(cover), isLater = order === style.order && element.compareDocumentPosition(cover) & Node.DOCUMENT_POSITION_FOLLOWING;
    // The lowest level that would be drawn over the cover.
    const level = (+zIndex || 0) + (isLater && (zIndex !== 'auto' || position !== 'static') ? 1 : 0);
    if (level <= (+style.zIndex || 0)) return false;
    // With no level of its own, its parts may have theirs.
    const parts = style.zIndex === 'auto' ? element.querySelectorAll('*') : [];
    return parts.length < 200 && ![...parts].some(part => +getComputedStyle(part).zIndex >= level);
  });
}

/**
 * Whether a digit is one of a counter's column of digits, and has been rolled out of its window.
 * @param {Layer} layer
 */
function isRolledAway({ element, outer }) {
  if (!(element.nextElementSibling ?? element.previousElementSibling)) return false;
  for (let layer = outer, up = 0; layer && up < 3; layer = layer.outer, up++) {
    if (!/hidden|clip/.test(layer.style.overflowY)) continue;
    const frame = boxOf(layer.element), box = boxOf(element), { y } = middleOf(box);
    return frame.bottom - frame.top < 1.5 * (box.bottom - box.top) && (y < frame.top || y > frame.bottom) && /^[\d\s]+$/.test(layer.element.textContent ?? '');
  }
  return false;
}

/** Whether a cell lies in a column with `visibility: collapse`, which it does not inherit. @param {Element} cell */
const isInCollapsedColumn = cell => cell instanceof HTMLElement && !cell.offsetWidth
  && [...cell.closest('table')?.querySelectorAll(':scope>colgroup,:scope>colgroup>col') ?? []].some(column => getComputedStyle(column).visibility === 'collapse');

/**
 * Whether the text directly inside an element is folded away. It keeps a box, and cannot be asked as an element can.
 * @param {Layer} layer
 */
const foldsText = ({ element, style }) => (element instanceof HTMLDetailsElement ? getComputedStyle(element, '::details-content').contentVisibility === 'hidden'
  : style.contentVisibility === 'hidden' && !/^(inline|contents)$/.test(style.display));

/**
 * An element with its style, and the one that it is drawn inside.
 * @typedef {object} Layer
 * @property {Element} element
 * @property {CSSStyleDeclaration} style
 * @property {Layer | null} outer
 * @property {Partial<Measures>} [is] What the walk has asked of its style.
 * @property {number[] | null} [backdrop]
 * @property {Layer | null} [blurred]
 * @property {boolean} [legible]
 * @property {boolean} [struck]
 * @property {Element[]} [raised] The children of its grid that may cover others.
 * @property {Box[]} [columns] Those of the table that it lays out, or is a row of, if any.
 * @property {boolean} [crossed] Whether the page draws a line of its own across it.
 */

/** @param {Layer} layer */
const displayOf = ({ style, is }) => is?.display ?? style.display;

/** @param {Element} element */
function layerOf(element) {
  /** @type {Layer} */
  const layer = { element, style: getComputedStyle(element), outer: null };
  for (let last = layer, parent; (parent = parentOf(last.element));) last = last.outer = { element: parent, style: getComputedStyle(parent), outer: null };
  return layer;
}

/**
 * The plain colour behind an element's text, or null where it is a picture or a blend.
 * @param {Layer} layer
 * @returns {number[] | null}
 */
function backdropOf(layer) {
  if (layer.backdrop !== undefined) return layer.backdrop;
  const { is = {} } = layer, own = channelsOf(is.background ??= layer.style.backgroundColor);
  if (own[3]) return layer.backdrop = own[3] > 0.95 ? own : null;
  if (layer.outer) return layer.backdrop = backdropOf(layer.outer);
  // A frame shows its parent through, and a dark scheme has a dark canvas.
  return layer.backdrop = window === top && !layer.style.colorScheme.includes('dark') ? [255, 255, 255, 1] : null;
}

/**
 * Whether something other than its ancestors' plain colour may be painted behind `element`,
 * such as a photograph under a white headline.
 * @param {Element} element
 */
function hasImageBehind(element) {
  const painted = nearest(element, each => getComputedStyle(each).backgroundImage !== 'none' || isOpaque(getComputedStyle(each)));
  if (painted && getComputedStyle(painted).backgroundImage !== 'none') return true;
  const box = boxOf(element);
  /** @param {Element} other */
  const paints = other => {
    const style = getComputedStyle(other);
    return areaOf(intersect(box, boxOf(other))) > areaOf(box) / 2 && (style.backgroundImage !== 'none'
      || channelsOf(style.backgroundColor)[3] > 0 || other.matches('img,video,canvas,svg,picture,iframe'));
  };
  for (let each = element, parent, depth = 0; (parent = parentOf(each)) && depth < 8; each = parent, depth++) {
    for (const pseudo of ['::before', '::after']) {
      const style = getComputedStyle(each, pseudo);
      if (style.content !== 'none' && style.position === 'absolute') return true;
    }
    if (isOpaque(getComputedStyle(each))) return false;
    for (const sibling of [each.previousElementSibling, each.nextElementSibling, parent.firstElementChild]) {
      if (!sibling || sibling === each) continue;
      if (paints(sibling) || [...sibling.querySelectorAll('img,video,canvas')].slice(0, 5).some(paints)) return true;
    }
  }
  const { x, y } = middleOf(box);
  return document.elementsFromPoint(x, y).some(other => !containsDrawn(other, element) && paints(other));
}

/**
 * Whether the text directly inside an element can be read.
 * @param {Layer} layer
 */
function isLegible(layer) {
  const { element, style, is = {} } = layer;
  if ((is.visibility ??= style.visibility) !== 'visible' || obscuredBy(layer)) return false;
  // SVG text is scaled with its picture and painted by `fill`.
  if (element instanceof SVGElement) return [style.fill, style.stroke].some(paint => paint !== 'none' && channelsOf(paint)[3] >= MIN_OPACITY);
  if (parseFloat(is.fontSize ??= style.fontSize) < MIN_FONT_SIZE) return false;
  const textColour = channelsOf(is.fill ??= style.webkitTextFillColor);
  if (textColour[3] < MIN_OPACITY) {
    return style.backgroundClip === 'text' || !!nearest(element, each => getComputedStyle(each).backgroundClip === 'text') || style.webkitTextStrokeWidth !== '0px';
  }
  return !hasBackdropColour(layer, textColour) || style.textShadow !== 'none' || style.mixBlendMode !== 'normal' || hasImageBehind(element);
}

/**
 * Whether text has no colour, or that of what is behind it.
 * @param {Layer} layer
 */
function hasBackdropColour(layer, colour = channelsOf(layer.style.webkitTextFillColor)) {
  const backdrop = backdropOf(layer);
  return colour[3] < MIN_OPACITY || (!!backdrop && [0, 1, 2].every(index => Math.abs(colour[index] - backdrop[index]) <= 6));
}

/**
 * Whether an element's own style or place keeps it and its content from being seen, however far
 * the page is scrolled. The walk for the page text makes the same tests as it goes.
 * @param {Element} element
 * @param {CSSStyleDeclaration} style
 */
function isHidden(element, style) {
  const { display, position } = style;
  if (display === 'contents') return false;
  if (display === 'none' || (+style.opacity < MIN_OPACITY && !isAwaitingScroll(element)) || isClippedAway(style, position)) return true;
  if (!element.checkVisibility() || isTurnedAway(element, style) || (display === 'table-cell' && isInCollapsedColumn(element))) return true;
  if (position === 'static' && style.overflow === 'visible' && style.transform === 'none' && style.scale === 'none') return false;
  if (element === document.body || element === document.documentElement) return false;
  const box = boxOf(element);
  if (!hasVisibleSize(box)) return (style.overflow !== 'visible' && !escapesFrom(element, element)) || ((style.transform !== 'none' || style.scale !== 'none') && !areaOf(box) && !!element.clientHeight);
  if (position === 'fixed') return !hasVisibleSize(intersect(box, viewport()));
  // The slides of a carousel hang out of a track that has moved away.
  return isOffPage(element, box) && (style.overflow !== 'visible' || isOffPage(element, { ...box, right: box.left + element.scrollWidth, bottom: box.top + element.scrollHeight }));
}

/**
 * Whether all that a part of a box holds is placed against something outside the box, which therefore clips none of it.
 * @type {(part: Element, box: Element) => boolean}
 */
const escapesFrom = (part, box) => !shadowOf(part) && !!part.firstElementChild && [...part.childNodes].every(node => {
  if (!(node instanceof HTMLElement)) return node instanceof Comment || (node instanceof Text && !node.data.trim());
  const { display, position } = getComputedStyle(node);
  return display === 'none' || (position === 'absolute' ? !box.contains(node.offsetParent) : escapesFrom(node, box));
});

const blockingDialog = () => [...document.querySelectorAll('dialog:modal,[aria-modal=true]')].find(each => each.checkVisibility({ visibilityProperty: true }) && !isInHidden(each));

/** @param {Element} element */
const isInHidden = element => !!nearest(element, each => isHidden(each, getComputedStyle(each)));

/**
 * Whether a box lies where no scrolling reaches: left of or above all that scrolls.
 * @type {(element: Element, box: Box) => boolean}
 */
function isOffPage(element, { right, bottom }) {
  if (right > 0 && bottom > 0) return false;
  for (let each = parentOf(element); each; each = parentOf(each)) {
    right += Math.abs(each.scrollLeft);
    bottom += each.scrollTop;
  }
  return (right <= 0 && document.dir !== 'rtl') || bottom <= 0;
}

/**
 * Whether a text node could be read after scrolling to it.
 * @type {(node: Text) => boolean}
 */
function isReadable(node) {
  const parent = parentOf(node), box = textBox(node, 0, Math.min(node.length, 1000));
  return !!parent && hasVisibleSize(box) && !isOffPage(parent, box) && isLegible(layerOf(parent))
    && !foldsText(layerOf(parent)) && !isInHidden(parent);
}
