// The text of a whole subtree as a person reads it, whether or not it is in view. `read`, `find` and scripts use this
// reader. The walk for the page text goes by the same rules, which are in the files that both call.

const MAX_TEXT = 1e6, MAX_READ_NODES = 300000;
/** Stands before text that must follow the last without any white space. */
const GLUE = '\ufdd0';

/** Reads plain text. It must not outlive the call that made it. */
class TextReader {
  constructor() {
    this.length = 0;
    this.nodes = 0;
    /** How many texts other than white space it has read. */
    this.pieces = 0;
    this.drawn = new DrawnWords();
    /** The text node that was read last, unless white space has followed it. @type {Text | null} */
    this.last = null;
    /** Whether a block has begun or ended since then. */
    this.apart = false;
    /** How many shadow roots the reader is in. */
    this.shadows = 0;
    /** What is transparent or invisible, and may appear when it is scrolled to. @type {Set<Element>} */
    this.unseen = new Set();
    /** @type {Set<Element>} */
    this.obscuredParts = new Set();
    /** @type {string[]} */
    this.graphics = [];
    this.wordsOfGraphics = '';
  }

  get full() {
    return this.length >= MAX_TEXT || this.nodes >= MAX_READ_NODES;
  }

  /**
   * All text passes through here, in its order.
   * @type {(text: string, source: Text | Element) => string}
   */
  emit(text) {
    this.length += text.length;
    return text;
  }

  /** Words that are no text node's. @type {(words: string, source: Element) => string} */
  insert(words, source) {
    if (!words) return '';
    this.last = null;
    if (words.trim()) this.pieces++;
    return this.emit(words, source);
  }

  /** @type {(layer: Layer, depth: number) => string} */
  content(layer, depth) {
    const { element } = layer, { name, mayHaveRoot } = kindOf(element), shadows = mayHaveRoot && shadowOf(element) ? 1 : 0;
    this.shadows += shadows;
    const draws = this.shadows > 0 || this.drawn.mayHave(element, name, element.getAttributeNames());
    let text = name === 'li' ? this.insert(markerSign(layer, draws), element) : '';
    if (draws) text += this.insert(this.drawn.read(layer, '::before'), element);
    text += this.children(layer, depth);
    this.shadows -= shadows;
    return draws ? text + this.insert(this.drawn.read(layer, '::after'), element) : text;
  }

  /** @type {(layer: Layer, depth: number) => string} */
  children(layer, depth) {
    const { element } = layer;
    let text = '';
    for (const node of inReadingOrder(layer, element.localName, drawnChildren(element))) {
      if (this.full) break;
      this.nodes++;
      if (node instanceof Element) text += this.element(node, layer, depth + 1);
      else if (node instanceof Text && node.length) text += this.text(node, layer);
    }
    return text;
  }

  /** @type {(node: Text, layer: Layer) => string} */
  text(node, layer) {
    const { element, style } = layer, data = node.substringData(0, this.room), isBlank = !data.trim();
    if (!isBlank && !(layer.legible ??= isLegible(layer) && !this.isFolded(layer) && !(parseFloat(style.textIndent) < -500))) {
      if (style.visibility === 'visible') return this.insert(obscuredNote(layer, this.obscuredParts).replace(/.+/, ' $& '), element);
      const outermost = outermostInvisible(element);
      return this.unseen.has(outermost) ? '' : this.hidden(outermost);
    }
    if (data.length === 1 && data >= '0' && data <= '9' && isRolledAway(layer)) return '';
    const text = data === ' ' || keepsBreaks(layer) ? data : withSingleSpaces(data);
    // Cents and powers may be blocks of their own.
    const joint = this.last && !isBlank && (!this.apart || /^\d\d?\W?$/.test(data)) ? jointBetween(this.last, node) : '';
    const glued = joint ? joint !== ' ' : !!this.last && this.apart && continuesWord(this.last, node);
    this.last = isBlank ? null : node;
    if (!isBlank) this.pieces++;
    this.apart = false;
    return this.emit(glued ? GLUE + joint : joint, element) + this.emit(isBlank ? text : this.marked(asDrawn(text, layer), layer), node);
  }

  /** @param {Layer} layer */
  isFolded(layer) {
    return foldsText(layer);
  }

  /** How much more of one text node is read. */
  get room() {
    return Math.max(0, MAX_TEXT - this.length);
  }

  /** Of all that is struck out, only a number would be taken for a fact. @type {(text: string, layer: Layer) => string} */
  marked(text, layer) {
    return /[\d\p{Sc}]/u.test(text) && isStruckText(text, layer) ? struckOut(text) : text;
  }

