// Walks what is in view, and then what lies below it, into a list of pieces. Subtrees outside the
// window are never entered, so the time follows what is shown and not the page's length.

const MAX_DEPTH = 600, MAX_VISITS = 30000;
/** After this many children in a row outside the window, the rest are searched or deferred. */
const LONG_RUN = 12;
/** Text longer than this is cut to its visible lines. */
const LONG_TEXT = 400;
/** A line that runs this many pixels out of its box is cut sideways too. */
const FAR_OVERFLOW = 2000;
/** How many pixels further the walk goes each time that it is extended. */
const BAND = 50;

/** Marks between pieces. Pieces separated by a `SOFT` edge share a line if they are side by side. An inner table lies in a cell. */
const SOFT = 1, HARD = 2, CELL = 3, ROW_START = 4, ROW_END = 5, SPACE = 6, INNER_ROW = 7, INNER_CELL = 8;

/**
 * @typedef {object} Control
 * @property {Element} element
 * @property {ControlType} controlType
 * @property {Box} box
 * @property {Control[]} children
 * @property {Piece[]} texts The pieces of text that are its own and no inner control's.
 * @property {string} [label] Set where the label is not its text.
 * @property {string} [wholeLabel] The text of its `<label>`, of which `label` may be only the start.
 * @property {string} [choice] What a dropdown draws over its empty input.
 * @property {string[]} [notes] What its surroundings say of its state.
 * @property {boolean} [dropped]
 * @property {boolean} [finished] Whether its state has been set in a line.
 */
/**
 * @typedef {object} Piece
 * @property {Box} box
 * @property {Scope} scope
 * @property {string} [text]
 * @property {Control} [control] The place of this control's tag.
 * @property {Control} [after] The end of this control, where its state goes.
 * @property {Element} [frame]
 * @property {Element} [picture]
 * @property {boolean} [verbatim]
 * @property {Graphic} [graphic]
 * @property {Text} [node]
 * @property {string} [source] What the node held when it was read.
 * @property {boolean} [glued] Whether it follows the last text without a space.
 * @property {'drawn' | 'graphic' | 'note'} [aside] Set for words that are no text of the page, and so no part of a label.
 */
/** @typedef {Piece | number | unknown[]} Item A nested list of items is the place of something deferred. */
/**
 * What an element's content inherits.
 * @typedef {object} Scope
 * @property {Element} element
 * @property {Kind} kind
 * @property {boolean} marked
 * @property {CSSStyleDeclaration} style
 * @property {Partial<Measures>} is
 * @property {Layer | null} outer
 * @property {Box | null} textBox The element's box, if that is also the box of its only text.
 * @property {Box} clip
 * @property {Box} absoluteClip The clip for absolutely placed content, which escapes unplaced panels.
 * @property {number} lineEnd The bottom of the row or one-line block that this is in, which is never deferred in part.
 * @property {number} tablePart The mark of the nearest row or cell around it that is set on one line, or 0.
 * @property {string} cursor
 * @property {number} opacity
 * @property {number} depth
 * @property {number} heading
 * @property {Control | null} owner
 * @property {Element | null} labelled The control whose `<label>` this is inside.
 * @property {ControlType | null} delegated What a list's listener or cursor makes of each of its items.
 * @property {boolean} pinned Whether it stays in place when the page scrolls.
 * @property {boolean} inert
 * @property {boolean} mayHideChildren Whether its children may have boxes and still not be drawn.
 * @property {Layer | null | undefined} blurred
 * @property {boolean | undefined} legible
 * @property {boolean | undefined} struck
 * @property {boolean | undefined} crossed
 * @property {Box[] | undefined} columns
 * @property {Element[] | undefined} raised
 * @property {boolean} inShadow
 * @property {number[] | null | undefined} backdrop
 */

