// The labels of a form's controls and the values that they were loaded with, so that a request can be shown as changes.

const MAX_TRACKED_CONTROLS = 3000, MAX_DESCRIBED_CONTROLS = 300, MAX_DESCRIBED_OPTIONS = 200, MAX_DESCRIBED_VALUE = 100000;
const VALUE_CONTROLS = 'select,textarea,input:not([type=hidden],[type=file],[type=submit],[type=button],[type=image],[type=reset])';

/** @typedef {HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement} ValueControl */

/** What each control held before any input reached it. @type {WeakMap<Element, string[]>} */
const loadedValues = new WeakMap();
/** The controls into which the last click may load another record, with what they held then. @type {Map<ValueControl, string>} */
const mayBeReloaded = new Map();
/** The shadow roots that input has reached. @type {Set<ShadowRoot>} */
const usedRoots = new Set();

/** @returns {ValueControl[]} */
function valueControls() {
  for (const root of usedRoots) if (!root.host.isConnected) usedRoots.delete(root);
  const all = [document, ...usedRoots].flatMap(root => [...root.querySelectorAll(VALUE_CONTROLS)]);
  return /** @type {ValueControl[]} */ (all.slice(0, MAX_TRACKED_CONTROLS));
}

/**
 * What a control would send.
 * @param {ValueControl} control
 */
function currentValues(control) {
  if (control instanceof HTMLSelectElement) return [...control.selectedOptions].map(option => option.value);
  return isToggle(control) && !control.checked ? [] : [control.value];
}

/**
 * What the markup gave it, if anything. It counts only before any input, since frameworks then overwrite it.
 * @param {ValueControl} control
 */
function markupValues(control) {
  if (control instanceof HTMLSelectElement) {
    const chosen = [...control.querySelectorAll('option[selected]')].map(option => /** @type {HTMLOptionElement} */ (option).value);
    return chosen.length ? chosen.slice(control.multiple ? 0 : -1) : null;
  }
  const isChecked = control.hasAttribute('checked');
  if (/^(checkbox|radio)$/.test(control.type)) return isChecked ? [control.value] : null;
  // The browser rewrites the values of other types, such as a colour's.
  return control.defaultValue && /^(text|textarea|number|tel|search)$/.test(control.type) ? [control.defaultValue] : null;
}

/**
 * Records what the controls hold, just before input may change it.
 * @param {EventTarget | null | undefined} target
 */
function noteLoadedValues(target) {
  for (let root = target instanceof Node ? target.getRootNode() : null; root instanceof ShadowRoot; root = root.host.getRootNode()) usedRoots.add(root);
  for (const [control, before] of mayBeReloaded) {
    if (JSON.stringify(currentValues(control)) !== before) loadedValues.set(control, currentValues(control));
  }
  for (const control of valueControls()) {
    if (!loadedValues.has(control)) loadedValues.set(control, markupValues(control) ?? currentValues(control));
  }
}

/**
 * A page may use one form for record after record. What changes in a form after a click away from it, or while it
 * is hidden, was loaded and not edited. A click in a popup, such as a calendar, is an edit.
 * @param {Element} target
 */
function expectReload(target) {
  const isPopup = (/** @type {Element} */ box) => box.matches('[role=listbox],[role=option]') || getComputedStyle(box).position === 'absolute';
  const edits = target.closest(`${VALUE_CONTROLS},label`) || nearest(target, isPopup);
  for (const control of valueControls()) {
    const area = control.form ?? control.parentElement?.parentElement ?? control;
    // A widget may hide its own control, so only a hidden area counts.
    if (!area.checkVisibility() || !(edits || area.contains(target))) mayBeReloaded.set(control, JSON.stringify(currentValues(control)));
  }
}

/** @param {ValueControl} control */
function isShownControl(control) {
  // A styled checkbox or list hides the control itself.
  return [control, ...labelsOf(control)].some(each => each.checkVisibility({ opacityProperty: true, visibilityProperty: true }));
}

/** @param {Element | null | undefined} box */
function wordsBesideControls(box) {
  if (!box?.checkVisibility()) return '';
  const words = (/** @type {Node} */ node) => (node instanceof Element ? (node.matches('select,textarea,button,script,style') ? '' : wordsBesideControls(node))
    : node instanceof Text ? node.data : '');
  /** @type {string} */
  const text = [...box.childNodes].slice(0, 50).map(words).join(' ');
  return oneLine(text).replace(/[\s:*]+$/, '');
}

/**
 * The names of the row and the column that a control stands in, or empty ones.
 * @param {ValueControl} control
 */
function placeInRows(control) {
  const cell = control.closest('td,th'), row = cell?.parentElement ?? control.closest('[role=row],li,fieldset');
  if (!row) return { row: '', column: '' };
  const legend = wordsBesideControls(row.querySelector(':scope > legend'));
  const firstField = [...row.querySelectorAll('input')].find(field => field.type === 'text' && !takesSecret(field));
  const name = legend || [...row.children].filter(part => !part.contains(control) && part.localName !== 'label').map(wordsBesideControls).find(Boolean)
    || (firstField && oneLine(loadedValues.get(firstField)?.[0])) || `row ${[...row.parentElement?.children ?? []].indexOf(row) + 1}`;
  const table = cell?.closest('table'), header = table?.tHead?.rows[table.tHead.rows.length - 1] ?? table?.rows[0];
  if (!(cell instanceof HTMLTableCellElement) || !header || header === row || header.querySelector('input[type=text],select,textarea')) return { row: name, column: '' };
  const span = (/** @type {HTMLTableCellElement[]} */ cells) => cells.flatMap(each => Array(each.colSpan).fill(each));
  return { row: name, column: wordsBesideControls(span([...header.cells])[span([.../** @type {HTMLTableRowElement} */ (row).cells]).indexOf(cell)]) };
}

