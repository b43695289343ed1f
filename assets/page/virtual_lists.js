// Lists that draw only the rows near their window. They are read by scrolling through them and back.

const MIN_VIRTUAL_ROWS = 3, MAX_DRAWN_ROWS = 500;
/** How long `read` and `find` may scroll through a frame, in milliseconds. A call to the page may take 10 seconds. */
const EXPLORING_TIME = 5000;
/** How long a list may take to draw the rows that it was scrolled to. One that has drawn some may be loading the next. */
const FIRST_ROWS_TIME = 400, NEXT_ROWS_TIME = 1200;
/** How long a list gets to move the rows that it has, which it may not do at all. */
const REDRAW_TIME = 100;

/** Elements that had room for more rows, and drew none there. @type {WeakSet<Element>} */
const plainLists = new WeakSet();

/** @typedef {{element: Element, top: number, bottom: number, left: number}} DrawnRow Its place is within all that scrolls. */
/** @typedef {{top: number, scrolled: number, key: string | null}} RowPlace Where a row was, with its list scrolled that far. */

/** A sideways list is read as if it were turned to run down. @type {(element: Element, sideways: boolean) => Box} */
function boxAlong(element, sideways) {
  const box = boxOf(element);
  return sideways ? { top: box.left, bottom: box.right, left: box.top, right: box.bottom } : box;
}

/** @type {(element: Element, sideways: boolean) => number} */
const scrollLength = (element, sideways) => (sideways ? element.scrollWidth : element.scrollHeight);

class VirtualList {
  /**
   * @param {Element} scroller
   * @param {Element[]} holders The parents of its rows. A grid has one for each group of pinned columns.
   * @param {boolean} sideways If so, its heights, tops and bottoms are widths, lefts and rights.
   */
  constructor(scroller, holders, sideways) {
    this.scroller = scroller;
    this.holders = holders;
    this.sideways = sideways;
    this.cursor = new ListCursor();
    /** Whether the last sweep reached the end. */
    this.complete = false;
    /** Whether scrolling has made it draw other rows. */
    this.proven = false;
  }

  get scrolled() {
    return this.sideways ? this.scroller.scrollLeft : this.scroller.scrollTop;
  }

  get height() {
    return this.sideways ? this.scroller.clientWidth : this.scroller.clientHeight;
  }

  /** What turns a height in the viewport into one within all that scrolls. */
  get offset() {
    return this.scrolled - (this.scroller === document.scrollingElement ? 0 : boxAlong(this.scroller, this.sideways).top);
  }

  /** @returns {DrawnRow[]} */
  rows() {
    const { scroller, offset, sideways } = this;
    if (!this.holders.every(holder => holder.isConnected)) this.holders = virtualListsAmong([...scroller.querySelectorAll(`:has(>:nth-child(${MIN_VIRTUAL_ROWS}))`)])[0]?.holders ?? this.holders;
    return this.holders.flatMap(holder => filledChildren(holder, sideways)).map(({ element, box }) => ({ element, top: box.top + offset, bottom: box.bottom + offset, left: box.left }))
      .sort((a, b) => Math.round(a.top - b.top) || a.left - b.left);
  }

  /**
   * Scrolls to a height and waits for rows that pass a test. Most lists draw on the scroll event, so it is sent at once.
   * @type {(top: number, test: (rows: DrawnRow[]) => boolean, patience: number) => Promise<DrawnRow[] | null>}
   */
  async rowsAt(top, test, patience) {
    const { scroller } = this;
    scroller.scrollTo({ [this.sideways ? 'left' : 'top']: top, behavior: 'instant' });
    (scroller === document.scrollingElement ? document : scroller).dispatchEvent(new Event('scroll', { bubbles: scroller === document.scrollingElement }));
    for (let tries = 0, until = performance.now() + patience; tries < 6 || performance.now() < until; tries++) {
      await (tries ? nextFrame() : scheduler.postTask(() => {}));
      const rows = this.rows();
      if (test(rows)) return rows;
    }
    return null;
  }

