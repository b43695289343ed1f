// The page's side of typing, and of choosing in a `<select>`.

/** What had the focus before the click that starts typing. @type {Element | null} */
let focusBefore = null;

/** @param {Element | null} element */
function takesKeys(element) {
  if (element instanceof HTMLInputElement) return !PRESSED_INPUTS.has(element.type);
  return element instanceof HTMLTextAreaElement || (element instanceof HTMLElement && (element.isContentEditable || element.matches(EDITOR_INPUT)));
}

/**
 * How text gets into an element: by `keys`, by keys once its `cell` is opened, as a whole `value`, or by moving a `slider`.
 * @param {ElementRef} target
 * @returns {Problem | {method: string}}
 */
function typingMethod(target) {
  const element = confirmElement(target);
  if (!(element instanceof Element)) return element;
  focusBefore = focusedElement();
  if (element instanceof HTMLSelectElement) return { problem: 'it is a list; use select' };
  if (element.matches('[readonly]')) return { problem: 'it is read-only; a click may open a picker' };
  if (element instanceof HTMLInputElement && VALUE_FORMS[element.type]) return { method: 'value' };
  if (takesKeys(element)) return { method: 'keys' };
  if (element.role === 'slider') return { method: 'slider' };
  if (element.role === 'gridcell' && !element.querySelector(CONTROL_SELECTOR + ',[contenteditable]')) return { method: 'cell' };
  // Typing starts with a click, which must not press a button or follow a link.
  const mayOpenField = element.matches('[role=combobox],[role=textbox],[role=searchbox],[role=spinbutton],[role=gridcell]')
    || (!declaredControlType(element, element.localName) && element.querySelector('input,textarea,[contenteditable]'));
  return mayOpenField ? { method: 'keys' } : { problem: 'it is not a field' };
}

/**
 * Makes sure that keys will reach the element that was just clicked, or the field that it opened.
 * @param {{number: number}} target
 * @returns {Problem | {filled: boolean, multiline: boolean, boxed: boolean, editor: boolean}}
 */
function focusField({ number }) {
  const element = elementOf(number), problem = releaseGuard();
  if (problem) return { problem };
  // Keys must never go to the field that had the focus before, unless the click was on that.
  const moved = focusedElement() !== focusBefore || (!!element && containsDrawn(element, focusedElement()));
  if (element instanceof HTMLElement && !(moved && takesKeys(focusedElement()))) {
    element.focus({ preventScroll: true });
    if (!containsDrawn(element, focusedElement())) return { problem: 'it does not take the focus' };
  }
  const focus = focusedElement();
  if (!focus || !(takesKeys(focus) || focus.matches('[role=spinbutton],[role=textbox],[role=combobox]'))) return { problem: 'it does not take the focus' };
  const editorInput = focus.matches(EDITOR_INPUT) && !!standInOf(focus);
  // One part of a date is typed over. Selecting all would take the other parts too.
  const segment = focus.role === 'spinbutton' && !(focus instanceof HTMLInputElement);
  return {
    filled: editorInput || (!segment && focusedLength() > 0),
    editor: editorInput || (!segment && isEditor(focus)),
    multiline: !(focus instanceof HTMLInputElement),
    // A row of one-character boxes moves the focus after each key.
    boxed: focus instanceof HTMLInputElement && focus.maxLength > 0 && focus.maxLength <= 4,
  };
}

/**
 * Offers text to the focused editor as a paste, and says whether it took it. The clipboard is left alone.
 * @param {{text: string}} args
 */
function paste({ text }) {
  const clipboardData = new DataTransfer();
  clipboardData.setData('text/plain', text);
  return focusedElement()?.dispatchEvent(new ClipboardEvent('paste', { clipboardData, bubbles: true, cancelable: true, composed: true })) === false;
}

/** How much the focused field holds, not counting a mask's blanks. */
function focusedLength() {
  const focus = focusedElement();
  const field = hasValue(focus);
  if (field && focus.validity.badInput) return 1;
  return (field ? focus.value : focus?.textContent ?? '').replaceAll('_', '').length;
}

