// Searches a frame's whole text, and brings a match into view.

const MAX_MATCHES = 500, MAX_SEARCHED = 2e7;
/** Past this many nodes or milliseconds the rest of a page is searched as bare text, and only the matches are checked for being visible. */
const MAX_STYLED_NODES = 30000, MAX_STYLED_TIME = 2000;
/** A page with more elements is searched as bare text from its start. */
const MAX_STYLED_PAGE = 200000;
/** Once a virtual list has given the match that was asked for, it is searched this many milliseconds longer, to count the rest. */
const COUNTING_TIME = 1000;
const CLOSED_SECTION = 'details:not([open]),[hidden=until-found]';

/**
 * @typedef {object} Match
 * @property {Text | Element} source
 * @property {number} at Where it begins in the source's part of the text.
 * @property {() => string} sample
 * @property {string[]} around
 * @property {{list: VirtualList, place: RowPlace, index: number}} [row] The row that holds it, and which of the row's matches it is.
 * @property {{grid: WideGrid, left: number, row: number, column: number, index: number}} [cell] The same for a grid's cell, which shows when that is scrolled to `left`.
 */

/** The last search's matches. @type {Match[]} */
let matches = [];
let matchPattern = /$^/g;
/** What holds the match that was shown last. @type {Element | null} */
let shownMatch = null;

/**
 * All text nodes under `root`, shadow roots included, and the frames among them.
 * @type {(root: Node, texts: Text[], frames: Element[]) => void}
 */
function gatherText(root, texts, frames) {
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT | NodeFilter.SHOW_ELEMENT);
  for (let node; (node = walker.nextNode());) {
    if (node instanceof Text) texts.push(node);
    else if (node instanceof Element && isFrame(node, node.localName)) frames.push(node);
    else {
      const shadow = shadowOf(/** @type {Element} */ (node));
      if (shadow) gatherText(shadow, texts, frames);
    }
  }
}

/** Keeps the text as parts that know where they came from. */
class SearchReader extends PageReader {
  constructor() {
    super();
    /** @type {string[]} */
    this.parts = [];
    /** @type {(Text | Element)[]} */
    this.sources = [];
    this.styledUntil = performance.now() + MAX_STYLED_TIME;
    this.isBare = !!document.getElementsByTagName('*').item(MAX_STYLED_PAGE);
  }

  get full() {
    return this.length >= MAX_SEARCHED;
  }

  get room() {
    return Math.max(0, MAX_SEARCHED - this.length);
  }

  /** @type {(text: string, source: Text | Element) => string} */
  emit(text, source) {
    if (text.startsWith(GLUE)) while (this.parts.at(-1)?.trim() === '') this.sources.length = --this.parts.length;
    if (text && text !== GLUE) this.sources[this.parts.push(text.startsWith(GLUE) ? text.slice(1) : text) - 1] = source;
    this.length += text.length;
    return '';
  }

  /** A match in a closed section counts, and is checked by itself. */
  isFolded() {
    return false;
  }

  /** @param {string} text */
  marked(text) {
    return text;
  }

  /** @type {(element: Element, outer: Layer | null, depth: number) => string} */
  element(element, outer, depth) {
    const isClosed = () => element.matches('details:not([open])>:not(summary),[hidden=until-found]');
    this.isBare ||= this.nodes > MAX_STYLED_NODES || (this.nodes > 1000 && performance.now() > this.styledUntil);
    return this.isBare || depth >= MAX_DEPTH || isClosed() ? this.bare(element) : super.element(element, outer, depth);
  }

  /** @param {Element} element */
  bare(element) {
    /** @type {Text[]} */
    const nodes = [];
    /** @type {Element[]} */
    const frames = isFrame(element, element.localName) ? [element] : [];
    for (const root of [shadowOf(element), element]) if (root) gatherText(root, nodes, frames);
    for (const node of nodes) this.emit(node.substringData(0, this.room), node);
    for (const frame of frames) if (!isInHidden(frame)) this.frame(frame);
    return '';
  }

  /** @param {Element} field */
  field(field) {
    if (!(field instanceof HTMLSelectElement)) return this.insert(` ${fieldText(field) || (field.getAttribute('placeholder') ?? '')} `, field);
    return this.insert(` (options: ${optionsOf(field, MAX_LISTED)}) `, field);
  }

