// Playwright's `Locator`. It only writes down steps, which `assets/page/locators.js` follows each time that it is used.

/** @typedef {{kind: string, [option: string]: unknown}} Step */
/** @typedef {{timeout?: number, [option: string]: any}} Options */
/** @typedef {string | number | RegExp} TextArgument */

const ROLE_STATES = ['checked', 'pressed', 'selected', 'expanded', 'disabled', 'level'];

/** @type {(value: unknown, what: string) => string} */
function requireText(value, what) {
  if (typeof value === 'string' || typeof value === 'boolean' || Number.isFinite(value)) return String(value);
  throw new TypeError(`${what} needs a text, not ${value instanceof Promise ? 'a promise. Await it' : typeof value === 'number' ? value : asText(value)}.`);
}

/** @type {(text: unknown, what: string, exact?: boolean) => object} */
const wantedText = (text, what, exact) => (text instanceof RegExp ? { source: text.source, flags: text.flags } : { text: requireText(text, what), exact });

/** An argument as a script would write it. @type {(value: unknown) => string} */
function asCode(value) {
  if (value instanceof RegExp || value instanceof Locator) return String(value);
  return typeof value === 'object' && value ? `{${Object.entries(value).map(([key, each]) => `${key}: ${asCode(each)}`).join(', ')}}` : JSON.stringify(value);
}

/** @type {(method: string, ...values: unknown[]) => string} */
const callAsCode = (method, ...values) => `${method}(${values.filter(value => value !== undefined).map(asCode).join(', ')})`;

class Locator {
  #steps;
  #words;
  /** The text that it had when `all()` listed it. */
  #listedAs;

  /** @param {Step[]} steps @param {string[]} words Each step as it was written. @param {string} [listedAs] */
  constructor(steps, words, listedAs) {
    this.#steps = steps;
    this.#words = words;
    this.#listedAs = listedAs;
  }

  /** @type {(step: Step, word: string, listedAs?: string) => Locator} */
  #then(step, word, listedAs) {
    return new Locator([...this.#steps, step], [...this.#words, word], listedAs);
  }

  /** @param {unknown} locator */
  static #stepsOf(locator) {
    if (!(locator instanceof Locator)) throw new TypeError(`Expected a locator, not ${asText(locator)}.`);
    return locator.#steps;
  }

  /** @param {Options} [options] */
  #described(options) {
    return { steps: this.#steps, words: this.#words, timeout: options?.timeout };
  }

