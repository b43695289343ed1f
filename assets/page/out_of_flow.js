// Finds what the walk missed because an ancestor lies outside the window, such as a fixed banner in a footer.

/** A hit test visits every sibling, so past this many it costs more than the whole walk. */
const MAX_HIT_TESTED_SIBLINGS = 1000;
const MAX_RULES = 3000, MAX_SELECTORS = 30, MAX_PLACED = 500;
/** Shares of the window's width and height. Banners are most often at the first. */
const GRID = [0.94, 0.03, 0.27, 0.5, 0.73].flatMap(down => (down === 0.27 || down === 0.73 ? [0.27, 0.73] : [0.5, 0.04, 0.96]).map(across => [across, down]));

/** @param {Walk} walk */
function walkMissedElements(walk) {
  for (const point of placesToProbe(walk)) {
    let unvisited = elementAt(point);
    if (!unvisited || walk.scopes.has(unvisited)) continue;
    const known = nearest(unvisited, each => walk.scopes.has(each)), scope = known && walk.scopes.get(known);
    if (!scope || isEditor(known) || nearest(unvisited, each => +getComputedStyle(each).opacity < MIN_OPACITY)) continue;
    /** @type {(element: Element | null) => element is Element} */
    const wasMissed = element => !!element && !walk.scopes.has(element) && hasVisibleSize(intersect(boxOf(element), walk.view));
    for (let up = 0, parent; up < 100 && wasMissed(parent = parentOf(unvisited)); up++) unvisited = parent;
    while (wasMissed(unvisited.previousElementSibling)) unvisited = unvisited.previousElementSibling;
    walk.items.push(HARD);
    const outer = { ...scope, ...layerOf(parentOf(unvisited) ?? unvisited), backdrop: undefined, mayHideChildren: true, depth: 2, cursor: getComputedStyle(parentOf(unvisited) ?? unvisited).cursor };
    for (let each = /** @type {Element | null} */ (unvisited); wasMissed(each); each = each.nextElementSibling) walk.element(each, outer, walk.items);
  }
}

/**
 * A grid of points, or on a very wide page the middles of the placed elements that are in view.
 * @param {Walk} walk
 * @returns {Point[]}
 */
function placesToProbe(walk) {
  const { left, top, right, bottom } = walk.view;
  const grid = GRID.map(([across, down]) => ({ x: left + (right - left) * across, y: top + (bottom - top) * down }));
  const placed = walk.widest > MAX_HIT_TESTED_SIBLINGS ? placedElements() : null;
  if (!placed) return grid;
  const boxes = placed.filter(element => !walk.scopes.has(element)).map(element => intersect(boxOf(element), walk.view)).filter(hasVisibleSize);
  return boxes.length < grid.length ? boxes.map(middleOf) : grid;
}

/**
 * All that the page's styles may have taken out of the flow, or null where the styles cannot tell that quickly.
 * @returns {Element[] | null}
 */
function placedElements() {
  if (askHooks(performance, 'rooted')) return null;
  const selectors = ['[style*=position i]', 'dialog', '[popover]'];
  try {
    const rules = [...document.styleSheets, ...document.adoptedStyleSheets].flatMap(sheet => [...sheet.cssRules]);
    for (const rule of rules) {
      if (rules.length > MAX_RULES || selectors.length > MAX_SELECTORS) return null;
      const inner = rule instanceof CSSImportRule ? rule.styleSheet : rule instanceof CSSGroupingRule || rule instanceof CSSStyleRule ? rule : null;
      if (rule instanceof CSSScopeRule || (rule instanceof CSSStyleRule && rule.cssRules.length)) return null;
      if (rule instanceof CSSStyleRule && !/^(static|relative|)$/.test(rule.style.position)) selectors.push(rule.selectorText);
      rules.push(...inner?.cssRules ?? []);
    }
    const placed = document.querySelectorAll(selectors.join());
    return placed.length > MAX_PLACED ? null : [...placed];
  } catch {
    // A sheet from another origin cannot be read.
    return null;
  }
}
