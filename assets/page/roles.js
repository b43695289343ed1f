// ARIA's roles and names, by which a script's `getByRole` and `getByLabel` find elements.

const COLUMN_HEADER_TAG = 'th:is([scope^=col],thead th,tr:not(:has(>td))>th):not([scope^=row])';
const SECTIONED = ':is(article,aside,main,nav,section) *';
const LABELLED_TAGS = 'input,select,textarea,button,meter,output,progress,[aria-label],[aria-labelledby]';

/** The elements that have a role without stating it. @type {Record<string, string | undefined>} */
const IMPLICIT_ROLES = {
  link: 'a[href],area[href]',
  button: 'button,summary,input:is([type=button],[type=submit],[type=reset],[type=image],[type=file])',
  checkbox: 'input[type=checkbox]', radio: 'input[type=radio]', slider: 'input[type=range]', spinbutton: 'input[type=number]',
  searchbox: 'input[type=search]:not([list])',
  listbox: 'select:is([multiple],[size]:not([size="0"],[size="1"]))',
  combobox: 'select:not([multiple],[size]:not([size="0"],[size="1"])),input[list]',
  textbox: 'textarea,[contenteditable]:not([contenteditable=false]),input:not([list],[type=button],[type=submit],[type=reset],[type=image],[type=file],'
    + '[type=checkbox],[type=radio],[type=range],[type=number],[type=search],[type=hidden])',
  option: 'option', heading: 'h1,h2,h3,h4,h5,h6', img: 'img:not([alt=""]),svg', list: 'ul,ol,menu', listitem: 'li',
  table: 'table', rowgroup: 'thead,tbody,tfoot', row: 'tr', columnheader: COLUMN_HEADER_TAG, rowheader: `th:not(${COLUMN_HEADER_TAG})`,
  // The page text does not tell a row's header from its other cells, so a model counts it among them.
  cell: `td,th:not(${COLUMN_HEADER_TAG})`, gridcell: ':is([role=grid],[role=treegrid]) td', caption: 'caption',
  article: 'article', complementary: 'aside', dialog: 'dialog', figure: 'figure', form: 'form', group: 'fieldset,details,optgroup',
  main: 'main', navigation: 'nav', region: 'section:is([aria-label],[aria-labelledby])', search: 'search', separator: 'hr',
  banner: `header:not(${SECTIONED})`, contentinfo: `footer:not(${SECTIONED})`, paragraph: 'p', term: 'dt', definition: 'dd',
  status: 'output', progressbar: 'progress', meter: 'meter', blockquote: 'blockquote', code: 'code', strong: 'strong', emphasis: 'em', time: 'time',
};
/** Roles that look the same in the page text. They are tried when the role that a script names finds nothing. @type {Record<string, string[] | undefined>} */
const SIMILAR_ROLES = {
  textbox: ['searchbox', 'spinbutton', 'combobox'], searchbox: ['textbox'], spinbutton: ['textbox'], combobox: ['listbox'], checkbox: ['switch'],
  cell: ['gridcell', 'rowheader'], gridcell: ['cell'], table: ['grid', 'treegrid'], grid: ['table'], dialog: ['alertdialog'], image: ['img'],
};
const NAMED_BY_CONTENT = /^(button|cell|checkbox|columnheader|gridcell|heading|link|listitem|menuitem\w*|option|radio|row|rowheader|switch|tab|tooltip|treeitem)$/;

/** @param {string} role */
function roleSelector(role) {
  const stated = `[role~="${CSS.escape(role)}"]`, implicit = Object.hasOwn(IMPLICIT_ROLES, role) && IMPLICIT_ROLES[role];
  return implicit ? `${stated},:is(${implicit}):not([role])` : stated;
}

/** @param {Element} element */
const ariaRoleOf = element => element.getAttribute('role')?.trim().split(/\s+/)[0]
  || Object.keys(IMPLICIT_ROLES).find(role => element.matches(roleSelector(role))) || '';

/**
 * What names an element from outside: the elements that it refers to, its `aria-label`, or its labels.
 * @type {(element: Element, index: PageIndex) => string[]}
 */
function labelTexts(element, index) {
  const stated = element.matches('[aria-labelledby],[aria-label]:not([aria-label=""])') ? [accessibleName(element)] : [];
  // A label that only screen readers get is still the field's name.
  return [...stated, ...labelsOf(element).map(label => textBesideField(label, element, index) || accessibleName(element))];
}

/** A label's text without that of the field in it. @type {(label: Element, field: Element, index: PageIndex) => string} */
function textBesideField(label, field, index) {
  const text = index.text(label), own = label.contains(field) ? readableText(field) : '', at = own ? text.lastIndexOf(own) : -1;
  return at < 0 ? text : text.slice(0, at) + text.slice(at + own.length);
}

/** @type {(element: Element, role: string, index: PageIndex) => string} */
function ariaNameOf(element, role, index) {
  const caption = /^(table|fieldset|figure)$/.test(element.localName) && element.querySelector(':scope>:is(caption,legend,figcaption)');
  const [label] = labelTexts(element, index), isField = element.matches('input,select,textarea');
  if (label || caption) return caption ? label || index.text(caption) : label;
  if (isField || !NAMED_BY_CONTENT.test(role)) return accessibleName(element);
  return index.text(element) || accessibleName(element) || iconNames(element, index);
}

/** The name that the page text gives a control, which is what a model has seen. @type {(element: Element, index: PageIndex) => string} */
function shownNameOf(element, index) {
  if (!element.matches('input,select,textarea')) return index.text(element) || (element.matches(`${CONTROL_SELECTOR},[role]`) ? nameOf(element) : '');
  const beside = element.parentElement?.querySelector('label'), label = labelsOf(element)[0] ?? (beside && fieldBeside(beside) === element ? beside : null);
  return (label && textBesideField(label, element, index)) || nameOf(element);
}

/** The names of the pictures and icons in an element. @type {(element: Element, index: PageIndex) => string} */
function iconNames(element, index) {
  if (!element.firstElementChild) return '';
  const icons = [...element.querySelectorAll('img[alt],[aria-label]:not(input,select,textarea),[title]:not(input,select,textarea),svg:has(>title)')].filter(index.isShown);
  const names = icons.filter(icon => !icons.some(outer => outer !== icon && outer.contains(icon)))
    .map(icon => accessibleName(icon) || oneLine(icon.querySelector('title')?.textContent));
  return names.filter(Boolean).join(' ');
}

/** The states that `getByRole` can ask for. @type {Record<string, (element: Element) => unknown>} */
const ARIA_STATES = {
  checked: element => checkedOf(element) ?? false,
  pressed: element => element.ariaPressed === 'true',
  selected: element => (element instanceof HTMLOptionElement ? element.selected : element.ariaSelected === 'true'),
  expanded: element => element.ariaExpanded === 'true',
  disabled: isDisabled,
  level: element => Number(element.ariaLevel) || kindOf(element).heading,
};
