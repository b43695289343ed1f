// A control's state: checked, chosen, disabled or refused, however the page says so.

const DISABLED_CLASS = /(^|[ _-])(?<!not-)(disabled|unavailable|sold-?out|out-of-stock)( |$)|(?<!not)_disabled__/i;
const DISABLED_HINTS = '[disabled],[data-disabled]:not([data-disabled=false]),[aria-disabled=true]';
const CHOSEN_CLASS = /(^| |--|(^| )(is|Mui|tab|btn|menu)-)(selected|active|checked)( |$)|(?<!not)_(selected|active|checked)__/;

const MARKED_CURRENT = '[aria-current]:not([aria-current=false],[aria-current=date])';
const MARKED_CHOSEN = `${MARKED_CURRENT},[data-state=checked],[data-state=on]`;
/** What the page itself has marked as refused. */
const MARKED_INVALID = '[aria-invalid=true],:is(input,select,textarea).is-invalid';

/** What `traits.js` last said of a custom element. */
let reportedInternals = '{}';
/** @param {Event} event */
const takeInternals = event => { reportedInternals = String(/** @type {CustomEvent} */ (event).detail); };

/**
 * An ARIA property, which a custom element may set through its internals and not its attributes.
 * @param {Element} element
 * @param {'role' | 'ariaLabel' | 'ariaChecked' | 'ariaPressed' | 'ariaSelected' | 'ariaExpanded' | 'ariaDisabled' | `ariaValue${'Now' | 'Min' | 'Max' | 'Text'}`} property
 * @returns {string | null}
 */
const ariaOf = (element, property) => element[property] ?? internalsOf(element)?.[property] ?? null;

/**
 * @param {Element} element
 * @returns {Record<string, string | undefined> | null}
 */
function internalsOf(element) {
  if (!hasCustomElements || !kindOf(element).custom) return null;
  performance.addEventListener(channel + 'internals', takeInternals);
  if (!askHooks(element, 'internals')) return null;
  const pairs = reportedInternals.split('\0').map(pair => [pair.slice(0, pair.indexOf('=')), pair.slice(pair.indexOf('=') + 1)]);
  return Object.fromEntries(pairs);
}

/** @param {Element} element */
function checkedOf(element) {
  if (isToggle(element)) return element.checked;
  const state = ariaOf(element, 'ariaChecked') ?? ariaOf(element, 'ariaPressed');
  return state ? state === 'true' : undefined;
}

/** Whether a box stands for a group that is partly checked. @param {Element} element */
function isMixed(element) {
  return (isToggle(element) && element.type === 'checkbox' && element.indeterminate) || (ariaOf(element, 'ariaChecked') ?? ariaOf(element, 'ariaPressed')) === 'mixed';
}

/** Whether nothing that a control opens is displayed. Templates often call it expanded all the same. @param {Element} element */
function controlsOnlyHidden(element) {
  const parts = element.ariaControlsElements;
  return !!parts?.length && element.role !== 'combobox' && parts.every(part => styleOf(part).display === 'none');
}

/** The wrapper that holds nothing but a control, and may carry its state. @param {Element} element */
function wrapperOf(element) {
  if (element.previousElementSibling || element.nextElementSibling) return null;
  return [element.previousSibling, element.nextSibling].some(isWrittenText) ? null : element.parentElement;
}

/**
 * Whether a control is the chosen one of its kind. Many pages say so only with a class, or on the item around a link.
 * @param {Element} element
 * @param {Element | null} wrapper
 */
function isSelected(element, wrapper) {
  return [element, wrapper?.localName === 'li' ? wrapper : null].some(each => {
    const declared = each && ariaOf(each, 'ariaSelected');
    if (!each || declared) return declared === 'true';
    return (CHOSEN_CLASS.test(each.getAttribute('class') ?? '') || each.matches(MARKED_CHOSEN))
      && checkedOf(element) === undefined;
  });
}

/** The note for the current page, step or item where that is no control, which would have one of its own. @param {Element} element */
function currentNote(element) {
  const isCurrent = element.matches(MARKED_CURRENT) && !!element.ariaCurrent;
  return isCurrent && hasWords(element) && !element.closest(CONTROL_SELECTOR) && !element.querySelector(CONTROL_SELECTOR) ? '(selected)' : '';
}

/**
 * Whether a control is switched off: `blocked` if it takes no press, and `greyed` if it only looks and says so.
 * @param {Element} element
 * @param {Element | null} wrapper
 * @param {CSSStyleDeclaration} style
 * @returns {'blocked' | 'greyed' | null}
 */
function disabledState(element, wrapper = wrapperOf(element), style = styleOf(element)) {
  const hinted = element.matches(`:disabled,${DISABLED_HINTS}`);
  if ((hinted && element.matches(':disabled,[aria-disabled=true]')) || internalsOf(element)?.ariaDisabled === 'true') return 'blocked';
  const { cursor } = style, deaf = style.pointerEvents === 'none';
  // A read-only field may have this cursor, and still open a picker.
  if (cursor === 'not-allowed' && !hasValue(element)) return 'blocked';
  const said = hinted || [element, wrapper].some(each => each && DISABLED_CLASS.test(each.getAttribute('class') ?? ''));
  if (!said && !deaf) return isToggle(element) && labelsOf(element).some(label => disabledState(label)) ? 'greyed' : null;
  const faded = [element, element.parentElement].some(each => each && (opacity => opacity >= MIN_OPACITY && opacity < 0.75)(+getComputedStyle(each).opacity))
    || isStruck(layerOf(element));
  if (deaf) return said || faded || element.closest('[aria-disabled=true]') ? 'blocked' : null;
  return faded || style.filter.includes('gray') || [style.color, style.backgroundColor].map(colourName).includes('grey') ? 'greyed' : null;
}

/** @param {Element} element */
const isDisabled = element => disabledState(element) === 'blocked';

/** Controls that a form's check has refused after some input. `:user-invalid` misses those that a script had checked. @type {WeakSet<EventTarget>} */
const refusedControls = new WeakSet();
addEventListener('invalid', ({ target }) => target && navigator.userActivation.isActive && refusedControls.add(target), true);

/**
 * Why a control's value is refused, as the browser's bubble says it.
 * @param {Element} element
 */
function invalidNote(element) {
  const refused = refusedControls.has(element) && element.matches(':invalid');
  if (!refused && !element.matches(`:user-invalid,${MARKED_INVALID}`)) return '';
  const field = hasValue(element) || element instanceof HTMLSelectElement ? element : null;
  // The message may quote a part of the value.
  const isPrivate = hasValue(element) && !!element.value && (isSecret(element) || maskedFields.has(element)) && !element.validity.patternMismatch;
  const reasons = isPrivate ? [] : [field?.validationMessage ?? internalsOf(element)?.validationMessage, field?.validity.patternMismatch ? field.title : ''];
  return ['invalid', oneLine(reasons.join(' '), 300)].filter(Boolean).join(': ');
}
