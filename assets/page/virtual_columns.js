// Grids that draw only the columns near their window. Their rows are read once for each window's width, and the cells are
// put together by `aria-rowindex` and `aria-colindex`.

const BODY_CELLS = 'td,[role=cell],[role=gridcell],[role=rowheader]';
/** In pixels: the least room outside the window that may be kept for a column, and the most that may stay empty in it. */
const MIN_COLUMN_ROOM = 100, MAX_COLUMN_GAP = 50;
const MAX_MEASURED_CELLS = 600;

/** Scrollers that had room for more columns, and drew none there. @type {WeakSet<Element>} */
const plainGrids = new WeakSet();

/** Tells whether the row with some number is still the same record. @param {Element} row */
const idOfRow = row => row.getAttribute('row-id') ?? row.getAttribute('data-id');

class WideGrid {
  /**
   * @param {Element} scroller
   * @param {Element | null} table
   */
  constructor(scroller, table) {
    this.scroller = scroller;
    this.table = table;
    this.start = scroller.scrollLeft;
    this.range = scroller.scrollWidth - scroller.clientWidth;
    /** Its `scrollLeft` at the left end. */
    this.least = getComputedStyle(scroller).direction === 'rtl' ? -this.range : 0;
    /** The values of `scrollLeft` that between them show every column, the nearest first. @type {number[]} */
    this.stops = [];
    /** @type {Map<number, string | null>} */
    this.ids = new Map();
    /** Whether the last sweep read all, and the number of the last row that it read at every stop. */
    this.complete = false;
    this.lastRow = Infinity;
  }

  /** Some of the cells that are drawn, with their places within all that scrolls. Those that only keep room are left out. */
  cells() {
    const { scroller } = this, offset = scroller.scrollLeft - this.least - boxOf(scroller).left;
    const all = scroller.querySelectorAll(this.table ? BODY_CELLS : '*');
    return Array.from({ length: Math.min(all.length, MAX_MEASURED_CELLS) }, (_, at) => all[at]).flatMap(element => {
      const { left, right } = boxOf(element), isNumbered = !!element.ariaColIndex && columnSpan(element) === 1;
      const counts = isNumbered || (right - left < scroller.clientWidth - 20 && (element.firstElementChild || element.textContent?.trim()));
      return counts && right > left ? { name: `${Math.round(left)} ${element.ariaColIndex || element.textContent}`, left: left + offset, right: right + offset } : [];
    }).sort((a, b) => a.left - b.left);
  }

  /** The widest stretch with no cell between two places. @type {(from: number, to: number) => {left: number, width: number}} */
  widestGap(from, to) {
    let widest = { left: from, width: 0 }, reached = from;
    for (const { left, right } of [...this.cells(), { left: to, right: to }]) {
      if (Math.min(left, to) - reached > widest.width) widest = { left: reached, width: Math.min(left, to) - reached };
      reached = Math.max(reached, right);
    }
    return widest;
  }

  /**
   * Scrolls, and says whether cells came to fill the window.
   * @param {number} left
   */
  async scrollTo(left, patience = NEXT_ROWS_TIME) {
    const { scroller } = this;
    if (Math.abs(scroller.scrollLeft - left) < 1) return true;
    scroller.scrollTo({ left, behavior: 'instant' });
    const from = scroller.scrollLeft - this.least;
    for (let tries = 0, until = performance.now() + patience; tries < 3 || performance.now() < until; tries++) {
      await nextFrame();
      // Its headings and its last rows may take a frame longer.
      if (this.widestGap(from, from + scroller.clientWidth).width < MAX_COLUMN_GAP) return nextFrame().then(() => true);
    }
    return false;
  }

  /** Whether it draws other columns when it is scrolled to the room that it keeps. If so, this finds the stops. */
  async isVirtual() {
    const { scroller, table, start, range, least } = this, width = scroller.clientWidth, from = start - least;
    const gap = [this.widestGap(0, from), this.widestGap(from + width, range + width)].sort((a, b) => b.width - a.width)[0], before = this.cells();
    if (plainGrids.has(scroller) || gap.width < MIN_COLUMN_ROOM || !before.length) return false;
    if (table?.ariaColCount && rowsOfTable(table).slice(0, 5).every(row => cellsOfRow(row).length === Number(table.ariaColCount))) return false;
    // A tab in the background draws nothing.
    if (document.hidden) return !!table?.ariaColCount;
    await this.scrollTo(least + gap.left + Math.min(gap.width, width) / 2 - width / 2, FIRST_ROWS_TIME);
    const names = new Set(before.map(cell => cell.name)), { true: pinned = [], false: others = [] } = Object.groupBy(this.cells(), cell => `${names.has(cell.name)}`);
    await this.scrollTo(start);
    if (!others.some(cell => cell.left > gap.left - 2 && cell.right < gap.left + gap.width + 2)) return plainGrids.add(scroller), false;
    const taken = [...new Map(pinned.map(cell => [Math.round(cell.left), cell.right - cell.left])).values()].reduce((sum, each) => sum + each, 0);
    const steps = Math.ceil(range / Math.max(width - taken, width / 4));
    if (table && scroller.querySelector(BODY_CELLS)?.ariaColIndex) this.stops = Array.from({ length: steps + 1 }, (_, at) => least + Math.round(at * range / steps));
    this.stops.sort((a, b) => Math.abs(a - start) - Math.abs(b - start));
    return true;
  }

