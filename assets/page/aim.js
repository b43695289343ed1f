// Finds a point at which real input reaches an element, or reports what is in the way.

/** @typedef {{problem: string}} Problem A reason, worded to follow "Could not click X: ". */
/** @typedef {{number: number, revision: number}} ElementRef */

/**
 * Whether a press on `hit` counts as a press on `element`.
 * @type {(element: Element, hit: Element | null) => boolean}
 */
function acceptsHit(element, hit) {
  if (!hit) return false;
  if (containsDrawn(standInOf(element) ?? element, hit)) return true;
  const other = nearest(hit, each => each.matches(CONTROL_SELECTOR));
  if (labelsOf(element).some(label => containsDrawn(label, hit) && !(other && containsDrawn(label, other)))) return true;
  if (other && !containsDrawn(other, element)) return false;
  // Widgets lay a placeholder or a picture over their input, or let presses fall through to its wrapper.
  if (!element.matches('input,select,textarea') && getComputedStyle(element).pointerEvents !== 'none') return false;
  const tallest = element.getBoundingClientRect().height + 40;
  for (let wrapper = parentOf(element), up = 0; wrapper && up < 3; wrapper = parentOf(wrapper), up++) {
    if (scrollsThePage(wrapper) || wrapper.getBoundingClientRect().height > tallest) break;
    if (containsDrawn(wrapper, hit)) return true;
  }
  return false;
}

/** @param {Element} element */
function* pointsOn(element) {
  for (const surface of surfacesOf(element)) {
    for (const rect of shownBoxes(surface).slice(0, 8)) {
      const box = intersect(rect, viewport()), width = box.right - box.left, height = box.bottom - box.top;
      if (width < 0 || height < 0) continue;
      const x = Math.min(6, width / 4), y = Math.min(6, height / 4), middle = middleOf(box);
      yield middle;
      for (const across of [box.left + x, box.right - x, box.left + width / 4, box.right - width / 4, middle.x]) {
        for (const down of [middle.y, box.top + y, box.bottom - y]) yield { x: across, y: down };
      }
    }
  }
}

/**
 * A point that reaches `element`, and if possible no other control inside it.
 * @param {Element} element
 */
function uncoveredPoint(element) {
  let fallback = null;
  for (const point of pointsOn(element)) {
    const hit = elementAt(point);
    if (!acceptsHit(element, hit)) continue;
    const inner = nearest(hit, each => each === element || each.matches(CONTROL_SELECTOR) || identities.has(each));
    if (!inner || inner === element || !containsDrawn(element, inner)) return point;
    fallback ??= point;
  }
  return fallback;
}

/**
 * Names what lies over a point by its visible text.
 * @param {Element | null} hit
 */
function coverName(hit) {
  const layer = nearest(hit, each => getComputedStyle(each).position !== 'static') ?? hit;
  if (!layer || scrollsThePage(layer)) return 'the page does not let it be pressed now; a dialog or menu may be open';
  const walker = document.createTreeWalker(layer, NodeFilter.SHOW_TEXT);
  let words = '';
  for (let seen = 0; words.length < 80 && seen < 200 && walker.nextNode(); seen++) {
    const node = /** @type {Text} */ (walker.currentNode);
    if (node.data.trim() && isReadable(node)) words += ' ' + node.substringData(0, 200);
  }
  return `it is covered by ${words ? `"${oneLine(words, 80)}"` : `a layer with no text ${markupHint(layer)}`}`;
}

/**
 * The element, if it is unchanged and can take input.
 * @param {ElementRef} target
 * @returns {Element | Problem}
 */
function confirmElement({ number, revision }) {
  const element = elementOf(number);
  if (!element) return REMOVED;
  const change = changeSince(element, revision);
  if (change) return { problem: `${change} since the page was seen` };
  if (isDisabled(element)) return { problem: 'it is disabled' };
  if (nearest(element, each => each.hasAttribute('inert'))) return { problem: 'it is inert; a dialog may be open' };
  return element;
}

/**
 * Returns the point to press, after scrolling the element into the clear if necessary.
 * @param {ElementRef & {guarded: boolean}} target `guarded` if a press follows that must reach it.
 * @returns {Promise<Problem | (Point & {leavesField: boolean})>}
 */
