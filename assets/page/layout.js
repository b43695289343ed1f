// Layout helpers for the walk: token estimates, line breaks and clipping.

/** A taller table row lays out a page, and is not a record, unless its columns have headings. */
const MAX_RECORD_HEIGHT = 250;
/** A taller block of several parts shares no line with its neighbours. */
const MAX_LINE_HEIGHT = 150;
/** A block up to this tall most likely holds one line. */
const ONE_LINE = 60;
/** What the spaces, bars and line ends between pieces come to, for each piece. */
const GAP_TOKENS = 0.5;
/** Up to this many children are quicker to collect than to take from a live list. */
const FEW_CHILDREN = 24;

/**
 * A rough count of a text's tokens. Digits, signs and other scripts cost more than letters.
 * @param {string} text
 */
function tokensIn(text) {
  let tokens = 0;
  for (let index = 0; index < text.length; index++) {
    const code = text.charCodeAt(index);
    tokens += code > 0x2000 ? 1 : (code >= 97 && code <= 122) || code === 32 ? 0.2 : 0.6;
  }
  return tokens;
}

/**
 * About what the name and state of a control with no text will come to. They are worked out after
 * the walk, which would go much too far if it took them for nothing.
 * @param {Element} element
 */
const tokensForUnlabelled = element => (element instanceof HTMLSelectElement ? 2 * Math.min(element.length, MAX_OPTIONS) : 3);

/**
 * The box of the first element with a place at or just after an index.
 * @type {(nodes: ArrayLike<Node>, index: number) => Box | null}
 */
function boxNear(nodes, index) {
  for (let at = index, node; at < index + 8 && (node = nodes[at]); at++) {
    const box = node instanceof Element && boxOf(node);
    if (box && box.bottom > box.top) return box;
  }
  return null;
}

/** @param {string} display */
const isInline = display => display === 'inline' || display === 'contents' || display === 'ruby' || display === 'ruby-text';

/**
 * The mark that goes before an element, or 0. A row or a cell stays one however it is displayed.
 * @param {Element} element
 * @param {string} name
 * @param {string | null} role
 * @param {string} display
 * @param {Box} box
 * @param {number} within The `tablePart` around it.
 */
function edgeBefore(element, name, role, display, box, within) {
  const height = box.bottom - box.top, isInCell = !!within && within !== ROW_START;
  const isNamedCell = name === 'td' || name === 'th' || (!!role && /^(cell|gridcell|columnheader|rowheader)$/.test(role));
  if (display === 'table-cell' || (isNamedCell && (within === ROW_START || (!!role && !isInline(display))))) return within === INNER_ROW ? INNER_CELL : isInCell ? SOFT : CELL;
  if (display !== 'table-row' && role !== 'row' && name !== 'tr') {
    // The end of one column and the start of the next may be level, and are still not one line.
    return isInline(display) ? 0 : height > MAX_LINE_HEIGHT && (element.childElementCount > 1 || height >= innerHeight) ? HARD : SOFT;
  }
  if (isInCell) return INNER_ROW;
  return (height < MAX_RECORD_HEIGHT && !element.querySelector('table,[role=row]')) || (height < innerHeight && standsUnderHeadings(element)) ? ROW_START : HARD;
}

/** @typedef {ArrayLike<Node> & Iterable<Node>} Nodes */

/** @type {(first: Node | null, parent: Element) => Nodes} */
function childrenFrom(first, parent) {
  /** @type {Node[]} */
  const nodes = objectList();
  for (let node = first; node; node = node.nextSibling) if (nodes.push(node) > FEW_CHILDREN) return parent.childNodes;
  return nodes;
}

/**
 * Whether an element's overflow is really the viewport's.
 * @param {Element} element
 */
function scrollsThePage(element) {
  const root = document.documentElement;
  return element === root || (element === document.body && getComputedStyle(root).overflow === 'visible');
}

