// Sections that stay transparent, or shrunk to nothing, until they are scrolled to. Nothing is taken on trust: each is scrolled to, and counts
// only once it has begun to appear.

/** In milliseconds. Scripts that watch the scroll position look at it about ten times a second. */
const FADE_IN_START = 300, LONGEST_FADE = 5000;
const MAX_MISSES = 2;

/** Elements that appeared when they were scrolled to. Some pages fade them out again. @type {WeakSet<Element>} */
const fadedIn = new WeakSet();
/** @type {WeakSet<Element>} */
const scrolledTo = new WeakSet();

/** Whether an element is transparent only because it is not, or has just come, in view. @param {Element} element */
const isAwaitingScroll = element => (fadedIn.has(element) && !isWellInView(element)) || isAppearing(element);

/** Pages wait until a section is some way into the window. @param {Element} element */
function isWellInView(element) {
  const box = intersect(fullBoxOf(element), { ...viewport(), bottom: innerHeight * 0.7 }), panel = hasVisibleSize(box) && panelOf(parentOf(element), 'down');
  return hasVisibleSize(panel ? intersect(box, boxOf(panel)) : box);
}

/** Whether an element is scaled to nothing. @type {(element: Element) => boolean} */
const isShrunk = element => element instanceof HTMLElement && element.offsetWidth > 1 && element.offsetHeight > 1 && !areaOf(boxOf(element));

/** The box that an element has, or about which it will have once it has grown. @param {Element} element */
function fullBoxOf(element) {
  const box = boxOf(element);
  if (areaOf(box) || !(element instanceof HTMLElement)) return box;
  const { x, y } = middleOf(box), width = element.offsetWidth, height = element.offsetHeight;
  return { left: x - width / 2, right: x + width / 2, top: y - height / 2, bottom: y + height / 2 };
}

/** @param {Element} element */
const isFadedOut = element => isConcealed(element) || isShrunk(element) || isClippedAway(getComputedStyle(element), 'static');

/** @param {Element} element */
function isAppearing(element) {
  return element.getAnimations().some(({ effect, playState }) => playState === 'running' && effect instanceof KeyframeEffect
    && Number(effect.getKeyframes().at(-1)?.opacity) > 0.5 && Number(effect.getComputedTiming().endTime) <= LONGEST_FADE);
}

/**
 * Whether a hidden element keeps its place in the page, and has not been looked at. Menus and tooltips are placed over it.
 * @param {Element} element
 */
function mayFadeIn(element) {
  if (scrolledTo.has(element) || !element.checkVisibility() || !isFadedOut(element) || element.matches('input,select')) return false;
  return !/absolute|fixed/.test(getComputedStyle(element).position) && hasVisibleSize(fullBoxOf(element)) && !isWellInView(element)
    && (hasWords(element) || element.matches('img[alt],:has(img[alt],iframe)') || !!shadowOf(element));
}

/**
 * Scrolls to each element and back again.
 * @param {Element[]} hidden
 * @param {number} deadline
 * @returns {Promise<boolean>} Whether there was time for all.
 */
async function revealByScrolling(hidden, deadline) {
  // The parts of a section may fade in by themselves.
  const parts = hidden.flatMap(element => [element, ...[...element.querySelectorAll('*')].slice(0, 500).filter(part => +getComputedStyle(part).opacity < MIN_OPACITY && mayFadeIn(part))]);
  const restore = scrollRestorer(hidden), kindOfPart = (/** @type {Element} */ part) => `${part.localName} ${part.getAttribute('class')}`;
  /** How often each kind of element has stayed hidden. A long page may have hundreds of one kind. @type {Map<string, number>} */
  const misses = new Map();
  for (const element of parts) {
    if ((misses.get(kindOfPart(element)) ?? 0) >= MAX_MISSES) scrolledTo.add(element);
    if (scrolledTo.has(element) || performance.now() > deadline) continue;
    scrollPointTo(parentOf(element) ?? element, () => ({ x: middleOf(boxOf(element)).x, y: boxOf(element).top }), 0.1);
    let waiting = parts.filter(each => each === element || (!scrolledTo.has(each) && isWellInView(each)));
    for (const each of waiting) scrolledTo.add(each);
    await waitForFades(() => {
      for (const each of waiting) if (!isFadedOut(each) || isAppearing(each)) fadedIn.add(each);
      return !(waiting = waiting.filter(each => !fadedIn.has(each))).length;
    });
    misses.set(kindOfPart(element), fadedIn.has(element) ? -Infinity : (misses.get(kindOfPart(element)) ?? 0) + 1);
  }
  restore();
  // What was in view at first may have faded out meanwhile.
  if (parts.some(each => fadedIn.has(each))) await waitForFades(() => false);
  return parts.every(each => scrolledTo.has(each));
}

/**
 * Frames are counted as well as time, since a busy machine draws few.
 * @param {() => boolean} isDone
 */
async function waitForFades(isDone) {
  for (let frames = 0, until = performance.now() + FADE_IN_START; frames < 8 || performance.now() < until; frames++) {
    await nextFrame();
    if (isDone()) return;
  }
}

/**
 * Gives a function that puts the page, and the panels around these elements, back where they are now.
 * @param {Element[]} elements
 */
function scrollRestorer(elements) {
  /** @type {Map<Element, {top: number, left: number}>} */
  const places = new Map();
  for (const element of elements) {
    for (let each = /** @type {Element | null} */ (element); each && !places.has(each); each = parentOf(each)) places.set(each, { top: each.scrollTop, left: each.scrollLeft });
  }
  return () => places.forEach((place, each) => (each.scrollTop !== place.top || each.scrollLeft !== place.left) && each.scrollTo({ ...place, behavior: 'instant' }));
}
