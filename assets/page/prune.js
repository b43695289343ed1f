// Decides which of the walk's pieces stay: what lies under something else goes, and each control
// ends up with one tag and one label.

/**
 * The placed elements that hide or block what is under them.
 * @param {Walk} walk
 */
function coversOf(walk) {
  return walk.layers.flatMap(({ element, style }) => {
    const box = overlap(boxOf(element), walk.view), fixed = style.position === 'fixed';
    if (areaOf(box) < 400 || style.pointerEvents === 'none' || style.visibility !== 'visible') return [];
    const opaque = (isOpaque(style) || element.localName === 'img') && +style.opacity > 0.95;
    const wall = fixed && areaOf(box) > areaOf(walk.view) * 0.6;
    const modal = element.matches('dialog:modal');
    return opaque || wall || modal ? [{ element, box, opaque, wall, modal, bar: fixed && !wall && !modal }] : [];
  });
}

/**
 * Removes text under an opaque layer, and the tags behind a dialog's backdrop. What a bar covers
 * stays, since scrolling frees it.
 * @param {Walk} walk
 * @returns {boolean} Whether a wall stands before the page, so that nothing below it is of use.
 */
function removeCovered(walk) {
  const covers = coversOf(walk);
  let walled = false;
  if (!covers.length) return walled;
  for (const piece of piecesOf(walk.items)) {
    if (piece.after || piece.frame) continue;
    const point = middleOf(overlap(piece.box, overlap(piece.scope.clip, walk.view))), { element } = piece.scope;
    const over = covers.filter(cover => (cover.modal || isInside(cover.box, point)) && (!cover.bar || piece.scope.pinned)
      && !holds(cover.element, element));
    const hit = over.length ? elementAt(point) : null;
    if (!hit || holds(element, hit)) continue;
    const hiding = over.filter(cover => holds(cover.element, hit)), blocked = hiding.length || over.some(cover => cover.modal);
    if (!blocked || (piece.control && accepts(piece.control.element, hit))) continue;
    // A control that sticks out from under a layer can still be pressed.
    const peeks = () => over.every(cover => !cover.wall && !cover.modal && areaOf(overlap(cover.box, piece.box)) < areaOf(piece.box));
    if (piece.control && peeks() && freePoint(piece.control.element)) continue;
    walled ||= over.some(cover => cover.wall || cover.modal);
    if (piece.control) piece.control.dropped = true;
    else if (hiding.some(cover => cover.opaque && isInside(cover.box, point))) Object.assign(piece, { text: '', picture: undefined });
  }
  return walled;
}

/**
 * @param {Item[]} items
 * @returns {(Piece | number)[]}
 */
const flatten = items => /** @type {any[]} */ (items).flat(Infinity);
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
  const captions = captionsOf(walk), dropdowns = [...walk.controls.values()].filter(isEmptyDropdown);
  for (const piece of pieces) {
    if (!piece.text?.trim()) continue;
    const { owner, labelled } = piece.scope, target = labelled && walk.controls.get(labelled);
    const captioned = owner && captions.get(owner), dropdown = !labelled && dropdowns.find(each => isDrawnOver(piece, each));
    if (captioned) {
      labels.set(captioned, [...labels.get(captioned) ?? [], piece]);
    } else if (dropdown) {
      dropdown.choice = tidy(`${dropdown.choice ?? ''} ${piece.text}`);
      piece.text = '';
    } else if (target && !target.dropped && owner !== target && (!owner || holds(owner.element, labelled))) {
      labels.set(target, [...labels.get(target) ?? [], piece]);
    } else owner?.texts.push(piece);
  }
  for (const [control, texts] of labels) {
    if (control.texts.length && control.element.role !== 'combobox') continue;
    control.label = wording(texts, 200);
    for (const piece of texts) piece.text = '';
  }
  // Inner controls come later in the map, and are settled first.
  for (const control of [...walk.controls.values()].reverse()) {
    const { nature, texts } = control, inner = control.children.flatMap(liveControls);
    const wraps = inner.length > 0 && (!texts.length || (nature.strength === SCRIPTED && !texts.some(piece => /[\p{L}\p{N}]/u.test(piece.text ?? ''))));
    if (isScrollBar(control, walk) || isResizeEdge(control, walk)) control.dropped = true;
    // A dropdown's box only hands the focus to its input.
    if (nature.strength === SCRIPTED && inner.some(each => each.element.matches('input[role=combobox]')) && control.box.bottom - control.box.top < 60) control.dropped = true;
    if (nature.role === 'panel' || nature.role === 'dropzone' || nature.role === 'draggable') continue;
    if (!hasRoom(control.box) && !texts.length && !control.element.matches('input') && !hasDrawnChild(control.element)) control.dropped = true;
    else if (wraps && inner.length === 1 && nature.strength > Math.max(inner[0].nature.strength, STYLED)) absorb(control, inner[0]);
    else if (wraps && nature.strength < NATIVE && checkedOf(control.element) === undefined) control.dropped = true;
    // A listener around several controls is there for them, unless it is a row that can be opened.
    else if (nature.strength === SCRIPTED && inner.length && (control.box.bottom - control.box.top > 120 || inner.length > 4)) control.dropped = true;
  }
  thinSwarms(walk);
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
      if (caption?.nature.strength !== SCRIPTED || control.nature.strength < DECLARED || control.dropped || holds(element, control.element)) continue;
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
  && !!input.element.parentElement?.parentElement?.contains(scope.element) && (!scope.owner || holds(scope.owner.element, input.element));

/**
 * Whether a control is an empty strip that scrolls in step with a panel, which has its own tag.
 * @type {(control: Control, walk: Walk) => boolean}
 */
function isScrollBar({ element, nature, box }, walk) {
  if (Math.min(box.right - box.left, box.bottom - box.top) > 24 || (nature.role !== 'panel' && nature.strength !== SCRIPTED)) return false;
  return [element, ...element.children].some(each => walk.controls.get(each)?.nature.role === 'panel') && !element.textContent?.trim();
}

/** @type {(control: Control, walk: Walk) => boolean} */
const isResizeEdge = ({ element, nature, box, texts }, walk) => nature.strength === STYLED && !texts.length && element.role !== 'separator'
  && Math.min(box.right - box.left, box.bottom - box.top) <= 8 && !!walk.scopes.get(element)?.cursor.endsWith('-resize');

/** More nameless look-alikes than this are a chart's marks, and would crowd out the page. */
const SWARM = 120;

/**
 * Leaves one tag of each swarm, which says how many there are.
 * @param {Walk} walk
 */
function thinSwarms(walk) {
  if (walk.controls.size <= SWARM) return;
  const blank = [...walk.controls.values()].filter(each => !each.dropped && each.nature.strength < DECLARED && !each.texts.length && !accessibleName(each.element));
  for (const [first, ...rest] of Map.groupBy(blank, ({ element }) => `${element.localName} ${firstClass(element)}`).values()) {
    if (rest.length < SWARM) continue;
    first.label = `${nameOf(first.element)} and ${rest.length} like it, with no tags`;
    for (const control of rest) control.dropped = true;
  }
}

/** @type {(control: Control) => Control[]} */
const liveControls = control => (control.dropped ? control.children.flatMap(liveControls) : [control]);

/** @param {Element} element */
const hasDrawnChild = element => !!element.firstElementChild && hasRoom(boxOf(element.firstElementChild));

/** @type {(outer: Control, inner: Control) => void} */
function absorb(outer, inner) {
  outer.texts = inner.texts;
  inner.dropped = true;
}
