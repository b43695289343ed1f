// Dropdowns that a page builds from ordinary elements: their options and their search box.

const SEARCH_BOX = 'input:read-write:not([aria-readonly=true],[type=password]),textarea[type=search],[role=searchbox]';
const LIST_ITEM = '[role=option],[role^=menuitem]';

/** The fields that showed before the dropdown was opened. Null if it was open already. @type {WeakSet<Element> | null} */
let fieldsBeforeOpening = null;
/** The items that showed then and were in no popup, as a sidebar's are. @type {WeakSet<Element> | null} */
let itemsBeforeOpening = null;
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
  const isInPopup = (/** @type {Element} */ item) => item.role === 'option' && !!nearest(item, each => styleOf(each).position === 'absolute');
  itemsBeforeOpening = isOpen ? null : new WeakSet(shownIn(new Set([document, root]), LIST_ITEM).filter(item => !isInPopup(item)));
  return isOpen;
}

/** @type {(places: Iterable<Node | null | undefined>, selector: string) => Element[]} */
const shownIn = (places, selector) => [...places].flatMap(place => [.../** @type {Element | null} */ (place)?.querySelectorAll(selector) ?? []])
  .filter(each => each.checkVisibility({ visibilityProperty: true, opacityProperty: true }));

/** The elements that a dropdown says that it opens. @param {Element} list */
function namedPopupsOf(list) {
  const root = /** @type {Document} */ (list.getRootNode());
  return ['aria-controls', 'aria-owns'].flatMap(name => list.getAttribute(name)?.split(/\s+/) ?? []).flatMap(id => root.getElementById(id) ?? []);
}

/**
 * The options of an open dropdown, and none of another list or menu.
 * @param {Element | null} list
 */
function openOptionsOf(list) {
  const all = shownIn(new Set([document, list?.getRootNode() ?? document]), LIST_ITEM), named = list ? namedPopupsOf(list) : [];
  const own = all.filter(item => [list, ...named].some(popup => popup && containsDrawn(popup, item)));
  if (own.length) return own;
  // Many dropdowns hold plain links and buttons.
  const popups = list?.ariaExpanded !== 'true' ? [] : named.length ? named : [list.nextElementSibling];
  const others = all.filter(item => (itemsBeforeOpening ? !itemsBeforeOpening.has(item) : item.role === 'option' || list?.role !== 'combobox'));
  return popups.some(popup => others.some(item => popup?.contains(item))) ? others : [...others, ...shownIn(popups, 'a,button,[role=button]')];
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
  const named = namedPopupsOf(list);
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
  const list = dropdownOf(elementOf(number)), options = openOptionsOf(list);
  /** @param {Element} each */
  const label = each => oneLine(each instanceof HTMLElement ? each.innerText : each.textContent) || nameOf(each);
  const match = bestMatch(options, option, [label]);
  if (match && disabledState(match)) return { problem: 'that option is disabled' };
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
