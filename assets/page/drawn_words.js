// Words and signs that a style sheet draws before or after an element, such as "Sold out" or a currency.

/** What says something wherever it stands. Arrows, bullets and separators only decorate. */
const MEANINGFUL = /[\p{L}\p{N}\p{Sc}\p{Emoji_Presentation}%°*✓✔✗✘✕✖★☆☑☐⚠]/u;
/** What says something beside a number, or alone in a cell. */
const NUMBER_SIGN = /^\s*[-+−–—±×✕.,<>≈~()▲▼↑↓]\s*$/;
const ICON_FONT = /icon|awesome|glyph|symbol|dingbat/i;

const MAX_CLASS_LISTS = 5000;

/** @type {WeakMap<RuleIndex, ReturnType<typeof sortDrawingSelectors>>} */
const drawingSelectors = new WeakMap();

/** The selectors of a document's rules that draw words, by their `selectorKey`. @param {RuleIndex} rules */
function sortDrawingSelectors(rules) {
  const byKey = new Map([...Map.groupBy(rules.drawing, selectorKey)].map(([key, all]) => [key, anySelector(all)]));
  return {
    byKey,
    /** For each list of classes seen so far. @type {Map<string, string>} */
    byClasses: new Map(),
    /** Those that go by no class or name, with the attribute that each needs, if any. */
    others: [...byKey].filter(([key]) => key === '*' || key.startsWith('[')).map(([key, selector]) => ({ needs: key.slice(1), selector })),
  };
}

/** A script reads thousands of elements in one call, each with a reader of its own. @type {{index: RuleIndex | null} | null} */
let recentRules = null;

function rulesForThisTask() {
  queueMicrotask(() => { recentRules = null; });
  return { index: readyRuleIndex() };
}

/** Reads drawn words. It must not outlive the call that made it. */
class DrawnWords {
  constructor() {
    const rules = (recentRules ??= rulesForThisTask()).index ?? { ...emptyRuleIndex(), complete: false };
    this.selectors = drawingSelectors.get(rules) ?? sortDrawingSelectors(rules);
    drawingSelectors.set(rules, this.selectors);
    if (this.selectors.byClasses.size > MAX_CLASS_LISTS) this.selectors.byClasses.clear();
    this.complete = rules.complete;
    /** @type {Map<Element, Record<string, number>>} */
    this.counted = new Map();
  }

  /**
   * Whether a rule may draw words for an element outside shadow roots. Where the rules are not known, any may.
   * @type {(element: Element, name: string, attributes: string[]) => boolean}
   */
  mayHave(element, name, attributes) {
    const { byKey, byClasses, others } = this.selectors;
    if (!this.complete || !byKey.size) return !this.complete;
    const named = byKey.get(name), classes = attributes.includes('class') && element.getAttribute('class');
    let classed = classes && byClasses.get(classes);
    if (classes && classed === undefined) byClasses.set(classes, classed = classes.split(/\s+/).flatMap(each => byKey.get('.' + each) ?? []).join());
    if ((named && element.matches(named)) || (classed && element.matches(classed))) return true;
    return others.some(({ needs, selector }) => (!needs || attributes.includes(needs)) && element.matches(selector));
  }

  /**
   * What is drawn on one side of an element's content, with spaces where it is no part of a number.
   * @type {(layer: Layer, pseudo: '::before' | '::after') => string}
   */
  read(layer, pseudo) {
    const { element } = layer, style = getComputedStyle(element, pseudo), { content } = style;
    if (content === 'none' || content === '""' || content === 'normal' || element instanceof SVGElement) return '';
    const [drawn, alternative = ''] = this.parse(element, content, style);
    const isGlyph = !/[^\s\p{Co}]/u.test(drawn) || ([...drawn.trim()].length === 1 && ICON_FONT.test(style.fontFamily));
    const words = oneLine(isGlyph ? alternative : drawn.replace(/\p{Co}/gu, ''), 200);
    if (!MEANINGFUL.test(words) && !(NUMBER_SIGN.test(words) && takesSign(element, pseudo, words))) return '';
    if (!isPseudoShown(layer, style)) return '';
    if (ONLY_STARS.test(words)) return withHollowStars(words, { element, style, outer: layer });
    const joins = !/[\p{L}\p{N}]/u.test(words) || /^[.,]\d+$/.test(words);
    return joins ? drawn.replace(/^(\s?).*?(\s?)$/s, (_, before, after) => before + words + after) : ` ${words} `;
  }

