// A frame's main content as Markdown. It is made from the live page and not from its HTML, so
// that hidden text stays out and shadow roots stay in.

/** A search form within the main content says what a list is narrowed to. */
const BOILERPLATE = 'nav,[role=navigation],[role=banner],[role=contentinfo],[role=search]:not(main *,[role=main] *),body>header,body>footer';
/** In milliseconds. On a slow machine the start of a long page is better than a call that times out. */
const READING_TIME = 8000;
const MISSING_COLUMNS = '\n\n(A table has more columns, which appear only when it is scrolled sideways, and are missing here.)';
const ANY_TABLE = 'table,[role=table],[role=grid],[role=treegrid]', ANY_ROW = 'tr,[role=row]';
const ANY_CELL = 'td,th,[role=cell],[role=gridcell],[role=columnheader],[role=rowheader]';

/** The only element that is shown among those that match, if it takes a fair part of the page. @param {string} selector */
function onlyLarge(selector) {
  const [only, other] = [...document.querySelectorAll(selector)].filter(each => !isInHidden(each));
  return only && !other && only.clientHeight * 3 > document.body.scrollHeight - innerHeight ? only : null;
}

/** The article that a page is about. Its only one may as well be a product's review. */
function mainArticle() {
  const article = onlyLarge('article');
  return article && (article.contains(document.querySelector('h1:not(header *),article h1')) || article.clientHeight * 1.5 > document.body.scrollHeight) ? article : null;
}

/** The element that holds the main content, or the body where none is marked, after any dialog that blocks it. */
function mainContent() {
  const modal = blockingDialog();
  if (modal && (modal.textContent ?? '').length > 1000) return [modal];
  const main = onlyLarge('main,[role=main]') ?? mainArticle() ?? document.body ?? document.documentElement;
  return modal && !containsDrawn(main, modal) && !containsDrawn(modal, main) ? [modal, main] : [main];
}

class MarkdownReader extends PageReader {
  /**
   * @param {boolean} absolute Whether links within the site keep their origin.
   * @param {Set<Element>} [dropped]
   * @param {Map<Element, string>} [undrawn]
   */
  constructor(absolute, dropped = new Set(), undrawn = undefined) {
    super(undrawn);
    this.absolute = absolute;
    this.dropped = dropped;
    this.spans = new RowSpans();
    this.ordinals = new Ordinals();
    this.deadline = Infinity;
    this.isLate = false;
    this.isDataTable = memoize(table => !table.querySelector('table,h1,h2') && (!table.querySelector('ul') || !!table.querySelector('th,[role=columnheader]')));
    /** Whether a row, which may be one only by its style, is set as one of a table. */
    this.isRecord = memoize(row => {
      const table = row.matches(ANY_ROW) && row.closest(ANY_TABLE);
      if (!table) return row.childElementCount > 1 && row.clientHeight < MAX_RECORD_HEIGHT && !row.querySelector('table,h1,h2,ul');
      return this.isDataTable(table) || (row.clientHeight < innerHeight && standsUnderHeadings(row));
    });
    /** The box of the child that was read last in each flex box or grid. @type {Map<Element, Box>} */
    this.lastBlocks = new Map();
    /** The cell that the reader is in. @type {Element | null} */
    this.openCell = null;
  }

  get full() {
    return super.full || (this.isLate ||= this.nodes % 64 === 63 && performance.now() > this.deadline);
  }

  /** @type {(element: Element, outer: Layer | null, depth: number) => string} */
  element(element, outer, depth) {
    if (this.dropped.has(element) || (depth && element.matches(BOILERPLATE))) return '';
    const row = element.matches(ANY_CELL) ? element.closest(ANY_ROW) : outer && isStyledRow(outer) && styleOf(element).display === 'table-cell' ? outer.element : null;
    if (!row || !this.isRecord(row) || row === this.openCell?.closest(ANY_ROW) || !element.checkVisibility()) return super.element(element, outer, depth);
    return this.cell(element, outer, depth).map(each => (this.openCell ? each && ` ${each},` : ` ${each} |`)).join('');
  }

