// What a list draws before an item: a number by which other text refers to it, or a sign such as a tick or a cross.

/** In a longer list only the `hidden` attribute is looked at, since asking each item would take too long. */
const MAX_CHECKED_ITEMS = 1000;

/** Numbers the items of ordered lists. It must not outlive the call that made it. */
class Ordinals {
  constructor() {
    /** @type {Map<Element, number>} */
    this.known = new Map();
  }

  /** @type {(item: Element, style: CSSStyleDeclaration) => string} */
  of(item, style) {
    const list = item.parentElement;
    if (!(list instanceof HTMLOListElement && item instanceof HTMLLIElement) || style.display !== 'list-item') return '';
    const kind = style.listStyleType;
    if (!/^(decimal|(upper|lower)-(alpha|latin|roman))/.test(kind)) return '';
    const number = this.count(item, list), isPositive = number >= 1;
    const mark = /roman/.test(kind) && isPositive && number < 4000 ? romanNumeral(number)
      : /alpha|latin/.test(kind) && isPositive && number <= 26 ? String.fromCharCode(96 + number) : `${number}`;
    return `${kind.startsWith('upper') ? mark.toUpperCase() : mark}. `;
  }

  /**
   * Hidden items are not counted, and the count goes on from an item's own `value`.
   * @type {(item: HTMLLIElement, list: HTMLOListElement) => number}
   */
  count(item, list) {
    const step = list.reversed ? -1 : 1, isLong = !!list.children[MAX_CHECKED_ITEMS];
    /** @param {Element} each */
    const counts = each => each instanceof HTMLLIElement && (isLong ? !each.hidden : each.checkVisibility());
    let passed = 0, from;
    for (let each = /** @type {Element | null} */ (item); each && from === undefined; each = each.previousElementSibling) {
      if (!counts(each)) continue;
      from = this.known.get(each) ?? (each instanceof HTMLLIElement && each.hasAttribute('value') ? each.value : undefined);
      passed++;
    }
    from ??= list.reversed && !list.hasAttribute('start') ? [...list.children].filter(counts).length : list.start;
    const number = from + step * (passed - 1);
    this.known.set(item, number);
    return number;
  }
}

/** @param {number} number From 1 to 3999. */
function romanNumeral(number) {
  // Each digit as places in the letters of its power of ten: one, five and ten.
  const forms = ['', '0', '00', '000', '01', '1', '10', '100', '1000', '02'];
  return [...`${number}`].map((digit, at, { length }) => forms[+digit].replace(/\d/g, sign => 'ivxlcdm'[2 * (length - 1 - at) + +sign])).join('');
}

/**
 * An item's marker, if it says more than a bullet does.
 * @param {Layer} layer
 * @param {boolean} isStyled Whether a rule may set the `content` of its `::marker`.
 */
function markerSign(layer, isStyled) {
  if (displayOf(layer) !== 'list-item') return '';
  const { element, style } = layer;
  const content = isStyled ? getComputedStyle(element, '::marker').content : 'normal', marker = content === 'normal' ? style.listStyleType : content;
  const sign = marker.startsWith('"') ? oneLine(/^"([^"\\]*)"$/.exec(marker)?.[1], 20) : '';
  return sign && MEANINGFUL.test(sign) && !/^[*°o]$/.test(sign) && style.visibility === 'visible' ? `${sign} ` : '';
}
