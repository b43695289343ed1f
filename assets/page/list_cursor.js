// How far a virtual list has been read. One whose rows are not as tall as it assumes draws each somewhere else after every
// scroll, so the place is found again by the rows that were read last.

/** How many of the rows read last are looked for after a scroll. */
const OVERLAP_ROWS = 6;
/** How many rows must agree, where they have both moved and changed some of their words. */
const MIN_CHANGED_OVERLAP = 3;

/** @typedef {{element: Element, top: number, bottom: number}} PlacedRow */

/** @param {Element} row */
const keyOfRow = row => row.ariaRowIndex ?? row.textContent;

/**
 * A row's words by their places in it. A count of seconds is left out, since each row's soon equals what its neighbour's was.
 * @param {Element} row
 */
function wordsOfRow(row) {
  /** @type {Text[]} */
  const texts = [];
  gatherText(row, texts, []);
  return new Map(texts.slice(0, 30).flatMap(({ data }, node) => data.slice(0, 200).replace(/\b\d+ ?(s|secs?|seconds?)\b/g, 's').trim().split(/\s+/)
    .map((word, at) => [`${node} ${at}`, word])));
}

class ListCursor {
  constructor() {
    /** Where the rows so far end, within all that scrolls. */
    this.end = -Infinity;
    /** The rows read last. Their words are taken before the next scroll. @type {{element: Element, key: string | null, words?: Map<string, string>}[]} */
    this.last = [];
    /** Whether the rows read last were missing from those drawn last, and whether they have ever moved. */
    this.isLost = this.hasShifted = false;
    /** The longest scroll that has not yet skipped rows. */
    this.stride = Infinity;
    /** Whether it goes by places alone, since it could not find the rows again, and whether it has read unnumbered ones so. */
    this.isBlind = this.hasReadBlind = false;
    /** Whether the rows' text has ever left their place in doubt. */
    this.hasGuessed = false;
  }

  get mayHaveSkipped() {
    return this.hasReadBlind || ((this.isBlind || this.hasGuessed) && this.hasShifted);
  }

  /** Notes a row as read. @type {(element: Element, bottom: number) => void} */
  pass(element, bottom) {
    this.end = Math.max(this.end, bottom);
    this.hasReadBlind ||= this.isBlind && !element.ariaRowIndex;
    if (this.last.push({ element, key: keyOfRow(element) }) > OVERLAP_ROWS) this.last.shift();
  }

  /**
   * Moves `end` to where the rows read last are drawn now, and says whether what follows it continues them.
   * @param {PlacedRow[]} rows From the top.
   */
  realign(rows) {
    const { last, end } = this;
    this.isLost = false;
    if (this.isBlind || !rows.length) return true;
    // Rows that are all alike have only their places.
    if (last.every(({ key }) => key === last[0].key)) {
      this.hasShifted ||= last.length > 0 && !rows.some(row => Math.abs(row.bottom - end) <= 2 || Math.abs(row.top - end) <= 20);
      return this.hasGuessed = true;
    }
    const keys = rows.map(row => keyOfRow(row.element));
    const same = rows.filter((_, at) => last.slice(-at - 1).reverse().every(({ key }, back) => keys[at - back] === key));
    const [found] = (same.length ? same : this.changedLastRow(rows)).sort((a, b) => Math.abs(a.bottom - end) - Math.abs(b.bottom - end));
    if (!found) return !(this.isLost = true);
    this.end = Math.max(...rows.filter(row => Math.abs(row.top - found.top) < 2).map(row => row.bottom));
    this.hasShifted ||= Math.abs(this.end - end) > 2;
    return true;
  }

  /**
   * The rows that may be the one read last, where a price or a time has changed since. The words that it and the rows
   * before it have kept must tell each of them from all others.
   * @param {PlacedRow[]} rows
   */
  changedLastRow(rows) {
    const words = rows.map(row => wordsOfRow(row.element));
    const scores = rows.map((row, at) => {
      const before = this.last.slice(-at - 1).reverse().map(each => each.words ?? new Map());
      if (row.element.ariaRowIndex || (before.length < MIN_CHANGED_OVERLAP && Math.abs(row.bottom - this.end) > 2)) return 0;
      const kept = [...before[0].keys()].filter(place => before.every((each, back) => each.get(place) === words[at - back].get(place)));
      const names = words.map(each => kept.map(place => each.get(place)).join());
      return before.every((_, back) => names.indexOf(names[at - back]) === names.lastIndexOf(names[at - back])) ? kept.length : 0;
    });
    const most = Math.max(1, ...scores), best = rows.filter((_, at) => scores[at] === most);
    this.hasGuessed ||= best.length > 1;
    return best;
  }

  /**
   * Scrolls on until there are more rows, and says whether any came.
   * @param {number} from How far the list is scrolled.
   * @param {number} height Its window's.
   * @param {(top: number) => Promise<boolean>} drawAt Scrolls, and waits for new rows that `realign` accepts.
   */
  async advance(from, height, drawAt) {
    for (const row of this.last) row.words ??= wordsOfRow(row.element);
    // The rows read last must stay drawn, though a list may not count its heading.
    const farthest = Math.max(from, this.end - Math.min(height / 2, 100));
    for (let top = from; ;) {
      const before = top;
      top = Math.min(top + this.stride, farthest);
      if (await drawAt(top)) return true;
      if (this.isLost) {
        this.isBlind = top - before <= height / 2 + 1;
        this.stride = this.isBlind ? Infinity : Math.max((top - before) / 2, height / 2);
        top = before;
      } else if (top === farthest) return false;
      this.isLost = false;
    }
  }
}
