// Dropdowns that a page builds from ordinary elements: their options and their search box.

const SEARCH_BOX = 'input:read-write:not([aria-readonly=true],[type=password]),textarea[type=search],[role=searchbox]';

/** The fields that showed before the dropdown was opened. Null if it was open already. @type {WeakSet<Element> | null} */
let fieldsBeforeOpening = null;
/** Whether the option that was found last was chosen then, and whether its dropdown showed it. */
let beforePick = { wasChosen: false, wasShown: false };

/**
 * The dropdown that an element stands for. The tag may be on the box inside it that shows its value.
 * @param {Element | null} element
 */
function dropdownOf(element) {
  const isValueBox = element?.matches('[role=textbox],[role=searchbox],input:read-write') && !element.matches('[role=combobox],[aria-expanded]');
  return (isValueBox && element?.closest('[role=combobox]')) || element;
}

/**
 * The hidden `<select>` that a script has put a dropdown after, and which still carries its value and its label.
 * @param {Element} dropdown
 */
function replacedListOf(dropdown) {
  const before = [dropdown, dropdown.parentElement, dropdown.parentElement?.parentElement].map(each => each?.previousElementSibling).find(Boolean);
  return before instanceof HTMLSelectElement && !isDrawn(before) ? before : null;
}

/**
 * Whether a scripted dropdown already shows its options.
 * @param {ElementRef} target
 * @returns {Problem | boolean}
 */
function isOpenList(target) {
  const confirmed = confirmElement(target);
  if (!(confirmed instanceof Element)) return confirmed;
  const element = dropdownOf(confirmed) ?? confirmed;
  // Opening it takes a click, which must not press a button or follow a link.
  const list = element.matches('[role=combobox],[role=listbox],[aria-haspopup],[aria-expanded],[aria-autocomplete]');
  if (!list) return { problem: 'it is not a list; click it and then the option' };
  noteFilling(element);
  // A click on a list that always shows its options would choose one of them.
  const isOpen = element.ariaExpanded ? element.ariaExpanded === 'true' : element.role === 'listbox' && !!element.querySelector('[role=option]')?.checkVisibility({ visibilityProperty: true });
  const root = /** @type {Document} */ (element.getRootNode());
  fieldsBeforeOpening = isOpen ? null : new WeakSet([...root.querySelectorAll(SEARCH_BOX)].filter(each => each.checkVisibility({ visibilityProperty: true })));
  return isOpen;
}

/**
 * The field that searches an open dropdown: the dropdown itself, or one that came with its popup.
 * @param {{number: number}} target
 * @returns {ElementRef | null}
 */
function searchBoxOf({ number }) {
  const list = dropdownOf(elementOf(number));
  if (!list) return null;
  /** @param {Element | null} each */
  const isSearchBox = each => !!each && each.matches(SEARCH_BOX) && each.checkVisibility({ visibilityProperty: true });
  /** @param {Element} place */
  const boxIn = place => [...place.querySelectorAll(SEARCH_BOX)].find(isSearchBox);
  const root = /** @type {Document} */ (list.getRootNode()), focus = focusedElement();
  const named = ['aria-controls', 'aria-owns'].flatMap(name => list.getAttribute(name)?.split(/\s+/) ?? []).flatMap(id => root.getElementById(id) ?? []);
  const listboxes = named.length ? named : [...root.querySelectorAll('[role=listbox],[role=menu]')].filter(each => each.checkVisibility());
  // A popup holds the options and their search box. What also holds the dropdown is the form, with its other fields.
  const popups = listboxes.flatMap(each => [each, each.parentElement, each.parentElement?.parentElement])
    .flatMap(each => (each && !each.contains(list) ? each : []));
  const inPopups = popups.flatMap(popup => boxIn(popup) ?? []).filter(box => (fieldsBeforeOpening ? !fieldsBeforeOpening.has(box) : named.length || box === focus));
  const isNew = !!focus && !!fieldsBeforeOpening && !fieldsBeforeOpening.has(focus);
  const box = [list, boxIn(list), isNew ? focus : null, ...inPopups].find(each => isSearchBox(each ?? null));
  // The open list may now be part of its row.
  return box ? { number: numberOf(box), revision: revisionOf(box, rowOf(box)) } : null;
}

/**
 * Finds an option in the list that a scripted dropdown has opened.
 * @param {{number: number, option: string}} args
 * @returns {Problem | (ElementRef & {chosen: string, exact: boolean, multiple: boolean})}
 */
function findOption({ number, option }) {
  const roots = new Set([document, elementOf(number)?.getRootNode() ?? document]);
  /** @type {(places: Iterable<Node | null | undefined>, selector: string) => Element[]} */
  const shown = (places, selector) => [...places].flatMap(place => [.../** @type {Element | null} */ (place)?.querySelectorAll(selector) ?? []])
    .filter(each => each.checkVisibility({ visibilityProperty: true, opacityProperty: true }));
  const list = dropdownOf(elementOf(number)), options = shown(roots, '[role=option],[role^=menuitem]');
  // Many dropdowns hold plain links and buttons.
  const popups = list?.ariaExpanded !== 'true' ? [] : list.ariaControlsElements?.length ? list.ariaControlsElements : [list.nextElementSibling];
  if (!popups.some(popup => options.some(each => popup?.contains(each)))) options.push(...shown(popups, 'a,button,[role=button]'));
  /** @param {Element} each */
  const label = each => oneLine(each instanceof HTMLElement ? each.innerText : each.textContent) || nameOf(each);
  const match = bestMatch(options, option, [label]);
  if (match) {
    const chosen = label(match), multiple = match.matches('[aria-multiselectable=true] *,[role=menuitemcheckbox],:has([type=checkbox],[role=checkbox])');
    beforePick = { wasChosen: isChosenOption(match), wasShown: showsChoice(list, chosen) };
    return { number: numberOf(match), revision: revisionOf(match, rowOf(match)), chosen, exact: chosen.toLowerCase() === oneLine(option).toLowerCase(), multiple };
  }
  return { problem: options.length ? 'no one option in its open list is called that' : 'a click on it showed no list of options' };
}

/** @param {Element} option */
const isChosenOption = option => checkedOf(option) ?? checkedOf(option.querySelector('[type=checkbox],[role=checkbox]') ?? option) ?? option.ariaSelected === 'true';

/**
 * Whether a dropdown shows a label as its value, or as a chip beside its input.
 * @type {(list: Element | null, label: string) => boolean}
 */
function showsChoice(list, label) {
  /** @type {Text[]} */
  const texts = [];
  const field = list instanceof HTMLInputElement ? list.parentElement?.parentElement : list;
  if (field) gatherText(field, texts, []);
  return texts.some(text => `, ${oneLine(text.data, 1000)}, `.includes(`, ${label}, `) && !text.parentElement?.closest('[role=listbox],[role=menu],[aria-live],option'));
}

/**
 * Whether the click on an option of a list that allows several took it out. Some lists give `aria-selected` to the option
 * that is only highlighted, so a change in what the dropdown shows comes first.
 * @param {{number: number, option: string}} args `option` is its whole label.
 */
function wasOptionRemoved({ number, option }) {
  const { wasChosen, wasShown } = beforePick;
  if (showsChoice(dropdownOf(elementOf(number)), option) !== wasShown) return wasShown;
  const found = findOption({ number, option });
  return wasChosen && !('exact' in found && found.exact && beforePick.wasChosen);
}

expose({ isOpenList, searchBoxOf, findOption, wasOptionRemoved });
