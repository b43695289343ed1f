// A script's `table()`: the rows of an HTML table or an ARIA grid, with a virtual list scrolled to its end.

const TABLE_TAGS = 'table,[role=table],[role=grid],[role=treegrid]';
const ARIA_CELLS = '[role=cell],[role=gridcell],[role=columnheader],[role=rowheader]';
const SORT_MARKS = /[▲▼△▽▴▾▵▿↑↓↕⇅⇵⬆⬇⌃⌄\ue000-\uf8ff]\ufe0f?|\b(arrow_[a-z_]+|unfold_more)\b/g;
const MAX_TABLE_ROWS = 200000, MAX_TABLE_COLUMNS = 1000;
/** How many milliseconds one call reads for. The browser then asks for more. */
const TABLE_SLICE = 1000;
/** How many milliseconds a virtual list gets to draw the rows that were scrolled to. */
const MAX_DRAW_TIME = 3000;

/** @typedef {string | {text: string, href: string}} TableCell */
/** @typedef {Problem | {rows: TableCell[][], end?: {header: string[][], footer: TableCell[][]}}} TableSlice */

/** @param {Element} table */
const rowsOfTable = table => (table instanceof HTMLTableElement ? [...table.rows]
  : [...table.querySelectorAll('[role=row],tr')].filter(row => row.parentElement?.closest('[role=table],[role=grid],[role=treegrid]') === table));

/** @param {Element} row */
const cellsOfRow = row => (row instanceof HTMLTableRowElement ? [...row.cells]
  : [...row.querySelectorAll(ARIA_CELLS)].filter(cell => cell.parentElement?.closest('[role=row]') === row));

/** How likely a table is to be the one that a page is about. @param {Element} table */
function tableSize(table) {
  const rows = rowsOfTable(table), sample = rows.slice(0, 10), columns = Math.max(0, ...sample.map(row => cellsOfRow(row).length));
  const hasHeader = sample.some(row => cellsOfRow(row).some(isHeaderCell)), laysOut = table.matches('[role=presentation],[role=none]') || !!table.querySelector('td table');
  return Math.max(rows.length, Number(table.ariaRowCount) || 0) * columns * (hasHeader ? 3 : 1) * (laysOut ? 0.1 : 1) * (table.closest('nav,aside') ? 0.01 : 1)
    * Math.min(1, table.clientWidth / innerWidth + 0.1);
}

/** @type {(scope: Element | null, index: PageIndex) => Element | undefined} */
const mainTableIn = (scope, index) => index.all(scope, TABLE_TAGS).filter(index.isShown)
  .map(table => ({ table, size: tableSize(table) })).sort((a, b) => b.size - a.size)[0]?.table;

/** The table that an element is, is a part of, or holds. @type {(element: Element, index: PageIndex) => Element | null | undefined} */
const tableAt = (element, index) => (element.matches(`${TABLE_TAGS},tr,tbody,[role=row]`) ? null : mainTableIn(element, index)) ?? element.closest(TABLE_TAGS);

/** @param {Element} cell */
const isHeaderCell = cell => (cell.localName === 'th' ? !/^row/.test(cell.getAttribute('scope') ?? '') : cell.role === 'columnheader');

/** One heading before cells that are empty is their row's. @param {Element[]} cells */
const headsColumns = cells => cells.every(cell => isHeaderCell(cell) || !cell.hasChildNodes()) && cells.slice(cells.length > 1 ? 1 : 0).some(isHeaderCell);

/** @type {(cell: Element, name: 'col' | 'row') => number} */
function spanOfCell(cell, name) {
  const span = cell.getAttribute(`${name}span`) ?? cell.getAttribute(`aria-${name}span`);
  return span === null ? 1 : span === '0' && name === 'row' ? Infinity : Math.max(1, parseInt(span) || 1);
}

/** An empty row may only keep room for those that are not drawn, and a header stays while the others scroll. @param {Element} row */
function isDataRow(row) {
  if (row.closest('thead') || row.querySelector('[role=columnheader]')) return false;
  return !!row.textContent?.trim() || cellsOfRow(row).some(cell => cell.firstElementChild);
}