class Walk {
  /** @param {Box} view The part of this frame's viewport that is on the screen. */
  constructor(view) {
    this.view = view;
    /** How far down the walk goes for now. */
    this.limit = view.bottom;
    this.tokens = 0;
    this.visits = 0;
    this.skipped = false;
    /** The most siblings among which some were skipped. */
    this.widest = 0;
    /** @type {Item[]} */
    this.items = objectList();
    /** @type {{top: number, resume: () => void}[]} */
    this.deferred = objectList();
    /** @type {Map<Element, Scope>} */
    this.scopes = new Map();
    /** @type {Map<Element, Control>} */
    this.controls = new Map();
    /** Placed elements that may lie over others. @type {Scope[]} */
    this.layers = objectList();
    /** Elements that may have a closed shadow root. @type {Element[]} */
    this.hosts = objectList();
    /** Hidden elements, which the pointer may reveal. @type {Element[]} */
    this.concealed = objectList();
    /** Whether something below the window is hidden, and may appear when it is scrolled to. */
    this.mayFadeIn = false;
    /** Whether a modal or an overlay blocks the page. */
    this.behindModal = false;
    /** The last text, unless white space has followed it. @type {Piece | null} */
    this.last = null;
    /** @type {Set<Element>} */
    this.obscuredParts = new Set();
    this.drawn = new DrawnWords();
    this.spans = new RowSpans();
    this.ordinals = new Ordinals();
    this.ahead = measureAhead();
  }

  /** Walks the window. */
  start() {
    const root = document.documentElement, clip = { ...this.view, bottom: window === top ? Infinity : this.view.bottom };
    this.element(root, {
      element: root, kind: kindOf(root), marked: false, style: getComputedStyle(root), is: {}, outer: null, textBox: null,
      blurred: undefined, legible: undefined, struck: undefined, backdrop: undefined, crossed: undefined, columns: undefined, raised: undefined,
      inShadow: false, clip, absoluteClip: clip, lineEnd: -Infinity, tablePart: 0, cursor: 'auto', opacity: 1, depth: 0,
      heading: 0, owner: null, labelled: null, delegated: null, pinned: false, inert: false, mayHideChildren: true,
    }, this.items);
    if (this.skipped) walkMissedElements(this);
  }

  /**
   * Goes on below the window, a band at a time, until `budget` tokens are gathered.
   * @param {number} budget
   */
  extend(budget) {
    while (this.deferred.length && this.tokens < budget && this.visits < MAX_VISITS) {
      const waiting = this.deferred;
      this.limit = Math.max(this.limit, waiting.reduce((top, each) => Math.min(top, each.top), Infinity)) + BAND;
      this.deferred = waiting.filter(each => each.top >= this.limit);
      for (const each of waiting) if (each.top < this.limit) each.resume();
    }
  }

  /** @type {(top: number, out: Item[], resume: (out: Item[]) => void) => void} */
  defer(top, out, resume) {
    /** @type {Item[]} */
    const place = objectList();
    out.push(place);
    this.skipped = true;
    this.deferred.push({ top, resume: () => resume(place) });
  }

  /**
   * Walks `nodes` from index `from`.
   * @type {(nodes: ArrayLike<Node>, from: number, scope: Scope, out: Item[]) => void}
   */
  children(nodes, from, scope, out) {
    let above = 0, below = 0;
    for (let index = from, node; (node = nodes[index]) && this.visits < MAX_VISITS; index++) {
      const type = node.nodeType;
      const side = type === 1 ? this.element(/** @type {Element} */ (node), scope, out)
        : type === 3 ? this.text(/** @type {Text} */ (node), 0, scope, out) : null;
      if (side === null) continue;
      above = side < 0 ? above + 1 : 0;
      below = side > 0 ? below + 1 : 0;
      if (above === LONG_RUN || below === LONG_RUN) this.widest = Math.max(this.widest, nodes.length);
      if (above === LONG_RUN) {
        const reached = binarySearch(index, nodes.length, at => (boxNear(nodes, at)?.bottom ?? Infinity) > scope.clip.top);
        index = Math.max(index, reached - LONG_RUN);
      } else if (below === LONG_RUN && nodes[index + LONG_RUN]) {
        // Dialogs and banners are usually appended, so the last few are still looked at.
        const rest = index + 1, end = scope.depth > 3 ? Infinity : Math.max(rest, nodes.length - LONG_RUN);
        const top = boxNear(nodes, index)?.top ?? this.limit;
        if (top < scope.clip.bottom) this.defer(top, out, place => this.children(nodes, rest, scope, place));
        for (let last = end; (node = nodes[last]); last++) {
          if (node instanceof Element && boxOf(node).top < this.view.bottom) this.element(node, scope, out);
        }
        return;
      }
    }
  }