  /** What stands in each column of a cell. @type {(cell: Element, outer: Layer | null, depth: number) => string[]} */
  cell(cell, outer, depth) {
    const around = this.openCell;
    this.last = null;
    this.openCell = cell;
    const text = super.element(cell, outer, depth);
    this.openCell = around;
    return around ? [text.trim()] : [markdownCell(text), ...furtherColumns(cell, !text.trim())];
  }

  /** @type {(layer: Layer, depth: number) => string} */
  children(layer, depth) {
    const slots = layer.element.matches(ANY_ROW) && this.isRecord(layer.element) && !this.openCell ? this.spans.slotsOf(layer.element) : null;
    return slots ? slots.map(({ cell, isGap }) => (isGap ? ' |'.repeat(columnSpan(cell)) : this.element(cell, layer, depth + 1))).join('') : super.children(layer, depth);
  }

  /** @type {(text: string, layer: Layer) => string} */
  marked(text, layer) {
    return isStruckText(text, layer) ? struckOut(text) : text;
  }

  /** @param {Element} field */
  field(field) {
    const controlType = declaredControlType(field, field.localName), block = longFieldBlock(field);
    if (block || !controlType) return this.insert(block ?? '', field);
    const name = isToggle(field) ? checkMark(field) : controlType.kind === 'control' && /submit|reset|button|image/.test(controlType.role) ? ` ${accessibleName(field)}` : '';
    return this.insert(`${name}${stateOf(field, controlType).replace(/ \(radio\)|, radio(?=\)$)/, '')} `, field);
  }

  /** @type {(area: HTMLAreaElement, image: Element) => string} */
  area(area, image) {
    return this.link(area, super.area(area, image));
  }

  /** A link's tooltip mostly repeats where it leads. @param {Element} element */
  tooltip(element) {
    return element.closest('a[href]') ? '' : super.tooltip(element);
  }

  /** What a control that is made of plain elements says of its state. @type {(element: Element, inner: string) => string} */
  withState(element, inner) {
    if (!element.matches('a,button,[role],[aria-pressed]') && !kindOf(element).custom) return inner;
    const controlType = declaredControlType(element, element.localName);
    if (!controlType) return inner;
    const mark = checkedOf(element) === undefined ? '' : ` ${checkMark(element)} `;
    if (/slider|spinbutton/.test(controlType.role)) return mark + inner + stateOf(element, controlType);
    if (!inner.trim()) return mark + inner;
    return mark + inner + (disabledState(element) ? ' (disabled) ' : controlType.kind === 'control' && isSelected(element, wrapperOf(element)) ? ' (selected) ' : '');
  }

  /** @type {(layer: Layer, content: () => string) => string} */
  container(layer, content) {
    const { element, style } = layer, name = element.localName;
    const inner = this.withState(element, content()), words = inner.trim();
    if (!words) return inner && ' ';
    if (element.matches(ANY_ROW) || isStyledRow(layer)) return this.row(element, words);
    if (element.matches(ANY_TABLE) ? this.hasRecords(element) : style.display === 'table' && words.startsWith('|')) return this.openCell ? ` ${words.replace(/;$/, '')} ` : markdownTable(words);
    /** @type {(before: string, after: string) => string} */
    const around = (before, after) => inner.replace(words, () => before + words + after);
    if (/^h[1-6]$/.test(name)) return `\n\n${'#'.repeat(+name[1])} ${oneLine(words, 500)}\n\n`;
    switch (name) {
      case 'a': return this.link(element, inner);
      // Indentation is kept as no-break spaces until the end, so that tidying leaves it alone.
      case 'pre': return `\n\n\`\`\`\n${inner.replace(/^\n|\s+$/g, '').replaceAll(' ', '\u00a0')}\n\`\`\`\n\n`;
      case 'code': return element.closest('pre') ? inner : around('`', '`');
      case 'strong': case 'b': return /^(inline|contents)/.test(style.display) ? around('**', '**') : this.block(layer, `**${words}**`);
      case 'blockquote': return quotedBlock(words);
      case 'li': {
        const bullet = this.ordinals.of(element, style) || '- ';
        return `\n${bullet}${collapseSpace(words).replace(/\n+/g, '\n' + '\u00a0'.repeat(bullet.length))}`;
      }
      case 'p': case 'ul': case 'ol': case 'dl': return `\n\n${words}\n\n`;
    }
    const { display } = style;
    return isInline(display) ? inner : /^inline|cell/.test(display) && !/^\| ---/m.test(words) ? ` ${words} ` : this.block(layer, words);
  }

