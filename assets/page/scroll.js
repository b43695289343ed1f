// What can scroll, and scrolling it.

/** @typedef {'up' | 'down' | 'left' | 'right'} Direction */

/**
 * The directions in which a scroller has more.
 * @param {Element} element
 */
function moreToScroll(element) {
  const { clientHeight } = element, tall = element.scrollHeight - clientHeight, wide = element.scrollWidth - element.clientWidth;
  /** @type {Direction[]} */
  const more = [];
  if ((tall >= 4 || wide >= 4 || clientHeight > ONE_LINE) && isWheelPanel(element)) return moreToWheel(element);
  if (tall < 4 && wide < 4) return more;
  const { scrollTop, scrollLeft } = element, style = getComputedStyle(element), page = element === document.scrollingElement;
  // A reversed or right-to-left scroller counts from its far end, in negative numbers.
  const top = scrollTop < 0 || style.flexDirection === 'column-reverse' ? scrollTop + tall : scrollTop;
  const left = style.direction === 'rtl' ? scrollLeft + wide : scrollLeft;
  if (page || /auto|scroll/.test(style.overflowY)) {
    if (top > 2) more.push('up');
    if (top < tall - 3) more.push('down');
  }
  if (page || /auto|scroll/.test(style.overflowX)) {
    if (left > 2) more.push('left');
    if (left < wide - 3) more.push('right');
  }
  return more;
}

/**
 * Whether an element hides its overflow and a script moves its content with the wheel, as under a drawn scroll bar.
 * @param {Element} element
 */
function isWheelPanel(element) {
  if (!/hidden|clip/.test(getComputedStyle(element).overflowY) || element.clientHeight < 40 || scrollsThePage(element)) return false;
  const parent = element.parentElement;
  return askHooks(element, 'wheel') || (!!parent && parent.childElementCount < 5 && askHooks(parent, 'wheel') && !scrollsThePage(parent));
}

/**
 * Such a script may move the content and not scroll it, so this goes by where the content lies.
 * @param {Element} panel
 */
function moreToWheel(panel) {
  const box = boxOf(panel), { children } = panel, last = children.length - 1;
  const parts = [0, 1, last - 2, last - 1, last].flatMap(at => children[at] ?? []).map(child => (own => ({ ...own, bottom: Math.max(own.bottom, own.top + child.scrollHeight) }))(boxOf(child))).filter(hasVisibleSize);
  /** @type {[Direction, (part: Box) => number][]} */
  const overhangs = [['up', part => box.top - part.top], ['down', part => part.bottom - box.bottom], ['left', part => box.left - part.left], ['right', part => part.right - box.right]];
  if (!parts.length) parts.push({ ...box, top: box.top - panel.scrollTop, bottom: box.top - panel.scrollTop + panel.scrollHeight });
  return overhangs.filter(([, overhang]) => parts.some(part => overhang(part) > 3)).map(([direction]) => direction);
}

/** Pages lock their scrolling while a dialog is open. */
function canScrollPage() {
  return ![document.documentElement, document.body].some(each => each && scrollsThePage(each) && /hidden|clip/.test(getComputedStyle(each).overflowY));
}

/** @type {(element: Element, direction: Direction) => boolean} */
function scrollsAlong(element, direction) {
  const axis = direction === 'up' || direction === 'down' ? ['up', 'down'] : ['left', 'right'];
  return moreToScroll(element).some(each => axis.includes(each));
}

/**
 * The panel that holds `element` and scrolls along the direction's axis.
 * @type {(element: Element | null, direction: Direction) => Element | null}
 */
const panelOf = (element, direction) => nearest(element, each => !scrollsThePage(each) && scrollsAlong(each, direction));

/**
 * What a scroll with no id means: the page, or where that does not scroll, the largest panel.
 * @param {Direction} direction
 */
function mainScroller(direction) {
  const page = document.scrollingElement, pageScrolls = !!page && scrollsAlong(page, direction);
  const modal = blockingDialog(), central = panelOf(elementAt(middleOf(modal ? intersect(boxOf(modal), viewport()) : viewport())), direction);
  if (central && nearest(central, each => each.matches(DIALOG_SELECTOR))) return central;
  if (pageScrolls && canScrollPage()) return page;
  const panels = [0.1, 0.3, 0.5, 0.7, 0.9].flatMap(x => [0.1, 0.3, 0.5, 0.8].map(y => panelOf(elementAt({ x: innerWidth * x, y: innerHeight * y }), direction)));
  return panels.filter(panel => !!panel).sort((a, b) => areaOf(boxOf(b)) - areaOf(boxOf(a)))[0] ?? (pageScrolls ? page : null);
}

