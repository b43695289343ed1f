// Tables that are only laid out as such, by a grid or by rows of boxes. Nothing marks their cells, so one that is empty
// or spans columns would shift the rest under other headings.

const EMPTY_CELL = '(empty)';
/** A box with one of these is neither empty nor a plain value. */
const MORE_THAN_TEXT = 'svg,img,canvas,video,iframe,button,input,select,textarea,[role]';
const MIN_COLUMNS = 3, MAX_COLUMNS = 30;
/** Anything narrower is a gap or the place of an icon. */
const MIN_CELL_WIDTH = 24;
/** How many rows each way are searched for one that fills a column. */
const NEARBY_ROWS = 12;

/** @type {(a: Box, b: Box) => boolean} */
const shareColumn = (a, b) => Math.abs(a.left - b.left) < 2 && Math.abs(a.right - b.right) < 2;

/**
 * Up to `count` siblings on one side of an element, the nearest first.
 * @type {(element: Element, side: 'previousElementSibling' | 'nextElementSibling', count: number) => Element[]}
 */
function siblingsOf(element, side, count) {
  const found = [];
  for (let each = element[side]; each && found.length < count; each = each[side]) found.push(each);
  return found;
}

/**
 * The words that keep the later cells of a row under their headings, and the box of the next of those.
 * @param {Element} cell
 * @param {Box} box
 * @param {Layer} row Its parent.
 * @param {boolean} isEmpty Whether nothing was read in it.
 * @returns {{text: string, box: Box} | null}
 */
function cellFiller(cell, box, row, isEmpty) {
  if (box.right - box.left < MIN_CELL_WIDTH || box.bottom - box.top > MAX_LINE_HEIGHT) return null;
  if (row.element.childElementCount < MIN_COLUMNS || !cell.nextElementSibling) return null;
  const columns = row.columns ??= tableColumns(row);
  const spanned = columns.filter(column => column.left > box.left + 2 && column.right < box.right + 2).length;
  if (!isEmpty && (!spanned || box.bottom - box.top > ONE_LINE)) return null;
  // At the end of a row it shifts nothing.
  const later = siblingsOf(cell, 'nextElementSibling', MAX_COLUMNS), next = later.find(hasWords), place = next && boxOf(next);
  if (!place || place.left < box.right - 2 || place.top > box.bottom || place.bottom < box.top) return null;
  if (!(columns.some(column => Math.abs(column.left - box.left) < 2) || (isEmpty && isColumnOfRows(cell, row.element)))) return null;
  // The walk may only have put its text off.
  if (isEmpty && cell.textContent?.trim() && readableText(cell)) return null;
  if (cell.matches(`td,th,${MORE_THAN_TEXT}`) || cell.querySelector(MORE_THAN_TEXT)) return null;
  if (isEmpty && (styleOf(cell).backgroundImage !== 'none' || [...cell.querySelectorAll('*')].some(part => isPainted(part, getComputedStyle(part))))) return null;
  return { text: (isEmpty ? Array(spanned + 1).fill(EMPTY_CELL) : Array(spanned).fill(SAME_CELL)).join(' '), box: { ...box, top: place.top, bottom: place.bottom } };
}

/**
 * The words for the columns that a cell of a grid or a flex row skips, as the first day of a month does.
 * @type {(cell: Layer, row: Layer) => string}
 */
function skippedCells({ element, style }, row) {
  const isFlex = displayOf(row) === 'flex', columns = row.columns ??= tableColumns(row);
  if (isFlex && !columns.length) return '';
  const previous = element.previousElementSibling;
  if ((previous && !columns.length) || !(isFlex || +style.gridColumnStart > 1) || style.visibility !== 'visible') return '';
  if (!isFlex && !previous) {
    const isMonth = row.element.children[27] && row.style.gridTemplateColumns.match(/px/g)?.length === 7;
    return isMonth ? Array(+style.gridColumnStart - 1).fill(EMPTY_CELL).join(' ') : '';
  }
  const box = boxOf(element), before = previous && boxOf(previous), from = before && before.bottom > box.top + 2 ? before.right : -Infinity;
  return columns.filter(column => column.left > from - 2 && column.right < box.left + 2).map(() => EMPTY_CELL).join(' ');
}

/** @param {Layer} row */
const tableColumns = row => (displayOf(row) === 'flex' ? fullerRow(row.element) : gridColumns(row));

/**
 * The columns of an earlier flex row that has words in each, if this row has only some of them.
 * @param {Element} row
 * @returns {Box[]}
 */
function fullerRow(row) {
  const own = row.childElementCount;
  if (own < 2 || !areAlike(row, row.previousElementSibling)) return [];
  const full = [row.parentElement?.firstElementChild, ...siblingsOf(row, 'previousElementSibling', NEARBY_ROWS)].find(each => each && each.childElementCount > own && areAlike(row, each));
  if (!full || full.childElementCount > MAX_COLUMNS || row.matches(ANY_ROW)) return [];
  const columns = [...full.children].map(boxOf), isLine = columns.every((box, at) => box.bottom - box.top <= ONE_LINE && (!at || box.left >= columns[at - 1].right - 2));
  return isLine && [...full.children].every(hasWords) && [...row.children].every(cell => (box => columns.some(column => shareColumn(column, box)))(boxOf(cell))) ? columns : [];
}

/**
 * The columns of a grid of several rows, whose first has a short heading for each. The corner may be empty.
 * @param {Layer} layer
 * @returns {Box[]}
 */
function gridColumns(layer) {
  const { element, style } = layer;
  if (!isGrid(displayOf(layer)) || !element.children[MIN_COLUMNS]) return [];
  const count = style.gridTemplateColumns.match(/px/g)?.length ?? 0;
  if (count < MIN_COLUMNS || count > MAX_COLUMNS || !element.children[count]) return [];
  const headings = Array.from({ length: count }, (_, at) => element.children[at]), boxes = headings.map(boxOf);
  const isHeading = (/** @type {Element} */ each, /** @type {number} */ at) => !at || (hasWords(each) && boxes[at].left >= boxes[at - 1].right - 2 && boxes[at].bottom - boxes[at].top <= ONE_LINE);
  return headings.every(isHeading) && !headings[1].matches(ANY_CELL) ? boxes : [];
}

/**
 * Whether another row has the same columns as this one, and text in this cell's.
 * @type {(cell: Element, row: Element) => boolean}
 */
function isColumnOfRows(cell, row) {
  if (row.childElementCount > MAX_COLUMNS) return false;
  const cells = [...row.children], column = cells.indexOf(cell), body = row.parentElement, head = body?.previousElementSibling;
  const others = [body?.firstElementChild, head, head?.lastElementChild, ...siblingsOf(row, 'previousElementSibling', NEARBY_ROWS), ...siblingsOf(row, 'nextElementSibling', NEARBY_ROWS)];
  return column >= 0 && others.some(other => other !== row && other?.childElementCount === cells.length
    && cells.every((each, at) => shareColumn(boxOf(each), boxOf(other.children[at]))) && hasWords(other.children[column]));
}
