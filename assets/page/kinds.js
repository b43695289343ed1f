// Classifies elements by name and attributes before any style is read. DOM calls are expensive, and
// most elements are plain wrappers that need few of them.

const UNDRAWN = new Set(['script', 'style', 'head', 'template', 'noscript', 'option', 'datalist', 'defs', 'title', 'desc']);
const NATIVE_NAMES = new Set(['button', 'input', 'select', 'textarea', 'summary']);
const MARKS = new Set(['role', 'inert', 'contenteditable', 'draggable', 'colspan', 'aria-label', 'aria-describedby', 'aria-current', ...HANDLERS, ...TOOLTIP_ATTRIBUTES]);

/**
 * @typedef {object} Kind
 * @property {string} name
 * @property {boolean} undrawn
 * @property {boolean} native Whether it is always a control.
 * @property {boolean} declares Whether it may be a control without a mark: see `declaredControlType`.
 * @property {boolean} custom
 * @property {boolean} mayHaveRoot
 * @property {boolean} container Whether it is odd for it to have a size and no content.
 * @property {boolean} graphic Whether it shows something other than text.
 * @property {number} heading
 */

/** @type {Map<string, Kind>} */
const kinds = new Map();
let hasCustomElements = false;

/** @param {Element} element */
function kindOf({ localName: name }) {
  let kind = kinds.get(name);
  if (kind) return kind;
  const native = NATIVE_NAMES.has(name), custom = name.includes('-'), container = /^(div|section|article|aside|nav|p)$/.test(name);
  hasCustomElements ||= custom;
  kinds.set(name, kind = {
    name, undrawn: UNDRAWN.has(name), native, declares: native || custom || /^(a|video|audio|body)$/.test(name), custom, container, graphic: GRAPHIC_NAMES.has(name),
    mayHaveRoot: custom || container || /^(span|h[1-6]|blockquote|body|footer|header|main)$/.test(name),
    heading: /^h[1-6]$/.test(name) ? +name[1] : 0,
  });
  return kind;
}

/**
 * Whether an element has an attribute that may make it a control, a row, a wide cell or inert, or give it a tooltip.
 * @param {string[]} attributes
 */
const isMarked = attributes => attributes.some(name => MARKS.has(name));

/**
 * Whether `graphicOf` may have something to say of an element.
 * @type {(kind: Kind, marked: boolean, first: Node | null) => boolean}
 */
const mayBeGraphic = (kind, marked, first) => !kind.native && (kind.graphic || kind.custom || marked || !first || (kind.name === 'td' && isColouredSpace(first)));
