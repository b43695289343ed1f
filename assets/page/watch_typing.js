// Notices what the user types into a password, code or card field in the browser's window, so that it
// can be masked before a page shows it again.

/**
 * @param {string} binding The name of a function, in this world only, that takes each value.
 */
function watchTyping(binding) {
  /** @type {Set<HTMLInputElement>} */
  const edited = new Set();
  // Only whole values are sent, since the start of a password may be an ordinary word.
  const send = () => {
    for (const field of edited) Reflect.get(globalThis, binding)?.(field.value);
    edited.clear();
  };
  // A page can cause a trusted `input` event, but not a trusted `beforeinput`.
  addEventListener('beforeinput', event => {
    const field = event.composedPath()[0];
    if (event.isTrusted && field instanceof HTMLInputElement && takesSecret(field)) {
      passwords.add(field);
      edited.add(field);
    }
  }, true);
  // A code's form often sends itself at the last digit.
  addEventListener('input', () => [...edited].some(field => field.value.length === field.maxLength) && send(), true);
  addEventListener('keydown', event => event.key === 'Enter' && send(), true);
  for (const type of ['focusout', 'pointerdown', 'submit', 'beforeunload']) addEventListener(type, send, true);
}

expose({ watchTyping });
