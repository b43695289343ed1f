// `page`: the part of Playwright's `Page` that models know, with `tag`, `like`, `table` and `text`.

const WHOLE_PAGE = new Locator([], []);
/** A locator's methods that `page` has as they are. */
const PAGE_FINDERS = ['locator', 'frameLocator', 'getByRole', 'getByLabel', 'getByText', 'getByPlaceholder', 'getByTitle', 'getByAltText', 'getByTestId', 'table'];
/** Those that it has with a selector before their arguments. */
const SELECTOR_METHODS = ['click', 'dblclick', 'hover', 'fill', 'type', 'press', 'check', 'uncheck', 'setChecked', 'selectOption', 'setInputFiles',
  'innerText', 'textContent', 'inputValue', 'getAttribute', 'isChecked', 'isVisible', 'isHidden', 'isEnabled', 'isDisabled'];

/** @type {(method: string, tag: unknown) => Step} */
function stepOfTag(method, tag) {
  const digits = /^\[?[$#@]?(\d{1,9})\]?$/.exec(String(tag))?.[1];
  if (!digits) throw new TypeError(`page.${method} needs the number of a tag in the page text, not ${asText(tag)}.`);
  const { value } = host('page', { op: 'pattern', tag: Number(digits) });
  if (!value) throw new Error('A dialog blocks the page. Answer it before the script.');
  return value;
}

/** @type {(url: string, wanted: unknown) => boolean} */
function urlMatches(url, wanted) {
  if (wanted instanceof RegExp) return url.search(wanted) >= 0;
  if (typeof wanted === 'function') return !!wanted(new (Reflect.get(globalThis, 'URL'))(url));
  const glob = requireText(wanted, 'waitForURL');
  const source = glob.replace(/\*\*|[\\^$.*+?()[\]{}|]/g, sign => (sign === '**' ? '.*' : sign === '*' ? '[^/]*' : `\\${sign}`));
  return new RegExp(`^${glob.startsWith('/') ? '\\w+://[^/]*' : ''}${source}/?$`).test(url);
}

class Page {
  keyboard = {
    /** @param {string} key */
    press: async key => void await pageCall({ op: 'press', key: requireText(key, 'press') }),
    /** @param {string} text */
    type: text => WHOLE_PAGE.locator(':focus').last().pressSequentially(text),
  };

  /** @param {unknown} url */
  async goto(url) {
    const address = typeof url === 'object' && url && 'href' in url ? url.href : url;
    const { ok } = await pageCall({ op: 'goto', url: requireText(address, 'goto') });
    return { ok: () => ok, url: () => this.url() };
  }

  async goBack() { await pageCall({ op: 'back' }); }
  async reload() { await pageCall({ op: 'reload' }); }
  /** @returns {string} */
  url() { return host('page', { op: 'url' }).value; }
  title() { return pageCall({ op: 'title' }); }
  text() { return pageCall({ op: 'text' }); }

  /** @param {unknown} tag */
  tag(tag) { return new Locator([stepOfTag('tag', tag)], [`tag(${tag})`]); }
  /** @param {unknown} tag */
  like(tag) { return new Locator([{ kind: 'like', pattern: stepOfTag('like', tag).pattern }], [`like(${tag})`]); }

  /** @param {string} selector */
  async $(selector) { return (await this.$$(selector))[0] ?? null; }
  /** @param {string} selector */
  $$(selector) { return WHOLE_PAGE.locator(selector).all(); }
  /** @param {string} from @param {string} to */
  dragAndDrop(from, to) { return WHOLE_PAGE.locator(from).dragTo(WHOLE_PAGE.locator(to)); }

  // Each action waits for the page that it opens.
  async waitForLoadState() {}
  async waitForNavigation() {}

  /** @param {number} millis */
  async waitForTimeout(millis) { await pageCall({ op: 'pause', millis: Number(millis) || 0 }); }

  /** @param {unknown} wanted @param {Options} [options] */
  async waitForURL(wanted, options) {
    await pollPage(() => urlMatches(this.url(), wanted), options, () => {
      throw new Error(`The address is ${this.url()}, which does not match ${wanted}.`);
    });
  }

  /** @param {string} selector @param {Options} [options] */
  async waitForSelector(selector, options) {
    const found = WHOLE_PAGE.locator(selector).first();
    await found.waitFor(options);
    return found;
  }

  /** @param {string} event @param {Options} [options] */
  async waitForEvent(event, options) {
    // A tab that a click opens becomes the page.
    if (event === 'popup') return this;
    if (event === 'filechooser') return { setFiles: (/** @type {unknown} */ names) => lastClicked?.setInputFiles(names) };
    if (event === 'dialog') throw new TypeError('Call page.once("dialog", d => d.accept()) before the action that opens it.');
    if (event !== 'download') return undefined;
    const { length } = downloadNames();
    const name = await pollPage(() => downloadNames()[length], options, () => {
      throw new Error('Nothing was downloaded. Call waitForEvent("download") before the click, and await it after.');
    });
    return downloadObject(String(name));
  }

  /** @param {string} event @param {PageListener['handler']} handler */
  on(event, handler, once = false) {
    if (!Object.hasOwn(pageListeners, event)) throw new TypeError(`A script hears only of "dialog" and "download", not ${asCode(event)}.`);
    if (event === 'download' && !pageListeners.download.length) downloadsHeard = downloadNames().length;
    pageListeners[event].push({ handler, once });
    return this;
  }

  /** @param {string} event @param {PageListener['handler']} handler */
  once(event, handler) { return this.on(event, handler, true); }

  /** @param {string} event @param {PageListener['handler']} [handler] */
  off(event, handler) {
    if (Object.hasOwn(pageListeners, event)) pageListeners[event] = pageListeners[event].filter(listener => handler && listener.handler !== handler);
    return this;
  }

  /** @param {string} event */
  removeAllListeners(event) { return this.off(event); }
}

/** @type {(locator: any, method: string, values: unknown[]) => unknown} */
const callLocator = (locator, method, values) => locator[method](...values);

Object.assign(Page.prototype, Object.fromEntries([
  ...PAGE_FINDERS.map(method => [method, (/** @type {unknown[]} */ ...values) => callLocator(WHOLE_PAGE, method, values)]),
  ...SELECTOR_METHODS.map(method => [method, (/** @type {string} */ selector, /** @type {unknown[]} */ ...values) => callLocator(WHOLE_PAGE.locator(selector), method, values)]),
]));
explainMissing(Page, 'page');

Object.assign(globalThis, { page: new Page() });
