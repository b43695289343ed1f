// Words for what is shown without any: images, icons and gauges.

const GRAPHIC_NAMES = new Set(['img', 'svg', 'canvas', 'meter', 'progress']);
const CELL_SELECTOR = 'td,th,[role=cell],[role=gridcell]';
/** A taller graphic is a picture, whose markup says little about it. */
const MAX_ICON_HEIGHT = 48;
/** Nameless icons that change the meaning of the text beside them, by the words in their markup. @type {[RegExp, string][]} */
const TELLING_ICONS = [
  [/\b(check ?box|radio button)\b.*\b(blank|unchecked)\b/, 'empty box'], [/\block (open|off)\b|\bunlock(ed)?\b/, 'open lock'],
  [/\b(check|checkmark|tick)\b/, 'tick'], [/\b(times|xmark|cross|close)\b|\b(bi|lucide|icon|circle|square) x\b(?! twitter)/, 'cross'], [/\bban\b/, 'banned'],
  [/\block\b/, 'lock'], [/\b(warning|exclamation)\b/, 'warning'], [/\bstar\b.*\bhalf\b|\bhalf\b.*\bstar\b/, 'half star'],
  [/\bstar\b.*\b(o|empty|outline|border)\b|\b(far|regular|empty)\b.*\bstar\b|\bbi star(?! fill)/, 'empty star'], [/\bstar\b/, 'star'],
];

/** @typedef {{kind: 'image' | 'icon' | 'bar' | 'meter' | 'progress', text: string}} Graphic An `icon` has no name of its own. */

/** @param {Graphic | null} graphic */
const graphicWords = graphic => (graphic ? `(${graphic.kind}: ${graphic.text})` : '');

/**
 * What an element shows, if that is something other than text.
 * @type {(element: Element, style: CSSStyleDeclaration, box: Box) => Graphic | null}
 */
function graphicOf(element, style, box) {
  const name = element.localName, role = ariaOf(element, 'role');
  if (!hasVisibleSize(box) || style.visibility !== 'visible') return null;
  if (name === 'meter' || name === 'progress' || role === 'meter' || role === 'progressbar') return gaugeOf(element);
  if (element instanceof SVGElement && name !== 'svg' && role !== 'img') return null;
  const isEmpty = !element.firstElementChild && !element.textContent?.trim(), small = box.bottom - box.top <= MAX_ICON_HEIGHT;
  if (!GRAPHIC_NAMES.has(name) && role !== 'img' && !(isEmpty ? isPainted(element, style) : small && namesIcons(element))) {
    const colour = isEmpty && (name === 'td' || role === 'cell' || role === 'gridcell') && cellColour(element, style);
    return colour ? { kind: 'icon', text: `${colour} cell` } : null;
  }
  const label = graphicName(element) || (small ? captionBeside(element) : '');
  if (label) return /[\p{L}\p{N}\p{S}]/u.test(label) ? { kind: 'image', text: oneLine(label, 100) } : null;
  if (!small || name === 'canvas') return null;
  const share = isEmpty && element instanceof HTMLElement && /^[\d.]+%$/.exec(element.style.width)?.[0];
  if (share && /progress|bar|meter|gauge|fill|rating|star/i.test(`${element.className} ${element.parentElement?.getAttribute('class')}`)) return { kind: 'bar', text: movedShare(element, style, box) || share };
  const text = Math.min(box.right - box.left, box.bottom - box.top) < 6 || element.closest(CONTROL_SELECTOR) ? '' : namelessIcon(element, style, box);
  return text ? { kind: 'icon', text } : null;
}

/**
 * How much of its track a bar fills, if it is slid or scaled to its value.
 * @type {(bar: Element, style: CSSStyleDeclaration, box: Box) => string}
 */
function movedShare(bar, style, box) {
  const { a: scale, b: turn, e: shift } = new DOMMatrix(style.transform);
  if (turn || (scale === 1 && !shift) || !bar.parentElement) return '';
  const track = boxOf(bar.parentElement), { left, right } = intersect(box, track);
  return `${Math.round(100 * Math.max(0, right - left) / (track.right - track.left || 1))}%`;
}

/**
 * Whether its `Graphic` is all that an element shows, so that its content is not read as well.
 * @param {Element} element
 */
