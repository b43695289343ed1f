// What appears only under the pointer: tooltips, and whatever a `:hover` rule reveals.

const TOOLTIP_ATTRIBUTES = ['title', 'data-tooltip', 'data-tip', 'data-hint', 'data-help', 'data-balloon', 'data-tooltip-text',
  'data-tooltip-content', 'data-tippy-content', 'data-bs-title', 'data-bs-original-title', 'data-original-title'];
const MAX_HOVER_TEXT = 2000;
/** What is shown by a click, or on a window of another width. */
const SHOWN_OTHERWISE = '[hidden],dialog,[role=dialog],[role=tabpanel],.d-sm-none,.d-md-none,.d-lg-none,:is([aria-expanded],[data-toggle],[data-bs-toggle])+*';

/** @param {Element} element */
function tooltipOf(element) {
  for (const name of TOOLTIP_ATTRIBUTES) {
    const text = element.getAttribute(name);
    if (text?.trim() && text !== 'true') return oneLine(text, 200);
  }
  const described = element.hasAttribute('aria-describedby') ? element.ariaDescribedByElements?.find(each => each.role === 'tooltip') : null;
  return described && isConcealed(described) ? oneLine(described.textContent, 200) : '';
}

/**
 * An element's tooltip as a note, if it says more than the element does.
 * @param {Element} element
 */
function tooltipNote(element) {
  const tooltip = tooltipOf(element);
  if (!tooltip || element.clientHeight > 100 || element.matches('iframe,frame,object,embed')) return '';
  return withoutSpace(element.textContent).includes(withoutSpace(tooltip)) || (!element.textContent?.trim() && !!element.closest(CONTROL_SELECTOR) && accessibleName(element) === tooltip) ? '' : `tooltip: ${tooltip}`;
}

/** @param {Element} element */
const isConcealed = element => !element.checkVisibility({ visibilityProperty: true }) || +getComputedStyle(element).opacity < MIN_OPACITY;

/**
 * A rule's entries for `RuleIndex.hoverDrawing`.
 * @type {(list: string, style: CSSStyleDeclaration) => string[][]}
 */
function drawnOnHover(list, { content, display, visibility, opacity, transform }) {
  if (display === 'none' || visibility === 'hidden' || opacity === '0') return [];
  if (content ? !/attr\(|"[^"]*[\p{L}\p{N}]/u.test(content) : !(display || visibility || opacity || transform)) return [];
  return splitSelectors(list).filter(each => HOVER.test(each) && !each.includes(NOT_HOVER))
    .flatMap(each => (([, selector, pseudo]) => (pseudo ? [[selector.replace(HOVER, ':is(*)'), pseudo, content]] : []))(/^(.+)(::before|::after)$/.exec(each) ?? []));
}

/** Finds what to point at so that a hidden element appears. It must not outlive the call that made it. */
class HoverRules {
  constructor() {
    /** @type {(root: any) => {selectors: string[], targets: string}} */
    this.rulesOf = memoize((/** @type {any} */ root) => {
      const { hovering } = ruleIndexOf(root);
      return { selectors: hovering, targets: hovering.length ? anySelector(hovering.map(each => each.replace(HOVER, ':is(*)'))) : '' };
    });
    /** @type {(root: any) => {rules: string[][], targets: string}} */
    this.drawingRulesOf = memoize((/** @type {any} */ root) => {
      const rules = ruleIndexOf(root).hoverDrawing;
      return { rules, targets: rules.length ? anySelector(rules.map(([selector]) => selector)) : '' };
    });
    /** @type {boolean | undefined} */
    this.isBlind = undefined;
    this.hostOf = memoize(hidden => this.find(hidden));
  }

  /**
   * @param {Element} hidden
   * @returns {Element | null}
   */
  find(hidden) {
    // The rules are asked for last, since the first time takes long on a page with large sheets.
    if (!this.isWorthShowing(hidden)) return null;
    const { selectors, targets } = this.rulesOf(hidden.getRootNode());
    if (!targets || !hidden.matches(targets)) return null;
    const own = selectors.filter(each => hidden.matches(anySelector([each.replace(HOVER, ':is(*)')])));
    const scoped = anySelector(own.map(each => each.replace(HOVER, ':scope')));
    for (let host = hidden.parentElement, up = 0; host && up < 8 && !scrollsThePage(host); host = host.parentElement, up++) {
      if ([...host.querySelectorAll(scoped)].includes(hidden)) return isConcealed(host) ? null : host;
    }
    const before = own.flatMap(each => /^(.*):hover ?[+~]/.exec(each)?.[1] ?? []), sibling = hidden.previousElementSibling;
    return sibling?.matches(anySelector(before)) && !isConcealed(sibling) ? sibling : null;
  }