/** @param {Element} element */
const sticksToBottom = element => (({ position, top, bottom }) => position === 'sticky' && top === 'auto' && bottom !== 'auto')(getComputedStyle(element));

class TableReader {
  /** @param {Element} table */
  constructor(table) {
    this.table = table;
    this.index = PageIndex.current(-1, null);
    /** @type {string[][]} */
    this.header = [];
    /** @type {TableCell[][]} */
    this.footer = [];
    /** The rows to read next. A grid with pinned columns draws one row as several elements. @type {Element[][]} */
    this.waiting = [];
    /** Cells that reach down into later rows, by column. @type {({cell: TableCell, rows: number} | undefined)[]} */
    this.spans = [];
    /** @type {Element | null} */
    this.group = null;
    /** What each element held when it was read, since a virtual list uses them again. @type {WeakMap<Element, string | null>} */
    this.known = new WeakMap();
    /** @type {Set<string | null>} */
    this.knownIndexes = new Set();
    /** @type {Layer | null} */
    this.layer = null;
    this.count = 0;
    this.isVirtual = false;
    this.cursor = new ListCursor();
    /** Whether the rows that are drawn were passed over, since they may not continue those so far. */
    this.isPending = false;
    // The first and the last rows may be pinned outside what scrolls.
    const rows = rowsOfTable(table), row = rows.slice(0, Math.ceil((rows.length + 1) / 2)).findLast(this.index.isShown) ?? rows.findLast(this.index.isShown) ?? table;
    this.scroller = panelOf(row, 'down') ?? document.scrollingElement ?? document.documentElement;
    this.startedAt = this.scroller.scrollTop;
    this.isStickyGroup = memoize(group => nearest(group, each => each === table || sticksToBottom(each)) !== table);
    /** Is told the element of each row that is returned. @type {((row: Element) => void) | null} */
    this.onRow = null;
  }

  /** Scrolls to a table's first row. @param {Element} table */
  static async open(table) {
    const reader = new TableReader(table), above = boxOf(table).top - reader.windowTop;
    await reader.scrollTo(table.contains(reader.scroller) && reader.scroller !== document.scrollingElement ? 0 : reader.startedAt + Math.min(0, above));
    reader.collect();
    return reader;
  }

  /** Where the scroller's window begins in the viewport. */
  get windowTop() {
    return this.scroller === document.scrollingElement ? 0 : boxOf(this.scroller).top;
  }

  /** Says whether it moved. @param {number} top */
  async scrollTo(top) {
    const before = this.scroller.scrollTop;
    this.scroller.scrollTo({ top, behavior: 'instant' });
    if (this.scroller.scrollTop === before) return false;
    begin();
    // On a busy machine the page hears of the scroll only several frames later.
    await Promise.race([new Promise(resolve => addEventListener('scroll', resolve, { capture: true, once: true })), pause(MAX_DRAW_TIME / 4)]);
    await nextFrame();
    if (askHooks(performance, 'busy')) await settle({ max: MAX_DRAW_TIME / 2 });
    return true;
  }

  get hasRows() {
    return this.cursor.last.length > 0;
  }

  /** Whether a row stays below the others while they scroll, as one of totals does. @param {Element} row */
  isFooter(row) {
    const { table, scroller } = this, group = row.parentElement;
    if (!group || !table.contains(group)) return false;
    if (group.localName === 'tfoot' || this.isStickyGroup(group) || (!row.nextElementSibling && sticksToBottom(row))) return true;
    if (scroller.contains(row) || !table.contains(scroller) || boxOf(row).top < boxOf(scroller).bottom - 2) return false;
    // Pinned columns lie outside the scroller too, and draw the same rows as it does.
    return !rowsOfTable(table).some(other => scroller.contains(other) && (row.ariaRowIndex ? other.ariaRowIndex === row.ariaRowIndex : Math.abs(boxOf(other).top - boxOf(row).top) < 2));
  }

