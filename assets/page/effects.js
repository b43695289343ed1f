// Tells `browser/effects.rs` what an action did that the page text may not show: a refused field, a copy or a print.
// Each report is sent as it happens, so it costs the action no call, and outlasts the document.

/** Rust shortens a longer text anyway, once secrets in it are masked. */
const MAX_COPIED = 10000;

/** Whether the last input may have submitted a form. Pages also check their fields at every key. */
let lastInputSubmits = false;
/** Fields that the browser found invalid, and those that the page marked so. @type {Set<Element>} */
const invalidFields = new Set();
/** @type {WeakSet<Node>} */
const watchedRoots = new WeakSet();

/** @param {{kind: string, text?: string, label?: string}} effect */
function reportEffect(effect) {
  Reflect.get(globalThis, channel + '_effect')?.(JSON.stringify(effect, (_, value) => (typeof value === 'string' ? value.toWellFormed() : value)));
}

/**
 * Calls `listener` during an event that is being captured, once the page's own listeners have had it.
 * @type {(event: Event, listener: () => void) => void}
 */
function afterPageListeners(event, listener) {
  const stop = new AbortController();
  for (const node of event.composedPath()) {
    node.addEventListener(event.type, later => later === event && (event.cancelBubble || node === window) && listener(), { signal: stop.signal });
  }
  setTimeout(() => stop.abort());
}

/** Starts to watch this document, if that is not yet so, and gives it more time. */
function watchEffects() {
  watchMessages();
  if (watchedRoots.has(document)) return;
  watchedRoots.add(document);
  addEventListener('invalid', noteInvalid, true);
  for (const type of ['pointerdown', 'keydown']) addEventListener(type, noteInput, true);
  for (const type of ['copy', 'cut']) addEventListener(type, noteCopy, true);
  performance.addEventListener(channel + 'copied', event => reportCopy(/** @type {CustomEvent} */ (event).detail));
  watchPrints();
}

/** Reports what is still pending, as an action ends. */
function flushEffects() {
  checkMessages(true);
  for (const field of [...invalidFields].slice(0, 10)) {
    const text = refusalOf(field);
    if (text !== null) reportEffect({ kind: 'refused', label: nameOf(field), text });
  }
  invalidFields.clear();
  flushChangedValue();
  reportPrint();
}

/** @param {Event} event */
function noteInput(event) {
  if (!event.isTrusted) return;
  const path = event.composedPath();
  lastInputSubmits = event instanceof KeyboardEvent ? event.key === 'Enter'
    : path.some(each => each instanceof Element && each.matches('button,[type=submit],[type=image],[type=button],[role=button]'));
  noteInputForMessages();
  // Neither mutations nor `invalid` events leave a shadow root.
  for (const root of path) {
    if (!(root instanceof ShadowRoot)) continue;
    root.addEventListener('invalid', noteInvalid, true);
    observeMessagesIn(root);
  }
}

/** @param {Event} event */
function noteInvalid({ isTrusted, target }) {
  if (isTrusted && lastInputSubmits && target instanceof Element) invalidFields.add(target);
}

/** @param {Element} field Its `aria-invalid` or its class was set. */
function noteMarkedField(field) {
  if (field.matches(MARKED_INVALID) && invalidFields.size < MAX_FOLLOWED) invalidFields.add(field);
}

/**
 * Why a field is refused, which may be empty. Null if it no longer is.
 * @param {Element} field
 */
function refusalOf(field) {
  if (!field.isConnected) return null;
  if (field.matches(MARKED_INVALID)) {
    const root = /** @type {Document} */ (field.getRootNode());
    const ids = (field.getAttribute('aria-errormessage') ?? field.getAttribute('aria-describedby') ?? '').split(/\s+/);
    const named = ids.flatMap(id => root.getElementById(id) ?? []), beside = [field, field.closest('label')].flatMap(each => each?.nextElementSibling ?? []);
    return field.checkVisibility() ? (named.length ? named : beside.filter(each => each.matches(ERROR_TEXT))).map(messageIn).join(' ').trim() : null;
  }
  if (!(hasValue(field) || field instanceof HTMLSelectElement) || field.validity.valid) return null;
  return `${field.validationMessage} ${field.validity.patternMismatch ? field.title : ''}`.trim();
}

/** A copy by the keyboard or by `execCommand`. The event holds only what is being copied. @param {Event} event */
function noteCopy(event) {
  if (!event.isTrusted || !(event instanceof ClipboardEvent)) return;
  const focus = focusedElement();
  if (hasValue(focus) && isSecret(focus)) return;
  const selected = String(getSelection()) || (hasValue(focus) ? focus.value.slice(focus.selectionStart ?? 0, focus.selectionEnd ?? 0) : '');
  afterPageListeners(event, () => reportCopy(event.defaultPrevented ? event.clipboardData?.getData('text/plain') : selected));
}

/** @param {unknown} text */
function reportCopy(text) {
  if (typeof text !== 'string' || !text.trim()) return;
  const isPassword = [...document.querySelectorAll('input')].some(field => field.value && text.includes(field.value) && isSecret(field));
  reportEffect(isPassword ? { kind: 'copied_password' } : { kind: 'copied', text: text.slice(0, MAX_COPIED) });
}

expose({ watchEffects });