  /** A control with no text is found by its name. @type {(layer: Layer, depth: number) => string} */
  content(layer, depth) {
    const { element, style } = layer, isNamed = element.hasAttribute('aria-label') && element.matches(CONTROL_SELECTOR) && !hasWords(element);
    if (!isNamed || style.visibility !== 'visible' || !hasVisibleSize(boxOf(element))) return super.content(layer, depth);
    return this.insert(` ${accessibleName(element)} `, element);
  }

  /**
   * @param {RegExp} pattern
   * @param {number} margin How much of the text around each match comes with it.
   */
  matches(pattern, margin) {
    const { parts, sources } = this, whole = parts.join(''), starts = new Uint32Array(parts.length);
    for (let index = 1; index < parts.length; index++) starts[index] = starts[index - 1] + parts[index - 1].length;
    /** @type {Match[]} */
    const found = [];
    let tried = 0;
    for (const { 0: text, index: at } of whole.matchAll(pattern)) {
      if (found.length === MAX_MATCHES || ++tried > MAX_MATCHES * 10) break;
      const index = binarySearch(0, parts.length, each => starts[each] > at) - 1, source = sources[index], end = at + text.length;
      const isClosed = source instanceof Text && !isReadable(source);
      if (source instanceof Text ? isClosed && !closedSection(source)?.checkVisibility() : isOffPage(source, boxOf(source))) continue;
      const sample = () => (isClosed ? '(in a closed section)' : this.sample(index, at - starts[index], text.length));
      found.push({ source, at: at - starts[index], sample, around: [whole.substring(at - margin, at), text, whole.slice(end, end + margin)] });
    }
    return found;
  }

  /**
   * A match with the readable words around it, as far as its line goes.
   * @type {(index: number, at: number, length: number) => string}
   */
  sample(index, at, length) {
    const { parts, sources } = this;
    /** @param {number} step */
    const beyond = step => {
      const taken = [];
      for (let each = index + step; taken.length < 20 && parts[each] !== undefined; each += step) {
        const source = sources[each];
        if (source instanceof Element ? parts[each] === '\n' : this.isBare && blockOf(source) !== blockOf(sources[index])) break;
        taken.push(source instanceof Element || !parts[each].trim() || isReadable(source) ? parts[each].slice(step < 0 ? -120 : 0, step < 0 ? undefined : 120) : '');
      }
      return (step > 0 ? taken : taken.reverse()).join('');
    };
    const before = (beyond(-1) + parts[index].slice(0, at)).slice(-40).replace(/^\S{0,15}\s(?=.{20})/s, '');
    return oneLine(before + parts[index].slice(at, at + length + 120) + beyond(1).slice(0, 120), 150);
  }
}

/** @param {Node} node */
const blockOf = node => nearest(parentOf(node), each => getComputedStyle(each).display !== 'inline');

/** @param {Text | Element} node */
function closedSection(node) {
  const parent = node.parentElement, summary = parent?.closest('summary');
  return (summary ? summary.parentElement?.parentElement : parent)?.closest(CLOSED_SECTION);
}

/** @param {Element[]} elements */
function readForSearch(elements) {
  const reader = new SearchReader();
  for (const element of elements) reader.element(element, layerOf(element).outer, 0);
  return reader;
}

/** Matches text in any letter case and spacing, with or without the marks that the page text adds. @param {string} text */
function searchPattern(text) {
  const words = (text.replaceAll('~~', '').replaceAll('\\|', '|').trim() || text.trim()).split(/\s+/).map((word, index) => (word === '|' && index ? '\\|?'
    : word.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&').replace(/['’]/g, "['’]").replace(/(?<=\p{L})(?=\d)/gu, '\\^?')));
  return new RegExp(words.join('\\s*'), 'gi');
}

/**
 * Finds text across elements. As in a browser's own search, a closed `<details>` counts.
 * @param {{text: string, margin: number, wanted: number}} query With a `margin`, each match comes with that much of the
 *   text around it. What appears only on scrolling is searched until there are `wanted` matches, so not at all for 0.
 */
