// What the walk asks the browser about each element. One kind of question, put to many elements in a row, is answered
// in about half the time that it takes among others. So what the last walk asked is asked again first, kind by kind.

/**
 * Each answer is missing until it has been asked for.
 * @typedef {object} Measures
 * @property {Element} element
 * @property {Box} box
 * @property {string | undefined} display
 * @property {string} position
 * @property {number | undefined} opacity
 * @property {string | undefined} filter
 * @property {boolean | undefined} clippedAway
 * @property {string | undefined} cursor
 * @property {string | undefined} overflow
 * @property {string | undefined} contentVisibility
 * @property {boolean | undefined} listens
 * @property {string | undefined} visibility
 * @property {string | undefined} fontSize
 * @property {string | undefined} fill The colour of its text.
 * @property {string | undefined} background
 * @property {string | undefined} decoration
 * @property {string | undefined} collapse
 */

/** What the last walk used, and how far the page was scrolled then. @type {{top: number, used: Measures[], texts: Text[]}} */
let lastMeasured = { top: 0, used: [], texts: [] };

/** @type {(element: Element) => Measures} */
const measuresOf = element => ({
  element, box: boxOf(element), display: undefined, position: '', opacity: undefined, filter: undefined, clippedAway: undefined,
  cursor: undefined, overflow: undefined, contentVisibility: undefined, listens: undefined,
  visibility: undefined, fontSize: undefined, fill: undefined, background: undefined, decoration: undefined, collapse: undefined,
});

/** Asks afresh what the last walk asked, unless the page has scrolled since. */
function measureAhead() {
  const { used, texts } = lastMeasured.top === scrollY ? lastMeasured : { used: [], texts: [] };
  const before = used.filter(each => each.element.isConnected), fresh = before.map(each => measuresOf(each.element));
  lastMeasured = { top: scrollY, used: objectList(), texts: objectList() };
  /** @type {Map<Text, Box>} */
  const textBoxes = new Map();
  for (const node of texts) textBoxes.set(node, textBox(node, 0, node.length));
  fresh.forEach((now, index) => {
    const then = before[index], style = styleOf(now.element);
    if (then.display === undefined) return;
    now.display = style.display;
    now.position = style.position;
    if (then.opacity !== undefined) now.opacity = +style.opacity;
    if (then.clippedAway !== undefined) now.clippedAway = isClippedAway(style, now.position, now.filter = style.filter);
    if (then.cursor !== undefined) now.cursor = style.cursor;
    if (then.overflow !== undefined) now.overflow = style.overflowY;
    if (then.contentVisibility !== undefined) now.contentVisibility = style.contentVisibility;
    if (then.visibility !== undefined) now.visibility = style.visibility;
    if (then.decoration !== undefined) now.decoration = style.textDecorationLine;
    if (then.collapse !== undefined) now.collapse = style.whiteSpaceCollapse;
  });
  fresh.forEach((now, index) => {
    const then = before[index], style = styleOf(now.element);
    if (then.fontSize !== undefined) now.fontSize = style.fontSize;
    if (then.fill !== undefined) now.fill = style.webkitTextFillColor;
    if (then.background !== undefined) now.background = style.backgroundColor;
  });
  fresh.forEach((now, index) => { if (before[index].listens !== undefined) now.listens = askHooks(now.element, ''); });
  /** @type {Map<Element, Measures>} */
  const elements = new Map();
  for (const each of fresh) elements.set(each.element, each);
  return { elements, textBoxes };
}
