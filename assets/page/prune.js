// Decides which of the walk's pieces stay: what lies under something else goes, and each control
// ends up with one tag and one label.

/**
 * The placed elements that hide or block what is under them.
 * @param {Walk} walk
 */
function coversOf(walk) {
  return walk.layers.flatMap(({ element, style }) => {
    const box = intersect(boxOf(element), walk.view), fixed = style.position === 'fixed';
    if (areaOf(box) < 400 || style.pointerEvents === 'none' || style.visibility !== 'visible') return [];
    const opaque = (isOpaque(style) || element.localName === 'img') && +style.opacity > 0.95;
    const overlay = fixed && areaOf(box) > areaOf(walk.view) * 0.6;
    const modal = element.matches('dialog:modal');
    return opaque || overlay || modal ? [{ element, box, opaque, overlay, modal, bar: fixed && !overlay && !modal }] : [];
  });
}

/**
 * Removes text under an opaque layer, and the tags behind a dialog's backdrop. What a bar covers
 * stays, since scrolling frees it.
 * @param {Walk} walk
 * @returns {boolean} Whether a modal or an overlay blocks the page, so that nothing below the viewport is usable.
 */
function removeCovered(walk) {
  const covers = coversOf(walk);
  let behindModal = false;
  if (!covers.length) return behindModal;
  for (const piece of piecesOf(walk.items)) {
    if (piece.after || piece.frame) continue;
    const point = middleOf(intersect(piece.box, intersect(piece.scope.clip, walk.view))), { element } = piece.scope;
    const over = covers.filter(cover => (cover.modal || isInside(cover.box, point)) && (!cover.bar || piece.scope.pinned)
      && !containsDrawn(cover.element, element));
    const hit = over.length ? elementAt(point) : null;
    if (!hit || containsDrawn(element, hit)) continue;
    const hiding = over.filter(cover => containsDrawn(cover.element, hit)), blocked = hiding.length || over.some(cover => cover.modal);
    if (!blocked || (piece.control && acceptsHit(piece.control.element, hit))) continue;
    // A control that sticks out from under a layer can still be pressed.
    const sticksOut = () => over.every(cover => !cover.overlay && !cover.modal && areaOf(intersect(cover.box, piece.box)) < areaOf(piece.box));
    if (piece.control && sticksOut() && uncoveredPoint(piece.control.element)) continue;
    behindModal ||= over.some(cover => cover.overlay || cover.modal);
    if (piece.control) piece.control.dropped = true;
    else if (hiding.some(cover => cover.opaque && isInside(cover.box, point))) Object.assign(piece, { text: '', picture: undefined });
  }
  return behindModal;
}

/**
 * Much quicker than `flat`.
 * @param {Item[]} items
 * @param {(Piece | number)[]} all
 */
function flatten(items, all = objectList()) {
  for (let index = 0; index < items.length; index++) {
    const item = items[index];
    if (Array.isArray(item)) flatten(/** @type {Item[]} */ (item), all);
    else all.push(item);
  }
  return all;
}

/** @param {Item[]} items */
const piecesOf = items => flatten(items).filter(item => typeof item === 'object');

/**
 * Gives each control its text, drops tags that would only repeat another, and joins `<label>`s
 * with their controls.
 * @param {Walk} walk
 * @param {Piece[]} pieces
 */