async function search({ text, margin, wanted }) {
  const pattern = matchPattern = searchPattern(text), body = document.body ?? document.documentElement, deadline = performance.now() + EXPLORING_TIME;
  const scrolls = wanted > 0 && !document.hidden;
  let reader = readForSearch([body]), complete = true;
  matches = reader.matches(pattern, margin);
  const hidden = scrolls ? reader.mayFadeIn() : [];
  // Drawn words and values are in no element's own text, so if nothing else has it, all are looked at.
  const likely = hidden.filter(element => (element.textContent ?? '').search(pattern) >= 0), worthwhile = likely.length || matches.length ? likely : hidden;
  if (worthwhile.length) {
    complete = await revealByScrolling(worthwhile, deadline);
    matches = (reader = readForSearch([body])).matches(pattern, margin);
  }
  const lists = scrolls ? virtualListsAmong(reader.lists) : [], grids = scrolls ? await wideGridsAmong(reader, lists, deadline) : [];
  // Trying a grid has drawn its cells anew.
  if (grids.length) matches = readForSearch([body]).matches(pattern, margin);
  for (const grid of grids) {
    const list = grid.takeList(lists), rows = grid.rows();
    if (grid.stops.length && rows.length) await replaceMatchesIn(rows, before => searchGrid(grid, list, pattern, margin, wanted - before, deadline));
    complete &&= grid.complete;
  }
  for (const list of lists) {
    await replaceMatchesIn(list.holders, before => searchList(list, pattern, margin, wanted - before, deadline).then(found => (list.proven ? found : null)));
    complete &&= list.complete;
  }
  return {
    count: matches.length, partial: !complete || matches.length === MAX_MATCHES,
    samples: matches.slice(0, 8).map(match => match.sample()), around: margin ? matches.map(match => match.around) : [],
    frames: reader.frames.map(numberOf),
  };
}

/**
 * Puts the matches that scrolling finds, if it is not null, in the place of those in what is drawn.
 * @param {Element[]} holders
 * @param {(before: number) => Promise<Match[] | null>} searchAll Is told how many matches come before.
 */
async function replaceMatchesIn(holders, searchAll) {
  const outside = matches.filter(({ source }) => !holders.some(holder => holder.contains(source))).map(withSampleTaken);
  const after = outside.findIndex(({ source, row, cell }) => !row && !cell && holders[0].compareDocumentPosition(source) & Node.DOCUMENT_POSITION_FOLLOWING);
  const place = after < 0 ? outside.length : after, inside = await searchAll(place);
  if (inside) matches = outside.toSpliced(place, 0, ...inside).slice(0, MAX_MATCHES);
}

/** For a match whose text may be gone by the time that it is quoted. @type {(match: Match, index: number) => Match} */
const withSampleTaken = (match, index) => (sample => ({ ...match, sample: () => sample }))(index < 8 ? match.sample() : '');

/** @type {(list: VirtualList, pattern: RegExp, margin: number, wanted: number, deadline: number) => Promise<Match[]>} */
async function searchList(list, pattern, margin, wanted, deadline) {
  /** @type {Match[]} */
  const found = [];
  const counted = performance.now() + COUNTING_TIME, reader = new SearchReader();
  await list.sweep(line => {
    Object.assign(reader, { parts: [], sources: [], nodes: 0, last: null });
    for (const { element } of line) reader.element(element, layerOf(element).outer, 0);
    const place = { top: line[0].top, scrolled: list.scrolled, key: keyOfRow(line[0].element) };
    reader.matches(pattern, margin).forEach((match, index) => found.push({ ...withSampleTaken(match, found.length), row: { list, place, index } }));
    return found.length >= MAX_MATCHES || (list.proven && found.length >= Math.max(wanted, 1) && performance.now() > counted);
  }, deadline);
  return found;
}

/** The numbered cell that holds a match. @param {Match} match */
const cellOfMatch = ({ source }) => nearest(source instanceof Text ? parentOf(source) : source, each => !!each.ariaColIndex);
/** @param {Element | null} cell */
const columnOfCell = cell => Number(cell?.ariaColIndex) || 0;