async function aim(target) {
  for (const height of [null, 0.5, 0.8, 0.2]) {
    const element = confirmElement(target);
    if (!(element instanceof Element)) return element;
    const surface = surfacesOf(element).find(each => shownBoxes(each).length);
    if (!surface) return { problem: 'it is hidden now' };
    if (height !== null) {
      scrollPointTo(holderOf(surface), () => middleOf(shownBoxes(surface)[0] ?? boxOf(surface)), height);
      // A virtual list redraws on the next frame, and may give the element another identity.
      await nextFrame();
      if (confirmElement(target) !== element) continue;
    }
    const point = uncoveredPoint(element);
    if (!point) continue;
    guard(target.guarded ? element : null);
    begin();
    return { ...point, leavesField: leavesField(element) };
  }
  const element = confirmElement(target);
  if (!(element instanceof Element)) return element;
  const [point] = pointsOn(element);
  return { problem: point ? coverName(elementAt(point)) : 'it cannot be scrolled into view' };
}

/**
 * Where to drop onto an element. What is being dragged may lie over it, so nothing is hit-tested.
 * @param {{number: number}} target
 * @returns {Problem | Point}
 */
function dropPoint({ number }) {
  const element = elementOf(number);
  if (!element) return { problem: 'the place to drop it is no longer on the page' };
  if (!hasVisibleSize(intersect(boxOf(element), viewport()))) scrollPointTo(parentOf(element) ?? element, () => middleOf(boxOf(element)), 0.5);
  return middleOf(intersect(boxOf(element), viewport()));
}

/**
 * Turns a point in a child frame into one in ours, scrolling it into view.
 * @param {Point & {number: number}} inner
 * @returns {Promise<Problem | Point>}
 */
async function throughFrame({ number, x, y }) {
  const frame = elementOf(number);
  if (!frame) return { problem: 'its frame is no longer on the page' };
  const measure = () => {
    const origin = frameOrigin(frame);
    return { x: origin.x + x * origin.scale, y: origin.y + y * origin.scale };
  };
  if (elementAt(measure()) !== frame) {
    scrollPointTo(frame, measure, 0.5);
    // Input is routed to a frame in another process by what was last drawn.
    await nextFrame();
    await nextFrame();
  }
  const hit = elementAt(measure());
  return hit === frame ? measure() : { problem: coverName(hit) };
}

/** The element that the coming press is meant for. @type {{element: Element, until: number} | null} */
let guarded = null;
/** What took the last guarded press instead. @type {string | null} */
let intercepted = null;

/** What took the last guarded press, where, and what had the focus. @type {{element: Element, point: Point, focus: Element | null} | null} */
let pressed = null;

/**
 * Swallows the next press if it lands elsewhere, as it does when the pointer's arrival opens
 * something over the element.
 * @param {Element | null} element
 */
function guard(element) {
  guarded = element && { element, until: performance.now() + 3000 };
  intercepted = null;
  for (const type of ['pointerdown', 'mousedown', 'pointerup', 'mouseup', 'click', 'auxclick', 'dblclick', 'contextmenu']) {
    addEventListener(type, checkPress, true);
  }
}

/** @param {Event} event */
function checkPress(event) {
  if (!guarded || !event.isTrusted || !(event instanceof MouseEvent) || performance.now() > guarded.until) return;
  if (event.type === 'pointerdown' && !intercepted) {
    const hit = elementAt(event);
    const element = elementOf(numberOf(guarded.element)) ?? guarded.element;
    if (acceptsHit(element, hit)) {
      pressed = { element, point: { x: event.x, y: event.y }, focus: focusedElement() };
      return void (guarded = null);
    }
    intercepted = guarded.element.isConnected ? coverName(hit) : 'it was replaced as the pointer reached it';
  }
  if (!intercepted) return;
  event.preventDefault();
  event.stopImmediatePropagation();
}

/** Whether a press may take the focus from a field. What opens or belongs to a list may act on the press alone. @param {Element} element */
const leavesField = element => takesKeys(focusedElement()) && !takesKeys(element) && !element.matches(`${LIST_ITEM},[aria-haspopup],[role=combobox]`);

/**
 * Where to let go of what is held down, if that is no longer under the pointer. A field that loses the focus may show an
 * error above it, or draw its whole form again, after which no release makes a click.
 * @returns {Point | null}
 */
function releasePoint() {
  if (!pressed || pressed.focus === focusedElement()) return null;
  const { element, point } = pressed, hit = elementAt(point);
  pressed = null;
  if (element.isConnected) return acceptsHit(element, hit) ? null : uncoveredPoint(element);
  if (hit?.closest(element.localName)?.textContent === element.textContent) reportEffect({ kind: 'missed_click' });
  return null;
}

/** Ends the guard, and returns what took the press if the element did not. */
function releaseGuard() {
  const problem = intercepted;
  guarded = intercepted = pressed = null;
  return problem;
}

expose({ aim, releasePoint, dropPoint, throughFrame, releaseGuard });