function replacesContent(element) {
  if (element.localName === 'svg') return !element.querySelector('text,foreignObject,a');
  return GRAPHIC_NAMES.has(element.localName) || !(hasWords(element) || element.querySelector(`${CONTROL_SELECTOR},canvas,img`) || shadowOf(element));
}

/** @type {(element: Element, style: CSSStyleDeclaration) => boolean} */
function isPainted(element, style) {
  if (element.matches('input,select,textarea,hr,iframe,frame,object,embed,video,audio')) return false;
  if (style.backgroundImage !== 'none' || style.maskImage !== 'none') return true;
  if (!element.matches(CELL_SELECTOR) && (channelsOf(style.backgroundColor)[3] > 0 || shadowOf(element)?.querySelector('svg,img'))) return true;
  if (element.ariaLabel && getComputedStyle(element, '::before').content.includes('★★')) return true;
  // Words that are drawn are read as words.
  return ['::before', '::after'].some(pseudo => /^url|^"\p{Co}*"/u.test(getComputedStyle(element, pseudo).content));
}

/** Whether an element holds only icons or symbols, and gives them a name. @param {Element} element */
function namesIcons(element) {
  if (!(element.ariaLabel || tooltipOf(element)) || !/^[\s\p{So}\p{Co}\p{M}]*$/u.test(element.textContent ?? '') || element.querySelector(CONTROL_SELECTOR)) return false;
  return !element.firstElementChild || [element.firstElementChild, element.querySelector('svg,img,i')].some(each => each && hasVisibleSize(boxOf(each)));
}

/** @param {Element} element */
function graphicName(element) {
  const title = element instanceof SVGElement ? element.querySelector(':scope>title')?.textContent : '';
  return oneLine(element.getAttribute('alt')) || accessibleName(element) || oneLine(title) || tooltipOf(element);
}

/**
 * The few words that a page hides from all but screen readers, to say what an icon means.
 * @param {Element | null} element
 */
function screenReaderText(element) {
  const text = element?.localName === 'span' && !element.firstElementChild ? element.textContent?.trim() : '';
  if (!element || !text || text.length > 60 || !element.checkVisibility({ visibilityProperty: true })) return '';
  const box = boxOf(element), style = getComputedStyle(element);
  return style.position === 'absolute' && (!hasVisibleSize(box) || isClippedAway(style, 'absolute') || box.right < 0) ? oneLine(text) : '';
}

/** @param {Element} icon */
function captionBeside(icon) {
  const parent = icon.parentElement, outer = parent?.childElementCount === 1 && !parent.textContent?.trim() && !parent.matches(CELL_SELECTOR) ? parent : icon;
  return screenReaderText(outer.nextElementSibling) || screenReaderText(outer.previousElementSibling);
}

/**
 * The icon that holds nothing but this hidden element.
 * @param {Element} hidden
 * @returns {Graphic | null}
 */
function captionInside(hidden) {
  const icon = hidden.parentElement, text = icon?.childElementCount === 1 ? screenReaderText(hidden) : '';
  if (!icon || !text || oneLine(icon.textContent) !== text || icon.closest(`${CONTROL_SELECTOR},[role=progressbar],[role=meter]`)) return null;
  return isPainted(icon, getComputedStyle(icon)) ? { kind: 'image', text } : null;
}

/**
 * An icon with no name counts if it is of a telling kind, or all that a cell holds.
 * @type {(icon: Element, style: CSSStyleDeclaration, box: Box) => string}
 */
