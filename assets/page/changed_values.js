// Notices when the page changes a value after it was typed or chosen, as many do once the field loses the focus.

/** The field that was last filled in, and what the model knows it to hold. @type {{field: Element, value: string | null} | null} */
let lastFilled = null;

/** @param {Element} field */
const heldBy = field => (field instanceof HTMLSelectElement ? chosenIn(field) : hasValue(field) && !maskedFields.has(field) ? valueOf(field) : null);

/** @param {Element} field */
function watchValue(field) {
  lastFilled = { field, value: heldBy(field) };
  field.addEventListener('input', forgetValue);
  for (const type of ['change', 'focusout']) field.addEventListener(type, checkValueAfter, true);
}

/** Later keys are meant to change it. @param {Event} event */
function forgetValue(event) {
  if (event.isTrusted && event.currentTarget === lastFilled?.field) lastFilled = null;
}

/** The form may be sent before the action ends. @param {Event} event */
function checkValueAfter(event) {
  afterPageListeners(event, reportChangedValue);
}

function reportChangedValue() {
  const value = lastFilled?.field.isConnected ? heldBy(lastFilled.field) : null;
  if (!lastFilled || value === null || lastFilled.value === null || value === lastFilled.value) return;
  lastFilled.value = value;
  reportEffect({ kind: 'changed', label: nameOf(lastFilled.field), text: value.slice(0, MAX_COPIED) });
}

/** As an action ends. A form that has been sent is often emptied, which says nothing of what it sent. */
function flushChangedValue() {
  if (!lastInputSubmits || lastFilled?.field instanceof HTMLSelectElement) reportChangedValue();
  if (lastInputSubmits || lastFilled?.field !== focusedElement() || lastFilled?.field instanceof HTMLSelectElement) lastFilled = null;
}
