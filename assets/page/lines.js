// Arranges pieces into lines as they stand on the page, and keeps the lines that the budget allows.

const COLUMN_JUMP = 100;

/**
 * @typedef {object} Line
 * @property {(string | Control)[]} spans
 * @property {number} top
 * @property {number} tokens
 * @property {Piece} [embed] The frame or picture whose text goes in this line's place.
 */

/** @type {(a: Box, b: Box) => boolean} */
function standSideBySide(a, b) {
  const shared = Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top);
  return shared > Math.min(a.bottom - a.top, b.bottom - b.top) / 2;
}

/**
 * Pieces as one line of text. Those that touch are parts of one word.
 * @type {(pieces: Piece[], max?: number) => string}
 */
const joinPieces = (pieces, max) => oneLine(joinStruck(pieces.map(({ text, box, glued }, index) =>
  (index && (glued || pieces[index - 1].aside || Math.abs(box.left - pieces[index - 1].box.right) < 1) ? text : ' ' + text)).join('')), max);

class LineBuilder {
  constructor() {
    /** @type {Line[]} */
    this.lines = objectList();
    /** @type {Line | null} */
    this.line = null;
    /** The last thing set on the line. @type {Box} */
    this.last = EVERYWHERE;
    /** The strongest edge passed since then. */
    this.edge = 0;
    this.space = '';
    this.rows = 0;
    /** Cells begun in this row since its last text. */
    this.cells = 0;
    /** The sign that parts the rows or the cells of an inner table, if one has begun since the last text. */
    this.innerSign = '';
    /** Tags that wait to be set right before their text. @type {Control[]} */
    this.tags = objectList();
  }

  /** @param {number} mark */
  mark(mark) {
    if (mark === SPACE) this.space ||= ' ';
    else if (mark === ROW_START || mark === ROW_END) {
      this.rows += mark === ROW_START ? 1 : -1;
      this.line = null;
      this.cells = -1;
    } else if (mark === CELL && this.rows) this.cells++;
    else if (mark === INNER_ROW) this.innerSign = '; ';
    else if (mark === INNER_CELL) this.innerSign ||= ', ';
    else this.edge = Math.max(this.edge, mark === HARD ? HARD : SOFT);
  }