  /**
   * Gives each line of rows to `visit`, from the top, until that returns true or the time is up.
   * @type {(visit: (line: DrawnRow[]) => boolean, deadline: number) => Promise<void>}
   */
  async sweep(visit, deadline) {
    const { scrolled: start, height } = this, drawn = this.rows(), cursor = this.cursor = new ListCursor();
    const seen = new Set(drawn.map(row => row.element.textContent)), reached = drawn[0]?.top ?? 0;
    /** @param {DrawnRow} row */
    const isFresh = row => (row.top + row.bottom) / 2 > cursor.end;
    /** @param {DrawnRow[]} now */
    const goesOn = now => cursor.realign(now) && now.some(row => isFresh(row) && row.top < cursor.end + Math.min(height / 2, 100));
    /** @type {DrawnRow[] | null} */
    let rows = reached < this.room().top + 100 ? drawn : await this.firstRows();
    /** @param {number} top */
    const drawAt = async top => {
      const asked = performance.now(), expectsRows = this.proven && cursor.end < scrollLength(this.scroller, this.sideways) - 10;
      if (asked >= deadline) return false;
      rows = await this.rowsAt(top, now => goesOn(now) || (cursor.isLost && performance.now() > asked + FIRST_ROWS_TIME), expectsRows ? NEXT_ROWS_TIME : this.proven ? 0 : FIRST_ROWS_TIME);
      return !!rows && !cursor.isLost;
    };
    let stopped = false, count = 0;
    while (rows && !stopped) {
      const fresh = rows.filter(isFresh);
      for (let from = 0, to = 0; from < fresh.length && !stopped; from = to) {
        while (to < fresh.length && fresh[to].top - fresh[from].top < 2) to++;
        // A row that a list keeps for its focus may lie far below the others.
        if (from && fresh[from].top - cursor.end > height) break;
        const line = fresh.slice(from, to);
        count += line.length;
        this.proven ||= count > drawn.length || line.some(row => !seen.has(row.element.textContent));
        for (const { element, bottom } of line) cursor.pass(element, bottom);
        stopped = visit(line);
      }
      if (stopped || this.endsAt(cursor.end)) break;
      if (await cursor.advance(this.scrolled, height, drawAt)) continue;
      // The time is up, or rows did not come though there is room for many.
      stopped = performance.now() >= deadline || (this.proven && this.room().bottom - cursor.end > height);
      break;
    }
    this.complete = !stopped && !cursor.mayHaveSkipped;
    if (!this.proven && this.complete) for (const holder of this.holders) plainLists.add(holder);
    await this.rowsAt(start, now => now.some(row => Math.abs(row.top - reached) < height), this.proven ? FIRST_ROWS_TIME : 0);
  }

  /** Whether no row can follow this height. Rows that are taller than a list assumes reach its end too soon. @param {number} end */
  endsAt(end) {
    const whole = scrollLength(this.scroller, this.sideways), windowEnd = this.scrolled + this.height, isScrolledOut = windowEnd > whole - 2;
    return (end > whole - 10 && (isScrolledOut || !this.cursor.hasShifted)) || (this.proven && isScrolledOut && end < windowEnd - 20);
  }

  /**
   * Scrolls back to a row that the last sweep gave, and returns the rows that are drawn, with those of its line.
   * `moves` if any further scroll of the list might take it away.
   * @param {RowPlace} place
   * @param {(row: Element) => boolean} mayBeIt For a row whose text has changed since.
   */
  async returnTo({ top, scrolled, key }, mayBeIt) {
    /** @type {(rows: DrawnRow[], at: number) => DrawnRow[]} */
    const lineAt = (rows, at) => rows.filter(row => Math.abs(row.top - at) < (row.bottom - row.top) / 2);
    if (!this.cursor.hasShifted) {
      const rows = await this.rowsAt(top - this.height / 4, now => lineAt(now, top).length > 0, NEXT_ROWS_TIME);
      if (rows) return { rows, line: lineAt(rows, top), moves: false };
    }
    // It moves as the list scrolls, so it is followed from where it was seen.
    /** @param {number} at */
    const lookAt = async at => {
      await this.rowsAt(at, now => now.some(row => keyOfRow(row.element) === key), FIRST_ROWS_TIME);
      await pause(REDRAW_TIME);
      const rows = this.rows(), same = rows.filter(each => keyOfRow(each.element) === key);
      const [row] = (same.length ? same : rows.filter(each => mayBeIt(each.element))).sort((a, b) => Math.abs(a.top - top) - Math.abs(b.top - top));
      return { rows, line: row ? lineAt(rows, row.top) : [], moves: true };
    };
    let found = await lookAt(scrolled);
    for (let before = -1; found.line.length && this.scrolled > before;) {
      const below = found.line[0].top - (before = this.scrolled);
      if (below < this.height / 2) break;
      found = await lookAt(before + Math.max(this.height / 8, below / 4));
      if (!found.line.length) return lookAt(before);
    }
    return found;
  }

  /** The box that keeps room for all the rows, as heights within all that scrolls. */
  room() {
    const { scroller, sideways } = this, space = roomFor(this.holders[0], sideways);
    if (!space || space === scroller) return { top: 0, bottom: scrollLength(scroller, sideways) };
    const top = boxAlong(space, sideways).top + this.offset;
    return { top, bottom: top + scrollLength(space, sideways) };
  }