  /** @type {(element: Element, outer: Layer | null, depth: number) => string} */
  element(element, outer, depth) {
    const name = element.localName;
    if (UNDRAWN.has(name) || depth > MAX_DEPTH) return '';
    if (name === 'br') return this.insert('\n', element);
    const style = getComputedStyle(element), layer = { element, style, outer };
    if (isHidden(element, style)) return isStyledBox(element) ? (labelThatSets(element) ? '' : this.field(element)) : this.hidden(element);
    if (outer && style.display !== 'inline' && isGrid(outer.style.display) && isStackedUnder(element, style, outer)) return '';
    if (isFrame(element, name)) return this.frame(element);
    if (name === 'math' && element instanceof MathMLElement) return this.insert(style.display === 'math' ? formulaText(layer) : `\n${formulaText(layer)}\n`, element);
    if (name === 'input' || name === 'select' || name === 'textarea') return style.visibility === 'visible' && !labelThatSets(element) ? this.field(element) : '';
    const marked = isMarked(element.getAttributeNames());
    const graphic = mayBeGraphic(kindOf(element), marked, element.firstChild) ? graphicOf(element, style, boxOf(element)) : null;
    const words = graphic && this.showsGraphic(element) ? this.graphic(graphic, element) : '';
    if (graphic && replacesContent(element)) return this.container(layer, () => words + this.areas(element));
    const isBlock = style.display === 'contents' || !isInline(style.display);
    this.apart ||= isBlock;
    const skipped = depth && outer && isBlock && /flex|grid/.test(outer.style.display) ? skippedCells(layer, outer) : '';
    const text = this.container(layer, () => {
      const lead = this.insert(skipped && `${skipped} `, element);
      const before = this.pieces, inner = words + (name === 'label' ? this.label(layer, depth) : this.content(layer, depth)) + (marked && !graphic ? this.tooltip(element) : '');
      return lead + (depth && isBlock && !graphic ? inner + this.filler(layer, this.pieces === before) : inner);
    });
    this.apart ||= isBlock;
    return text;
  }

  /** A box's mark goes before its label and a field's value after it, wherever the markup has them. @type {(layer: Layer, depth: number) => string} */
  label(layer, depth) {
    const { element } = layer, field = element instanceof HTMLLabelElement ? element.control : null;
    const isRead = field?.matches('input,select,textarea') && (isHidden(field, styleOf(field)) ? isStyledBox(field) : styleOf(field).visibility === 'visible');
    if (!field || !isRead || labelThatSets(field) !== element) return this.content(layer, depth);
    return isToggle(field) ? this.field(field).replace(/./, ' $&') + this.content(layer, depth) : this.content(layer, depth) + this.field(field);
  }

  /** What stands for an empty or a wide cell of a table that is only laid out as one. @type {(layer: Layer, isEmpty: boolean) => string} */
  filler({ element, style, outer }, isEmpty) {
    if (!outer || !(isEmpty || isGrid(outer.style.display)) || style.visibility !== 'visible') return '';
    const filler = cellFiller(element, boxOf(element), outer, isEmpty);
    return filler ? this.insert(` ${filler.text}`, element) : '';
  }

  /**
   * Sets an element's content apart from its neighbours.
   * @type {(layer: Layer, content: () => string) => string}
   */
  container({ element, style: { display } }, content) {
    if (isInline(display)) return content();
    if (display === 'table-cell') return (this.last = null), collapseSpace(content()) + this.emit('\t', element);
    const edge = display.startsWith('inline') ? ' ' : '\n';
    return this.emit(edge, element) + content() + this.emit(edge, element);
  }

  /** @param {Element} element */
  hidden(element) {
    this.unseen.add(element);
    const graphic = captionInside(element);
    return graphic ? this.graphic(graphic, element) : '';
  }

  /**
   * An image's name beside text, as of a portrait, would spoil that text as data.
   * @type {(graphic: Graphic, element: Element) => string}
   */
  graphic(graphic, element) {
    if (element.closest(CONTROL_SELECTOR)?.ariaLabel) return '';
    this.graphics.push(graphic.text);
    if (graphic.kind === 'image') return '';
    this.wordsOfGraphics += graphicWords(graphic);
    return this.insert(` ${graphicWords(graphic)} `, element);
  }

  /** An icon beside a control's label only repeats it. @param {Element} element */
  showsGraphic(element) {
    const control = element.closest(CONTROL_SELECTOR);
    return !control || control.clientHeight > ONE_LINE || !control.textContent?.trim();
  }

  /** Only in a cell does a field stand in the place of text. @param {Element} field */
  field(field) {
    return field.closest(CELL_SELECTOR) ? this.insert(` ${fieldText(field)} `, field) : '';
  }

  /** @type {(frame: Element) => string} */
  frame() {
    return '';
  }

  /** The links of an image map. @type {(image: Element) => string} */
  areas() {
    return '';
  }

  /** @type {(element: Element) => string} */
  tooltip() {
    return '';
  }
}

/** Also reads what appears under the pointer, the frames, and the rows that virtual lists have not drawn. */
class PageReader extends TextReader {
  /** @param {Map<Element, string>} [undrawn] The whole text of the elements that hold virtual lists. */
  constructor(undrawn = new Map()) {
    super();
    this.undrawn = undrawn;
    this.hover = new HoverRules();
    /** @type {Element[]} */
    this.frames = [];
    /** Elements that may hold the rows of a virtual list. @type {Element[]} */
    this.lists = [];
  }