function namelessIcon(icon, style, box) {
  const cell = icon.closest(CELL_SELECTOR);
  if (box.right - box.left > MAX_ICON_HEIGHT && cell !== icon) return '';
  const sources = ['class', 'data-icon', 'data-testid', 'name'].map(name => icon.getAttribute(name));
  sources.push(/[\w-]*(?=(\.\w+)?$)/.exec((icon.getAttribute('src') ?? icon.querySelector('use')?.href.baseVal ?? '').slice(-60))?.[0] ?? '');
  const markup = sources.join(' ').replace(/\b(text|bg|btn)-\w+/g, '').replace(/([a-z])([A-Z])/g, '$1 $2').toLowerCase().replace(/[^a-z]+/g, ' ');
  const kind = TELLING_ICONS.find(([pattern]) => pattern.test(markup))?.[1] ?? signDrawnBy(icon, style);
  if (!kind && !(cell && !cell.textContent?.trim() && !cell.querySelector(CONTROL_SELECTOR))) return statusDot(style, box);
  if (kind && kind !== 'star') return kind;
  const shape = icon.querySelector('path,circle,rect,polygon,use'), paint = shape && getComputedStyle(shape);
  const colour = paint ? colourName(paint.fill) || colourName(paint.stroke) : icon.localName === 'img' ? '' : colourName(style.backgroundColor) || colourName(style.color);
  const hint = kind || markupHint(icon, null).slice(1, -1);
  // Classes that only size a drawing are the same for all.
  return [colour, hint === 'svg' || (shape && /^(size|shrink|text|mx|stroke|fill)\b/.test(hint)) ? shapeName(icon) : hint].filter(Boolean).join(' ');
}

/**
 * A small round light in a traffic light's colours, which tells the state of what it stands beside.
 * @type {(style: CSSStyleDeclaration, box: Box) => string}
 */
function statusDot(style, box) {
  const width = box.right - box.left, colour = /red|orange|yellow|green/.exec(colourName(style.backgroundColor))?.[0];
  if (!colour || width > 20 || Math.abs(box.bottom - box.top - width) > 1) return '';
  return style.backgroundImage === 'none' && parseFloat(style.borderTopLeftRadius) >= width / 2 - 1 ? `${colour} dot` : '';
}

/** Whether a cell's first node is white space, and all that it holds but for a colour. @param {Node} first */
const isColouredSpace = first => first instanceof Text && !first.data.trim() && !first.nextSibling
  && !!first.parentElement && channelsOf(styleOf(first.parentElement).backgroundColor)[3] > 0;

/**
 * The colour of an empty cell, unless it only tints a row or a column, and so is shared with cells that hold text.
 * @type {(cell: Element, style: CSSStyleDeclaration) => string}
 */
function cellColour(cell, { backgroundColor }) {
  const name = colourName(backgroundColor), row = cell.parentElement;
  if (!row || /^(white|grey|black|)$/.test(name)) return '';
  const column = Array.prototype.indexOf.call(row.children, cell), rows = [row.previousElementSibling, row.nextElementSibling, row.parentElement?.firstElementChild];
  const others = [row.firstElementChild, cell.previousElementSibling, cell.nextElementSibling, ...rows.map(each => each?.children[column])];
  return others.some(other => other?.textContent?.trim() && getComputedStyle(other).backgroundColor === backgroundColor) ? '' : name;
}

/**
 * The value of a meter or a progress bar, unless it has that written on it.
 * @param {Element} gauge
 * @returns {Graphic | null}
 */
function gaugeOf(gauge) {
  const native = gauge instanceof HTMLMeterElement || gauge instanceof HTMLProgressElement;
  const kind = gauge.localName === 'meter' || ariaOf(gauge, 'role') === 'meter' ? 'meter' : 'progress';
  if (!native && /\d/.test(gauge.textContent ?? '') && ![...gauge.querySelectorAll('span')].some(screenReaderText)) return null;
  const now = native ? (gauge.matches(':indeterminate') ? NaN : gauge.value) : parseFloat(ariaOf(gauge, 'ariaValueNow') ?? '');
  const min = native ? ('min' in gauge ? gauge.min : 0) : +(ariaOf(gauge, 'ariaValueMin') ?? 0), max = native ? gauge.max : +(ariaOf(gauge, 'ariaValueMax') ?? 100);
  const round = (/** @type {number} */ number) => +number.toFixed(2);
  const share = !min && (max === 1 || (max === 100 && kind === 'progress'));
  const drawn = gauge.firstElementChild instanceof HTMLElement && /^[\d.]+%$/.exec(gauge.firstElementChild.style.width)?.[0];
  const value = isNaN(now) ? (drawn !== '100%' && drawn) || 'busy' : share ? `${round(100 * now / max)}%` : min ? `${round(now)}, from ${min} to ${max}` : `${round(now)} of ${max}`;
  return { kind, text: [oneLine(gauge.ariaLabel, 60), oneLine(ariaOf(gauge, 'ariaValueText')) || value].filter(Boolean).join(', ') };
}