  async firstRows() {
    const { top } = this.room();
    return await this.rowsAt(top, rows => rows.length > 0 && rows[0].top < top + 200, FIRST_ROWS_TIME) ?? this.rows();
  }
}

/** The children that show something. The others keep room. @type {(holder: Element, sideways: boolean) => {element: Element, box: Box}[]} */
function filledChildren(holder, sideways) {
  return [...holder.children].filter(child => child.textContent?.trim() || shadowOf(child)).map(element => ({ element, box: boxAlong(element, sideways) })).filter(({ box }) => hasVisibleSize(box));
}

/**
 * The holder or near ancestor that is much taller than what it shows.
 * @param {Element} holder
 * @param {boolean} sideways
 */
function roomFor(holder, sideways) {
  const boxes = filledChildren(holder, sideways).map(({ box }) => box);
  let filled = boxes.reduce((sum, box) => sum + box.bottom - box.top, 0);
  filled = Math.min(filled * 1.5, Math.max(...boxes.map(box => box.bottom)) - Math.min(...boxes.map(box => box.top)));
  // A grid that counts more rows than it has drawn may lack only one.
  const counted = !sideways && holder.firstElementChild?.ariaRowIndex && holder.closest('[aria-rowcount]');
  const lacksRows = counted && Number(counted.ariaRowCount) > new Set(rowsOfTable(counted).map(row => row.ariaRowIndex)).size;
  for (let each = /** @type {Element | null} */ (holder), up = 0; each && up < 5 && boxes.length >= MIN_VIRTUAL_ROWS; each = parentOf(each), up++) {
    if (scrollLength(each, sideways) - filled > (lacksRows ? 15 : Math.max(150, filled / 5))) return each;
    const parent = parentOf(each);
    if (!parent || parent.childElementCount > 12 || scrollsAlong(each, sideways ? 'right' : 'down')) break;
    for (const { element, box } of filledChildren(parent, sideways)) if (element !== each) filled += box.bottom - box.top;
  }
  return null;
}

/**
 * The lists that may be virtual: their rows fill the window, and there is room for more.
 * @param {Element[]} candidates In the order of the document.
 */
function virtualListsAmong(candidates) {
  /** @type {VirtualList[]} */
  const lists = [];
  const scrollsSideways = memoize(each => scrollsFarSideways(each, 150) && styleOf(each).direction === 'ltr');
  for (const holder of candidates.slice(0, 20000)) {
    if (plainLists.has(holder) || holder.childElementCount > MAX_DRAWN_ROWS || !holder.firstElementChild?.checkVisibility({ contentVisibilityAuto: true })) continue;
    const [, second, third] = holder.children;
    if (second?.localName !== third?.localName) continue;
    const list = downwardListIn(holder) ?? sidewaysListIn(holder, scrollsSideways);
    // A panel inside what only looks like a list still scrolls by itself.
    if (!list || lists.some(other => other.scroller === list.scroller && other.holders.some(each => each.contains(holder)))) continue;
    const boxes = filledChildren(holder, list.sideways).map(({ box }) => box), tops = boxes.map(box => box.top), heights = boxes.map(box => box.bottom - box.top);
    if (isWheelPanel(list.scroller) || Math.max(...tops) - Math.min(...tops) < list.height / 2 || Math.max(...heights) > list.height) continue;
    const same = lists.find(({ scroller, sideways, holders: [first] }) => scroller === list.scroller && !sideways && !list.sideways
      && first.childElementCount === holder.childElementCount && Math.abs(boxOf(first).top - boxOf(holder).top) < 2);
    if (same) same.holders.push(holder);
    else lists.push(list);
  }
  // Several that scroll sideways together are the rows of a grid.
  const sideways = Map.groupBy(lists.filter(list => list.sideways), list => list.scroller);
  return lists.filter(list => !list.sideways || sideways.get(list.scroller)?.length === 1);
}

/** @param {Element} holder */
function downwardListIn(holder) {
  if (holder.scrollHeight < 100 || !roomFor(holder, false)) return null;
  const page = document.scrollingElement, scroller = panelOf(holder, 'down') ?? (page && scrollsAlong(page, 'down') ? page : null);
  const list = scroller && new VirtualList(scroller, [holder], false);
  return list && new Set(filledChildren(holder, false).map(({ box }) => box.top)).size > 1 ? list : null;
}

/** @type {(holder: Element, scrollsSideways: (element: Element) => boolean) => VirtualList | null} */
function sidewaysListIn(holder, scrollsSideways) {
  const parent = parentOf(holder), scroller = [holder, parent, parent && parentOf(parent)].find(each => each && scrollsSideways(each));
  return scroller && holder.localName !== 'tr' && holder.role !== 'row' && roomFor(holder, true) ? new VirtualList(scroller, [holder], true) : null;
}