  /** @type {(layer: Layer, depth: number) => string} */
  children(layer, depth) {
    const { element } = layer, whole = this.undrawn.get(element);
    if (whole !== undefined) return this.emit(whole, element);
    if (element.childElementCount >= MIN_VIRTUAL_ROWS) this.lists.push(element);
    const text = super.children(layer, depth), words = this.hover.drawnWordsOf(layer, this.shadows ? element.getRootNode() : document, this.drawn);
    return words ? text + this.insert(` (on hover: ${words}) `, element) : text;
  }

  /** @param {Element} element */
  hidden(element) {
    const caption = super.hidden(element), host = this.hover.hostOf(element), text = host && this.hover.textOf(element);
    return text ? this.insert(` (on hover: ${text}) `, host) : caption;
  }

  /** @type {(graphic: Graphic, element: Element) => string} */
  graphic(graphic, element) {
    return this.insert(` ${graphicWords(graphic)} `, element);
  }

  /** The hidden elements that are worth scrolling to. */
  mayFadeIn() {
    return [...this.unseen].filter(each => mayFadeIn(each) && !this.hover.hostOf(each));
  }

  /** @param {Element} frame */
  frame(frame) {
    if (hasVisibleSize(boxOf(frame))) this.frames.push(frame);
    return '';
  }

  /** @param {Element} image */
  areas(image) {
    return [...mapOf(image)?.querySelectorAll('area[href]') ?? []].map(area => this.area(/** @type {HTMLAreaElement} */ (area), image)).join('');
  }

  /** @type {(area: HTMLAreaElement, image: Element) => string} */
  area(area, image) {
    return this.insert(` ${nameOf(area)} `, image);
  }

  /** @param {Element} element */
  tooltip(element) {
    return this.insert(tooltipNote(element).replace(/.+/, ' ($&)') + (element.role && WIDGET_ROLES.has(element.role) ? '' : currentNote(element).replace(/.+/, ' $&')), element);
  }
}

/** The element from which another inherits being invisible. @type {(element: Element) => Element} */
const outermostInvisible = element => nearest(element, each => (parent => !parent || getComputedStyle(parent).visibility === 'visible')(parentOf(each))) ?? element;

/**
 * What a field shows. A secret one shows nothing.
 * @param {Element} field
 */
function fieldText(field) {
  if (isToggle(field)) return checkMark(field);
  if (field instanceof HTMLSelectElement) return chosenIn(field);
  if (field instanceof HTMLInputElement && field.type === 'file') return [...field.files ?? []].map(file => file.name).join(', ');
  if (field instanceof HTMLInputElement && PRESSED_INPUTS.has(field.type)) return accessibleName(field);
  return maskedFields.has(field) ? '' : valueOf(field) ?? '';
}

/** Whether a hidden input is a checkbox or a radio button whose picture the page draws. @param {Element} input */
const isStyledBox = input => isToggle(input) && input.ariaHidden !== 'true' && (isDrawn(input) || labelsOf(input).some(label => !isInHidden(label)));

/**
 * The label with which a field is read, since in its own place its mark or value would pass for another's. A cell keeps its own.
 * @param {Element} field
 */
function labelThatSets(field) {
  const labels = field.closest(CELL_SELECTOR) ? [] : labelsOf(field), next = labels.find(label => label === field.nextElementSibling);
  /** @param {Element | undefined} label */
  const shown = label => (label?.textContent?.trim() && !isInHidden(label) ? label : undefined);
  if (!isToggle(field)) return shown(next);
  const near = next ?? labels.find(label => label.contains(field) || label === field.previousElementSibling);
  return near ? shown(near) : isHidden(field, styleOf(field)) ? labels.find(shown) : undefined;
}

/** @param {Element} box */
const checkMark = box => (isMixed(box) ? '[-]' : checkedOf(box) ? '[x]' : '[ ]');

/** @param {string} text */
const collapseSpace = text => text.replace(/ {2,}/g, ' ').replace(/ ?\n ?/g, '\n').replace(/\n{3,}/g, '\n\n').trim();
/** Finishes what a reader has gathered. @param {string} text */
const tidyText = text => joinStruck(collapseSpace(text.split(GLUE).map(part => part.trimEnd()).join('')));

/**
 * The visible text of an element, with a line break between blocks and a tab between cells. One that shows only icons or
 * gauges gives their names and values.
 * @param {Element} element
 * @param {Layer} [shownParent] Spares the way up through the page, for the many cells of a table.
 */
function readableText(element, shownParent) {
  if (!shownParent && isInHidden(element)) return '';
  const reader = new TextReader();
  reader.shadows = element.getRootNode() === document ? 0 : 1;
  const text = tidyText(reader.element(element, shownParent ?? layerOf(element).outer, 0)).replace(/\t?\n+/g, '\n');
  return reader.graphics.length && withoutSpace(text) === withoutSpace(reader.wordsOfGraphics) ? reader.graphics.join(' ') : text;
}
