// One frame's observation, as the data that `browser/observe.rs` reads.

/** Hosts from the last walk that the browser is to check for closed roots. @type {Element[]} */
let suspectedHosts = [];

/** How many labels of lists' options one observation holds, and how many of those are left. */
const MAX_LISTED = 2000;
let optionLabelsLeft = MAX_LISTED;
/** How many controls in the viewport are described besides those in the text. */
const MAX_UNLISTED = 2000;

/**
 * Where a frame's own viewport lies in ours, and its scale.
 * @param {Element} frame
 */
function frameOrigin(frame) {
  const box = boxOf(frame), style = getComputedStyle(frame);
  const scale = (box.right - box.left) / /** @type {HTMLElement} */ (frame).offsetWidth || 1;
  return {
    x: box.left + (frame.clientLeft + parseFloat(style.paddingLeft)) * scale,
    y: box.top + (frame.clientTop + parseFloat(style.paddingTop)) * scale,
    scale,
  };
}

/** A `Rect`'s fields in their order, since a shorter report is transferred faster. @param {Box} box */
const rectOf = ({ left, top, right, bottom }) => [Math.round(left), Math.round(top), Math.round(right - left), Math.round(bottom - top)];

/**
 * @param {Piece} piece
 * @param {number} limit How far down the page text goes.
 */
function describeEmbed({ frame, picture, box, scope }, limit) {
  const shown = intersect(intersect(box, scope.clip), { ...EVERYWHERE, bottom: Math.max(limit, box.top + 300) });
  if (picture) return { picture: numberOf(picture), key: pixelKey(picture), language: picture.closest('[lang]')?.getAttribute('lang') ?? document.documentElement.lang, rect: rectOf(intersect(shown, viewport())) };
  const element = /** @type {Element} */ (frame), { x, y, scale } = frameOrigin(element);
  const view = { left: (shown.left - x) / scale, top: (shown.top - y) / scale, right: (shown.right - x) / scale, bottom: (shown.bottom - y) / scale };
  return { frame: numberOf(element), x, y, scale, view };
}

/**
 * The options that can be chosen. The page text shows only the first few.
 * @param {HTMLSelectElement} list
 */
function optionLabels(list) {
  const labels = [], grouped = !!list.querySelector('optgroup'), repeats = repeatNumbers(list, optionLabelsLeft);
  for (const option of list.options) {
    if (!optionLabelsLeft) return [...labels, '…'];
    optionLabelsLeft--;
    if (canBeChosen(option)) labels.push((grouped ? withGroup(option, oneLine(option.label, 100)) : oneLine(option.label, 100)) + (repeats.get(option) ?? ''));
  }
  return labels;
}

/**
 * @param {Control} control
 * @param {(row: Element) => string} textOfRow
 * @param {RowReader} rows
 */
function describeControl({ element, controlType, box, label, texts }, textOfRow, rows) {
  const row = controlType.role === 'panel' ? null : rowOf(element, rows), checked = checkedOf(element), words = label ?? joinPieces(texts);
  return {
    tag: numberOf(element), kind: controlType.kind, role: controlType.role,
    // An item that is ticked off keeps its label. An old price must not pass for the present one.
    label: words.includes('~~') ? words.replace(/~~([^~\d]+)~~(?=\s|$)/g, '$1') : words,
    checked, mixed: (checked !== undefined && isMixed(element)) || undefined,
    href: element instanceof HTMLAnchorElement || element instanceof HTMLAreaElement ? oneLine(element.href, 500) : undefined,
    form: formAddress(element),
    form_kind: formKind(element, rows.isSearchForm),
    submits: submits(element) || undefined,
    download: (element.localName === 'a' && element.hasAttribute('download')) || undefined,
    secret: (element instanceof HTMLInputElement && controlType.kind === 'field' && takesSecret(element)) || undefined,
    options: element instanceof HTMLSelectElement ? optionLabels(element) : undefined,
    context: row ? textOfRow(row) : undefined,
    revision: revisionOf(element, row, rows) || undefined, rect: rectOf(box),
  };
}

/**
 * The visible text inside a row, which unlike its `textContent` may be shown to a model.
 * @param {Piece[]} pieces
 */
function rowTexts(pieces) {
  const texts = pieces.filter(piece => piece.text && !piece.aside);
  /** @type {Map<Element, string>} */
  const known = new Map();
  let start = 0;
  return (/** @type {Element} */ row) => {
    if (!known.has(row)) {
      /** @param {Piece} piece */
      const inRow = piece => row.contains(piece.scope.element);
      // Rows are asked for in order, so the search starts where the last one began.
      let from = start;
      while (from < texts.length && !inRow(texts[from])) from++;
      if (from === texts.length) from = start;
      while (from > 0 && inRow(texts[from - 1])) from--;
      let to = start = from;
      while (to < texts.length && inRow(texts[to])) to++;
      known.set(row, joinPieces(texts.slice(from, to), 160));
    }
    return known.get(row) ?? '';
  };
}