function resolveControls(walk, pieces) {
  /** @type {Map<Control, Piece[]>} */
  const labels = new Map();
  /** The texts of each label with those of the links in it. @type {Map<Control, Piece[]>} */
  const sentences = new Map();
  const captions = captionsOf(walk), dropdowns = [...walk.controls.values()].filter(isEmptyDropdown);
  for (const piece of pieces) {
    if (!piece.text?.trim() || (piece.aside && !/^\p{Sc}$/u.test(piece.text.trim()))) continue;
    const { owner, labelled } = piece.scope, target = labelled && walk.controls.get(labelled);
    const captioned = owner && captions.get(owner), dropdown = !labelled && dropdowns.find(each => isDrawnOver(piece, each));
    if (target && (owner?.controlType.kind === 'link' || !owner || containsDrawn(owner.element, labelled))) sentences.set(target, [...sentences.get(target) ?? [], piece]);
    if (captioned) {
      labels.set(captioned, [...labels.get(captioned) ?? [], piece]);
    } else if (dropdown) {
      dropdown.choice = oneLine(`${dropdown.choice ?? ''} ${piece.text}`);
      piece.text = '';
    } else if (target && !target.dropped && owner !== target && (!owner || containsDrawn(owner.element, labelled))) {
      labels.set(target, [...labels.get(target) ?? [], piece]);
    } else owner?.texts.push(piece);
  }
  for (const [control, texts] of labels) {
    if (control.texts.length && control.element.role !== 'combobox') continue;
    // A link within a label leaves no hole in it. One at its end follows it anyway.
    const sentence = sentences.get(control) ?? [], link = sentence.findIndex(piece => !texts.includes(piece));
    const isWithin = link >= 0 && sentence.slice(link).some(piece => texts.includes(piece) && /[^\s*:]/.test(piece.text ?? ''));
    control.label = oneLine(control.wholeLabel = joinPieces(isWithin ? sentence : texts, 2000), 200);
    for (const piece of texts) piece.text = '';
  }
  // Inner controls come later in the map, and are settled first.
  for (const control of [...walk.controls.values()].reverse()) {
    const { controlType, texts } = control, inner = control.children.flatMap(liveControls);
    const wraps = inner.length > 0 && (!texts.length || (controlType.confidence === SCRIPTED && !texts.some(piece => /[\p{L}\p{N}]/u.test(piece.text ?? ''))));
    if (isScrollBar(control, walk) || isResizeEdge(control, walk)) control.dropped = true;
    // A dropdown's box only hands the focus to its input.
    if (controlType.confidence === SCRIPTED && inner.some(each => each.element.matches('input[role=combobox]')) && control.box.bottom - control.box.top < 60) control.dropped = true;
    if (controlType.role === 'panel' || controlType.role === 'dropzone' || controlType.role === 'draggable') continue;
    if (!hasVisibleSize(control.box) && !texts.length && !control.element.matches('input') && !hasDrawnChild(control.element)) control.dropped = true;
    else if (wraps && inner.length === 1 && controlType.confidence > Math.max(inner[0].controlType.confidence, STYLED)) mergeControls(control, inner[0]);
    else if (wraps && controlType.confidence < NATIVE && checkedOf(control.element) === undefined) control.dropped = true;
    // A listener around several controls is there for them, unless it is a row that can be opened.
    else if (controlType.confidence === SCRIPTED && inner.length && (control.box.bottom - control.box.top > 120 || inner.length > 4)) control.dropped = true;
  }
  collapseLookalikes(walk);
  for (const piece of pieces) if (piece.aside && piece.text) placeAside(piece, walk);
}

/**
 * Drops the words for an icon or a drawn sign where they would only repeat a control's name. Those in a `<label>`
 * become a note of its control.
 * @type {(piece: Piece, walk: Walk) => void}
 */
function placeAside(piece, walk) {
  const { owner, labelled } = piece.scope, target = labelled && walk.controls.get(labelled), words = piece.text?.trim() ?? '';
  if (target && !target.dropped && !target.texts.includes(piece)) {
    // A styled box draws its own state, which the mark after its tag has already.
    const isState = isToggle(target.element) && (piece.aside === 'graphic' || !/[\p{L}\p{N}*]/u.test(words) || /^(on|off|yes|no)$/i.test(words));
    if (!isState) (target.notes ??= []).push(words === '*' ? 'required' : words.replace(/^\((.*)\)$/, '$1'));
    piece.text = '';
  } else if (owner && !owner.dropped && piece.aside !== 'note' && !owner.texts.includes(piece)) {
    const isRow = owner.box.bottom - owner.box.top > ONE_LINE || owner.element.matches('tr,[role=row]');
    const { graphic } = piece, isIcon = graphic?.kind === 'image' || graphic?.kind === 'icon';
    if (!owner.texts.length || (isIcon && (!isRow || withoutSpace(owner.element.textContent).includes(withoutSpace(graphic.text))))) piece.text = '';
  }
}