  /**
   * The words that a style sheet draws beside an element only under the pointer.
   * @type {(layer: Layer, root: Node, drawn: DrawnWords) => string}
   */
  drawnWordsOf(layer, root, drawn) {
    const { element } = layer, { rules, targets } = this.drawingRulesOf(root);
    if (!targets || !element.matches(targets) || layer.style.visibility !== 'visible') return '';
    const words = ['::before', '::after'].map(pseudo => {
      const own = rules.filter(([selector, side]) => side === pseudo && element.matches(anySelector([selector])));
      if (!own.length) return '';
      const style = getComputedStyle(element, pseudo), content = own.findLast(([, , given]) => given)?.[2] ?? style.content;
      const filled = content.replace(/"(?:\\.|[^"\\])*"|attr\(([\w-]+)\)/g, (part, name) => (name ? `"${CSS.escape(element.getAttribute(name) ?? '')}"` : part));
      const text = oneLine(drawn.parse(element, filled, style)[0], 200);
      // A single letter may be a glyph of an icon font.
      return /[\p{L}\p{N}]/u.test(text) && text.length > 1 && !ICON_FONT.test(style.fontFamily) && !drawn.read(layer, /** @type {'::after'} */ (pseudo)).includes(text) ? text : '';
    });
    return words.filter(text => text && text !== tooltipOf(element) && !element.textContent?.includes(text)).join(' ');
  }

  /** A heading's link to itself is not. @param {Element} hidden */
  isWorthShowing(hidden) {
    if (hidden.matches(SHOWN_OTHERWISE) || !hidden.parentElement || (hidden.parentElement.clientHeight > MAX_ROW_HEIGHT && !hidden.previousElementSibling?.checkVisibility())) return false;
    if (hasWords(hidden)) return true;
    const control = hidden.matches(CONTROL_SELECTOR) ? hidden : hidden.querySelector(CONTROL_SELECTOR);
    return !!control && !control.matches('a[href^="#"]:not([href="#"])');
  }

  /**
   * Where the rules cannot be read, a row that keeps room for unseen controls most likely shows them on hover.
   * @param {Element} hidden
   */
  likelyHostOf(hidden) {
    if (!(this.isBlind ??= hasUnreadableSheet(document)) || !(hidden.matches(CONTROL_SELECTOR) || hidden.querySelector(CONTROL_SELECTOR))) return null;
    const row = hidden.checkVisibility() && this.isWorthShowing(hidden) ? rowOf(hidden) : null;
    return row && !isConcealed(row) && isInside(boxOf(row), middleOf(boxOf(hidden))) ? row : null;
  }

  /**
   * The words that would appear. What would stay hidden inside it is left out.
   * @param {Element} hidden
   */
  textOf(hidden) {
    let text = '';
    /** @type {(layer: Layer, depth: number) => void} */
    const gather = (layer, depth) => {
      const { element, style } = layer, before = text.length, inherits = layer.outer?.style.visibility === style.visibility;
      if (UNDRAWN.has(element.localName) || depth > 30 || parseFloat(style.fontSize) < MIN_FONT_SIZE) return;
      if (depth && (style.display === 'none' || +style.opacity < MIN_OPACITY || !inherits || isClippedAway(style, style.position) || parseFloat(style.left) < -2000)) return;
      for (const node of drawnChildren(element)) {
        if (text.length > MAX_HOVER_TEXT) return;
        if (node instanceof Element) gather({ element: node, style: getComputedStyle(node), outer: layer }, depth + 1);
        else if (node instanceof Text && !hasBackdropColour(layer)) text += node.substringData(0, MAX_HOVER_TEXT);
      }
      if (element.matches(CONTROL_SELECTOR) && !/[\p{L}\p{N}]/u.test(text.slice(before))) text += ' ' + nameOf(element);
      if (style.display !== 'inline' || element.matches(CONTROL_SELECTOR)) text += ' ';
    };
    gather(layerOf(hidden), 0);
    return oneLine(text, MAX_HOVER_TEXT);
  }
}

/**
 * Gives a tag to what must be pointed at, or a note to the tag that it has.
 * @param {Walk} walk
 * @param {(Piece | number)[]} items Gains the pieces of the new tags.
 */
function tagHoverHosts(walk, items) {
  const rules = new HoverRules(), hosts = new Set(walk.concealed.map(hidden => rules.hostOf(hidden) ?? rules.likelyHostOf(hidden)));
  hosts.delete(null);
  if (!hosts.size) return;
  /** @type {Map<Scope, Piece[]>} */
  const contents = new Map();
  for (const piece of items) {
    if (typeof piece === 'number' || !(piece.text?.trim() || (piece.control && !piece.control.dropped))) continue;
    for (let scope = /** @type {Layer | null} */ (piece.scope); scope; scope = scope.outer) {
      const host = hosts.has(scope.element) && walk.scopes.get(scope.element);
      if (host) contents.get(host)?.push(piece) ?? contents.set(host, [piece]);
    }
  }
  for (const [scope, pieces] of contents) {
    const [first] = pieces, { element, owner } = scope, box = boxOf(element), last = pieces[pieces.length - 1];
    const only = first.control && pieces.every(piece => piece === first || piece.scope.owner === first.control) ? first.control : null;
    const tagged = owner && !owner.dropped ? owner : only;
    if (scope.inert || box.bottom - box.top > MAX_ROW_HEIGHT || (walk.behindModal && !uncoveredPoint(element))) continue;
    // What appears beside an icon is its name, which the tag has already.
    if (tagged && !tagged.texts.length && !tagged.element.querySelector(CONTROL_SELECTOR) && walk.concealed.some(each => tagged.element.contains(each))) continue;
    if (tagged) {
      tagged.notes = [...new Set([...tagged.notes ?? [], 'hover for more'])];
      continue;
    }
    /** @type {Control} */
    const control = { element, controlType: { kind: 'control', role: 'hover', confidence: SCRIPTED }, box, children: [], texts: [] };
    if (first.control) {
      // A tag right before another would have no label.
      control.label = '(hover for more)';
      items.splice(items.findLastIndex(item => typeof item === 'object' && (item === last || (!!item.after && element.contains(item.after.element)))) + 1, 0, SPACE, { control, box: last.box, scope });
    } else {
      const end = pieces.findIndex(piece => piece.control);
      control.texts = end < 0 ? pieces : pieces.slice(0, end);
      control.notes = ['hover for more'];
      items.splice(items.indexOf(control.texts[control.texts.length - 1]) + 1, 0, { after: control, box, scope });
      items.splice(items.indexOf(first), 0, { control, box, scope });
    }
  }
}
