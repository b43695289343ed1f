// Classifies elements by name and attributes before any style is read. DOM calls are expensive, and
// most elements are plain wrappers that need few of them.

const UNDRAWN = new Set(['script', 'style', 'head', 'template', 'noscript', 'option', 'datalist', 'defs', 'title', 'desc']);
const NATIVE_NAMES = new Set(['button', 'input', 'select', 'textarea', 'summary']);
const MARKS = new Set(['role', 'inert', 'contenteditable', 'draggable', ...HANDLERS]);

/**
 * @typedef {object} Kind
 * @property {string} name
 * @property {boolean} undrawn
 * @property {boolean} native Whether it is always a control.
 * @property {boolean} declares Whether it may be a control without a mark: see `declaredControlType`.
 * @property {boolean} custom
 * @property {boolean} mayHaveRoot
 * @property {boolean} container Whether it is odd for it to have a size and no content.
 * @property {number} heading
 */

/** @type {Map<string, Kind>} */
const kinds = new Map();

/** @param {Element} element */
function kindOf({ localName: name }) {
  let kind = kinds.get(name);
  if (kind) return kind;
  const native = NATIVE_NAMES.has(name), custom = name.includes('-'), container = /^(div|section|article|aside|nav|p)$/.test(name);
  kinds.set(name, kind = {
    name, undrawn: UNDRAWN.has(name), native, declares: native || /^(a|video|audio|body)$/.test(name), custom, container,
    mayHaveRoot: custom || container || /^(span|h[1-6]|blockquote|body|footer|header|main)$/.test(name),
    heading: /^h[1-6]$/.test(name) ? +name[1] : 0,
  });
  return kind;
}

/**
 * Whether an element has an attribute that may make it a control, a row or inert.
 * @param {Element} element
 */
const isMarked = element => element.getAttributeNames().some(name => MARKS.has(name));