/** @param {ValueControl} control */
function ownLabel(control) {
  const beside = control.parentElement?.querySelector('label');
  const name = (labelsOf(control).length || control.ariaLabel || !beside || fieldBeside(beside) !== control) ? accessibleName(control) : oneLine(beside.textContent);
  return name.replace(/[\s:*]+$/, '');
}

/**
 * A control as `Control` in `browser/form_controls.rs` has it.
 * @param {ValueControl[]} group Radio buttons or checkboxes of one name, or else one control.
 * @param {string | undefined} typed What is about to be typed into it.
 */
function describeValueControl(group, typed) {
  const [control] = group;
  const name = control.name || control.id;
  const loaded = group.flatMap(each => loadedValues.get(each) ?? []), current = typed === undefined ? group.flatMap(currentValues) : [typed];
  const common = { name, id: control.id, form: control.form ? numberOf(control.form) : 0, action: formAddress(control), loaded, current };
  if (group.length > 1 || control.type === 'radio') {
    const holder = nearest(control, box => box.matches('fieldset,[role=radiogroup],[role=group]') && group.every(each => box.contains(each)));
    const sharedRow = group.every(each => each.closest('tr')) && control.closest('tr')?.contains(group[group.length - 1]);
    const label = (holder && (accessibleName(holder) || wordsBesideControls(holder.querySelector('legend')))) || (sharedRow ? placeInRows(control).row : name);
    const labels = group.map(ownLabel);
    const optionName = (/** @type {ValueControl} */ each, /** @type {number} */ index) =>
      (labels.indexOf(labels[index]) === labels.lastIndexOf(labels[index]) && labels[index])
      || (each.closest('td') && placeInRows(each)[sharedRow ? 'column' : 'row']) || each.value;
    return { ...common, kind: 'choices', label, options: group.map((each, index) => [each.value, optionName(each, index)]) };
  }
  const label = ownLabel(control);
  if (control instanceof HTMLSelectElement) {
    const options = [...control.options].filter((option, index) => index < MAX_DESCRIBED_OPTIONS || option.selected || loaded.includes(option.value));
    return { ...common, kind: control.multiple ? 'choices' : 'list', label, options: options.map(option => [option.value, oneLine(option.label)]) };
  }
  if (control.type === 'checkbox') return { ...common, kind: 'checkbox', label, options: [[control.value, 'yes']] };
  const holdsSecret = maskedFields.has(control) || (control instanceof HTMLInputElement ? takesSecret(control) : isSecret(control));
  // A password never leaves the page.
  return holdsSecret ? { ...common, kind: 'secret', label, loaded: loaded.some(Boolean) ? ['*'] : [], current: [] } : { ...common, kind: 'text', label };
}

/**
 * The shown controls of the form that an element is in, or else of the page.
 * @param {{number: number | null, text?: string}} target With no number, what has the focus. `text` is about to be typed into it.
 */
function formControls({ number, text }) {
  const target = number ? elementOf(number) : focusedElement();
  noteLoadedValues(target);
  mayBeReloaded.clear();
  const form = formOf(target) ?? target?.closest('form');
  const groupName = (/** @type {ValueControl} */ control) =>
    (/^(checkbox|radio)$/.test(control.type) && control.name ? `${control.form && numberOf(control.form)} ${control.name}` : control);
  const groups = [...Map.groupBy(valueControls().filter(control => !form || control.form === form), groupName).values()];
  const isEdited = (/** @type {ValueControl} */ control) => control === target || String(loadedValues.get(control)) !== String(currentValues(control));
  const fits = (/** @type {ValueControl} */ control) => control.value.length + (loadedValues.get(control)?.[0]?.length ?? 0) <= MAX_DESCRIBED_VALUE;
  const kept = groups.filter((group, index) => (index < MAX_DESCRIBED_CONTROLS || group.some(isEdited)) && group.some(isShownControl) && group.every(fits));
  const described = kept.map(group => describeValueControl(group, group[0] === target ? text : undefined));
  const byLabel = Map.groupBy(described, control => control.label);
  return described.map((control, index) => {
    if (control.label && byLabel.get(control.label)?.length === 1) return control;
    const { row, column } = placeInRows(kept[index][0]), label = control.label || column;
    return { ...control, label: label && row ? `${label} (${row})` : label || (kept[index][0].closest('td') && row) || control.name };
  });
}

for (const type of ['pointerdown', 'keydown', 'beforeinput', 'focusin']) {
  addEventListener(type, event => {
    const [target] = event.composedPath();
    const isKey = type === 'keydown' || type === 'beforeinput';
    if (!isKey || mayBeReloaded.size || !loadedValues.has(/** @type {Element} */ (target))) noteLoadedValues(target);
    // A page may move the focus before it fills its form.
    if (type !== 'focusin') mayBeReloaded.clear();
  }, true);
}
addEventListener('input', event => mayBeReloaded.delete(/** @type {ValueControl} */ (event.composedPath()[0])), true);
addEventListener('click', event => {
  const [target] = event.composedPath();
  if (event.isTrusted && target instanceof Element) expectReload(target);
}, true);

expose({ formControls });
