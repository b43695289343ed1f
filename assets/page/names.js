// Describes a control: its name where it shows no text, and its value and state.

const MAX_VALUE = 300, MAX_OPTIONS = 12;
/** Inputs that take a whole value and not keystrokes, with the form of that value. @type {Record<string, string | undefined>} */
const VALUE_FORMS = {
  date: 'YYYY-MM-DD', time: 'HH:MM', month: 'YYYY-MM', week: 'YYYY-Www', 'datetime-local': 'YYYY-MM-DDTHH:MM',
  color: '#rrggbb', range: 'a number',
};

/**
 * The name that assistive technology would give, without the element's visible text.
 * @param {Element} element
 */
function accessibleName(element) {
  const root = /** @type {Document} */ (element.getRootNode());
  const referred = element.getAttribute('aria-labelledby')?.split(/\s+/).map(id => root.getElementById(id))
    .filter(other => other !== element).map(other => other?.textContent ?? '').join(' ');
  if (element instanceof HTMLInputElement && /^(submit|reset|button)$/.test(element.type)) {
    return oneLine(element.value || element.ariaLabel || element.type);
  }
  return oneLine(referred) || oneLine(ariaOf(element, 'ariaLabel'))
    || oneLine(labelsOf(element).flatMap(label => [...label.childNodes]).map(part => (part.contains(element) ? '' : part.textContent)).join(' '))
    || ['placeholder', 'aria-placeholder', 'data-placeholder', 'alt'].map(name => oneLine(element.getAttribute(name))).find(Boolean) || nameByTitle(element);
}

/**
 * A link's or a button's title may say only what it acts on, and its picture what it does: `Delete: notes.pdf`.
 * @param {Element} element
 */
function nameByTitle(element) {
  const title = oneLine(element.getAttribute('title'));
  const image = title && element.matches('a[href],button') && !element.textContent?.trim() ? element.querySelector('img[alt]') : null;
  const alt = image?.checkVisibility() ? oneLine(image.getAttribute('alt')) : '';
  return title.toLowerCase().includes(alt.toLowerCase()) ? title : alt.toLowerCase().includes(title.toLowerCase()) ? alt : oneLine(`${alt}: ${title}`);
}

/**
 * The best name for a control that shows no text, down to hints from its markup.
 * @param {Element} element
 */
function nameOf(element) {
  const name = accessibleName(element);
  if (name) return name;
  if (isEditor(element) || standInOf(element) && element.matches(EDITOR_INPUT)) return 'editor';
  if (element.matches('input,select,textarea')) return oneLine(element.getAttribute('name') || element.id, 30) || markupHint(element);
  if (element.localName === 'canvas') return '(canvas)';
  const replaced = element.role === 'combobox' && replacedListOf(element);
  if (replaced) return nameOf(replaced);
  if (areaOf(boxOf(element)) >= areaOf(viewport()) && getComputedStyle(element).position !== 'static') return '(backdrop)';
  // A bar that holds a button is not called what the button is.
  if (element.querySelector(CONTROL_SELECTOR)) return markupHint(element, null);
  // What is in a closed menu does not name its button.
  const inner = [...element.querySelectorAll('[aria-label],img[alt]:not([alt=""]),[title],title')]
    .find(each => each.localName === 'title' || each.checkVisibility());
  const drawn = ['::before', '::after'].map(pseudo => /^"(.*[\p{L}\p{N}\p{S}].*)"$/u.exec(getComputedStyle(element, pseudo).content)?.[1]);
  // Text for screen readers is the name of an icon.
  return (inner && (inner.localName === 'title' ? oneLine(inner.textContent) : accessibleName(inner)))
    || (element instanceof HTMLElement && oneLine(element.innerText, 40))
    || oneLine(drawn.find(Boolean), 40) || markupHint(element);
}

/**
 * What the markup suggests an unnamed icon is, in brackets: `(trash)`.
 * @param {Element} element
 * @param {Element | null} icon
 */
function markupHint(element, icon = element.querySelector('img,use,i,svg,[class*=icon]')) {
  const edge = /^(\w+)-resize$/.exec(getComputedStyle(element).cursor);
  if (edge) return `(resize ${edge[1]})`;
  const noise = /^(fa[srlbd]?|fw|btn|button|icons?|ui|svg|sm|md|lg|xs|[a-z]{1,2}|css|.*\d{2}.*|form|control|flex|inline|block|state|default|corner|all|widget|hover|focus)$/i;
  for (const each of [icon, element]) {
    const file = (each?.getAttribute('src') ?? each?.getAttribute('href'))?.match(/([\w-]+)(\.\w+)?(\?.*)?$/);
    const source = each?.getAttribute('data-testid') ?? each?.getAttribute('data-icon')
      ?? (file && file.input?.startsWith('data:') === false ? file[1] : `${each?.getAttribute('class') ?? ''} ${each?.getAttribute('id') ?? ''}`);
    // A letter that ends a name is often all that tells two icons apart: "caret-n" and "caret-s".
    const words = [...new Set(source.replace(/\b(css|sc|jsx)-\w+/g, '').split(/(?!-[nsewxo](?: |$))[^a-z0-9]/i).filter(word => word && !noise.test(word)))];
    if (words.length) return `(${oneLine(words.slice(-3).join(' '), 30)})`;
  }
  return `(${element instanceof HTMLInputElement ? element.type : element.localName})`;
}

/**
 * A field's content. A password's never leaves the page.
 * @param {Element} element
 * @returns {string | null}
 */
