// Cells that span rows or columns, which must not shift their neighbours under other headings.

/** Stands in each further column that a cell spans. */
const SAME_CELL = '(same)';
const MAX_SPAN = 50, MAX_SPANNED_ROWS = 1000;
const ROW_SPANNING = ':is([rowspan]:not([rowspan="1"]),[aria-rowspan])';

/** @param {Element} cell */
const columnSpan = cell => Math.min(cell instanceof HTMLTableCellElement ? cell.colSpan : Math.max(1, parseInt(cell.ariaColSpan ?? '') || 1), MAX_SPAN);
/** A span of 0 reaches the end of its section. @param {Element} cell */
const rowSpan = cell => (cell instanceof HTMLTableCellElement ? cell.rowSpan || Infinity : parseInt(cell.ariaRowSpan ?? '') || 1);
/** The column that a cell says it is in, from 0. NaN if it does not say. @param {Element} cell */
const declaredColumn = cell => Math.max(0, parseInt(cell.ariaColIndex ?? '') - 1);

/** A bar in a cell would move the later cells under other headings. @param {string} text */
const withBarsEscaped = text => text.replaceAll('|', '\\|');

/** Whether a row has several cells, in a table that heads its columns. Whatever they hold, it is then a record. @param {Element} row */
function standsUnderHeadings(row) {
  const first = row.childElementCount > 1 && row.closest(ANY_TABLE)?.querySelector(ANY_ROW);
  return !!first && first.clientHeight < MAX_LINE_HEIGHT && !first.querySelector('table') && cellsOfRow(first).filter(isHeaderCell).length > 1;
}

/** @typedef {{cell: Element, isGap?: boolean}} Slot In a gap, `cell` is the heading of a column that the row skips. */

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
    /** The rows of a table's headings that number their columns, the lowest first. */
    this.headings = memoize(table => [...Map.groupBy(table.querySelectorAll('[role=columnheader][aria-colindex]'), cell => cell.parentElement).values()].reverse());
  }

  /**
   * What stands in each column of a row. Null if that is just its own cells.
   * @param {Element} row
   * @returns {Slot[] | null}
   */
  slotsOf(row) {
    return this.cellsOf(row)?.map(cell => ({ cell })) ?? (row instanceof HTMLTableRowElement ? null : this.withGaps(row));
  }

  /**
   * Only columns whose heading is drawn count, since a wide grid leaves the others out of every row.
   * @param {Element} row
   * @returns {Slot[] | null}
   */
  withGaps(row) {
    const table = row.firstElementChild?.ariaColIndex && row.closest(ANY_TABLE);
    if (!table) return null;
    const cells = [...row.children], columns = cells.map(declaredColumn), last = Math.max(...columns);
    const headings = this.headings(table).find(all => columns.every(column => all.some(heading => declaredColumn(heading) === column))) ?? [];
    const gaps = headings.filter(heading => {
      const column = declaredColumn(heading);
      return column < last && !columns.includes(column) && !cells.some((cell, at) => column > columns[at] && column < columns[at] + columnSpan(cell)) && heading.checkVisibility();
    });
    if (!gaps.length) return null;
    return [...cells.map(cell => ({ cell })), ...gaps.map(cell => ({ cell, isGap: true }))].sort((a, b) => declaredColumn(a.cell) - declaredColumn(b.cell));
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