/**
 * Whether the focused field holds just what was typed, and the page has started no work that the next key should wait for.
 * @param {{text: string}} typed
 */
function tookTextUnchanged({ text }) {
  const focus = focusedElement();
  return hasValue(focus) && focus.value === text && !askHooks(performance, 'busy');
}

/**
 * What a field shows, where that is not what was typed. Null for a password, and for a box that has passed the rest on.
 * @param {{number: number, text: string, boxed?: boolean}} typed
 */
function valueIfDifferent({ number, text, boxed }) {
  const element = elementOf(number);
  if (boxed && element !== focusedElement()) return null;
  if (element) watchValue(element);
  const value = element && ((element.role === 'slider' ? element.ariaValueNow : null) ?? valueOf(element));
  return value === null || oneLine(value, 1e5) === oneLine(text, 1e5) ? null : quote(value);
}

/** @param {Element} element */
function announceChange(element) {
  element.dispatchEvent(new Event('input', { bubbles: true, composed: true }));
  element.dispatchEvent(new Event('change', { bubbles: true }));
}

/**
 * Sets a date, time, colour or range. Keystrokes would depend on the browser's language.
 * @param {{number: number, text: string}} args
 * @returns {Problem | {}}
 */
function setValue({ number, text }) {
  const input = elementOf(number);
  if (!(input instanceof HTMLInputElement)) return REMOVED;
  const trial = Object.assign(document.createElement('input'), { type: input.type, value: text = text.trim() });
  const fits = input.type === 'range' ? text && isFinite(+text) : input.type === 'color' ? /^#[\da-f]{6}$/i.test(text) : trial.value || !text;
  if (!fits) return { problem: `it takes ${VALUE_FORMS[input.type]}` };
  input.focus({ preventScroll: true });
  input.value = text;
  announceChange(input);
  return {};
}

/**
 * Focuses an ARIA slider and gives its value.
 * @param {{number: number}} target
 */
async function sliderValue({ number }) {
  const slider = elementOf(number);
  if (slider instanceof HTMLElement) slider.focus({ preventScroll: true });
  await scheduler.postTask(() => {}, { priority: 'background' });
  return parseFloat(slider?.ariaValueNow ?? '');
}

/**
 * Whether a text holds `part` as whole words whose meaning it keeps: "male" is not in "female", "10" not in "10.5" or
 * "under 10", and "employed" not in "self-employed". Scripts without letter case may have no spaces, so any part of them counts.
 * @type {(text: string, part: string) => boolean}
 */
function holdsWords(text, part) {
  const [whole, words] = [text, part].map(each => each.toLowerCase());
  /** @param {number} at */
  const marked = at => `${whole.slice(0, at)}¦${whole.slice(at)}`;
  /** @param {number} at */
  const cutsWord = at => /\p{Ll}\p{M}*(-?¦|¦-)[\p{Ll}\p{M}]/u.test(marked(at));
  /** @param {number} at */
  const cutsNumber = at => /\d([.,]?¦|¦[.,])\d|\d(\s¦|¦\s)\d{3}\b|(^|\s)[-−]¦\d/.test(marked(at));
  for (let at = whole.indexOf(words); words && at >= 0; at = whole.indexOf(words, at + 1)) {
    const isNegated = /\b(non?|not|never|without|under|over|above|below|than|up to)[ -]\p{Sc}?$/u.test(whole.slice(0, at));
    if (!isNegated && ![at, at + words.length].some(edge => cutsWord(edge) || cutsNumber(edge))) return true;
  }
  return false;
}

/**
 * The option that is called `wanted`, alone or after its group, or failing that the only one whose name holds those words.
 * Equal names match nothing if they stand for different values, or for none in different groups.
 * @template {Element} T
 * @param {T[]} candidates
 * @param {string} wanted
 * @param {((candidate: T) => string)[]} names
 */