  /**
   * @param {Element} element
   * @param {Scope} outer
   * @param {Item[]} out
   * @param {Measures} [measured] What is known of it, if it was deferred.
   * @returns {number | null} -1 above the window, 1 below it, 0 in it, null if it has no place.
   */
  element(element, outer, out, measured) {
    const kind = kindOf(element), { name } = kind;
    if (kind.undrawn || this.scopes.has(element)) return null;
    if (name === 'br') return out.push(HARD), null;
    this.visits++;
    const is = measured ?? this.ahead.elements.get(element) ?? measuresOf(element), { box } = is;
    if (!measured) lastMeasured.used.push(is);
    const first = element.firstChild, sized = box.bottom > box.top && box.right > box.left;
    const standIn = name === 'input' || name === 'textarea' || (!first && element.role === 'textbox') ? standInOf(element) : null;
    if (standIn) return this.fieldWithStandIn(element, standIn, outer, out), null;
    if (box.top >= this.limit && box.top >= outer.lineEnd && outer.depth > 1) {
      if (box.top < outer.clip.bottom) this.defer(box.top, out, place => this.element(element, outer, place, is));
      this.skipped = true;
      return 1;
    }
    // Content can hang out of a box that has itself scrolled away.
    if (sized && box.bottom <= this.view.top && box.top + element.scrollHeight <= this.view.top && outer.depth > 1) {
      this.skipped = true;
      return -1;
    }

    const style = styleOf(element), display = is.display ??= style.display, position = is.position ||= style.position;
    if (display === 'none' || (display !== 'contents' && (!sized || outer.mayHideChildren) && !element.checkVisibility())) return this.conceal(element, box), null;
    const clip = position === 'fixed' ? this.view : position === 'absolute' ? outer.absoluteClip : outer.clip;
    const inView = hasVisibleSize(intersect(box, clip));
    if (sized && !inView && outer.depth > 1) {
      const side = box.top >= clip.bottom ? 1 : box.top + Math.max(element.scrollHeight, box.bottom - box.top) <= clip.top ? -1 : 0;
      const beside = box.left >= clip.right || box.left + Math.max(element.scrollWidth, box.right - box.left) <= clip.left;
      if (box.right < 0) this.conceal(element, box);
      if (side || beside) return this.skipped = true, side;
    }
    // A styled checkbox or file button is often a transparent input laid over its picture.
    const opacity = name === 'input' || name === 'select' ? outer.opacity : outer.opacity * (is.opacity ??= +style.opacity);
    if (opacity < MIN_OPACITY) return this.conceal(element, box), display === 'table-cell' && out.push(CELL, SOFT), null;
    if ((is.clippedAway ??= isClippedAway(style, position, is.filter = style.filter))) return addGraphic(this, captionInside(element), boxOf(outer.element), outer, out), null;
    if (isGrid(outer.is.display) ? isTurnedAway(element, style) || isStackedUnder(element, style, outer) : mayBeCardSide(is, outer.is) && isTurnedAway(element, style)) return this.conceal(element, box), null;
    if (isGutter(element, box) || (!sized && display === 'table-cell' && isInCollapsedColumn(element))) return null;
    if (outer.depth >= MAX_DEPTH) return this.skipped = true, null;

    const attributes = element.getAttributeNames(), marked = isMarked(attributes), root = kind.mayHaveRoot ? shadowOf(element) : null;
    const isLeaf = !first || !element.firstElementChild;
    // What pops up from a cell, such as a calendar, has rows of its own.
    const within = outer.tablePart !== ROW_START && (position === 'absolute' || position === 'fixed') ? 0 : outer.tablePart;
    const open = edgeBefore(element, name, marked ? element.getAttribute('role') : null, display, box, within);
    /** @type {Scope} */
    const scope = {
      element, kind, marked, style, is, outer, textBox: first && display === 'inline' && name !== 'text' && isLeaf ? box : null,
      blurred: undefined, legible: undefined, struck: undefined, backdrop: undefined, crossed: undefined, columns: undefined, raised: undefined,
      inShadow: outer.inShadow || !!root, clip, absoluteClip: outer.absoluteClip,
      lineEnd: open === ROW_START || (open === SOFT && box.bottom - box.top <= ONE_LINE) ? Math.max(outer.lineEnd, box.bottom) : outer.lineEnd,
      tablePart: open > HARD && (open !== CELL || within) ? open : within,
      cursor: outer.owner?.controlType.confidence === NATIVE ? outer.cursor : (is.cursor ??= style.cursor), opacity, depth: outer.depth + 1,
      heading: kind.heading || outer.heading, owner: outer.owner, labelled: outer.labelled, delegated: null,
      pinned: outer.pinned || position === 'fixed' || position === 'sticky', inert: outer.inert || (marked && element.hasAttribute('inert')),
      mayHideChildren: display === 'contents' || name === 'details' || kind.custom || !!root || element instanceof SVGElement
        || (display !== 'inline' && (!isLeaf || (!!first && display !== 'table-cell')) && (is.contentVisibility ??= style.contentVisibility) !== 'visible'),
    };
    this.scopes.set(element, scope);
    if (inView && (position === 'absolute' || position === 'fixed')) this.layers.push(scope);
    const overflow = display === 'inline' && name !== 'svg' || display === 'contents' ? 'visible' : (is.overflow ??= style.overflowY);
    const clips = overflow !== 'visible' && !scrollsThePage(element);
    if (clips) scope.clip = clipBy(box, clip, style);
    if (clips && !sized && first) this.conceal(element, box);
    if (position !== 'static' || (scope.clip !== clip && style.transform !== 'none')) scope.absoluteClip = scope.clip;

    if (open) out.push(open);
    if (inView && !outer.tablePart && (outer.is.display === 'flex' || isGrid(outer.is.display))) addSkippedCells(this, box, outer, scope, out);
    const ordinal = name === 'li' && !outer.owner && box.top >= clip.top ? this.ordinals.of(element, style) : '';
    if (ordinal) this.add({ text: ordinal, box: { ...box, right: box.left, bottom: Math.min(box.bottom, box.top + 20) }, scope }, out);
    // The query is expensive. In a native control, all that matters is whether an element has a root.
    const native = outer.owner?.controlType.confidence === NATIVE || kind.native || (name === 'a' && element.hasAttribute('href'));
    const listens = (!native || kind.mayHaveRoot) && (is.listens ??= askHooks(element, ''));
    if (mayHaveClosedRoot(element, listens, !root && (kind.custom || (kind.container && sized && !first)))) this.hosts.push(element);
    const control = (inView || !sized) && !scope.inert ? this.control(box, listens, outer, scope) : null;
    if (control) out.push({ control, box, scope });
    const before = this.tokens;
    if (!walkReplaced(this, inView ? box : null, first, scope, out)) {
      const draws = (inView || !sized) && (scope.inShadow || this.drawn.mayHave(element, name, attributes));
      if (name === 'li' && inView) addDrawnWords(this, markerSign(scope, draws), '::before', box, scope, out);
      if (draws) addDrawnWords(this, this.drawn.read(scope, '::before'), '::before', box, scope, out);
      const slots = open === ROW_START ? this.spans.slotsOf(element) : null;
      if (slots) walkSpannedRow(this, slots, box, scope, out);
      else this.children(inReadingOrder(scope, name, root || name === 'slot' ? drawnChildren(element) : childrenFrom(first, element)), 0, scope, out);
      if (draws) addDrawnWords(this, this.drawn.read(scope, '::after'), '::after', box, scope, out);
      if (marked && inView) addTooltip(this, box, scope, out);
      if (marked && inView && !scope.owner && this.tokens > before) addAside(this, currentNote(element), 'note', box, scope, out);
    }
    if (control && this.tokens === before) this.tokens += tokensForUnlabelled(element);
    if (control) out.push({ after: control, box, scope });
    if (open === CELL && marked) addFurtherColumns(this, element, this.tokens === before, box, scope, out);
    else if (open === SOFT && !control && (isGrid(outer.is.display) || this.tokens === before)) addCellFiller(this, this.tokens === before, box, outer, scope, out);
    if (open) out.push(open === ROW_START ? ROW_END : open === CELL || open === INNER_CELL ? SOFT : open);
    if (inView && !control && clips) this.panel(element, box, scope, out);
    return 0;
  }

