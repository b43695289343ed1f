// Searches a frame's whole text, and brings a match into view.

const MAX_MATCHES = 500, MAX_SEARCHED = 2e7;

/** The last search's readable matches. @type {{node: Text, from: number, to: number}[]} */
let matches = [];

/**
 * All text nodes under `root`, shadow roots included, and the frames among them.
 * @type {(root: Node, texts: Text[], frames: Element[]) => void}
 */
function gatherText(root, texts, frames) {
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT | NodeFilter.SHOW_ELEMENT);
  for (let node; (node = walker.nextNode());) {
    if (node instanceof Text) texts.push(node);
    else if (node instanceof HTMLIFrameElement || node instanceof HTMLFrameElement) frames.push(node);
    else {
      const shadow = shadowOf(/** @type {Element} */ (node));
      if (shadow) gatherText(shadow, texts, frames);
    }
  }
}

/**
 * Finds text in any letter case and across elements. As in a browser's own search, a closed
 * `<details>` counts.
 * @param {{text: string, margin: number}} query With a `margin`, each match comes with that much of the text around it.
 * @returns {{count: number, capped: boolean, samples: string[], around: string[][], frames: number[]}}
 */
function search({ text, margin }) {
  /** @type {Text[]} */
  const nodes = [];
  /** @type {Element[]} */
  const frames = [];
  gatherText(document.body ?? document, nodes, frames);
  const starts = new Uint32Array(nodes.length);
  let whole = '';
  nodes.forEach((node, index) => {
    starts[index] = whole.length;
    if (whole.length < MAX_SEARCHED) whole += node.data;
  });
  const words = text.trim().split(/\s+/).map(word => word.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&').replace(/['’]/g, "['’]"));
  matches = [];
  let tried = 0;
  const around = [];
  for (const match of whole.matchAll(new RegExp(words.join('\\s*'), 'gi'))) {
    if (matches.length === MAX_MATCHES || ++tried > MAX_MATCHES * 10) break;
    const index = binarySearch(0, nodes.length, at => starts[at] > match.index) - 1, node = nodes[index];
    const from = match.index - starts[index];
    if (!isReadable(node) && !closedDetails(node)?.checkVisibility()) continue;
    matches.push({ node, from, to: Math.min(node.length, from + match[0].length) });
    const end = match.index + match[0].length;
    if (margin) around.push([whole.substring(match.index - margin, match.index), match[0], whole.slice(end, end + margin)]);
  }
  return {
    count: matches.length, capped: matches.length === MAX_MATCHES,
    samples: matches.slice(0, 8).map(sampleOf), around,
    frames: frames.filter(frame => hasVisibleSize(boxOf(frame)) && !isInHidden(frame)).map(numberOf),
  };
}

/** @param {Text} node */
const closedDetails = node => (node.parentElement?.closest('summary') ? null : node.parentElement?.closest('details:not([open])'));

/**
 * A match with the readable words around it.
 * @param {{node: Text, from: number, to: number}} match
 */
function sampleOf({ node, from, to }) {
  if (!isReadable(node)) return '(in a closed section)';
  const block = nearest(node.parentElement, each => getComputedStyle(each).display !== 'inline') ?? node;
  /** @param {'previousNode' | 'nextNode'} step */
  const beyond = step => {
    const walker = document.createTreeWalker(block, NodeFilter.SHOW_TEXT), parts = [];
    walker.currentNode = node;
    for (let other; parts.length < 10 && (other = /** @type {Text | null} */ (walker[step]()));) {
      parts.push(!other.data.trim() || isReadable(other) ? other.data : '');
    }
    return (step === 'nextNode' ? parts : parts.reverse()).join('');
  };
  const before = (beyond('previousNode') + node.substringData(0, from)).slice(-40).replace(/^\S{0,15}\s(?=.{20})/s, '');
  return oneLine(before + node.substringData(from, to - from + 120) + beyond('nextNode').slice(0, 120), 150);
}

/**
 * Scrolls a match near the top, since what follows it is usually what is wanted.
 * @param {{index: number}} args
 * @returns {Point}
 */
function showMatch({ index }) {
  const { node, from, to } = matches[index];
  begin();
  for (let details; (details = closedDetails(node));) details.toggleAttribute('open', true);
  const measure = () => middleOf(textBox(node, from, to));
  scrollPointTo(parentOf(node) ?? document.documentElement, measure, 0.25);
  return measure();
}

expose({ search, showMatch });