  /** @type {(kind: string, options?: Options, more?: object) => Promise<any>} */
  #readOne(kind, options, more) {
    return pageCall({ op: 'read', locator: this.#described(options), read: { kind, ...more }, one: true });
  }

  /** @param {string} kind */
  #readAll(kind) {
    return pageCall({ op: 'read', locator: this.#described(), read: { kind }, one: false });
  }

  /** @type {(action: object, options?: Options) => Promise<any>} */
  #act(action, options) {
    return pageCall({ op: 'act', locator: this.#described(options), action }).then(value => value ?? undefined);
  }

  /** @type {(method: string, name: string, text: TextArgument, options?: Options) => Locator} */
  #byAttribute(method, name, text, options) {
    return this.#then({ kind: 'attribute', name, text: wantedText(text, method, options?.exact) }, callAsCode(method, text, options));
  }

  toString() {
    return this.#words.filter(Boolean).join('.');
  }

  /** What tells it from the other items of an `each`. */
  toJSON() {
    return this.#listedAs ?? host('page', { op: 'read', locator: this.#described(), read: { kind: 'text' }, one: false }).value?.join('\n');
  }

  // Finding.

  /** @type {(selector: string | Locator, options?: Options) => Locator} */
  locator(selector, options) {
    const found = selector instanceof Locator ? new Locator([...this.#steps, ...selector.#steps], [...this.#words, ...selector.#words])
      : this.#then({ kind: 'css', selector: requireText(selector, 'locator') }, callAsCode('locator', selector));
    return options ? found.filter(options) : found;
  }

  /** @param {string} role @param {Options} [options] */
  getByRole(role, options) {
    const name = options && 'name' in options ? wantedText(options.name, 'The name of getByRole', options.exact) : undefined;
    const states = Object.fromEntries(ROLE_STATES.map(state => [state, options?.[state]]));
    return this.#then({ kind: 'role', role: requireText(role, 'getByRole').toLowerCase(), name, states }, callAsCode('getByRole', role, options));
  }

  /** @param {TextArgument} text @param {Options} [options] */
  getByLabel(text, options) {
    return this.#then({ kind: 'label', text: wantedText(text, 'getByLabel', options?.exact) }, callAsCode('getByLabel', text, options));
  }

  /** @param {TextArgument} text @param {Options} [options] */
  getByText(text, options) {
    return this.#then({ kind: 'text', text: wantedText(text, 'getByText', options?.exact) }, callAsCode('getByText', text, options));
  }

  /** @param {TextArgument} text @param {Options} [options] */
  getByPlaceholder(text, options) { return this.#byAttribute('getByPlaceholder', 'placeholder', text, options); }
  /** @param {TextArgument} text @param {Options} [options] */
  getByTitle(text, options) { return this.#byAttribute('getByTitle', 'title', text, options); }
  /** @param {TextArgument} text @param {Options} [options] */
  getByAltText(text, options) { return this.#byAttribute('getByAltText', 'alt', text, options); }
  /** @param {TextArgument} id */
  getByTestId(id) { return this.#byAttribute('getByTestId', 'data-testid', id, { exact: true }); }

  /** @param {Options} options */
  filter(options) {
    if (typeof options !== 'object') throw new TypeError('filter takes {hasText}, {hasNotText}, {has} or {hasNot}. For a function, filter await locator.all().');
    /** @type {Step} */
    const step = { kind: 'filter', visible: options.visible };
    for (const key of ['hasText', 'hasNotText']) if (key in options) step[key] = wantedText(options[key], key);
    for (const key of ['has', 'hasNot']) if (key in options) step[key] = Locator.#stepsOf(options[key]);
    return this.#then(step, callAsCode('filter', options));
  }

  /** @param {Locator} other */
  or(other) { return this.#then({ kind: 'or', steps: Locator.#stepsOf(other) }, callAsCode('or', other)); }
  /** @param {Locator} other */
  and(other) { return this.#then({ kind: 'and', steps: Locator.#stepsOf(other) }, callAsCode('and', other)); }
  contentFrame() { return this.#then({ kind: 'frame' }, 'contentFrame()'); }
  /** @param {string} selector */
  frameLocator(selector) { return this.locator(selector).contentFrame(); }
  first() { return this.nth(0); }
  last() { return this.nth(-1); }

  /** @type {(place: number) => Locator} */
  nth(place) {
    if (!Number.isInteger(place)) throw new TypeError(`nth needs a whole number, not ${asText(place)}.`);
    if (this.#steps.at(-1)?.kind === 'frame') return new Locator(this.#steps.slice(0, -1), this.#words.slice(0, -1)).nth(place).contentFrame();
    return this.#then({ kind: 'nth', place }, place === 0 ? 'first()' : place === -1 ? 'last()' : `nth(${place})`);
  }

  /** @returns {Promise<Locator[]>} */
  async all() {
    /** @type {string[]} */
    const items = await this.#readAll('item');
    const names = items.map(item => item.split('\n')[0]), areDistinct = new Set(names).size === names.length;
    return items.map((text, place) => this.#then({ kind: 'nth', place, text }, `nth(${place})`, areDistinct ? names[place] : text.split('\n').at(-1)));
  }

  // Reading.

  /** @returns {Promise<number>} */
  count() { return this.#readAll('count'); }
  allInnerTexts() { return this.#readAll('text'); }
  allTextContents() { return this.#readAll('text'); }
  /** @param {Options} [options] */
  innerText(options) { return this.#readOne('text', options); }
  /** @param {Options} [options] */
  textContent(options) { return this.#readOne('text', options); }
  /** @param {Options} [options] */
  inputValue(options) { return this.#readOne('value', options); }
  /** @param {Options} [options] */
  isChecked(options) { return this.#readOne('checked', options); }
  /** @param {Options} [options] */
  isEnabled(options) { return this.#readOne('enabled', options); }
  /** @param {Options} [options] */
  async isDisabled(options) { return !await this.isEnabled(options); }
  /** @param {Options} [options] */
  isEditable(options) { return this.#readOne('editable', options); }
  async isVisible() { return await this.count() > 0; }
  async isHidden() { return await this.count() === 0; }

  /** @param {string} name @param {Options} [options] */
  async getAttribute(name, options) {
    const value = await this.#readOne('attribute', options, { name: requireText(name, 'getAttribute') });
    return typeof value === 'object' && value ? value.href : value;
  }

  /** @param {Options} [options] */
  async table(options) {
    return tableRows(await this.#then({ kind: 'table' }, 'table()').#readOne('table', options));
  }

  /** @param {Options} [options] */
  async waitFor(options) {
    const isToGo = options?.state === 'hidden' || options?.state === 'detached';
    await pollPage(() => (isToGo ? this.isHidden() : this.isVisible()), options, () => {
      if (isToGo) throw new Error(`${this} is still visible.`);
      // Its error lists what might have been meant.
      return this.first().innerText({ timeout: 1 });
    });
  }

  // Acting.

  /** @param {Options} [options] */
  click(options) {
    lastClicked = this;
    return this.#act({ kind: 'click', button: options?.button, count: options?.clickCount, keys: options?.modifiers?.join('+') || undefined }, options);
  }

  /** @param {Options} [options] */
  dblclick(options) { return this.click({ ...options, clickCount: 2 }); }
  /** @param {Options} [options] */
  hover(options) { return this.#act({ kind: 'hover' }, options); }
  /** @param {unknown} text @param {Options} [options] */
  fill(text, options) { return this.#act({ kind: 'fill', text: requireText(text, 'fill') }, options); }
  /** @param {Options} [options] */
  clear(options) { return this.fill('', options); }
  /** @param {unknown} text @param {Options} [options] */
  pressSequentially(text, options) { return this.#act({ kind: 'fill', text: requireText(text, 'type'), append: true }, options); }
  /** @param {unknown} text @param {Options} [options] */
  type(text, options) { return this.pressSequentially(text, options); }
  /** @param {string} key @param {Options} [options] */
  press(key, options) { return this.#act({ kind: 'press', key: requireText(key, 'press') }, options); }
  /** @param {unknown} checked @param {Options} [options] */
  setChecked(checked, options) {
    if (typeof checked !== 'boolean') throw new TypeError(`setChecked needs true or false, not ${asCode(checked)}.`);
    return this.#act({ kind: 'check', checked }, options);
  }
  /** @param {Options} [options] */
  check(options) { return this.setChecked(true, options); }
  /** @param {Options} [options] */
  uncheck(options) { return this.setChecked(false, options); }
  /** @param {Locator} target @param {Options} [options] */
  dragTo(target, options) { return this.#act({ kind: 'drag', to: { steps: Locator.#stepsOf(target), words: target.#words } }, options); }
  /** Every action scrolls by itself. @param {Options} [options] */
  async scrollIntoViewIfNeeded(options) { await this.innerText(options); }

  /** @param {any} values @param {Options} [options] */
  selectOption(values, options) {
    const wanted = [values].flat().map(value => {
      if (typeof value !== 'object' || !value) return { any: requireText(value, 'selectOption') };
      const key = 'label' in value ? 'label' : 'value';
      return Number.isInteger(value.index) ? { index: value.index } : { [key]: requireText(value[key], 'selectOption') };
    });
    return this.#act({ kind: 'select', options: wanted }, options);
  }

  /** @param {unknown} names @param {Options} [options] */
  setInputFiles(names, options) {
    return this.#act({ kind: 'upload', files: [names].flat().map(name => requireText(name, 'setInputFiles')) }, options);
  }
}

/** The button that a file chooser belongs to. @type {Locator | null} */
let lastClicked = null;

explainMissing(Locator, 'locator');