/** @type {(box: Box, clip: Box, style: CSSStyleDeclaration) => Box} */
function clipBy(box, clip, style) {
  if (style.overflowX === 'visible') return intersect(clip, { ...box, left: -Infinity, right: Infinity });
  return intersect(clip, box);
}

/**
 * The offsets between which a long text lies within `clip`.
 * @type {(node: Text, from: number, box: Box, clip: Box) => {from: number, to: number}}
 */
function shownPart(node, from, box, clip) {
  const { data, length } = node;
  // Several characters are measured at once, since white space may have no box.
  /** @param {number} at */
  const near = at => textBox(node, at, Math.min(at + 1 + data.slice(at, at + 200).search(/\S|$/), length));
  if (box.top < clip.top) from = binarySearch(from, length, at => near(at).bottom > clip.top);
  if (box.left < clip.left - FAR_OVERFLOW) from = binarySearch(from, length, at => near(at).right > clip.left);
  return { from, to: box.bottom > clip.bottom ? binarySearch(from, Math.min(length, from + 20000), at => near(at).top >= clip.bottom) : length };
}

/** @param {Layer} layer */
const keepsBreaks = layer => ((layer.is ??= {}).collapse ??= layer.style.whiteSpaceCollapse) !== 'collapse';

/**
 * Whether an input has a box that a pointer could reach.
 * @param {Element} input
 */
function isDrawn(input) {
  const box = boxOf(input), style = styleOf(input);
  if (style.visibility !== 'visible' || isClippedAway(style, style.position) || box.right <= 0) return false;
  // A scripted widget keeps a hidden input, which only carries its value to the form.
  if (+style.opacity < MIN_OPACITY && style.pointerEvents === 'none' && input.ariaHidden === 'true') return false;
  // A combobox's input may be as narrow as its caret, or scaled to nothing.
  return hasVisibleSize(box) || (input.role === 'combobox' && input.checkVisibility());
}

/** The field that takes the keys for a code editor or a terminal, which draws the text by itself. */
const EDITOR_INPUT = ':is(textarea,[role=textbox]:not([contenteditable]))[autocapitalize=off][spellcheck=false]';

/**
 * What is drawn in place of an invisible field: a slider's thumb, a dropdown's box, a code editor.
 * @param {Element} field
 */
function standInOf(field) {
  if (!field.matches(`input[type=range],input[role=combobox],${EDITOR_INPUT}`) || !field.checkVisibility({ visibilityProperty: true })) return null;
  const box = boxOf(field), style = getComputedStyle(field), parent = parentOf(field);
  const invisible = field.localName !== 'input' && (+style.opacity < MIN_OPACITY || +style.zIndex < 0 || !parent?.clientHeight);
  if (!invisible && box.bottom - box.top > 2 && !isClippedAway(style, style.position)) return null;
  const standIn = [parent, parent && parentOf(parent)].find(each => each && hasVisibleSize(boxOf(each)));
  return standIn && !scrollsThePage(standIn) ? standIn : null;
}

/**
 * Whether an element is the column of line numbers beside an editor.
 * @type {(element: Element, box: Box) => boolean}
 */
function isGutter(element, box) {
  return box.right - box.left < 120 && box.bottom - box.top > 30 && element.ariaHidden === 'true'
    && /^\P{L}*\d\P{L}*$/u.test((element.textContent ?? '').slice(0, 200)) && !!element.parentElement?.querySelector(`[contenteditable=true],${EDITOR_INPUT}`);
}

/**
 * Whether the browser should be asked if an element has a closed shadow root. `hooks.js` knows of
 * those that a script attached; one declared in markup is looked for where it is `likely`.
 * @type {(element: Element, listens: boolean, likely: boolean) => boolean}
 */
function mayHaveClosedRoot(element, listens, likely) {
  if (listens && !closedRoots.get(element) && askHooks(element, 'shadow') && !checkedHosts.has(element)) return !!checkedHosts.add(element);
  return likely && !closedRoots.has(element);
}

/** Hosts that were asked about because of `hooks.js`, which a page could make lie for ever. @type {WeakSet<Element>} */
const checkedHosts = new WeakSet();