  /** The rows of data that are drawn, from the top, with their places in the scroller's content. @param {number} offset */
  bodyRows(offset) {
    const rows = rowsOfTable(this.table);
    // No virtual list draws so many, and measuring them all again would take long.
    if (rows.length > 4 * MAX_DRAWN_ROWS) return [];
    return rows.filter(row => isDataRow(row) && !this.isFooter(row) && !row.matches('[aria-busy=true]') && this.index.isShown(row))
      .map(element => (({ top, bottom }) => ({ element, top: top + offset, bottom: bottom + offset }))(boxOf(element))).sort((a, b) => Math.round(a.top - b.top));
  }

  /** Queues the rows that are drawn and have not been read, and says whether there were any. */
  collect() {
    // An index lasts until the page changes.
    if (pageIndex !== this.index) this.index = PageIndex.current(-1, null);
    else if (this.hasRows && !this.isPending) return false;
    const { cursor } = this, offset = this.scroller.scrollTop - this.windowTop;
    this.isPending = this.hasRows && !cursor.realign(this.bodyRows(offset));
    if (this.isPending) return false;
    const before = cursor.end;
    const fresh = rowsOfTable(this.table).filter(row => (row.ariaRowIndex ? !this.knownIndexes.has(row.ariaRowIndex) : this.known.get(row) !== row.textContent))
      .map(row => ({ row, box: boxOf(row), isFixed: !!row.closest('thead') || this.isFooter(row) }))
      .filter(({ row, box, isFixed }) => !row.matches('[aria-busy=true],:empty') && this.index.isShown(row) && (row.ariaRowIndex || isFixed || middleOf(box).y + offset > before));
    if (fresh.every(({ row }) => row.ariaRowIndex)) fresh.sort((a, b) => Number(a.row.ariaRowIndex) - Number(b.row.ariaRowIndex));
    else if (!(this.table instanceof HTMLTableElement)) fresh.sort((a, b) => Math.round(a.box.top - b.box.top));
    for (const { row, box, isFixed } of fresh) {
      this.known.set(row, row.textContent);
      this.knownIndexes.add(row.ariaRowIndex);
      if (!isFixed && isDataRow(row) && box.bottom + offset > cursor.end - 2) cursor.pass(row, box.bottom + offset);
    }
    this.waiting = [...Map.groupBy(fresh.map(({ row }) => row), row => row.ariaRowIndex ?? row).values()].reverse();
    return fresh.length > 0;
  }

  /** Whether the table keeps more than a window's room below the rows so far, as a virtual list does. */
  get hasRoomLeft() {
    const { table, scroller } = this, holdsScroller = table.contains(scroller);
    const end = holdsScroller ? scroller.scrollHeight : boxOf(table).bottom + scroller.scrollTop - this.windowTop;
    return end - this.cursor.end > Math.min(scroller.clientHeight, innerHeight);
  }

  /** Scrolls to where the rows so far end, and says whether that brought more. */
  async scrollOn() {
    const found = this.hasRows && await this.cursor.advance(this.scroller.scrollTop, Math.min(this.scroller.clientHeight, innerHeight), top => this.collectAt(top));
    this.isVirtual ||= found;
    return found;
  }

  /** Scrolls, and says whether more rows came. @param {number} top */
  async collectAt(top) {
    const until = performance.now() + MAX_DRAW_TIME;
    if (!await this.scrollTo(top)) return this.isPending && this.collect();
    let found = this.collect();
    for (let isFirst = true; !found && (isFirst || (this.hasRoomLeft && !this.cursor.isLost && performance.now() < until)); isFirst = false) {
      await settle({ max: MAX_DRAW_TIME / 2 });
      found = this.collect();
    }
    return found;
  }

  /** The layer of a cell's parent, which the next cell most likely shares, as the next row does the one around that. @param {Element} element */
  layerFor(element) {
    if (this.layer?.element === element) return this.layer;
    const outer = this.layer?.outer;
    return this.layer = outer && outer.element === element.parentElement ? { element, style: getComputedStyle(element), outer } : layerOf(element);
  }

