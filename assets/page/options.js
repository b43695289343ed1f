// The options of a list and the suggestions of a field, which the browser draws outside the page.

/** The label of the group that an option is in, native or scripted. @param {Element} option */
function groupOf(option) {
  const group = option.closest('optgroup,[role=group]');
  if (group instanceof HTMLOptGroupElement) return oneLine(group.label, 40);
  return group?.closest('[role=listbox],[role=menu]') ? oneLine(accessibleName(group), 40) : '';
}

/** An option's label after its group's: `Thursday: 14:00`. @type {(option: Element, label: string) => string} */
const withGroup = (option, label) => groupOf(option).replace(/.+/, '$&: ') + label;

/** @param {HTMLOptionElement} option */
const canBeChosen = option => !option.hidden && !!option.label.trim() && !option.disabled && !option.closest('optgroup')?.disabled;

/**
 * The first options that can be chosen, each group's after its label.
 * @param {HTMLSelectElement} list
 * @param {number} max
 */
function optionsOf(list, max) {
  const { options } = list, grouped = !!list.querySelector('optgroup');
  let text = '', group = '', count = 0, index = 0;
  for (let option; count < max && (option = options[index]); index++) {
    if (!canBeChosen(option)) continue;
    const own = grouped ? groupOf(option) : '';
    text += (!count++ ? '' : own === group ? ', ' : '; ') + (own && own !== group ? `${own}: ` : '') + oneLine(option.label, 40);
    group = own;
  }
  return text + (index < options.length ? `, +${options.length - index} more` : '');
}

/** @param {HTMLSelectElement} list */
const chosenIn = list => [...list.selectedOptions].slice(0, MAX_OPTIONS).map(option => withGroup(option, oneLine(option.label, 60))).join(', ');

/**
 * What a field's `<datalist>` offers for the text that it holds, or all of it where nothing fits.
 * @param {HTMLInputElement} field
 */
function suggestionsOf(field) {
  const all = [...field.list?.options ?? []].filter(option => option.value && !option.disabled), typed = field.value.trim().toLowerCase();
  const fitting = all.filter(option => `${option.value}\n${option.label}`.toLowerCase().includes(typed)), offered = fitting.length ? fitting : all;
  const names = offered.slice(0, MAX_OPTIONS).map(({ value, label }) => oneLine(value, 60) + (label && label !== value ? ` – ${oneLine(label, 40)}` : ''));
  return names.length ? `suggests: ${names.join(', ')}${offered.length > names.length ? `, +${offered.length - names.length} more` : ''}` : '';
}
