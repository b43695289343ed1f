// The document as it is drawn: shadow roots and slots flattened, boxes, and elements' numbers.
// This and the scripts after it are joined into one function and run in an isolated world.

/** @typedef {{left: number, top: number, right: number, bottom: number}} Box */
/** @typedef {{x: number, y: number}} Point */

/** The prefix of the events that `hooks.js` answers. */
let channel = '';

/** @type {Problem} */
const REMOVED = { problem: 'it is no longer on the page' };
const DIALOG_SELECTOR = 'dialog,[role=dialog],[aria-modal=true]';

/** @type {Box} */
const EVERYWHERE = { left: -Infinity, top: -Infinity, right: Infinity, bottom: Infinity };

/** Closed roots that the browser opened for us; null for a host known to have none. @type {WeakMap<Element, ShadowRoot | null>} */
const closedRoots = new WeakMap();
/** @type {WeakMap<Element, number>} */
const numbers = new WeakMap();
/** @type {Map<number, WeakRef<Element>>} */
const numbered = new Map();
/** @type {Map<string, Event>} */
const reusableEvents = new Map();
const scratchRange = document.createRange();

/** @param {Element} element */
function numberOf(element) {
  let number = numbers.get(element);
  if (!number) {
    numbers.set(element, number = numbered.size + 1);
    numbered.set(number, new WeakRef(element));
  }
  return number;
}

/** @param {number} number */
function elementOf(number) {
  if (!numbered.get(number)?.deref()?.isConnected) adoptSuccessors();
  const element = numbered.get(number)?.deref();
  return element?.isConnected ? element : null;
}

/**
 * Sends `hooks.js` a query or a command. It answers yes by cancelling the event.
 * @param {EventTarget} target
 * @param {string} name
 */
function askHooks(target, name) {
  // Every element in view is asked, and an event that was not cancelled can be sent again.
  const event = reusableEvents.get(name) ?? new Event(channel + name, { cancelable: true });
  const answered = !target.dispatchEvent(event);
  if (answered) reusableEvents.delete(name);
  else reusableEvents.set(name, event);
  return answered;
}

/** @type {WeakMap<Element, CSSStyleDeclaration>} */
const styles = new WeakMap();

/** An element's computed style. The object is live, so one serves for good. @param {Element} element */
function styleOf(element) {
  let style = styles.get(element);
  if (!style) styles.set(element, style = getComputedStyle(element));
  return style;
}

/** @param {Element} element */
function shadowOf(element) {
  return element.shadowRoot ?? closedRoots.get(element) ?? null;
}

/**
 * The nodes that are drawn inside `element`.
 * @param {Element} element
 * @returns {ArrayLike<Node> & Iterable<Node>}
 */
function drawnChildren(element) {
  const assigned = element instanceof HTMLSlotElement ? element.assignedNodes() : null;
  return assigned?.length ? assigned : (shadowOf(element) ?? element).childNodes;
}

/**
 * The element that `node` is drawn inside.
 * @param {Node} node
 * @returns {Element | null}
 */
function parentOf(node) {
  const parent = node.parentNode;
  if (parent instanceof ShadowRoot) return parent.host;
  if (!(parent instanceof Element)) return null;
  const slots = shadowOf(parent)?.querySelectorAll('slot');
  return (slots && [...slots].find(slot => slot.assignedNodes().includes(node))) ?? parent;
}

/**
 * The nearest element, from `node` outwards, that passes `test`.
 * @param {Element | null} node
 * @param {(element: Element) => unknown} test
 */
function nearest(node, test) {
  while (node && !test(node)) node = parentOf(node);
  return node;
}

/** @type {(outer: Element, inner: Element | null) => boolean} */
const containsDrawn = (outer, inner) => outer.contains(inner) || !!nearest(inner, each => each === outer);

/**
 * The innermost element at a point.
 * @param {Point} point
 */
function elementAt({ x, y }) {
  let hit = document.elementFromPoint(x, y);
  while (hit) {
    const inner = shadowOf(hit)?.elementFromPoint(x, y);
    if (!inner || inner === hit || inner.getRootNode() !== shadowOf(hit)) break;
    hit = inner;
  }
  return hit;
}

function focusedElement() {
  let focus = document.activeElement;
  for (let inner; focus && (inner = shadowOf(focus)?.activeElement);) focus = inner;
  return focus;
}

const ONE_OBJECT = [{}];
/**
 * An empty list for objects. V8 takes `[]` for a list of integers, and drops a function's compiled code when that puts an
 * object in one. In the walk, which never runs long enough to settle, that costs a twentieth of the time.
 * @type {() => any[]}
 */
const objectList = () => ONE_OBJECT.slice(1);

/** @type {(a: Box, b: Box) => Box} */
const intersect = (a, b) => ({
  left: Math.max(a.left, b.left), top: Math.max(a.top, b.top),
  right: Math.min(a.right, b.right), bottom: Math.min(a.bottom, b.bottom),
});
/** A sliver of a pixel is how pages hide text from all but screen readers. @param {Box} box */
const hasVisibleSize = box => box.right - box.left > 1.5 && box.bottom - box.top > 1.5;
/** @param {Box} box */
const areaOf = box => Math.max(0, box.right - box.left) * Math.max(0, box.bottom - box.top);
/** @type {(box: Box) => Point} */
const middleOf = box => ({ x: (box.left + box.right) / 2, y: (box.top + box.bottom) / 2 });
/** @type {(box: Box, point: Point) => boolean} */
const isInside = (box, { x, y }) => x >= box.left && x < box.right && y >= box.top && y < box.bottom;
/** @returns {Box} */
const viewport = () => ({ left: 0, top: 0, right: innerWidth, bottom: innerHeight });

/**
 * A plain copy of an element's box, whose sides are much quicker to read than a DOMRect's.
 * @param {Element | Range} thing
 * @returns {Box}
 */
function boxOf(thing) {
  const { left, top, right, bottom } = thing.getBoundingClientRect();
  return { left, top, right, bottom };
}

/** @type {(node: Text, from: number, to: number) => Box} */
function textBox(node, from, to) {
  scratchRange.setStart(node, from);
  scratchRange.setEnd(node, to);
  return boxOf(scratchRange);
}

/** @param {Node | null} node */
const isWrittenText = node => node instanceof Text && !!node.data.trim();

/** @param {Element} element */
const hasWords = element => /[\p{L}\p{N}]/u.test(element.textContent ?? '');

/** Each run of white space as one space. The pattern leaves a lone space alone, so most texts are not copied. @param {string} text */
const withSingleSpaces = text => text.replace(/\s{2,}|[^\S ]/g, ' ');

/** @type {(text: string | null | undefined, max?: number) => string} */
function oneLine(text, max = 100) {
  if (!text) return '';
  const line = withSingleSpaces(text.slice(0, max * 20)).trim();
  return line.length > max ? line.slice(0, max - 1) + '…' : line;
}

/**
 * The first index in `from..to` at which `test` holds, given that it then holds for the rest.
 * @type {(from: number, to: number, test: (index: number) => boolean) => number}
 */
function binarySearch(from, to, test) {
  while (from < to) {
    const middle = (from + to) >>> 1;
    if (test(middle)) to = middle;
    else from = middle + 1;
  }
  return from;
}

/**
 * @template T
 * @param {(element: Element) => T} compute
 * @returns {(element: Element) => T}
 */
function memoize(compute) {
  const known = new Map();
  return element => {
    let value = known.get(element);
    if (value === undefined && !known.has(element)) known.set(element, value = compute(element));
    return value;
  };
}

expose({ elementOf });