  /** @type {(cell: Element) => TableCell} */
  readCell(cell) {
    const parent = this.index.parent(cell), text = parent && !this.index.isGone(parent) ? readableText(cell, this.layerFor(parent)) : '';
    if (!cell.firstElementChild) return text;
    const link = [...cell.querySelectorAll('a[href]')].find(this.index.isShown);
    const fields = text ? [] : [...cell.querySelectorAll('input,select,textarea')].filter(this.index.isShown);
    const marks = [...cell.querySelectorAll('[aria-checked]:not(input)')].filter(box => this.index.isShown(box) && !box.querySelector('input')).map(checkMark);
    const words = marks.length ? [...marks, text].join(' ').trim() : text || fields.map(field => (isToggle(field) ? (field.checked ? '[x]' : '[ ]') : field instanceof HTMLSelectElement
      ? [...field.selectedOptions].map(option => option.label).join(', ') : valueOf(field) ?? '')).join(' ') || iconNames(cell, this.index);
    return link instanceof HTMLAnchorElement ? { text: words, href: link.href } : words;
  }

  /** @param {Element} cell */
  readHeader(cell) {
    let text = readableText(cell);
    // What a column's filter is set to is no part of its name.
    for (const value of [...cell.querySelectorAll('input,select')].map(field => singleSpaced(fieldText(field)))) {
      const at = text.lastIndexOf(value);
      if (at >= 0) text = text.slice(0, at) + text.slice(at + value.length);
    }
    // Such as the number that says which column is sorted by first.
    for (const mark of cell.querySelectorAll('[class*=sort i],[title*=sort i],[aria-label*=sort i]')) {
      const own = readableText(mark);
      if (own && own !== text && !/\p{L}/u.test(own)) text = text.startsWith(own) ? text.slice(own.length) : text.endsWith(own) ? text.slice(0, -own.length) : text;
    }
    return singleSpaced(text.replace(SORT_MARKS, '')) || iconNames(cell, this.index);
  }

  /**
   * Sets a row's cells in their columns, each repeated over those that it spans.
   * @type {(cells: Element[], read: (cell: Element) => TableCell) => TableCell[]}
   */
  place(cells, read) {
    /** @type {(TableCell | undefined)[]} */
    const row = this.spans.map(span => (span && span.rows-- > 0 ? span.cell : undefined));
    let column = 0;
    for (const element of cells) {
      const cell = read(element), rows = spanOfCell(element, 'row') - 1;
      if (!cell && getComputedStyle(element).display === 'none') continue;
      if (element.ariaColIndex) column = declaredColumn(element) || 0;
      else while (row[column] !== undefined) column++;
      for (const end = Math.min(column + spanOfCell(element, 'col'), MAX_TABLE_COLUMNS); column < end; column++) {
        row[column] = cell;
        if (rows) this.spans[column] = { cell, rows };
      }
    }
    return Array.from(row.slice(0, row.findLastIndex(cell => cell !== undefined) + 1), cell => cell ?? '');
  }

  /** The cells of a row of data, or null for any other row. @param {Element[]} parts */
  readRow(parts) {
    const cells = parts.flatMap(cellsOfRow), group = parts[0].parentElement;
    if (group !== this.group && group?.matches('thead,tbody,tfoot')) this.spans = [];
    this.group = group;
    const isHead = group?.localName === 'thead', isHeader = isHead || headsColumns(cells);
    // Once the columns have their names, a lone heading is that of a group of rows.
    const isGroup = !isHead && cells.length === 1 && this.header.some(names => new Set(names).size > 1);
    if (isHeader && !this.count && !isGroup) {
      this.header.push(/** @type {string[]} */ (this.place(cells, cell => this.readHeader(cell))));
      return null;
    }
    // A long table may repeat its header.
    if (isHeader && cells.length > 1 && cells.every(cell => this.header.some(names => names.includes(this.readHeader(cell))))) return null;
    const row = this.place(cells, cell => this.readCell(cell));
    if (row.every(cell => !cell)) return null;
    if (this.isFooter(parts[0])) return this.footer.push(row), null;
    this.count++;
    this.onRow?.(parts[0]);
    return row;
  }

