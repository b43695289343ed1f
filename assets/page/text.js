// The text of a whole subtree as a person reads it, whether or not it is in view.

const MAX_TEXT = 1e6, MAX_READ_NODES = 300000;

/** Reads plain text. It must not outlive the call that made it. */
class TextReader {
  constructor() {
    this.length = 0;
    this.nodes = 0;
  }

  get full() {
    return this.length >= MAX_TEXT || this.nodes >= MAX_READ_NODES;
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
        const data = node.substringData(0, MAX_TEXT - this.length);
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
    if (UNDRAWN.has(name) || depth > MAX_DEPTH) return '';
    if (name === 'br') return '\n';
    const style = getComputedStyle(element), { display } = style;
    if (isHidden(element, style)) return '';
    const inner = this.content({ element, style, outer }, depth);
    return display === 'inline' || display === 'contents' ? inner : /^inline|cell/.test(display) ? ` ${inner} ` : `\n${inner}\n`;
  }
}

/**
 * The visible text of an element, with a line break between blocks.
 * @param {Element} element
 */
function readableText(element) {
  if (isInHidden(element)) return '';
  return collapseSpace(new TextReader().element(element, layerOf(element).outer, 0)).replace(/\n+/g, '\n');
}