  /**
   * The text of a computed `content`, and its alternative text if it has one.
   * @type {(element: Element, content: string, style: CSSStyleDeclaration) => string[]}
   */
  parse(element, content, style) {
    const texts = [''];
    for (const [part, quoted, counter] of content.matchAll(/"((?:\\.|[^"\\])*)"|counter\(([\w-]+)\)|[\w-]+\((?:"(?:\\.|[^"\\])*"|[^)])*\)|\//g)) {
      const number = counter && this.count(element, counter, style);
      // The words around a number that cannot be worked out would mislead.
      if (part.startsWith('counter') && typeof number !== 'number') return [''];
      if (part === '/') texts.push('');
      else texts[texts.length - 1] += number ?? quoted?.replace(/\\([\da-f]{1,6}) ?|\\(.)/gi, (_, code, sign) => sign ?? String.fromCharCode(parseInt(code, 16))) ?? '';
    }
    return texts;
  }

  /**
   * A counter's value, where an element's parent starts it and the parent's children advance it.
   * @type {(element: Element, counter: string, style: CSSStyleDeclaration) => number | null}
   */
  count(element, counter, style) {
    /** @type {(list: string) => number | null} */
    const amountIn = list => (found => found && +found[1])(new RegExp(`(?:^| )${counter} (-?\\d+)`).exec(list));
    const parent = element.parentElement, start = parent && amountIn(getComputedStyle(parent).counterReset);
    if (start === null || !parent || parent.childElementCount > 2000) return null;
    if (!amountIn(style.counterIncrement) && !amountIn(getComputedStyle(element).counterIncrement)) return null;
    if (this.counted.get(element)?.[counter] === undefined) {
      let value = start;
      for (const child of parent.children) {
        if (child.checkVisibility()) for (const part of [null, '::before']) value += amountIn(getComputedStyle(child, part).counterIncrement) ?? 0;
        this.counted.set(child, { ...this.counted.get(child), [counter]: value });
      }
    }
    return this.counted.get(element)?.[counter] ?? null;
  }
}

/**
 * Whether a sign that is drawn for an element belongs to a number, or is all that a cell holds.
 * @type {(element: Element, pseudo: string, sign: string) => boolean}
 */
function takesSign(element, pseudo, sign) {
  // Beside a whole number, an arrow may open a list, and brackets hold a count.
  if (/[()▲▼↑↓]/.test(sign)) return /^\s*\p{Sc}?(\d[\d.,]*\s*%|\d+[.,][\d.,]+)\s*$/u.test(element.textContent ?? '');
  if (!element.firstChild) return element.matches('td,td>*');
  // A dash before an item is its bullet.
  if (element.localName === 'li' || !/^\s*\p{Sc}?[\d.,]+\s*\S{0,3}\s*$/u.test(element.textContent ?? '')) return false;
  return pseudo === '::before' ? sign !== '—' : sign === '+' || (/[.,]/.test(sign) && /^\d/.test(element.nextSibling?.textContent ?? ''));
}

/** @type {(layer: Layer, style: CSSStyleDeclaration) => boolean} */
function isPseudoShown(layer, style) {
  const { position } = style;
  if (style.display === 'none' || +style.opacity < MIN_OPACITY || isClippedAway(style, position)) return false;
  if (/^matrix\(0, 0,|, 0, 0, [^,]+, [^,]+\)$/.test(style.transform) || style.scale === '0' || parseFloat(style.textIndent) < -500) return false;
  if (style.overflow !== 'visible' && (parseFloat(style.width) < 2 || parseFloat(style.height) < 2)) return false;
  if (position !== 'static' && (parseFloat(style.left) < -2000 || parseFloat(style.top) < -2000)) return false;
  return isLegible({ element: layer.element, style, outer: layer });
}