  /**
   * Registers a scope's element as a control if it is one, and makes it the owner of its content.
   * @type {(box: Box, listens: boolean, outer: Scope, scope: Scope) => Control | null}
   */
  control(box, listens, outer, scope) {
    const { element, kind: { name, declares }, marked } = scope;
    let controlType = declares || marked ? declaredControlType(element, name) : null, target = element;
    const labelled = name === 'label' && element instanceof HTMLLabelElement ? element.control : null;
    if (name === 'label' && !labelled) scope.labelled = fieldBeside(element);
    if (labelled) {
      scope.labelled = labelled;
      // A label stands in for an input that is not drawn.
      if (!labelled.matches('[type=checkbox],[type=radio],[type=file]') || isDrawn(labelled)) return null;
      controlType = declaredControlType(target = labelled, 'input');
    } else if (name === 'input' && !isDrawn(element)) {
      return null;
    } else if (!controlType && outer.owner?.controlType.confidence !== NATIVE && name !== 'html' && name !== 'body') {
      const cursor = scope.cursor === outer.cursor || outer.labelled ? null : scope.cursor;
      controlType = (cursor || listens || marked ? inferredControlType(element, cursor, listens) : null) ?? outer.delegated;
      if (!controlType) return null;
      const large = areaOf(intersect(box, this.view)) > areaOf(this.view) / 3 && window === top;
      if (controlType.role === 'clickable' && isCollection(element, name, large)) return scope.delegated = controlType, null;
      if (large && controlType.confidence === SCRIPTED && element.firstElementChild) return null;
    }
    if (!controlType || this.controls.has(target)) return null;
    if ((scope.is.visibility ??= scope.style.visibility) !== 'visible') return this.conceal(outermostInvisible(element), box), null;
    /** @type {Control} */
    const control = { element: target, controlType, box, children: objectList(), texts: objectList() };
    outer.owner?.children.push(control);
    this.controls.set(target, scope.owner = control);
    this.tokens += 4;
    return control;
  }

