// `page.like`: an element's part in the rows or cards around it, as a pattern that also fits later pages of the same kind.

/** @typedef {{name: string, className?: string}} Shape */
/**
 * @typedef {object} PartPattern
 * @property {Shape[]} outer From the repeated item outwards.
 * @property {(Shape & {place: number})[]} inner From the item down to the element, each with its place among its like.
 * @property {number | null} list Which of the lists or tables that fit holds the items, if they are in one.
 */

const LIST_TAGS = 'table,ul,ol,[role=table],[role=grid],[role=treegrid],[role=list]';
const ITEM_TAGS = 'tr,li,article,[role=row],[role=listitem],[role=article]';
/** How many siblings are compared, and how far out an item is looked for. */
const MAX_COMPARED_ITEMS = 50, MAX_ITEM_DEPTH = 12;
/** A class that fewer of the items have tells their state, not their kind. */
const COMMON_SHARE = 0.6;
/** Where the whole way up fits nothing, as on a page with another layout, this many levels must. */
const NEAR_LEVELS = 3;

/** @type {(element: Element, shape: Shape) => boolean} */
const hasShape = (element, { name, className }) => element.localName === name && (!className || element.classList.contains(className));

/** The shape that `element` shares with most of `peers`. @type {(element: Element, peers: Element[][]) => Shape} */
function commonShape(element, peers) {
  const name = element.localName, isState = /\d|^(is-)?(active|selected|current|open|first|last|odd|even)$/;
  /** @param {string} className */
  const isCommon = className => peers.filter(group => group.some(peer => hasShape(peer, { name, className }))).length >= peers.length * COMMON_SHARE;
  return { name, className: [...element.classList].find(className => !isState.test(className) && isCommon(className)) };
}

/** @type {(parent: Element | undefined, step: Shape & {place: number}) => Element | undefined} */
const childAt = (parent, step) => [...parent?.children ?? []].filter(child => hasShape(child, step))[step.place];

/**
 * `element`'s way down from `item`, and the elements at its end in the items beside that.
 * @type {(element: Element, item: Element) => {item: Element, inner: PartPattern['inner'], peers: Element[]}}
 */
function partOfItem(element, item) {
  const way = [], siblings = item.parentElement?.children ?? [], inner = [];
  for (let each = element; each !== item; each = /** @type {Element} */ (each.parentElement)) way.unshift(each);
  /** @type {Element[]} */
  let peers = [];
  for (let at = 0; at < siblings.length && peers.length < MAX_COMPARED_ITEMS; at++) {
    if (item.matches(ITEM_TAGS) ? siblings[at].localName === item.localName : areAlike(item, siblings[at])) peers.push(siblings[at]);
  }
  for (const each of way) {
    const shape = commonShape(each, peers.map(peer => [...peer.children]));
    const step = { ...shape, place: [...each.parentElement?.children ?? []].filter(child => hasShape(child, shape)).indexOf(each) };
    inner.push(step);
    peers = peers.flatMap(peer => childAt(peer, step) ?? []);
  }
  return { item, inner, peers };
}

/** The repeated row or card that an element is a part of. @param {Element} element */
function repeatedItemOf(element) {
  const parts = [], words = (/** @type {Element} */ each) => singleSpaced(each.textContent ?? '');
  for (let item = /** @type {Element | null} */ (element); item && item !== document.body && parts.length < MAX_ITEM_DEPTH; item = item.parentElement) {
    if (!item.matches('td,th,[role=cell],[role=gridcell]')) parts.push(partOfItem(element, item));
  }
  // A table may have one row now and more on the next page.
  const repeated = parts.filter(({ item, peers }) => peers.length > 1 || item.matches('tr,[role=row]'));
  const saysMore = (/** @type {Element} */ item) => words(item).length > words(element).length;
  const nearestItem = repeated.find(({ item }) => item.matches(ITEM_TAGS) || saysMore(item));
  // Each row may hold the same small list of commands.
  const row = nearestItem && !saysMore(nearestItem.item)
    && repeated.find(({ item, peers }) => saysMore(item) && peers.length > 1 && peers.every(peer => words(peer) === words(element)));
  return row || nearestItem || repeated[0] || parts.find(({ item }) => item.matches(ITEM_TAGS)) || partOfItem(element, element);
}

/** @type {(element: Element, index: PageIndex) => PartPattern} */
function partPatternOf(element, index) {
  const { item, inner } = repeatedItemOf(element), outer = [];
  for (let each = /** @type {Element | null} */ (item); each && (each === item || each !== document.body); each = each.parentElement) {
    const own = each, alike = [...own.parentElement?.children ?? []].filter(other => (own.matches(ITEM_TAGS) ? other.localName === own.localName : areAlike(own, other)));
    outer.push(commonShape(own, alike.slice(0, MAX_COMPARED_ITEMS).map(other => [other])));
  }
  const list = listOfItem(item), lists = new Set(itemsThatFit(outer, index).map(listOfItem));
  return { outer, inner, list: list ? Math.max(0, [...lists].indexOf(list)) : null };
}

/** @param {Element} item */
const listOfItem = item => (item.matches('tr,li,[role=row],[role=listitem]') ? item.parentElement?.closest(LIST_TAGS) ?? null : null);

/** @type {(outer: Shape[], index: PageIndex) => Element[]} */
function itemsThatFit(outer, index) {
  /** @param {Shape} shape */
  const selector = ({ name, className }) => CSS.escape(name) + (className ? `.${CSS.escape(className)}` : '');
  /** @param {Shape[]} shapes */
  const find = shapes => index.all(null, shapes.map(selector).reverse().join('>')).filter(index.isShown);
  const items = find(outer);
  return items.length || outer.length <= NEAR_LEVELS ? items : find(outer.slice(0, NEAR_LEVELS));
}

/** @type {(pattern: PartPattern, index: PageIndex) => Element[]} */
function partsThatFit({ outer, inner, list }, index) {
  const items = itemsThatFit(outer, index), lists = list === null ? [] : [...new Set(items.map(listOfItem))];
  const own = list === null ? items : items.filter(item => listOfItem(item) === lists[Math.min(list, lists.length - 1)]);
  return own.flatMap(item => inner.reduce(childAt, /** @type {Element | undefined} */ (item)) ?? []);
}
