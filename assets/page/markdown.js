// A frame's main content as Markdown. It is made from the live page and not from its HTML, so
// that hidden text stays out and shadow roots stay in.

const MAX_MARKDOWN = 1e6;
const BOILERPLATE = 'nav,[role=navigation],[role=banner],[role=contentinfo],[role=search],body>header,body>footer';

/** The element that holds the main content, or the body where none is marked. */
function mainContent() {
  const modal = [...document.querySelectorAll('dialog:modal,[aria-modal=true]')].find(each => each.checkVisibility());
  if (modal && (modal.textContent ?? '').length > 1000) return modal;
  for (const selector of ['main,[role=main]', 'article']) {
    const found = [...document.querySelectorAll(selector)].filter(each => !isInHidden(each));
    if (found.length === 1 && found[0].clientHeight * 3 > document.body.scrollHeight - innerHeight) return found[0];
  }
  return document.body ?? document.documentElement;
}

class MarkdownReader {
  /** @param {boolean} absolute Whether links within the site keep their origin. */
  constructor(absolute) {
    this.absolute = absolute;
    this.length = 0;
    this.nodes = 0;
    /** @type {number[]} */
    this.frames = [];
    /** @type {Set<Element>} */
    this.dropped = new Set();
  }

  get full() {
    return this.length >= MAX_MARKDOWN || this.nodes >= MAX_READ_NODES;
  }

  /** @type {(layer: Layer, depth: number) => string} */
  content(layer, depth) {
    const { element, style } = layer;
    let text = '', legible, verbatim;
    for (const node of drawnChildren(element)) {
      if (this.full) break;
      this.nodes++;
      if (node instanceof Element) text += this.element(node, layer, depth + 1);
      else if (node instanceof Text && node.length) {
        const data = node.substringData(0, MAX_MARKDOWN - this.length);
        legible ??= isLegible(layer) && !(parseFloat(style.textIndent) < -500);
        if (!legible && data.trim()) continue;
        verbatim ??= style.whiteSpaceCollapse !== 'collapse';
        text += verbatim ? data : data.replace(/\s+/g, ' ');
        this.length += data.length;
      }
    }
    return text;
  }

  /** @type {(element: Element, outer: Layer | null, depth: number) => string} */
  element(element, outer, depth) {
    const name = element.localName;
    if (UNDRAWN.has(name) || this.dropped.has(element) || depth > MAX_DEPTH || (depth && element.matches(BOILERPLATE))) return '';
    if (name === 'br') return '\n';
    const style = getComputedStyle(element);
    if (isHidden(element, style)) return '';
    if (name === 'iframe' || name === 'frame') return this.frames.push(numberOf(element)), '';
    if (name === 'img') return oneLine(element.getAttribute('alt')).replace(/.+/, '(image: $&)');
    if (name === 'input' || name === 'select' || name === 'textarea') {
      const controlType = declaredControlType(element, name), block = longFieldBlock(element);
      if (block) return this.length += block.length, block;
      return isToggle(element) ? (element.checked ? '[x] ' : '[ ] ') : controlType ? stateOf(element, controlType) + ' ' : '';
    }
    if (element instanceof HTMLTableElement && !element.querySelector('table,h1,h2,ul')) return this.table(element, depth);
    const inner = this.content({ element, style, outer }, depth), words = inner.trim();
    if (!words) return inner && ' ';
    /** @type {(before: string, after: string) => string} */
    const around = (before, after) => inner.replace(words, () => before + words + after);
    if (/^h[1-6]$/.test(name)) return `\n\n${'#'.repeat(+name[1])} ${oneLine(words, 500)}\n\n`;
    switch (name) {
      case 'a': return this.link(element, inner);
      // Indentation is kept as no-break spaces until the end, so that tidying leaves it alone.
      case 'pre': return `\n\n\`\`\`\n${inner.replace(/^\n|\s+$/g, '').replaceAll(' ', '\u00a0')}\n\`\`\`\n\n`;
      case 'code': return element.closest('pre') ? inner : around('`', '`');
      case 'strong': case 'b': return around('**', '**');
      case 'del': case 's': return around('~~', '~~');
      case 'blockquote': return `\n\n${collapseSpace(words).replace(/^/gm, '> ')}\n\n`;
      case 'li': {
        const bullet = ordinalOf(element, style) || '- ';
        return `\n${bullet}${collapseSpace(words).replace(/\n+/g, '\n' + '\u00a0'.repeat(bullet.length))}`;
      }
      case 'p': case 'ul': case 'ol': case 'dl': return `\n\n${words}\n\n`;
    }
    const { display } = style;
    return display === 'inline' || display === 'contents' ? inner : /^inline|cell/.test(display) ? ` ${words} ` : `\n${words}\n`;
  }

  /** @type {(element: Element, inner: string) => string} */
  link(element, inner) {
    if (!(element instanceof HTMLAnchorElement) || !/^(https?|mailto):/.test(element.protocol) || element.closest('pre')) return inner;
    if (element.href.split('#')[0] === location.href.split('#')[0]) return inner;
    const address = this.absolute || element.origin !== origin ? element.href : element.href.slice(origin.length);
    this.length += address.length;
    return inner.replace(inner.trim(), words => `[${oneLine(words, 300)}](${oneLine(address, 500).replaceAll(')', '%29')})`);
  }

  /** @type {(table: HTMLTableElement, depth: number) => string} */
  table(table, depth) {
    const rows = [];
    for (const row of table.rows) {
      if (this.full) break;
      if (this.dropped.has(row) || isHidden(row, getComputedStyle(row))) continue;
      const layer = layerOf(row);
      const cells = [...row.cells].filter(cell => cell.checkVisibility()).flatMap(cell =>
        [oneLine(this.element(cell, layer, depth + 2), 2000).replaceAll('|', '\\|'), ...Array(Math.min(cell.colSpan, 50) - 1).fill('')]);
      rows.push(`| ${cells.join(' | ')} |`);
      if (rows.length === 1) rows.push('|' + ' --- |'.repeat(cells.length));
    }
    return `\n\n${table.caption ? this.element(table.caption, layerOf(table), depth + 1) + '\n' : ''}${rows.join('\n')}\n\n`;
  }
}

/** @param {string} text */
const collapseSpace = text => text.replace(/ {2,}/g, ' ').replace(/ ?\n ?/g, '\n').replace(/\n{3,}/g, '\n\n').trim();

/** @param {{absolute: boolean, selectors?: Selectors}} options Only the main frame has a site's reader. */
function readMarkdown({ absolute, selectors }) {
  if (document.contentType === 'application/pdf') return { pdf: true };
  const reader = new MarkdownReader(absolute), metadata = selectors && new Metadata(selectors);
  reader.dropped = new Set(metadata?.matching(selectors?.drop ?? null));
  const chosen = metadata?.matching(selectors?.content ?? null) ?? [];
  if (metadata) metadata.missed = Boolean(selectors?.content) && !chosen.length;
  const parts = (chosen.length ? chosen : [mainContent()]).map(part => reader.element(part, layerOf(part).outer, 0));
  const text = collapseSpace(parts.join('\n\n')).replaceAll('\u00a0', ' ');
  return { text: text.slice(0, MAX_MARKDOWN), cut: reader.full, frames: reader.frames, metadata };
}

/** The bytes of the PDF that this frame shows, from the cache where they still are. */
async function pdfBlob() {
  return (await fetch(location.href, { cache: 'force-cache' })).blob();
}

expose({ readMarkdown, pdfBlob });