  /**
   * Tags a field in the place of what is drawn for it.
   * @type {(field: Element, standIn: Element, outer: Scope, out: Item[]) => void}
   */
  fieldWithStandIn(field, standIn, outer, out) {
    const box = boxOf(standIn), scope = this.scopes.get(standIn) ?? outer, controlType = declaredControlType(field, field.localName);
    if (!controlType || scope.inert || !hasVisibleSize(intersect(box, scope.clip))) return;
    /** @type {Control} */
    const control = { element: field, controlType, box, children: objectList(), texts: objectList() };
    outer.owner?.children.push(control);
    this.controls.set(field, control);
    const edge = field.localName === 'input' ? SOFT : HARD;
    out.push(edge, { control, box, scope }, { after: control, box, scope }, edge);
  }

  /** Notes an element that is hidden for now. @type {(element: Element, box: Box) => void} */
  conceal(element, box) {
    this.mayFadeIn ||= box.bottom > this.view.bottom;
    if (element !== this.concealed.at(-1)) this.concealed.push(element);
  }

  /**
   * Gives a panel with more to scroll a tag, so that it can be scrolled even if it holds no control.
   * @type {(element: Element, box: Box, scope: Scope, out: Item[]) => void}
   */
  panel(element, box, scope, out) {
    const more = moreToScroll(element);
    if (!more.length) return;
    /** @type {Control} */
    const control = {
      element, controlType: { kind: 'control', role: 'panel', confidence: NATIVE }, box, children: objectList(), texts: objectList(),
      label: `(panel, scrolls ${more.join(' and ')})`,
    };
    this.controls.set(element, control);
    out.push(HARD, { control, box: intersect(box, scope.clip), scope }, HARD);
  }

