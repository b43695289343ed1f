// Types a secret, and keeps the field that holds it from showing it.

/** Fields that were given a secret, with the placeholder that stands for their value. @type {WeakMap<Element, string>} */
const maskedFields = new WeakMap();
/** Those of them that are ordinary fields, though they now draw dots. @type {WeakSet<Element>} */
const maskedByUs = new WeakSet();
const TEXT_SECURITY = '-webkit-text-security';

const ownOrigin = () => origin;

const CARD_NAME = /(^|[^a-z])((cc|card)[^a-z]?(number|num|no)|credit[^a-z]?card$|cv[cv]2?|csc)([^a-z]|$)/i;
const SECRET_LABEL = /\b(card (number|no)|cv[cv]2?|otp|passcode|(one.time|verification|security|authentication|2fa|sms) (code|password))\b|^\W*(password|pin)\W*$/i;

/**
 * Whether a field is for a password, a one-time code, or a card's number or security code.
 * @param {HTMLInputElement} field
 */
function takesSecret(field) {
  if ((isSecret(field) && !maskedByUs.has(field)) || asksForCode(field) || /cc-number/.test(field.autocomplete)) return true;
  const labels = [field.ariaLabel, field.placeholder, ...[...field.labels ?? []].map(label => label.textContent)];
  return /^(text|tel|number)$/.test(field.type)
    && ([field.name, field.id].some(name => CARD_NAME.test(name)) || labels.some(label => SECRET_LABEL.test(label ?? '')));
}

/**
 * Draws a field's content as dots, which is also all that can be copied from it, until it is emptied.
 * @param {HTMLElement} field
 * @param {string} placeholder
 */
function maskField(field, placeholder) {
  const known = maskedFields.has(field);
  maskedFields.set(field, placeholder);
  if (known) return;
  const wasSecret = hasValue(field) && isSecret(field);
  if (!wasSecret) maskedByUs.add(field);
  const before = field.style.getPropertyValue(TEXT_SECURITY);
  field.style.setProperty(TEXT_SECURITY, 'disc', 'important');
  field.addEventListener('input', function unmask() {
    if (contentOf(field).trim()) return;
    field.removeEventListener('input', unmask);
    field.style.setProperty(TEXT_SECURITY, before);
    maskedFields.delete(field);
    if (maskedByUs.delete(field)) passwords.delete(field);
  });
}

/** @param {Element} field */
const contentOf = field => (hasValue(field) ? field.value : field.textContent ?? '');

/**
 * What the page text says of a masked field's value.
 * @param {Element} field
 */
const maskedState = field => (contentOf(field) ? ` = ${quote(maskedFields.get(field) ?? '')}` : '');

/**
 * Types from inside this document. A real key goes to whichever frame has the focus when it lands,
 * and a frame of another site can take the focus at any moment.
 * @param {{text: string, placeholder: string, boxed: boolean}} args
 * @returns {Promise<Problem | {}>}
 */
async function typeSecret({ text, placeholder, boxed }) {
  const lost = { problem: 'the focus left the field, so the rest of the secret was not typed' }, first = focusedElement();
  for (const key of text) {
    const field = focusedElement();
    if (!(field instanceof HTMLElement && takesKeys(field))) return lost;
    const common = { bubbles: true, cancelable: true, composed: true };
    const keyCode = /^[a-z\d ]$/i.test(key) ? key.toUpperCase().charCodeAt(0) : 0, charCode = key.codePointAt(0);
    maskField(field, placeholder);
    const wanted = field.dispatchEvent(new KeyboardEvent('keydown', { ...common, key, keyCode }))
      && field.dispatchEvent(new KeyboardEvent('keypress', { ...common, key, keyCode: charCode, charCode }))
      && field.dispatchEvent(new InputEvent('beforeinput', { ...common, inputType: 'insertText', data: key }));
    if (wanted) {
      const receiver = focusedElement();
      if (!(receiver instanceof HTMLElement && takesKeys(receiver))) return lost;
      maskField(receiver, placeholder);
      document.execCommand('insertText', false, key);
    }
    (focusedElement() ?? field).dispatchEvent(new KeyboardEvent('keyup', { ...common, key, keyCode }));
    // Frameworks redraw in a microtask. Waiting for more would let half a secret be drawn.
    await (boxed ? nextFrame() : null);
  }
  if (hasValue(first) && first === focusedElement() && first.maxLength > 0 && text.length > first.maxLength) reportEffect({ kind: 'cut_secret', label: nameOf(first) });
  return {};
}

expose({ ownOrigin, typeSecret });
