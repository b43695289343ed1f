// The parts of the walk that are not text nodes: fields, frames, pictures, formulas, drawn words, tooltips and spanned cells.

/** A longer text of a cell that spans rows is not repeated in each. */
const MAX_REPEATED_CELL = 60;

/**
 * Handles an element whose content is not its child nodes, and says whether it was one.
 * @param {Walk} walk
 * @param {Box | null} box Null if it is not in view.
 * @param {Node | null} first Its first child.
 * @param {Scope} scope
 * @param {Item[]} out
 */
function walkReplaced(walk, box, first, scope, out) {
  const { element, kind, owner } = scope, { name } = kind;
  if (name === 'select' || name === 'textarea' || name === 'input' || name === 'video' || name === 'audio') return true;
  if (owner?.element === element && (scope.marked || name === 'body') && isEditor(element)) {
    // A long text is shown as far as it is in view, like any other.
    if (!isLongEditor(element)) return true;
    out.push(HARD);
  }
  if (name === 'math' && element instanceof MathMLElement) {
    if (box) walk.add({ text: formulaText(scope), box, scope }, out);
    walk.last = null;
    return true;
  }
  if (isFrame(element, name)) {
    if (box && scope.style.visibility === 'visible' && box.right - box.left > 8 && box.bottom - box.top > 8) out.push(HARD, { frame: element, box, scope }, HARD);
    return true;
  }
  // An icon in a small control only repeats its label, or is its name.
  const isLabel = !!owner && (owner.element === element || (owner.controlType.confidence >= DECLARED && owner.box.bottom - owner.box.top <= ONE_LINE));
  const graphic = box && !isLabel && mayBeGraphic(kind, scope.marked, first) ? graphicOf(element, scope.style, box) : null;
  if (box && graphic) addGraphic(walk, graphic, box, scope, out);
  if (name === 'svg') return owner?.controlType.confidence === NATIVE && !element.querySelector('text,foreignObject,a,[role]');
  if (name !== 'img' && name !== 'canvas') return kind.graphic || (!!graphic && replacesContent(element));
  if (!box || scope.style.visibility !== 'visible') return true;
  if (name === 'img' && !scope.inert) addAreas(walk, box, scope, out);
  if (isWorthReading(name, box.right - box.left, box.bottom - box.top) && box.top < walk.view.bottom) out.push({ picture: element, box, scope });
  return true;
}

/** @type {(walk: Walk, words: string, aside: Piece['aside'], box: Box, scope: Scope, out: Item[]) => void} */
function addAside(walk, words, aside, box, scope, out) {
  if (!words) return;
  walk.add({ text: aside === 'drawn' ? words : ` ${words}`, aside, box, scope }, out);
  walk.last = null;
}

/** @type {(walk: Walk, graphic: Graphic | null, box: Box, scope: Scope, out: Item[]) => void} */
function addGraphic(walk, graphic, box, scope, out) {
  if (!graphic) return;
  walk.add({ text: ` ${graphicWords(graphic)} `, aside: 'graphic', graphic, box, scope }, out);
  walk.last = null;
}

/**
 * Drawn words have no box that could be measured, so they get the first or last line of their element's.
 * @type {(walk: Walk, words: string, pseudo: '::before' | '::after', box: Box, scope: Scope, out: Item[]) => void}
 */
function addDrawnWords(walk, words, pseudo, box, scope, out) {
  if (!words) return;
  const line = pseudo === '::before' ? { ...box, bottom: Math.min(box.bottom, box.top + ONE_LINE) } : { ...box, top: Math.max(box.top, box.bottom - ONE_LINE) };
  if (line.bottom > scope.clip.top && line.top < scope.clip.bottom) addAside(walk, isStruck(scope) ? struckOut(words) : words, 'drawn', line, scope, out);
}

/**
 * A control's tooltip shows while it is pointed at or disabled. Anything else cannot be pointed at, so its own always does.
 * @type {(walk: Walk, box: Box, scope: Scope, out: Item[]) => void}
 */
function addTooltip(walk, box, scope, out) {
  const { element, owner } = scope;
  if (owner && owner.controlType.confidence > SCRIPTED && !element.matches(':is(:hover,:disabled,[aria-disabled=true])[title]')) return;
  const note = scope.style.visibility === 'visible' && tooltipNote(element);
  // It may have named the element's icon already.
  if (note && /** @type {Piece | undefined} */ (out.findLast(item => typeof item === 'object'))?.graphic?.text !== tooltipOf(element)) addAside(walk, `(${note})`, 'note', box, scope, out);
}

/**
 * Tags the links of an image map.
 * @type {(walk: Walk, image: Box, scope: Scope, out: Item[]) => void}
 */
function addAreas(walk, image, scope, out) {
  for (const element of mapOf(scope.element)?.querySelectorAll('area') ?? []) {
    const box = areaBox(element, image), controlType = declaredControlType(element, 'area') ?? inferredControlType(element, null, askHooks(element, ''));
    if (!controlType || walk.controls.has(element) || !hasVisibleSize(intersect(box, scope.clip))) continue;
    /** @type {Control} */
    const control = { element, controlType, box, children: [], texts: [] };
    walk.controls.set(element, control);
    walk.tokens += 4 + tokensForUnlabelled(element);
    out.push(SPACE, { control, box, scope }, { after: control, box, scope });
  }
}

/**
 * Walks a row into which cells reach from above, whose text it repeats, or that skips columns.
 * @type {(walk: Walk, slots: Slot[], row: Box, scope: Scope, out: Item[]) => void}
 */
function walkSpannedRow(walk, slots, row, scope, out) {
  for (const { cell, isGap } of slots) {
    const box = { ...boxOf(cell), top: row.top, bottom: row.bottom };
    if (cell.parentElement === scope.element) walk.element(cell, scope, out);
    else if (hasVisibleSize(intersect(box, scope.clip))) {
      const text = isGap ? '' : oneLine(readableText(cell), MAX_REPEATED_CELL);
      out.push(CELL);
      addAside(walk, text, 'note', box, scope, out);
      addFurtherColumns(walk, cell, !text, box, scope, out);
      out.push(SOFT);
    }
  }
}

/** @type {(walk: Walk, cell: Element, isEmpty: boolean, box: Box, scope: Scope, out: Item[]) => void} */
function addFurtherColumns(walk, cell, isEmpty, box, scope, out) {
  for (const text of scope.lineEnd >= box.top ? furtherColumns(cell, isEmpty) : []) {
    out.push(CELL);
    addAside(walk, text, 'note', box, scope, out);
  }
}

/** @type {(walk: Walk, isEmpty: boolean, box: Box, row: Scope, scope: Scope, out: Item[]) => void} */
function addCellFiller(walk, isEmpty, box, row, scope, out) {
  const filler = cellFiller(scope.element, box, row, isEmpty);
  if (filler && hasVisibleSize(intersect(filler.box, row.clip)) && scope.style.visibility === 'visible') addAside(walk, filler.text, 'note', filler.box, scope, out);
}

/** @type {(walk: Walk, box: Box, grid: Scope, scope: Scope, out: Item[]) => void} */
function addSkippedCells(walk, box, grid, scope, out) {
  const words = skippedCells(scope, grid);
  if (!words) return;
  addAside(walk, words, 'note', box, grid, out);
  out.push(SOFT);
}