function valueOf(element) {
  // It holds only the few words around the caret.
  if (element.matches(EDITOR_INPUT) && standInOf(element)) return null;
  if (hasValue(element)) {
    return isSecret(element) ? null : element.value;
  }
  return element instanceof HTMLElement && element.isContentEditable ? element.innerText.replace(/\n$/, '') : null;
}

/** @param {string} value */
function quote(value, max = MAX_VALUE) {
  return JSON.stringify(value.slice(0, max)) + (value.length > max ? ` (+${value.length - max} characters)` : '');
}

/** Text is most often added at the end, so that shows too. The mark lets a secret that it cuts be masked. @param {string} value */
const endOf = value => (value.length > MAX_VALUE ? ` (ends ${JSON.stringify('…' + value.slice(Math.max(MAX_VALUE, value.length - 60)))})` : '');

/**
 * The part of a long text that its box is scrolled to, judged by proportion.
 * @type {(value: string, box: Element, more: Direction[]) => string}
 */
function quoteWindow(value, { scrollTop, scrollHeight, clientHeight }, more) {
  const max = Math.min(Math.max(MAX_VALUE, Math.ceil(value.length * clientHeight / scrollHeight)), 5 * MAX_VALUE);
  const last = Math.max(0, value.length - max), reached = Math.floor(value.length * scrollTop / scrollHeight);
  const from = more.includes('up') && !more.includes('down') ? last : Math.min(reached, last);
  return quote((from ? '…' : '') + value.slice(from), max + Math.sign(from));
}

/**
 * What follows a control's label: ` = "steel"`, ` (disabled)`.
 * @param {Element} element
 * @param {ControlType} controlType
 * @param {{notes?: string[], label?: string}} [around] What its surroundings say of it.
 */
function stateOf(element, { kind, role }, { notes: more = [], label = '' } = {}) {
  let text = '';
  const notes = [...more];
  if (element instanceof HTMLSelectElement) {
    const repeats = repeatNumbers(element), chosen = chosenIn(element, repeats);
    text = `${chosen && ' = ' + chosen} (${element.multiple ? 'any of: ' : ''}${optionsOf(element, MAX_OPTIONS, repeats)})`;
  } else if (element instanceof HTMLInputElement && role === 'file') {
    notes.push(['file', ...[...element.files ?? []].map(file => oneLine(file.name, 40))].join(': '));
  } else if (maskedFields.has(element)) {
    text = maskedState(element);
  } else if (element instanceof HTMLInputElement && kind === 'field' && isSecret(element)) {
    notes.push(element.value ? 'password, filled' : 'password');
  } else if (isLongEditor(element)) {
    notes.push(['end of its text in view', ...moreToScroll(element).map(way => `scrolls ${way}`)].join(', '));
  } else if (kind === 'field') {
    const value = valueOf(element) ?? ariaOf(element, 'ariaValueText') ?? ariaOf(element, 'ariaValueNow');
    const ways = element instanceof HTMLTextAreaElement && value ? moreToScroll(element) : [];
    if (value?.trim()) text = ' = ' + (ways.length ? quoteWindow(value, element, ways) : quote(value) + endOf(value));
    const hint = value ? '' : oneLine(element.getAttribute('placeholder'));
    if (!withoutSpace(label).includes(withoutSpace(hint))) text += ` (hint: ${hint})`;
    if (element instanceof HTMLInputElement && element.list) text += suggestionsOf(element).replace(/.+/, ' ($&)');
    if (ways.length) notes.push(`scrolls ${ways.join(' and ')}`);
    if (role === 'range' || role === 'slider') {
      // A slider's number is often only the index of what it shows.
      const meaning = oneLine(element.ariaValueText, 60);
      if (meaning && element instanceof HTMLInputElement && meaning !== value) notes.push(`shows ${JSON.stringify(meaning)}`);
      notes.push(`${element.getAttribute('min') ?? ariaOf(element, 'ariaValueMin') ?? 0} to ${element.getAttribute('max') ?? ariaOf(element, 'ariaValueMax') ?? 100}`);
    } else if (VALUE_FORMS[role]) notes.push(role);
    if (element.matches('[readonly]')) notes.push('read-only');
  } else if (element instanceof HTMLMediaElement) {
    notes.push(`${role}, ${element.paused ? 'paused' : 'playing'}`);
  }
  // It has brackets of its own, since the page's words in it could pass for notes.
  if (kind !== 'link') text += invalidNote(element).replace(/.+/, ' ($&)');
  const wrapper = wrapperOf(element);
  if (role !== 'panel' && disabledState(element, wrapper)) notes.push('disabled');
  if (ariaOf(element, 'ariaExpanded') === 'true' && !controlsOnlyHidden(element)) notes.push('open');
  if (role === 'button' && element.localName === 'summary') notes.push(element.parentElement?.hasAttribute('open') ? 'open' : 'closed');
  // The order is the column's, and the control is usually a button inside its header.
  const sorted = element.closest('[aria-sort=ascending],[aria-sort=descending],th:is(.ascending,.descending):not([aria-sort])');
  if (sorted && element.textContent?.trim()) notes.push(sorted.ariaSort ?? (sorted.matches('.ascending') ? 'ascending' : 'descending'));
  if (kind === 'control') notes.push(...colourNotes(element));
  if (role === 'radio') notes.push('radio');
  if (kind !== 'field' && isSelected(element, wrapper)) notes.push('selected');
  if (role === 'dropzone') notes.push('drop target');
  return notes.length ? `${text} (${notes.join(', ')})` : text;
}