/**
 * Finds and drops the tags of captions, whose listener only passes a click on to the control that they name.
 * @param {Walk} walk
 */
function captionsOf(walk) {
  /** @type {Map<Control, Control>} */
  const captions = new Map();
  for (const control of walk.controls.values()) {
    for (const element of control.element.ariaLabelledByElements ?? []) {
      const caption = walk.controls.get(element);
      if (caption?.controlType.confidence !== SCRIPTED || control.controlType.confidence < DECLARED || control.dropped || containsDrawn(element, control.element)) continue;
      caption.dropped = true;
      captions.set(caption, control);
    }
  }
  return captions;
}

/** @param {Control} control */
const isEmptyDropdown = ({ element, dropped }) => !dropped && element instanceof HTMLInputElement && element.role === 'combobox' && !element.value;

/**
 * Whether a text starts where an input's own would.
 * @type {(piece: Piece, input: Control) => boolean}
 */
const isDrawnOver = ({ box, scope }, input) => Math.abs(box.left - input.box.left) < 20 && standSideBySide(box, input.box)
  && !!input.element.parentElement?.parentElement?.contains(scope.element) && (!scope.owner || containsDrawn(scope.owner.element, input.element));

/**
 * Whether a control is an empty strip that scrolls in step with a panel, which has its own tag.
 * @type {(control: Control, walk: Walk) => boolean}
 */
function isScrollBar({ element, controlType, box }, walk) {
  if (Math.min(box.right - box.left, box.bottom - box.top) > 24 || (controlType.role !== 'panel' && controlType.confidence !== SCRIPTED)) return false;
  return [element, ...element.children].some(each => walk.controls.get(each)?.controlType.role === 'panel') && !element.textContent?.trim();
}

/** @type {(control: Control, walk: Walk) => boolean} */
const isResizeEdge = ({ element, controlType, box, texts }, walk) => controlType.confidence === STYLED && !texts.length && element.role !== 'separator'
  && Math.min(box.right - box.left, box.bottom - box.top) <= 8 && !!walk.scopes.get(element)?.cursor.endsWith('-resize');

/** More nameless look-alikes than this are a chart's marks, and would crowd out the page. */
const MAX_LOOKALIKES = 120;

/**
 * Keeps one tag for each large group of look-alikes, with their count in its label.
 * @param {Walk} walk
 */
function collapseLookalikes(walk) {
  if (walk.controls.size <= MAX_LOOKALIKES) return;
  const blank = [...walk.controls.values()].filter(each => !each.dropped && each.controlType.confidence < DECLARED && !each.texts.length && !accessibleName(each.element));
  for (const [first, ...rest] of Map.groupBy(blank, ({ element }) => `${element.localName} ${firstClass(element)}`).values()) {
    if (rest.length < MAX_LOOKALIKES) continue;
    first.label = `${nameOf(first.element)} and ${rest.length} like it, with no tags`;
    for (const control of rest) control.dropped = true;
  }
}

/** @type {(control: Control) => Control[]} */
const liveControls = control => (control.dropped ? control.children.flatMap(liveControls) : [control]);

/** @param {Element} element */
const hasDrawnChild = element => !!element.firstElementChild && hasVisibleSize(boxOf(element.firstElementChild));

/** @type {(outer: Control, inner: Control) => void} */
function mergeControls(outer, inner) {
  outer.texts = inner.texts;
  inner.dropped = true;
}
