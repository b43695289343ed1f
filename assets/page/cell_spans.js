// Cells that span rows or columns, which must not shift their neighbours under other headings.

/** Stands in each further column that a cell spans. */
const SAME_CELL = '(same)';
const MAX_SPAN = 50, MAX_SPANNED_ROWS = 1000;
const ROW_SPANNING = ':is([rowspan]:not([rowspan="1"]),[aria-rowspan])';

/** @param {Element} cell */
const columnSpan = cell => Math.min(cell instanceof HTMLTableCellElement ? cell.colSpan : Math.max(1, parseInt(cell.ariaColSpan ?? '') || 1), MAX_SPAN);
/** A span of 0 reaches the end of its section. @param {Element} cell */
const rowSpan = cell => (cell instanceof HTMLTableCellElement ? cell.rowSpan || Infinity : parseInt(cell.ariaRowSpan ?? '') || 1);

/** Finds the cells that reach into a row from above. It must not outlive the call that made it. */
class RowSpans {
  constructor() {
    /** How many cells a row of a section has when nothing spans, or -1 if its first row does not tell. */
    this.width = memoize(section => {
      const first = section.firstElementChild;
      return first && !first.querySelector(':scope>:is([colspan],[aria-colspan])') ? first.childElementCount : -1;
    });
    this.hasAny = memoize(section => !!section.querySelector(ROW_SPANNING));
    /** For each row, the cells that go on below it and for how many rows. @type {Map<Element, [Element, number][]>} */
    this.leaving = new Map();
  }

  /**
   * A row's cells with those from above, in the order of their columns. Null if it has none from above.
   * @param {Element} row
   */
  cellsOf(row) {
    const section = row.parentElement;
    if (!section || row.childElementCount === this.width(section) || !this.hasAny(section)) return null;
    const above = [];
    let each = row.previousElementSibling;
    for (; each && !this.leaving.has(each) && above.length < MAX_SPANNED_ROWS; each = each.previousElementSibling) above.push(each);
    let reaching = (each && this.leaving.get(each)) ?? [];
    for (const other of above.reverse()) {
      reaching = [...reaching, ...[...other.querySelectorAll(`:scope>${ROW_SPANNING}`)].map(cell => /** @type {[Element, number]} */ ([cell, rowSpan(cell)]))];
      // A row that is not displayed does not use up a span.
      if (other.checkVisibility()) reaching = reaching.filter(([, rows]) => rows > 1).map(([cell, rows]) => [cell, rows - 1]);
      this.leaving.set(other, reaching);
    }
    const spanning = reaching.map(([cell]) => cell).filter(cell => cell.checkVisibility());
    if (!spanning.length) return null;
    const sign = getComputedStyle(row).direction === 'rtl' ? -1 : 1, left = memoize(cell => boxOf(cell).left);
    return [...spanning, ...row.children].sort((a, b) => sign * (left(a) - left(b)));
  }
}

/**
 * What stands in the further columns of a cell. A cell that is a row by itself needs none.
 * @type {(cell: Element, isEmpty: boolean) => string[]}
 */
function furtherColumns(cell, isEmpty) {
  const count = columnSpan(cell) - 1, isAlone = () => !cell.previousElementSibling && cell.clientWidth > (cell.parentElement?.clientWidth ?? 0) - 12;
  // A large span at the end only means "all the rest".
  return !count || (!cell.nextElementSibling && (count > 12 || isAlone())) ? [] : Array(count).fill(isEmpty ? '' : SAME_CELL);
}