  /** @returns {Promise<TableSlice>} */
  async readSlice() {
    const rows = [], until = performance.now() + TABLE_SLICE;
    while (performance.now() < until) {
      if (!this.table.isConnected) return { problem: 'the table was replaced while it was read' };
      if (this.count > MAX_TABLE_ROWS) return { problem: `it has more than ${MAX_TABLE_ROWS} rows` };
      const parts = this.waiting.pop(), row = parts && this.readRow(parts);
      if (row) rows.push(row);
      if (parts || await this.scrollOn()) continue;
      if (this.isVirtual && this.hasRoomLeft) return { problem: `it drew no more rows after ${this.count}, although it has room for more` };
      if (this.isVirtual && this.cursor.mayHaveSkipped) return { problem: 'its rows move and change as it scrolls, so some may have been missed' };
      await this.scrollTo(this.startedAt);
      end();
      return { rows, end: { header: this.header, footer: this.footer } };
    }
    return { rows };
  }
}

/** Reads a grid that draws only the columns near its window: all its rows once at each stop. */
class WideTableReader {
  /**
   * @param {Element} table
   * @param {WideGrid} grid
   */
  constructor(table, grid) {
    this.table = table;
    this.grid = grid;
    this.stops = [...grid.stops];
    /** @type {TableReader | null} */
    this.reader = null;
    /** @type {Map<number, TableCell[]>} */
    this.rows = new Map();
    /** @type {{header: string[][], footer: TableCell[][]}} */
    this.end = { header: [], footer: [] };
  }

  /** @returns {Promise<TableSlice>} */
  async readSlice() {
    const { grid, rows, end: whole } = this, unnumbered = { problem: 'it draws only the columns near its window, and does not number its cells. Scroll it sideways and read each part with locators' };
    if (!grid.stops.length) return unnumbered;
    if (!this.reader && !await grid.scrollTo(this.stops.shift() ?? 0)) return { problem: 'it drew no more columns, although it has room for more' };
    const reader = this.reader ??= await TableReader.open(this.table), numbers = /** @type {number[]} */ ([]);
    let isNumbered = true;
    reader.onRow = row => (numbers.push(grid.numberOf(row)), isNumbered &&= !!row.ariaRowIndex);
    const slice = await reader.readSlice();
    if ('problem' in slice) return slice;
    if (reader.isVirtual && !isNumbered) return unnumbered;
    if (numbers.some(isNaN)) return { problem: 'its rows changed places while its columns were read' };
    slice.rows.forEach((row, at) => rows.set(numbers[at], joinCells(rows.get(numbers[at]), row)));
    if (!slice.end) return { rows: [] };
    slice.end.header.forEach((row, at) => { whole.header[at] = joinCells(whole.header[at], row); });
    slice.end.footer.forEach((row, at) => { whole.footer[at] = joinCells(whole.footer[at], row); });
    this.reader = null;
    if (this.stops.length) return { rows: [] };
    await grid.scrollTo(grid.start);
    return { rows: [...rows].sort(([a], [b]) => a - b).map(([, row]) => row), end: whole };
  }
}

/** @type {<T extends TableCell>(known: T[] | undefined, more: T[]) => T[]} */
const joinCells = (known = [], more) => Array.from({ length: Math.max(known.length, more.length) }, (_, at) => known[at] || (more[at] ?? known[at]));

/** @type {TableReader | WideTableReader | null} */
let tableReader = null;

/** @param {{number: number, first: boolean}} query */
async function readTable({ number, first }) {
  const table = elementOf(number);
  if (!table) return REMOVED;
  if (first || !tableReader) {
    const grid = wideGridOf(table);
    tableReader = grid && await grid.isVirtual() ? new WideTableReader(table, grid) : await TableReader.open(table);
  }
  return tableReader.readSlice();
}

expose({ readTable });
