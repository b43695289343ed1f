// Which elements can be acted on, and how sure we are of that.

/**
 * `NATIVE` and `DECLARED` controls say what they are. `STYLED` ones set a cursor or are draggable.
 * `SCRIPTED` ones only have a listener, which may be there for the sake of what they contain.
 */
const SCRIPTED = 1, STYLED = 2, DECLARED = 3, NATIVE = 4;

/** @typedef {{kind: 'field' | 'link' | 'control', role: string, confidence: number}} ControlType */

const WIDGET_ROLES = new Set(['button', 'checkbox', 'combobox', 'link', 'menuitem', 'menuitemcheckbox', 'menuitemradio',
  'option', 'radio', 'searchbox', 'slider', 'spinbutton', 'switch', 'tab', 'textbox', 'treeitem']);
const PRESSED_INPUTS = new Set(['button', 'checkbox', 'file', 'image', 'radio', 'reset', 'submit']);
const INTERACTIVE_CURSOR = /^(pointer|grab|grabbing|move|all-scroll|zoom-in|zoom-out|cell|crosshair|not-allowed)$|-resize$/;
const HANDLERS = ['onclick', 'ondblclick', 'onmousedown', 'onmouseup', 'onpointerdown', 'oncontextmenu', 'onmouseover', 'ondrop'];
const CONTROL_SELECTOR = 'a[href],button,input,select,textarea,summary,[role=button],[role=link]';

/**
 * The control type that an element's name, attributes or role declare.
 * @param {Element} element
 * @param {string} name Its local name.
 * @returns {ControlType | null}
 */
function declaredControlType(element, name) {
  /** @type {(kind: ControlType['kind'], role: string) => ControlType} */
  const native = (kind, role) => ({ kind, role, confidence: NATIVE });
  switch (name) {
    case 'a': case 'area':
      if (element.hasAttribute('href') || element.hasAttribute('xlink:href')) return native('link', 'link');
      break;
    case 'button': case 'summary': return native('control', 'button');
    case 'select': return native('control', 'select');
    case 'textarea': return native('field', 'textbox');
    case 'input': {
      const { type } = /** @type {HTMLInputElement} */ (element);
      return native(PRESSED_INPUTS.has(type) ? 'control' : 'field', type);
    }
    case 'video': case 'audio':
      if (element.hasAttribute('controls')) return native('control', name);
  }
  if (name === 'body' && document.designMode === 'on') return native('field', 'textbox');
  if (element.hasAttribute('contenteditable') && isEditor(element)) return native('field', 'textbox');
  const role = ariaOf(element, 'role');
  if (!role || !WIDGET_ROLES.has(role)) return null;
  const kind = role === 'link' ? 'link' : /^(textbox|searchbox|slider|spinbutton)$/.test(role) ? 'field' : 'control';
  return { kind, role, confidence: DECLARED };
}

/** @param {Element} element */
function isEditor(element) {
  return element instanceof HTMLElement && element.isContentEditable && !element.parentElement?.isContentEditable;
}

/** @param {Element} element */
const isLongEditor = element => isEditor(element) && (element.textContent ?? '').length > MAX_VALUE;

/**
 * The control type that a listener, a cursor or an attribute implies.
 * @param {Element} element
 * @param {string | null} cursor Its cursor, where that differs from its parent's.
 * @param {boolean} listens Whether `hooks.js` has anything on it.
 * @returns {ControlType | null}
 */
function inferredControlType(element, cursor, listens) {
  /** @type {(role: string, confidence: number) => ControlType} */
  const inferred = (role, confidence) => ({ kind: 'control', role, confidence });
  const attributes = element.getAttributeNames();
  if (attributes.includes('draggable') && element.getAttribute('draggable') === 'true') return inferred('draggable', STYLED);
  if (listens && askHooks(element, 'drop') && !askHooks(element, 'click')) return inferred('dropzone', STYLED);
  if (cursor && INTERACTIVE_CURSOR.test(cursor)) return inferred(/grab|move/.test(cursor) ? 'draggable' : 'clickable', STYLED);
  if (listens && (askHooks(element, 'click') || askHooks(element, 'hover'))) return inferred('clickable', SCRIPTED);
  for (const name of attributes) {
    if (name.startsWith('on') && HANDLERS.includes(name)) return inferred('clickable', SCRIPTED);
    if (name === 'role' && /^(gridcell|columnheader)$/.test(element.getAttribute(name) ?? '') && attributes.includes('tabindex')) {
      return inferred('cell', SCRIPTED);
    }
  }
  return null;
}

/**
 * Whether an element is a list whose listener or cursor is meant for each of its items.
 * @param {Element} element
 * @param {string} name
 * @param {boolean} large
 */