/** @type {(grid: WideGrid, list: VirtualList | undefined, pattern: RegExp, margin: number, wanted: number, deadline: number) => Promise<Match[]>} */
async function searchGrid(grid, list, pattern, margin, wanted, deadline) {
  /** @type {Map<string, Match & Required<Pick<Match, 'cell'>>>} */
  const found = new Map();
  const counted = performance.now() + COUNTING_TIME, reader = new SearchReader(), { scroller } = grid;
  /** @type {(element: Element, row: number, line?: DrawnRow[]) => boolean} */
  const visit = (element, row, line) => {
    Object.assign(reader, { parts: [], sources: [], nodes: 0, last: null });
    reader.element(element, layerOf(element).outer, 0);
    for (const [cell, some] of Map.groupBy(reader.matches(pattern, margin), cellOfMatch)) {
      const column = columnOfCell(cell), left = scroller.scrollLeft + middleOf(boxOf(cell ?? scroller)).x - middleOf(boxOf(scroller)).x;
      const place = line && { top: line[0].top, scrolled: list?.scrolled ?? 0, key: keyOfRow(line[0].element) };
      some.forEach((match, index) => {
        const key = `${row} ${column} ${index}`, known = found.get(key) ?? { ...withSampleTaken(match, 0), cell: { grid, left, row, column, index } };
        found.set(key, list && place ? { ...known, row: { list, place, index } } : known);
      });
    }
    return found.size >= MAX_MATCHES || (!!line && found.size >= Math.max(wanted, 1) && performance.now() > counted);
  };
  // A long list may use up the time at the first stop, so the rows in view are searched at every stop before that.
  await grid.sweep(undefined, visit, deadline, false);
  if (list) await grid.sweep(list, visit, deadline, false);
  return [...found.values()].sort((a, b) => a.cell.row - b.cell.row || a.cell.column - b.cell.column);
}

/**
 * Scrolls a match near the top, since what follows it is usually what is wanted.
 * @param {{index: number}} args
 * @returns {Promise<Point | Problem>}
 */
async function showMatch({ index }) {
  let match = /** @type {Match | undefined} */ (matches[index]);
  /** A list that has been scrolled to the match, and must stay there. @type {Element | null} */
  let placed = null;
  const cell = match?.cell;
  begin();
  await cell?.grid.scrollTo(cell.left);
  if (match?.row) {
    const { list, place, index: nth } = match.row;
    const { rows, line, moves } = await list.returnTo(place, row => readForSearch([row]).matches(matchPattern, 0).length > 0);
    if (moves) placed = list.scroller;
    // Rows of different heights may have shifted since.
    const inRows = (/** @type {DrawnRow[]} */ some) => readForSearch(some.map(row => row.element)).matches(matchPattern, 0);
    match = inRows(line)[nth] ?? inRows(rows)[0];
  }
  if (cell) {
    const rows = cell.grid.rows().filter(row => cell.grid.numberOf(row) === cell.row);
    match = readForSearch(rows).matches(matchPattern, 0).filter(each => columnOfCell(cellOfMatch(each)) === cell.column)[cell.index];
  }
  if (!match?.source.isConnected) return { problem: 'the page changed while it was searched; try again' };
  const { source, at } = match;
  for (let section; (section = closedSection(source));) {
    section.dispatchEvent(new Event('beforematch', { bubbles: true }));
    section.toggleAttribute(section.localName === 'details' ? 'open' : 'hidden', section.localName === 'details');
    if (section.localName === 'details') section.removeAttribute('hidden');
  }
  const from = source instanceof Text ? offsetInNode(source, at) : 0;
  const measure = () => middleOf(source instanceof Text ? textBox(source, from, Math.min(source.length, from + 3)) : shownBoxes(source)[0] ?? boxOf(source));
  shownMatch = source instanceof Text ? parentOf(source) : source;
  const outer = placed ? parentOf(placed) : parentOf(source) ?? document.documentElement;
  if (outer) scrollPointTo(outer, measure, 0.25, true);
  return measure();
}

/**
 * Where a place in a node's text lies in its data, whose white space may have been collapsed.
 * @type {(node: Text, at: number) => number}
 */
function offsetInNode(node, at) {
  matchPattern.lastIndex = at;
  const offset = matchPattern.exec(node.data)?.index ?? at;
  matchPattern.lastIndex = 0;
  return Math.min(offset, Math.max(0, node.length - 1));
}

expose({ search, showMatch });