  /**
   * Walks a text node from offset `from`.
   * @type {(node: Text, from: number, scope: Scope, out: Item[]) => number | null}
   */
  text(node, from, scope, out) {
    const { data } = node, { length } = data;
    if (length < LONG_TEXT && !data.trim()) {
      if (length) this.last = null;
      if (length) out.push(data !== ' ' && keepsBreaks(scope) ? { text: data, verbatim: true, box: textBox(node, 0, length), scope } : SPACE);
      return null;
    }
    this.visits++;
    const { clip } = scope, limit = Math.max(this.limit, scope.lineEnd);
    let box = (length < LONG_TEXT && scope.textBox) || (from ? textBox(node, from, length) : this.wholeTextBox(node)), to = length;
    if (box.top >= limit) {
      if (box.top < clip.bottom) this.defer(box.top, out, place => this.text(node, from, scope, place));
      return 1;
    }
    if (!hasVisibleSize(intersect(box, clip))) return !areaOf(box) ? null : box.bottom <= clip.top ? -1 : box.top >= clip.bottom ? 1 : 0;
    if (scope.mayHideChildren && foldsText(scope)) return null;
    if (!(scope.legible ??= isLegible(scope))) return this.illegibleText(box, scope, out), 0;

    const bottom = Math.min(clip.bottom, limit), verbatim = /^\s|\s$|\n| {2}/.test(data.slice(from, from + LONG_TEXT)) && keepsBreaks(scope);
    if (length - from > LONG_TEXT || (verbatim && scope.clip.bottom < Infinity)) {
      ({ from, to } = shownPart(node, from, box, { ...clip, bottom }));
      box = { ...box, top: Math.max(box.top, clip.top), bottom: Math.min(box.bottom, bottom) };
    }
    let text = data.slice(from, Math.min(to, from + 20000));
    if (!verbatim) text = withSingleSpaces(text);
    if (box.right - clip.right > FAR_OVERFLOW) text = text.replace(/(.{300}).+/g, '$1…');
    text = asDrawn(text, scope);
    const { last } = this, joint = last?.node && !from && mayNeedJoint(last, box, text) ? jointBetween(last.node, node) : '';
    const glued = joint ? joint !== ' ' : !!last?.node && out.at(-1) === SOFT && Math.abs(box.left - last.box.right) < 1 && continuesWord(last.node, node);
    text = isStruckText(text, scope) ? struckOut(joint + text) : joint + text;
    this.add(this.last = { text, verbatim, box, scope, node, source: data, glued }, out);
    if (to < length && to > from && bottom < clip.bottom) this.defer(bottom, out, place => this.text(node, to, scope, place));
    return 0;
  }

  /** @type {(box: Box, scope: Scope, out: Item[]) => void} */
  illegibleText(box, scope, out) {
    const note = obscuredNote(scope, this.obscuredParts);
    if (note) this.add(this.last = { text: ` ${note} `, box, scope }, out);
    else if (scope.style.visibility !== 'visible') this.conceal(outermostInvisible(scope.element), box);
  }

  /** @param {Text} node */
  wholeTextBox(node) {
    lastMeasured.texts.push(node);
    return this.ahead.textBoxes.get(node) ?? textBox(node, 0, node.length);
  }

  /** @type {(piece: Piece, out: Item[]) => void} */
  add(piece, out) {
    out.push(piece);
    this.tokens += tokensIn(piece.text ?? '') + GAP_TOKENS;
  }
}