  /** Short blocks that a flex box or a grid sets side by side share a line, as in the page text. @type {(layer: Layer, words: string) => string} */
  block({ element, outer }, words) {
    if (!outer || !/flex|grid/.test(outer.style.display) || /^(#+|-|\d+\.|\||>) |^```/m.test(words)) return `\n${words}\n`;
    const box = boxOf(element), before = this.lastBlocks.get(outer.element), isShort = box.bottom - box.top <= ONE_LINE;
    this.lastBlocks.set(outer.element, box);
    // An empty cell may have no height.
    const isBeside = before && (standSideBySide(before, box) || (box.left >= before.right - 2 && box.top <= before.bottom && box.bottom >= before.top));
    return isShort ? `${isBeside ? '\u00a0' : '\n'}${withNumbersApart(words).replace(/\s*\n\s*/g, ' ')} ` : `\n${words}\n`;
  }

  /** @param {Element} table */
  hasRecords(table) {
    const first = table.querySelector(ANY_ROW);
    return this.isDataTable(table) || (!!first && standsUnderHeadings(first));
  }

  /** @type {(row: Element, words: string) => string} */
  row(row, words) {
    if (this.isRecord(row)) return this.openCell ? ` ${words.replace(/,?$/, ';')}` : `\n| ${words.replace(/\s*\n\s*/g, ' ')}\n`;
    // Among records, the details of one are set apart, so that the next is not taken for a row of theirs.
    const table = !this.openCell && row.matches(ANY_ROW) && row.closest(ANY_TABLE);
    return table && this.hasRecords(table) ? quotedBlock(words) : `\n${words}\n`;
  }

  /** @type {(element: Element, inner: string) => string} */
  link(element, inner) {
    if (!(element instanceof HTMLAnchorElement || element instanceof HTMLAreaElement) || !/^(https?|mailto):/.test(element.protocol) || element.closest('pre')) return inner;
    if (element.href.split('#')[0] === location.href.split('#')[0]) return inner;
    const address = this.absolute || element.origin !== origin ? element.href : element.href.slice(origin.length);
    this.length += address.length;
    return inner.replace(inner.trim(), words => `[${oneLine(words, 300)}](${oneLine(address, 500).replaceAll(')', '%29')})`);
  }
}

/** @param {string} text */
const quotedBlock = text => `\n\n${collapseSpace(text).replace(/^/gm, '> ')}\n\n`;

/** Whether an element is a table's row only by its style. @param {Layer} layer */
const isStyledRow = layer => ((layer.is ??= {}).display ??= layer.style.display) === 'table-row' && !layer.element.matches(ANY_ROW);

/** Puts a table's rows together, and a rule under the first. @param {string} text */
function markdownTable(text) {
  const rows = text.replace(/^( *\|.*\|)\s*\n\s*(?=\|)/gm, '$1\n');
  return `\n\n${rows.replace(/^\|.*\|$/m, first => `${first}\n|${' --- |'.repeat(first.split(/(?<!\\)\|/).length - 2)}`)}\n\n`;
}

/** Set on one line, two numbers would pass for one with a space in it. @param {string} text */
const withNumbersApart = text => text.replace(/(?<=\d) *(\n| \u00a0)\s*(?=\d)/g, '; ');

/** @param {string} text */
const markdownCell = text => withBarsEscaped(oneLine(withNumbersApart(text), 2000));

/**
 * The rows of a grid with all its columns.
 * @type {(grid: WideGrid, list: VirtualList | undefined, reader: MarkdownReader, deadline: number) => Promise<string>}
 */
async function readWideGrid(grid, list, reader, deadline) {
  /** @type {Map<number, Map<number, string>>} */
  const rows = new Map();
  await grid.sweep(list, (row, number) => {
    const cells = rows.get(number) ?? new Map();
    const numbered = cellsOfRow(row).filter(cell => declaredColumn(cell) >= 0);
    // A row of details stands in the first column.
    if (!numbered.length && row.textContent?.trim()) cells.set(0, markdownCell(readableText(row)));
    else if (cellsOfRow(row).some(cell => !cell.ariaColIndex && cell.textContent?.trim())) grid.complete = false;
    for (const cell of numbered) {
      const column = declaredColumn(cell);
      if (!cells.get(column) && cell.checkVisibility()) reader.cell(cell, layerOf(cell).outer, 1).forEach((text, at) => cells.set(column + at, text));
    }
    if (cells.size) rows.set(number, cells);
    return reader.full;
  }, deadline, true);
  const columns = [...new Set([...rows.values()].flatMap(cells => [...cells.keys()]))].sort((a, b) => a - b), unread = grid.complete ? '' : '(not read)';
  return [...rows].filter(([number]) => number <= grid.lastRow).sort(([a], [b]) => a - b)
    .map(([, cells]) => `\n|${columns.map(column => ` ${cells.get(column) ?? unread} |`).join('')}`).join('') + '\n';
}

/**
 * Scrolls to what the first reading could not see.
 * @param {MarkdownReader} first
 * @param {number} deadline
 * @returns {Promise<{again: boolean, complete: boolean, lacksColumns: boolean, undrawn: Map<Element, string>}>} `again` if there is more to read now.
 */
async function exploreForReading(first, deadline) {
  const hidden = first.mayFadeIn();
  const lists = virtualListsAmong(first.lists), undrawn = new Map();
  const grids = await wideGridsAmong(first, lists, deadline);
  // A tab in the background draws nothing.
  if (document.hidden) return { again: false, complete: !hidden.length && !lists.length, lacksColumns: grids.length > 0, undrawn };
  let complete = await revealByScrolling(hidden, deadline);
  for (const grid of grids) {
    const list = grid.takeList(lists);
    if (!grid.stops.length) continue;
    const text = await readWideGrid(grid, list, new MarkdownReader(first.absolute, first.dropped), deadline);
    if (text.trim()) [...new Set(grid.rows().map(row => row.parentElement))].forEach((holder, index) => undrawn.set(holder, index ? '' : text));
    complete &&= grid.complete;
  }
  for (const list of lists) {
    const reader = new MarkdownReader(first.absolute, first.dropped);
    let text = '';
    await list.sweep(line => {
      text += line.map(({ element }) => reader.element(element, layerOf(element).outer, 1)).join('').replace(/\|\n\n\|/g, '|');
      return reader.full;
    }, deadline);
    if (list.proven) list.holders.forEach((holder, index) => undrawn.set(holder, index ? '' : text));
    complete &&= list.complete;
  }
  return { again: undrawn.size > 0 || hidden.some(each => fadedIn.has(each)), complete, lacksColumns: grids.some(grid => !grid.stops.length), undrawn };
}

/** @param {{absolute: boolean, selectors?: Selectors}} options Only the main frame has a site's reader. */
async function readMarkdown({ absolute, selectors }) {
  if (document.contentType === 'application/pdf') return { pdf: true };
  const metadata = selectors && new Metadata(selectors), dropped = new Set(metadata?.matching(selectors?.drop ?? null));
  const chosen = metadata?.matching(selectors?.content ?? null) ?? [];
  if (metadata) metadata.missed = Boolean(selectors?.content) && !chosen.length;
  const started = performance.now();
  /** @param {MarkdownReader} reader */
  const readWith = reader => {
    reader.deadline = started + READING_TIME;
    return (chosen.length ? chosen : mainContent()).map(part => reader.element(part, layerOf(part).outer, 0)).join('\n\n');
  };
  let reader = new MarkdownReader(absolute, dropped), text = readWith(reader);
  const { again, complete, lacksColumns, undrawn } = reader.full ? { again: false, complete: true, lacksColumns: false, undrawn: undefined }
    : await exploreForReading(reader, started + EXPLORING_TIME);
  if (again) text = readWith(reader = new MarkdownReader(absolute, dropped, undrawn));
  text = tidyText(text).replaceAll('\u00a0', ' ') + (lacksColumns ? MISSING_COLUMNS : '');
  return { text: text.slice(0, MAX_TEXT), cut: reader.full, partial: !complete, frames: reader.frames.map(numberOf), metadata };
}

/** The bytes of the PDF that this frame shows, from the cache where they still are. */
async function pdfBlob() {
  return (await fetch(location.href, { cache: 'force-cache' })).blob();
}

expose({ readMarkdown, pdfBlob });