/**
 * @param {{view: Box | null, budget: number, ceiling: number, pictures: boolean}} options `view` is the part of a frame that its parent shows.
 */
function observe({ view, budget, ceiling, pictures }) {
  const page = document.scrollingElement ?? document.documentElement;
  const basics = { url: oneLine(location.href, 4000), title: oneLine(document.title, 300), origin, pdf: document.contentType === 'application/pdf' };
  if (!page || basics.pdf) return basics;
  adoptSuccessors();
  const walk = new Walk(intersect(view ?? EVERYWHERE, viewport()));
  walk.start();
  const behindModal = walk.behindModal = wasBehindModal = removeCovered(walk);
  if (!behindModal) walk.extend(budget);
  suspectedHosts = walk.hosts.slice(0, 200);
  const rootScope = walk.scopes.get(document.documentElement);
  if (view && rootScope && canScrollPage()) walk.panel(page, walk.view, rootScope, walk.items);

  const items = flatten(walk.items), pieces = items.filter(item => typeof item === 'object');
  resolveControls(walk, pieces);
  tagHoverHosts(walk, items);
  const all = buildLines(items).filter(line => pictures || !line.embed?.picture);
  const { kept, tokens, truncated, cut } = withinBudget(all, walk.view.bottom, budget, ceiling);
  // On a screen that holds too much, `find` is the way to a tag.
  const found = cut.findIndex(control => containsDrawn(control.element, shownMatch));
  if (found >= 0) kept.push({ spans: ['(Found:) ', cut[found], cut[found].label ?? joinPieces(cut[found].texts)], top: 0, tokens: 0 });

  /** @type {ReturnType<typeof describeControl>[]} */
  const elements = objectList();
  const textOfRow = rowTexts(pieces), rows = rowReader();
  optionLabelsLeft = MAX_LISTED;
  const lines = [...kept, ...scriptTargetLines(kept)].map(line => {
    if (line.embed) return describeEmbed(line.embed, walk.limit);
    /** @type {(string | number)[]} */
    const spans = objectList();
    for (const span of line.spans) {
      if (typeof span !== 'string') spans.push(elements[elements.push(describeControl(span, textOfRow, rows)) - 1].tag);
      else if (typeof spans.at(-1) === 'string') spans[spans.length - 1] += span;
      else if (span) spans.push(span);
    }
    return spans.map(span => (typeof span === 'string' ? joinStruck(span) : span));
  });
  const listed = new Set(cut.length ? elements.map(({ tag }) => tag) : []);
  const unlisted = cut.filter(({ element }) => !listed.has(numberOf(element)) && !isDisabled(element)).slice(0, MAX_UNLISTED).map(control => describeControl(control, textOfRow, rows));
  rememberShown(pieces);
  beingFilled = null;

  const more = canScrollPage() ? moreToScroll(page) : [];
  let screens = more.includes('up') || more.includes('down') ? Math.ceil((page.scrollHeight - 2) / innerHeight) : 1;
  let screen = more.includes('down') ? Math.min(Math.ceil(page.scrollTop / innerHeight) + 1, Math.max(1, screens - 1)) : screens;
  if ((truncated && kept.length) || walk.visits >= MAX_VISITS) lines.push(['(The screen holds more than can be shown. Use read or find.)']);
  if (!view && more.includes('down')) {
    const height = innerHeight, left = page.scrollHeight - page.scrollTop;
    const unseen = behindModal || walk.mayFadeIn || walk.deferred.length || kept.length < all.length || pieces.some(piece => (piece.frame || piece.picture) && piece.box.bottom > height)
      // A virtual list keeps room for the rows that it has not drawn.
      || pieces.every(piece => piece.box.bottom < left - height);
    lines.push([unseen ? '(More below.)' : '(End of what has loaded.)']);
    // A count of screens would promise more than there is.
    if (!unseen) screen = screens = more.includes('up') ? screens : 1;
  }
  if (!view && more.includes('right')) lines.push(['(More to the right.)']);
  const focused = document.hasFocus() ? focusedElement() : null, focus = (focused && numbers.get(focused)) ?? undefined;
  return { ...basics, focus, lines, elements, unlisted, tokens: Math.round(tokens), screen: [screen, screens], hosts: suspectedHosts.length };
}

/** The hosts to check. Each counts as having no closed root until `adoptRoot` brings one. */
function takeHosts() {
  for (const host of suspectedHosts) closedRoots.set(host, null);
  return suspectedHosts.splice(0);
}

/** @param {ShadowRoot} root */
function adoptRoot(root) {
  closedRoots.set(root.host, root);
}

expose({ observe, takeHosts, adoptRoot });
