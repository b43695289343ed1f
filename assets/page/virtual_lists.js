// Lists that draw only the rows near their window. They are read by scrolling through them and back.

const MIN_VIRTUAL_ROWS = 3, MAX_DRAWN_ROWS = 500;
/** How long `read` and `find` may scroll through a frame, in milliseconds. A call to the page may take 10 seconds. */
const EXPLORING_TIME = 5000;
/** How long a list may take to draw the rows that it was scrolled to. One that has drawn some may be loading the next. */
const FIRST_ROWS_TIME = 400, NEXT_ROWS_TIME = 1200;

/** Elements that had room for more rows, and drew none there. @type {WeakSet<Element>} */
const plainLists = new WeakSet();

/** @typedef {{element: Element, top: number, bottom: number, left: number}} DrawnRow Its place is within all that scrolls. */

class VirtualList {
  /**
   * @param {Element} scroller
   * @param {Element[]} holders The parents of its rows. A grid has one for each group of pinned columns.
   */
  constructor(scroller, holders) {
    this.scroller = scroller;
    this.holders = holders;
    /** Whether the last sweep reached the end. */
    this.complete = false;
    /** Whether scrolling has made it draw other rows. */
    this.proven = false;
  }

  /** @returns {DrawnRow[]} */
  rows() {
    const { scroller } = this, offset = scroller.scrollTop - (scroller === document.scrollingElement ? 0 : boxOf(scroller).top);
    if (!this.holders.every(holder => holder.isConnected)) this.holders = virtualListsAmong([...scroller.querySelectorAll(`:has(>:nth-child(${MIN_VIRTUAL_ROWS}))`)])[0]?.holders ?? this.holders;
    return this.holders.flatMap(filledChildren).map(({ element, box }) => ({ element, top: box.top + offset, bottom: box.bottom + offset, left: box.left }))
      .sort((a, b) => Math.round(a.top - b.top) || a.left - b.left);
  }

  /**
   * Scrolls to a height and waits for rows that pass a test. Most lists draw on the scroll event, so it is sent at once.
   * @type {(top: number, test: (rows: DrawnRow[]) => boolean, patience: number) => Promise<DrawnRow[] | null>}
   */
  async rowsAt(top, test, patience) {
    const { scroller } = this;
    scroller.scrollTo({ top, behavior: 'instant' });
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
    const { scroller } = this, start = scroller.scrollTop, height = scroller.clientHeight, drawn = this.rows();
    const seen = new Set(drawn.map(row => row.element.textContent)), reached = drawn[0]?.top ?? 0;
    /** @type {DrawnRow[] | null} */
    let rows = reached < this.room().top + 100 ? drawn : await this.firstRows();
    let end = -Infinity, stopped = false;
    while (rows && !stopped) {
      const fresh = rows.filter(row => (row.top + row.bottom) / 2 > end);
      for (let from = 0, to = 0; from < fresh.length && !stopped; from = to) {
        while (to < fresh.length && fresh[to].top - fresh[from].top < 2) to++;
        // A row that a list keeps for its focus may lie far below the others.
        if (from && fresh[from].top - end > height) break;
        const line = fresh.slice(from, to);
        this.proven ||= line.some(row => !seen.has(row.element.textContent));
        end = Math.max(...line.map(row => row.bottom));
        stopped = visit(line);
      }
      const isAtEnd = end > scroller.scrollHeight - 20 || (this.proven && end < scroller.scrollTop + height - 20 && scroller.scrollTop + height > scroller.scrollHeight - 2);
      if (stopped || isAtEnd) break;
      stopped = performance.now() > deadline;
      const goesOn = (/** @type {DrawnRow[]} */ now) => now.some(row => (row.top + row.bottom) / 2 > end && row.top < end + Math.min(height / 2, 100));
      rows = stopped ? null : await this.rowsAt(end, goesOn, this.proven ? NEXT_ROWS_TIME : FIRST_ROWS_TIME);
      // Rows that did not come, though there is room for many.
      if (!rows && this.proven && this.room().bottom - end > height) stopped = true;
    }
    this.complete = !stopped;
    if (!this.proven && this.complete) for (const holder of this.holders) plainLists.add(holder);
    await this.rowsAt(start, now => now.some(row => Math.abs(row.top - reached) < height), this.proven ? FIRST_ROWS_TIME : 0);
  }

  /** The box that keeps room for all the rows, as heights within all that scrolls. */
  room() {
    const { scroller } = this, space = roomFor(this.holders[0]);
    if (!space || space === scroller) return { top: 0, bottom: scroller.scrollHeight };
    const top = boxOf(space).top + scroller.scrollTop - (scroller === document.scrollingElement ? 0 : boxOf(scroller).top);
    return { top, bottom: top + space.scrollHeight };
  }

  async firstRows() {
    const { top } = this.room();
    return await this.rowsAt(top, rows => rows.length > 0 && rows[0].top < top + 200, FIRST_ROWS_TIME) ?? this.rows();
  }
}

/** The children that show something. The others keep room. @param {Element} holder */
function filledChildren(holder) {
  return [...holder.children].filter(child => child.textContent?.trim() || shadowOf(child)).map(element => ({ element, box: boxOf(element) })).filter(({ box }) => hasVisibleSize(box));
}

/**
 * The holder or near ancestor that is much taller than what it shows.
 * @param {Element} holder
 */
function roomFor(holder) {
  const boxes = filledChildren(holder).map(({ box }) => box);
  let filled = boxes.reduce((sum, box) => sum + box.bottom - box.top, 0);
  filled = Math.min(filled * 1.5, Math.max(...boxes.map(box => box.bottom)) - Math.min(...boxes.map(box => box.top)));
  for (let each = /** @type {Element | null} */ (holder), up = 0; each && up < 5 && boxes.length >= MIN_VIRTUAL_ROWS; each = parentOf(each), up++) {
    if (each.scrollHeight - filled > Math.max(150, filled / 5)) return each;
    const parent = parentOf(each);
    if (!parent || parent.childElementCount > 12 || scrollsAlong(each, 'down')) break;
    for (const { element, box } of filledChildren(parent)) if (element !== each) filled += box.bottom - box.top;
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
  for (const holder of candidates.slice(0, 20000)) {
    if (plainLists.has(holder) || holder.childElementCount > MAX_DRAWN_ROWS || !holder.firstElementChild?.checkVisibility({ contentVisibilityAuto: true }) || holder.scrollHeight < 100) continue;
    const [, second, third] = holder.children;
    if (second?.localName !== third?.localName || lists.some(list => list.holders.some(other => other.contains(holder))) || !roomFor(holder)) continue;
    const page = document.scrollingElement, scroller = panelOf(holder, 'down') ?? (page && scrollsAlong(page, 'down') ? page : null);
    const boxes = filledChildren(holder).map(({ box }) => box), tops = boxes.map(box => box.top), heights = boxes.map(box => box.bottom - box.top);
    if (!scroller || isWheelPanel(scroller) || Math.max(...tops) - Math.min(...tops) < scroller.clientHeight / 2 || Math.max(...heights) > scroller.clientHeight) continue;
    const same = lists.find(list => list.scroller === scroller && list.holders[0].childElementCount === holder.childElementCount && Math.abs(boxOf(list.holders[0]).top - boxOf(holder).top) < 2);
    if (same) same.holders.push(holder);
    else lists.push(new VirtualList(scroller, [holder]));
  }
  return lists;
}
