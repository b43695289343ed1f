// A page that redraws itself replaces an element with one that means the same. That one takes over its number, so its
// tag and any approval of it last. It must be the only equal of the old one, in surroundings that say the same.

const MAX_SUCCESSOR_CANDIDATES = 5000;
/** Attributes that say which record an element stands for, or what it does. */
const TELLING_ATTRIBUTE = /^(id|name|type|role|value|href|action|on\w+|hx-.+|data-(?!state|v-|focus|hover|active|highlight).+)$/;
/** A line that says when the page was last drawn. */
const REFRESH_NOTE = /\b(updated|refresh|checked|poll|synced|as of)|^\W*\d+:\d\d\W*([ap]m)?$/i;
/** A new one comes with each redrawing. */
const FORM_TOKEN = /[cx]srf|token|nonce|sectok/i;

/** What the last observation showed. @type {{address: string, controls: Map<number, {element: Element, scope: Layer}>, pieces: Piece[]}} */
let lastShown = { address: '', controls: new Map(), pieces: [] };

/** @param {Piece[]} pieces */
function rememberShown(pieces) {
  lastShown = { address: location.href, controls: new Map(), pieces };
  for (const { control, scope } of pieces) {
    const number = control && !control.dropped && numbers.get(control.element);
    if (number) lastShown.controls.set(number, { element: control.element, scope });
  }
}

/**
 * All that tells an element from others: its identity, its state, and the markup from it up to `anchor`.
 * @type {(element: Element, path: Element[], identity: {own: string, row: string, form: string}) => string}
 */
function fingerprintOf(element, path, { own, row, form }) {
  const markup = path.map(each => [each.localName, ...[...each.attributes].filter(({ name }) => TELLING_ATTRIBUTE.test(name)).map(({ name, value }) => `${name}=${value}`)]);
  const holder = path.find(each => each !== element && each.matches('tr,li,[role=row],form'));
  const unseen = [...holder?.querySelectorAll('input[type=hidden],a[href]') ?? []].filter(each => !FORM_TOKEN.test(each.getAttribute('name') ?? ''));
  return JSON.stringify([own, row, form, checkedOf(element), markup, unseen.map(each => each.getAttribute('value') ?? each.getAttribute('href'))]);
}

/** Gives the number of each control that has been replaced since it was shown to its successor, if it has one. */
function adoptSuccessors() {
  /** For the nearest ancestor that is still there, the controls that it has lost. @type {Map<Element, {number: number, element: Element, path: Element[]}[]>} */
  const lost = new Map();
  for (const [number, { element, scope }] of location.href === lastShown.address ? lastShown.controls : []) {
    if (element.isConnected || numbered.get(number)?.deref()?.isConnected) continue;
    const path = scope.element === element ? [] : [element];
    let layer = /** @type {Layer | null} */ (scope);
    for (; layer && !layer.element.isConnected; layer = layer.outer) path.push(layer.element);
    if (layer) lost.get(layer.element)?.push({ number, element, path }) ?? lost.set(layer.element, [{ number, element, path }]);
  }
  if (lost.size && lastShown.pieces.every(isHeadingKept())) lost.forEach(adoptWithin);
}

/** Tests that a piece, if it is part of a heading, still stands in one. */
function isHeadingKept() {
  /** @type {string | undefined} */
  let headings;
  return (/** @type {Piece} */ { node, source, scope }) => !scope.heading || !node || (node.isConnected && node.data === source) || !!scope.element.closest('li,tr,article,[role=row]')
    || (headings ??= withoutTickingText([...document.querySelectorAll('h1,h2,h3,h4,h5,h6')].map(each => each.textContent).join('\n'), Infinity)).includes(withoutTickingText(source ?? ''));
}

/** @type {(lost: {number: number, element: Element, path: Element[]}[], anchor: Element) => void} */
function adoptWithin(lost, anchor) {
  const root = shadowOf(anchor) ?? anchor, found = root.querySelectorAll([...new Set(lost.map(({ element }) => CSS.escape(element.localName)))].join());
  if (found.length > MAX_SUCCESSOR_CANDIDATES) return;
  const texts = new Set(lost.map(({ element }) => withoutTickingText(element.textContent))), rows = rowReader();
  const candidates = Map.groupBy([...found].filter(each => texts.has(withoutTickingText(each.textContent))), each => {
    const path = [];
    for (let part = /** @type {Element | null} */ (each); part && part !== anchor; part = parentOf(part)) path.push(part);
    return fingerprintOf(each, path, identityOf(each, rowOf(each, rows), rows));
  });
  if (!candidates.size) return;
  const changed = changedTexts(anchor);
  const known = lost.flatMap(each => (identity => (identity ? [{ ...each, identity }] : []))(identities.get(each.element)));
  for (const [fingerprint, [old, ...twins]] of Map.groupBy(known, each => fingerprintOf(each.element, each.path, each.identity))) {
    const [successor, ...others] = candidates.get(fingerprint) ?? [];
    if (!successor || twins.length || others.length || (numbers.has(successor) && numbers.get(successor) !== old.number)) continue;
    if (!changed.every(piece => isInOtherRow(piece, old.path, anchor))) continue;
    numbers.set(successor, old.number);
    numbered.set(old.number, new WeakRef(successor));
    identities.set(successor, old.identity);
  }
}

/**
 * The texts that were shown inside an element and are there no longer.
 * @param {Element} anchor
 */
function changedTexts(anchor) {
  /** @type {Text[]} */
  const nodes = [];
  gatherText(shadowOf(anchor) ?? anchor, nodes, []);
  const now = new Set(nodes.map(node => withoutTickingText(node.data).trim()));
  const withoutDigits = (/** @type {string} */ text) => text.replace(/\d+/g, '').trim(), wordings = new Set([...now].map(withoutDigits));
  /** @type {(text: string, element: Element) => boolean} */
  const isRefreshNote = (text, element) => wordings.has(withoutDigits(text))
    && [element, element.parentElement].some(each => (each?.textContent ?? '').length < 60 && REFRESH_NOTE.test(each?.textContent ?? ''));
  return lastShown.pieces.filter(({ node, source = '', scope }) => node && !now.has(withoutTickingText(source).trim()) && !isRefreshNote(source, scope.element)
    && layersOf(scope).some(each => each.element === anchor));
}

/** @type {(layer: Layer | null) => Layer[]} */
const layersOf = layer => (layer ? [layer, ...layersOf(layer.outer)] : []);

/**
 * Whether a piece was in another row of the list than the control that `path` leads up from. Such rows come and go.
 * @type {(piece: Piece, path: Element[], anchor: Element) => boolean}
 */
function isInOtherRow({ scope }, path, anchor) {
  const layers = layersOf(scope), fork = layers.findIndex(({ element }) => element === anchor || path.includes(element));
  const other = layers[fork - 1]?.element, parent = layers[fork].element, own = parent === anchor ? path.at(-1) : path[path.indexOf(parent) - 1];
  if (!other || !own || own === path[0] || !areAlike(own, other) || own.matches(CELL_SELECTOR)) return false;
  // A question and the bar with its buttons may be alike too, but only one of them holds buttons, and only the other more text.
  const controls = [...own.querySelectorAll(CONTROL_SELECTOR)].map(each => each.textContent).join('');
  return withoutSpace(own.textContent).length > withoutSpace(controls).length && (own.matches('tr,li,[role=row]') || !!other.querySelector(path[0].localName));
}