  /** @type {(text: string, piece: Piece, box?: Box, verbatim?: boolean) => void} */
  write(text, piece, box = piece.box, verbatim = false) {
    const { scope } = piece;
    let { glued } = piece;
    if (glued && this.line && !this.tags.length && this.cells <= 0) this.edge = 0;
    else glued = false;
    if (!verbatim && text.startsWith(' ')) this.space ||= ' ';
    if (!this.rows && (this.edge === HARD || (this.edge && !standSideBySide(this.last, box)))) this.line = null;
    let gap = this.edge ? (this.rows || Math.abs(box.left - this.last.right) < 6 || String(this.line?.spans.at(-1)).endsWith(' =') ? ' ' : '  ') : this.space;
    // Inline neighbours with no white space between them may still be held apart by margins.
    if (!gap && !glued && (box.left - this.last.right > 3 || this.tags.length)) gap = /[([“"]$/.test(String(this.line?.spans.at(-1))) ? '' : ' ';
    // Two numbers in one cell must not pass for one with a space in it.
    gap = this.innerSign || (this.rows && this.edge && /^\s?\d/.test(text) && /\d$/.test(String(this.line?.spans.at(-1))) && !this.tags.length ? '; ' : gap);
    if (!this.line) {
      // A blank line separates one column from the next, which starts higher up.
      if (box.bottom < this.last.top - COLUMN_JUMP && this.lines.length) this.lines.push({ spans: [], top: box.top, tokens: 0 });
      this.lines.push(this.line = { spans: objectList(), top: box.top, tokens: 1 });
      gap = scope.heading && !this.rows ? '#'.repeat(scope.heading) + ' ' : '';
    }
    if (this.rows && this.cells > 0) gap = ' |'.repeat(this.cells).slice(this.line.spans.length ? 0 : 1) + ' ';
    const body = this.escaped(verbatim ? text : text.trim());
    this.line.spans.push(gap, ...this.tags, body);
    this.line.tokens += tokensIn(gap + body) + this.tags.length * 4;
    this.line.top = Math.min(this.line.top, box.top);
    this.space = !verbatim && text.endsWith(' ') ? ' ' : '';
    this.last = box;
    this.edge = this.cells = 0;
    this.innerSign = '';
    this.tags = objectList();
  }

  /** @param {string} text */
  escaped(text) {
    return this.rows ? withBarsEscaped(text) : text;
  }

  /** @param {Piece} piece */
  set(piece) {
    const { control, after, text } = piece;
    if (control && !control.dropped) {
      this.tags.push(control);
      const shown = control.texts.map(each => each.text).join('').trim();
      // A lone sign such as "×" says less than the name that the page gave it.
      const named = shown && !/[\p{L}\p{N}]/u.test(shown) && accessibleName(control.element);
      const field = control.controlType.kind === 'field', dropdown = !field && control.element.role === 'combobox';
      const name = control.label ?? (!shown || isEditor(control.element) ? nameOf(control.element) : named || ((field || dropdown) && accessibleName(control.element)));
      const separator = !shown ? '' : dropdown && !named ? ' = ' : ' ';
      if (name && name !== shown) {
        control.label = name;
        this.write((control.wholeLabel ?? name) + separator, piece, control.texts[0]?.box);
      } else if (control.children.some(child => !child.dropped) && control.texts[0].box.top >= control.children[0].box.top - 4
        && control.texts[0].box.left > control.children[0].box.left) this.write(`(${control.controlType.role}) `, piece);
    } else if (after) {
      this.finish(after);
    } else if (piece.frame || piece.picture) {
      this.lines.push({ spans: [], top: piece.box.top, tokens: 0, embed: piece });
      if (!this.rows) this.line = null;
    } else if (text && piece.verbatim && !this.rows) {
      text.split('\n').forEach((part, index, parts) => {
        if (index) this.line = null;
        const top = piece.box.top + (piece.box.bottom - piece.box.top) * index / parts.length;
        if (part) this.write(part, piece, { ...piece.box, top }, true);
      });
    } else if (text?.trim()) this.write(withSingleSpaces(text), piece);
    // Set after the items of a menu that it holds, a control's state would pass for the last one's.
    const { owner } = piece.scope;
    if (owner?.children.length && piece === owner.texts.at(-1)) this.finish(owner);
  }

  /**
   * Sets a control's value and state, once.
   * @param {Control} control
   */
  finish(control) {
    if (control.dropped || control.finished) return;
    control.finished = true;
    const state = (control.choice ? ` = ${control.choice}` : '') + stateOf(control.element, control.controlType, control);
    if (state && this.line) {
      this.line.spans.push(this.escaped(state));
      this.line.tokens += tokensIn(state);
    }
    if (state || control.label) this.space = '  ';
  }
}

/** @param {(Piece | number)[]} items */
function buildLines(items) {
  const builder = new LineBuilder();
  for (const item of items) {
    if (typeof item === 'number') builder.mark(item);
    else builder.set(item);
  }
  return builder.lines;
}

/**
 * Keeps all lines above `fold`, and below it the highest ones while the budget lasts.
 * @param {Line[]} lines
 * @param {number} fold
 * @param {number} budget
 * @param {number} ceiling What even the lines above the fold may not exceed.
 * @returns {{kept: Line[], tokens: number, truncated: boolean, cut: Control[]}} `truncated` if lines in the viewport were
 *   cut, and `cut` are the controls that went with them.
 */
function withinBudget(lines, fold, budget, ceiling) {
  const kept = new Set(), spans = lines.map(line => line.spans);
  let tokens = 0, truncated = false;
  for (const line of lines.toSorted((a, b) => a.top - b.top)) {
    const max = line.top < fold ? ceiling : budget;
    if (tokens + line.tokens > max) {
      truncated = line.top < fold;
      if (truncated) kept.add(shortened(line, max - tokens));
      break;
    }
    tokens += line.tokens;
    kept.add(line);
  }
  const shown = new Set(truncated ? [...kept].flatMap(line => line.spans) : []);
  const cut = truncated ? spans.flat().filter(span => typeof span !== 'string').filter(control => !shown.has(control) && control.box.top < fold) : [];
  return { kept: lines.filter(line => kept.has(line)), tokens, truncated, cut };
}

/** @type {(line: Line, tokens: number) => Line} */
function shortened(line, tokens) {
  line.spans = line.spans.flatMap(span => {
    const cost = typeof span === 'string' ? tokensIn(span) : 4, left = tokens;
    tokens -= cost;
    if (cost <= left) return [span];
    return typeof span === 'string' && left > 0 ? [span.slice(0, span.length * left / cost) + '…'] : [];
  });
  return line;
}