/** The height of the bars that stay at the top and the bottom of the viewport. */
function barHeight() {
  return [2, innerHeight - 2].reduce((sum, y) => {
    const bar = nearest(elementAt({ x: innerWidth / 2, y }), each => /fixed|sticky/.test(getComputedStyle(each).position));
    return sum + (bar && bar.clientHeight < innerHeight / 3 ? bar.clientHeight : 0);
  }, 0);
}

/**
 * Scrolls by most of a window.
 * @param {{direction: Direction, number: number | null}} args
 * @returns {{problem: string} | {moved: boolean, panel: boolean} | {stuck: true, at: Point} | {wheel: Point, step: number}}
 *   `stuck` if nothing here scrolls that way, and `wheel` is where the wheel must be turned.
 */
function scrollOnce({ direction, number }) {
  const element = number === null ? null : elementOf(number), page = document.scrollingElement;
  if (number !== null && !element) return REMOVED;
  const scroller = element ? panelOf(element, direction) ?? (page && scrollsAlong(page, direction) ? page : null) : mainScroller(direction);
  begin();
  if (!scroller) {
    const box = intersect(element ? boxOf(element) : EVERYWHERE, viewport());
    return { stuck: true, at: middleOf(hasVisibleSize(box) ? box : viewport()) };
  }
  const { scrollTop, scrollLeft } = scroller, sign = direction === 'up' || direction === 'left' ? -1 : 1;
  const height = scroller === page ? innerHeight - barHeight() : Math.min(scroller.clientHeight, innerHeight);
  const step = direction === 'up' || direction === 'down' ? { top: sign * height * 0.85 } : { left: sign * scroller.clientWidth * 0.85 };
  if (isWheelPanel(scroller)) {
    if (!moreToWheel(scroller).includes(direction)) return { moved: false, panel: true };
    const shown = () => intersect(boxOf(scroller), viewport());
    if (!containsDrawn(scroller, elementAt(middleOf(shown())))) scrollPointTo(parentOf(scroller) ?? scroller, () => middleOf(boxOf(scroller)), 0.5);
    return { wheel: middleOf(shown()), step: Math.abs(step.top ?? step.left) };
  }
  scroller.scrollBy({ ...step, behavior: 'instant' });
  return { moved: scroller.scrollTop !== scrollTop || scroller.scrollLeft !== scrollLeft, panel: scroller !== page };
}

/**
 * Scrolls the panels around `element`, and then the page, until what `measure` gives lies at
 * `height`, a share of each one's window. With `clipped`, so is a box that only cuts that off.
 * @type {(element: Element, measure: () => Point, height: number, clipped?: boolean) => void}
 */
function scrollPointTo(element, measure, height, clipped = false) {
  for (let each = /** @type {Element | null} */ (element); each; each = parentOf(each)) {
    const page = each === document.documentElement;
    if (!page && (scrollsThePage(each) || !(moreToScroll(each).length || (clipped && !isInside(boxOf(each), measure()))))) continue;
    const box = page ? viewport() : boxOf(each);
    const distance = (/** @type {Point} */ { x, y }) => ({ left: x < box.left || x > box.right ? x - middleOf(box).x : 0, top: y - box.top - (box.bottom - box.top) * height });
    if (!page && isWheelPanel(each) && turnWheel(each, () => distance(measure()))) continue;
    (page ? window : each).scrollBy({ ...distance(measure()), behavior: 'instant' });
  }
}

/**
 * Lets a panel's script move it, so that the script knows where it is. Says whether the script answered.
 * @type {(panel: Element, distance: () => {left: number, top: number}) => boolean}
 */
function turnWheel(panel, distance) {
  let answered = false;
  // Some scripts move by a fixed step, however far the wheel is turned.
  for (let turns = 0, before = distance(); turns < 200 && Math.hypot(before.left, before.top) > panel.clientHeight / 5; turns++) {
    const taken = !panel.dispatchEvent(new WheelEvent('wheel', { deltaX: before.left, deltaY: before.top, bubbles: true, cancelable: true, composed: true })), now = distance();
    answered ||= taken || now.top !== before.top || now.left !== before.left;
    if (Math.hypot(now.left, now.top) >= Math.hypot(before.left, before.top)) break;
    before = now;
  }
  return answered || Math.hypot(distance().left, distance().top) <= panel.clientHeight / 5;
}

expose({ scrollOnce });
