// Finds what the walk missed because an ancestor lies outside the window, such as a fixed banner in a footer.

/** A hit test visits every sibling, so past this many it costs more than the whole walk. */
const MAX_HIT_TESTED_SIBLINGS = 1000;
const MAX_SELECTORS = 30, MAX_PLACED = 500, MAX_ASKED = 3000;
/** Pixels from the window's edges at which banners lie and buttons float, for when there is no other way to find them. */
const EDGES = [[640, -43], [640, 22], [-35, -35], [-55, -55], [-40, -100], [35, -35], [55, -55], [-35, 35], [35, 35], [-12, 360], [-50, 360], [12, 360], [50, 360]];
/** Shares of the window's width and height. */
const GRID = [[0.5, 0.5], [0.27, 0.27], [0.73, 0.27], [0.27, 0.73], [0.73, 0.73]];

/** @param {Walk} walk */
function walkMissedElements(walk) {
  const fixed = unvisitedInView(walk, fixedElements()).slice(0, MAX_SELECTORS).filter(element => !isInHidden(element));
  for (let unvisited of [...fixed, ...placesToProbe(walk).map(elementAt)]) {
    if (!unvisited || walk.scopes.has(unvisited)) continue;
    const known = nearest(unvisited, each => walk.scopes.has(each)), scope = known && walk.scopes.get(known);
    if (!scope || isEditor(known) || nearest(unvisited, each => +getComputedStyle(each).opacity < MIN_OPACITY)) continue;
    /** @type {(element: Element | null) => element is Element} */
    const wasMissed = element => !!element && !walk.scopes.has(element) && hasVisibleSize(intersect(boxOf(element), walk.view));
    for (let up = 0, parent; up < 100 && wasMissed(parent = parentOf(unvisited)); up++) unvisited = parent;
    while (wasMissed(unvisited.previousElementSibling)) unvisited = unvisited.previousElementSibling;
    walk.items.push(HARD);
    const outer = { ...scope, ...layerOf(parentOf(unvisited) ?? unvisited), is: {}, blurred: undefined, backdrop: undefined, struck: undefined, mayHideChildren: true, depth: 2, cursor: getComputedStyle(parentOf(unvisited) ?? unvisited).cursor };
    for (let each = /** @type {Element | null} */ (unvisited); wasMissed(each); each = each.nextElementSibling) walk.element(each, outer, walk.items);
  }
}

/**
 * One that has no size counts by its first child.
 * @type {(walk: Walk, elements: Iterable<Element>) => Element[]}
 */
const unvisitedInView = (walk, elements) => [...elements].filter(element => !walk.scopes.has(element))
  .flatMap(element => [element, element.firstElementChild].find(each => each && hasVisibleSize(intersect(boxOf(each), walk.view))) ?? []);

/**
 * Where to look for what is placed and not known to be fixed: a grid of points, or on a very wide page the middles of
 * the placed elements that are in view.
 * @param {Walk} walk
 * @returns {Point[]}
 */
function placesToProbe(walk) {
  const { left, top, right, bottom } = walk.view;
  const grid = GRID.map(([across, down]) => ({ x: left + (right - left) * across, y: top + (bottom - top) * down }));
  if (!fixedSearch.complete || askHooks(performance, 'rooted')) return [...grid, ...EDGES.map(([x, y]) => ({ x: x < 0 ? right + x : left + x, y: y < 0 ? bottom + y : top + y }))];
  const rules = walk.widest > MAX_HIT_TESTED_SIBLINGS ? ruleIndexOf(document) : null;
  if (!rules?.complete || rules.absolute.length > MAX_SELECTORS) return grid;
  const placed = document.querySelectorAll(anySelector(['[style*=position i]', ...rules.absolute]));
  const shown = placed.length > MAX_PLACED ? null : unvisitedInView(walk, placed);
  return shown && shown.length < grid.length ? shown.map(element => middleOf(intersect(boxOf(element), walk.view))) : grid;
}

/** The elements that may be fixed, and the parts of the page that have changed since they were looked for. */
const fixedSearch = {
  watching: false,
  /** Whether none can have been missed. */
  complete: true,
  found: /** @type {Set<Element>} */ (new Set()),
  /** With each, whether all that it holds is new too. */
  changed: /** @type {Map<Element, boolean>} */ (new Map()),
  observer: new MutationObserver(noteChangedParts),
};

/** @param {MutationRecord[]} records */
function noteChangedParts(records) {
  for (const { type, target, addedNodes } of records) {
    for (const node of type === 'attributes' ? [target] : addedNodes) {
      if (node instanceof Element) fixedSearch.changed.set(node, type !== 'attributes' || !!fixedSearch.changed.get(node));
    }
    if (fixedSearch.changed.size <= MAX_PLACED) continue;
    // Searching the whole page again is quicker by now.
    fixedSearch.watching = false;
    return fixedSearch.observer.disconnect();
  }
}

/** What may be fixed in the viewport. The whole page is searched once, and then only what changes. */
function fixedElements() {
  const { found, changed, observer } = fixedSearch;
  noteChangedParts(observer.takeRecords());
  if (!fixedSearch.watching) {
    Object.assign(fixedSearch, { watching: true, complete: true });
    changed.clear();
    changed.set(document.documentElement, true);
    observer.observe(document, { subtree: true, childList: true, attributes: true });
  }
  for (const each of found) if (!each.isConnected) found.delete(each);
  for (const [part, whole] of changed) {
    if (!part.isConnected || nearest(part.parentElement, each => changed.get(each))) continue;
    for (const each of [part, ...whole ? mayBeFixedIn(part) : []]) {
      const mayBe = !(each instanceof HTMLElement) || !each.offsetParent;
      if (mayBe && found.size < MAX_PLACED && getComputedStyle(each).position === 'fixed') found.add(each);
    }
  }
  changed.clear();
  return found;
}

/**
 * All the elements of a small part, and of a large one those that the styles name.
 * @param {Element} part
 */
function mayBeFixedIn(part) {
  const all = part.getElementsByTagName('*');
  if (!all[MAX_ASKED]) return all;
  const { complete, fixed } = ruleIndexOf(document);
  fixedSearch.complete &&= complete;
  // What floats over a page is most often at its end.
  const last = complete ? [] : Array.prototype.slice.call(all, -MAX_ASKED);
  return [...part.querySelectorAll(anySelector(['[style*=fixed i]', 'dialog', '[popover]', ...fixed])), ...last];
}
