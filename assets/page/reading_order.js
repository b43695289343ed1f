// The order in which an element's children are drawn, where that is not the order of the markup.

/** Only among so few children is each asked for its `order`. */
const MAX_ORDERED = 60;

/** @param {Node} node */
const isPlacedByScript = node => node instanceof HTMLElement && node.hasAttribute('style') && getComputedStyle(node).position === 'absolute';

/**
 * Sorts an element's children. Virtual lists place their rows absolutely and reuse them in any order.
 * @type {(layer: Layer, name: string, nodes: Nodes) => Nodes}
 */
function inReadingOrder(layer, name, nodes) {
  if (!nodes[1]) return nodes;
  const { element } = layer, foot = name === 'table' && element instanceof HTMLTableElement && element.tFoot;
  if (foot) return [...nodes].filter(node => node !== foot).concat(foot);
  if (!isPlacedByScript(nodes[0]) || nodes[300] || !isPlacedByScript(nodes[nodes.length - 1])) return inStyledOrder(layer, name, nodes);
  const rows = [...nodes].filter(node => node instanceof Element);
  if (rows.length < nodes.length) return nodes;
  return rows.map(node => ({ node, box: boxOf(node) })).sort((a, b) => Math.round(a.box.top - b.box.top) || a.box.left - b.box.left).map(row => row.node);
}

/**
 * The children of a grid by the first row and column of the areas that they name. Null unless each names one.
 * @type {(areas: string, nodes: Nodes) => Element[] | null}
 */
function byArea(areas, nodes) {
  const names = areas.split(/[" ]+/), children = [...nodes].filter(node => node instanceof Element);
  const place = memoize(child => names.indexOf(styleOf(child).gridRowStart));
  return children.every(child => place(child) >= 0) && ![...nodes].some(isWrittenText) ? children.sort((a, b) => place(a) - place(b)) : null;
}

/** @param {Node} node */
const orderOf = node => (node instanceof Element ? +styleOf(node).order : 0);

/**
 * The children of a flex box or a grid by their areas or `order`, and backwards if it runs that way.
 * @type {(layer: Layer, name: string, nodes: Nodes) => Nodes}
 */
function inStyledOrder(layer, name, nodes) {
  const { style } = layer, display = displayOf(layer), isFlex = display === 'flex' || display === 'inline-flex';
  if (!isFlex && !isGrid(display)) return nodes;
  const areas = isFlex || nodes[MAX_ORDERED] ? 'none' : style.gridTemplateAreas;
  if (areas !== 'none') return byArea(areas, nodes) ?? nodes;
  const isReversed = isFlex && style.flexDirection.endsWith('reverse'), isOrdered = !nodes[MAX_ORDERED] && Array.prototype.some.call(nodes, orderOf);
  if (!isReversed && !isOrdered) return nodes;
  const sorted = isOrdered ? [...nodes].sort((a, b) => orderOf(a) - orderOf(b)) : [...nodes];
  // After its label, the mark of a box would pass for the next label's.
  if (name === 'label' || sorted.some(node => node instanceof HTMLInputElement && isToggle(node))) return nodes;
  return isReversed ? sorted.reverse() : sorted;
}