function isCollection(element, name, large) {
  if (/^(ul|ol|menu|table|tbody)$/.test(name)) return !!element.firstElementChild;
  const first = element.firstElementChild, second = first?.nextElementSibling, third = second?.nextElementSibling;
  return !large && name !== 'tr' && name !== 'svg' && !!first && !!second && !!third && !!first.getAttribute('class')
    && areAlike(first, second) && areAlike(second, third) && !!first.textContent;
}

/** Quicker than `classList`, which builds a list. @param {Element} element */
const firstClass = element => /\S+/.exec(element.getAttribute('class') ?? '')?.[0];
/** @type {(a: Element, b: Element | null) => boolean} */
const areAlike = (a, b) => !!b && a.localName === b.localName && firstClass(a) === firstClass(b);

/** @type {(element: Element | null) => element is HTMLInputElement | HTMLTextAreaElement} */
const hasValue = element => element instanceof HTMLInputElement || element instanceof HTMLTextAreaElement;

/** @param {Element | null} element */
const formOf = element => (element && 'form' in element && element.form instanceof HTMLFormElement ? element.form : null);

/**
 * @param {Element} element
 * @returns {element is HTMLInputElement}
 */
function isToggle(element) {
  return element instanceof HTMLInputElement && (element.type === 'checkbox' || element.type === 'radio');
}

/**
 * @param {Element} element
 * @returns {HTMLLabelElement[]}
 */
function labelsOf(element) {
  // `labels` searches the whole document, so it is asked only where a label could be.
  const findable = 'labels' in element && (element.id || element.closest('label'));
  return findable ? [.../** @type {HTMLInputElement} */ (element).labels ?? []] : [];
}

/**
 * The field that a `<label>` was meant for but never tied to: the only one in their wrapper.
 * @param {Element} label
 */
function fieldBeside(label) {
  const wrapper = label.parentElement;
  if (!wrapper || wrapper.childElementCount > 4 || wrapper.querySelectorAll('label').length > 1) return null;
  const fields = wrapper.querySelectorAll('input:not([type=hidden]),select,textarea');
  return fields.length === 1 && !fields[0].matches('[type=submit],[type=button],[type=reset]') ? fields[0] : null;
}

/**
 * Where a control's form goes, by its attributes: a field named "action" hides the property.
 * @param {Element} element
 */
function formAddress(element) {
  const form = formOf(element);
  if (!form) return undefined;
  return URL.parse(element.getAttribute('formaction') ?? form.getAttribute('action') ?? '', document.baseURI)?.href.slice(0, 500);
}

/** @param {Element} form */
const isSearchForm = form => form.matches('search *,[role=search],[role=search] *,:has([type=search],[name=q])');

/**
 * What submitting a control's form does: see `FormKind`.
 * @param {Element} element
 * @param {(form: Element) => boolean} isSearch
 */
function formKind(element, isSearch = isSearchForm) {
  const form = formOf(element);
  if (!form) return undefined;
  if (/^post$/i.test(element.getAttribute('formmethod') ?? form.getAttribute('method') ?? '')) return 'post';
  const address = element.getAttribute('formaction') ?? form.getAttribute('action');
  const searches = /\bsearch\b/i.test(address ?? '') || isSearch(form);
  const fillable = 'select,textarea,[contenteditable],input:not([type=hidden],[type=submit],[type=button],[type=image])';
  // With no address, a form is most likely a script's.
  return searches || (address && element instanceof HTMLButtonElement && !form.querySelector(fillable)) ? 'link' : 'other';
}

/**
 * Whether a click on a button, or Enter in a field, submits a form.
 * @param {Element} element
 */
function submits(element) {
  if (element instanceof HTMLButtonElement) return !!element.form && element.type === 'submit';
  return element instanceof HTMLInputElement && !!element.form && (/^(submit|image)$/.test(element.type) || !PRESSED_INPUTS.has(element.type));
}

/** @param {HTMLInputElement} field */
function asksForCode(field) {
  return /one-time-code|cc-csc/.test(field.autocomplete)
    || /(^|[^a-z])(t?otp|2fa|mfa|pin|cv[cv]|passcode|(verification|security|auth\w*)[^a-z]?code)([^a-z]|$)/i.test(`${field.name} ${field.id}`);
}

/** Fields that have been password fields, since "show password" only changes the type. @type {WeakSet<Element>} */
const passwords = new WeakSet();

/** @param {HTMLInputElement | HTMLTextAreaElement} field */
function isSecret(field) {
  if (field.type === 'password' || drawsDots(styleOf(field)) || /-password$/.test(field.autocomplete)) passwords.add(field);
  return passwords.has(field);
}