function bestMatch(candidates, wanted, names) {
  /** @param {string} text */
  const loose = text => oneLine(text, 1000).toLowerCase();
  /** @param {T} each */
  const fullName = each => withGroup(each, names[0](each));
  /** @type {(a: T, b: T) => boolean} */
  const areOne = (a, b) => declaredValue(a) === declaredValue(b) && (declaredValue(a) !== null || groupOf(a) === groupOf(b));
  for (const form of [(/** @type {string} */ text) => text, loose]) {
    for (const name of [fullName, ...names]) {
      const [match, ...others] = candidates.filter(each => form(name(each)) === form(wanted));
      if (match) return others.every(other => areOne(match, other)) ? match : null;
    }
  }
  const part = loose(wanted), words = (/** @type {string} */ text) => loose(text).replace(/[\s:,>/–-]+/g, ' ');
  // The page text cuts a long label anywhere.
  const [, start, end] = /^(.+?) ?(?:…|\.\.\.)( \(\d+\))?$/.exec(part) ?? [];
  /** @param {string} name */
  const fits = name => (start ? name.includes(start) && name.endsWith(end ?? '') : holdsWords(name, part));
  const partial = candidates.filter(each => fits(loose(start ? fullName(each) : names[0](each))) || words(fullName(each)) === words(part));
  return partial.length === 1 ? partial[0] : null;
}

/**
 * The one option of a `<select>` that has this label or this value.
 * @param {HTMLSelectElement} list
 * @param {string} wanted
 */
function optionCalled(list, wanted, byValue = true) {
  const repeats = repeatNumbers(list, Infinity), listed = [...list.options].filter(isListed);
  const enabled = new Set(listed.filter(each => !each.matches(':disabled')).map(each => withGroup(each, each.label)));
  const candidates = listed.filter(each => !each.matches(':disabled') || !enabled.has(withGroup(each, each.label)));
  /** @type {((option: HTMLOptionElement) => string)[]} */
  const labels = [each => each.label + (repeats.get(each) ?? ''), each => each.label];
  return bestMatch(candidates, wanted, byValue ? [...labels, each => each.value] : labels);
}

/**
 * The option that `select` takes. Values are not shown, so "2" may be meant for "2 adults" and not for the value of "1 adult".
 * @type {(list: HTMLSelectElement, wanted: string) => HTMLOptionElement | null}
 */
function optionMeant(list, wanted) {
  const match = optionCalled(list, wanted), words = wanted.trim();
  if (!match || match.value.toLowerCase() !== words.toLowerCase() || holdsWords(match.label, words)) return match;
  return [...list.options].some(each => isListed(each) && holdsWords(each.label, words)) ? null : match;
}

/**
 * Chooses in a `<select>`, whose popup is the browser's own and takes no page input. In a list
 * that allows several, this adds the option or removes it again.
 * @param {{number: number, option: string}} args
 * @returns {Problem | {chosen: string, removed: boolean}}
 */
function chooseOption({ number, option }) {
  const list = elementOf(number);
  if (!(list instanceof HTMLSelectElement)) return REMOVED;
  const match = optionMeant(list, option), repeats = repeatNumbers(list, Infinity);
  /** @param {HTMLOptionElement} each */
  const fullName = each => withGroup(each, oneLine(each.label)) + (repeats.get(each) ?? '');
  if (!match) {
    const namesakes = [...list.options].filter(each => repeats.has(each) && each.label.toLowerCase() === option.trim().toLowerCase());
    if (namesakes.length) return { problem: `several options are called that: ${namesakes.slice(0, 100).map(fullName).join(', ')}` };
    return { problem: `no one option is called that. It has: ${optionsOf(list, 100, repeats)}` };
  }
  if (match.matches(':disabled')) return { problem: 'that option is disabled' };
  const removed = list.multiple && match.selected;
  list.focus({ preventScroll: true });
  match.selected = !removed;
  watchValue(list);
  announceChange(list);
  return { chosen: fullName(match), removed };
}

expose({
  typingMethod, focusField, focusedLength, tookTextUnchanged, valueIfDifferent, paste, setValue,
  sliderValue, chooseOption,
});