  /** The rows that are drawn, headings included. */
  rows() {
    return this.table ? rowsOfTable(this.table) : [];
  }

  /**
   * A row's number, which is the same at every stop. NaN if it is another record by now, as in a list that sorts itself.
   * @param {Element} row
   */
  numberOf(row) {
    const number = Number(row.ariaRowIndex ?? (this.rows().indexOf(row) + 1)), id = idOfRow(row);
    if (!this.ids.has(number)) this.ids.set(number, id);
    return this.ids.get(number) === id ? number : NaN;
  }

  /**
   * Gives each row to `visit` at each stop, until that returns true or the time is up.
   * @param {VirtualList | undefined} list Its rows, if they too are drawn only near the window.
   * @param {(row: Element, number: number, line?: DrawnRow[]) => boolean} visit
   * @param {number} deadline
   * @param {boolean} sharesTime Whether fewer rows at every stop are better than all rows at a few.
   */
  async sweep(list, visit, deadline, sharesTime) {
    this.complete = true;
    this.lastRow = Infinity;
    for (const [done, left] of this.stops.entries()) {
      let reached = 0, isEnough = false;
      /** @type {(rows: Element[], line?: DrawnRow[]) => boolean} */
      const visitAll = (rows, line) => rows.some(row => {
        const number = this.numberOf(row);
        if (line) reached = Math.max(reached, number || 0);
        this.complete &&= !isNaN(number);
        return !isNaN(number) && (isEnough = visit(row, number, line));
      });
      if (performance.now() > deadline || !await this.scrollTo(left) || visitAll(this.rows().filter(row => row.checkVisibility({ visibilityProperty: true })))) {
        this.complete = false;
        break;
      }
      if (!list) continue;
      // The first stop gets less than its share, since the others must reach as far.
      const now = performance.now(), until = sharesTime ? now + (deadline - now) / (this.stops.length - done + (done ? 0 : 1)) : deadline;
      await list.sweep(line => {
        const rows = line.flatMap(({ element }) => (element.matches(ANY_ROW) ? element : [...element.querySelectorAll(ANY_ROW)]));
        // What lies between the rows has no place among them.
        this.complete &&= rows.length > 0;
        return visitAll(rows, line) || reached >= this.lastRow;
      }, until);
      this.complete &&= list.complete;
      if (!list.complete && reached) this.lastRow = Math.min(this.lastRow, reached);
      if (isEnough && !sharesTime) break;
    }
    await this.scrollTo(this.start);
  }

  /**
   * Takes the list of its rows out of `lists`. Without numbers on those rows it has no stops, and leaves the list there.
   * @param {VirtualList[]} lists
   */
  takeList(lists) {
    const at = lists.findIndex(list => !list.sideways && this.table?.contains(list.holders[0]));
    if (at >= 0 && !lists[at].holders[0].querySelector('[aria-rowindex]')) this.stops = [];
    return at >= 0 && this.stops.length ? lists.splice(at, 1)[0] : undefined;
  }
}

/** @param {Element} element */
const scrollsFarSideways = (element, room = MIN_COLUMN_ROOM) => /auto|scroll/.test(styleOf(element).overflowX) && element.scrollWidth > element.clientWidth + room && !scrollsThePage(element);

/** The grid that a table is, if it scrolls sideways. @param {Element} table */
function wideGridOf(table) {
  const cells = table.querySelectorAll(BODY_CELLS), samples = [0.25, 0.5, 0.75].flatMap(share => cells[Math.floor(Math.min(cells.length, 100) * share)] ?? []);
  // Pinned columns may lie outside the scroller.
  const scroller = samples.map(cell => nearest(cell, scrollsFarSideways)).find(Boolean);
  return scroller && (table.contains(scroller) || table.scrollWidth > scroller.scrollWidth - MIN_COLUMN_ROOM) ? new WideGrid(scroller, table) : null;
}

/**
 * The grids that have shown themselves to leave columns out.
 * @param {PageReader} reader One that has read the page.
 * @param {VirtualList[]} lists
 * @param {number} deadline
 */
async function wideGridsAmong(reader, lists, deadline) {
  const holders = reader.lists.slice(0, 20000), tables = new Set(holders.flatMap(holder => holder.closest(ANY_TABLE) ?? []));
  const grids = [...tables].flatMap(table => wideGridOf(table) ?? []);
  // One that is made of plain elements is known by its rows being virtual too.
  for (const { holders: [holder], sideways } of lists) {
    const scroller = !sideways && !holder.closest(ANY_TABLE) && nearest(holder, scrollsFarSideways);
    if (scroller) grids.push(new WideGrid(scroller, null));
  }
  /** @type {WideGrid[]} */
  const found = [];
  for (const grid of grids) if (performance.now() < deadline && !found.some(other => other.scroller === grid.scroller) && await grid.isVirtual()) found.push(grid);
  return found;
}
