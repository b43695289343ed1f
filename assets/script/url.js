// `URL` and `URLSearchParams`. Rust does the parsing.

/** @param {unknown} value */
function urlText(value) {
  return String(value).toWellFormed();
}

/** @type {WeakMap<URLSearchParams, (query: string) => void>} Tells an address that its parameters have changed. */
const queryListeners = new WeakMap();
/** @type {(parameters: URLSearchParams, query: string) => void} */
let replaceQuery;

class URLSearchParams {
  /** @type {[string, string][]} */
  #pairs = [];

  static {
    replaceQuery = (parameters, query) => (parameters.#pairs = parseQuery(query.replace(/^\?/, '')));
  }

  /** @param {any} given */
  constructor(given = '') {
    if (typeof given !== 'object' || given === null) replaceQuery(this, urlText(given ?? ''));
    else for (const [name, value] of Symbol.iterator in given ? given : Object.entries(given)) this.append(name, value);
  }

  /** @param {[string, string][]} pairs */
  #update(pairs) {
    this.#pairs = pairs;
    queryListeners.get(this)?.(this.toString());
  }

  get size() {
    return this.#pairs.length;
  }

  /** @param {unknown} name @param {unknown} value */
  append(name, value) {
    this.#pairs.push([urlText(name), urlText(value)]);
    this.#update(this.#pairs);
  }

  /** @param {unknown} name @param {unknown} value */
  set(name, value) {
    const first = this.#pairs.find(([key]) => key === urlText(name));
    if (!first) return this.append(name, value);
    first[1] = urlText(value);
    this.#update(this.#pairs.filter(pair => pair === first || pair[0] !== first[0]));
  }

  /** @param {unknown} name @param {unknown} [value] */
  delete(name, value) {
    this.#update(this.#pairs.filter(pair => pair[0] !== urlText(name) || (value !== undefined && pair[1] !== urlText(value))));
  }

  sort() {
    this.#update(this.#pairs.sort(([a], [b]) => Number(a > b) - Number(a < b)));
  }

  /** @param {unknown} name */
  getAll(name) {
    return this.#pairs.filter(([key]) => key === urlText(name)).map(([, value]) => value);
  }

  /** @param {unknown} name */
  get(name) {
    return this.getAll(name)[0] ?? null;
  }

  /** @param {unknown} name @param {unknown} [value] */
  has(name, value) {
    return this.getAll(name).some(found => value === undefined || found === urlText(value));
  }

  /** @param {(value: string, name: string, all: URLSearchParams) => void} callback */
  forEach(callback) {
    for (const [name, value] of this) callback(value, name, this);
  }

  entries() {
    return this.#pairs.map(pair => [...pair]).values();
  }

  keys() {
    return this.#pairs.map(([name]) => name).values();
  }

  values() {
    return this.#pairs.map(([, value]) => value).values();
  }

  [Symbol.iterator]() {
    return this.entries();
  }

  toString() {
    const encode = (/** @type {string} */ text) =>
      encodeURIComponent(text).replace(/%20|[!'()~]/g, found =>
        found === '%20' ? '+' : `%${found.charCodeAt(0).toString(16).toUpperCase()}`);
    return this.#pairs.map(pair => pair.map(encode).join('=')).join('&');
  }
}

class URL {
  /** @type {Record<string, string>} */
  #parts;
  #parameters = new URLSearchParams();

  /** @param {unknown} address @param {unknown} [base] */
  constructor(address, base) {
    this.#parts = URL.#parse(address, base);
    replaceQuery(this.#parameters, this.#parts.search);
    queryListeners.set(this.#parameters, query => (this.#parts = URL.#parse(this, undefined, 'search', query)));
  }

  /** @param {unknown} address @param {unknown} base */
  static #parse(address, base, part = '', value = '') {
    const json = parseUrl(urlText(address), base === undefined ? null : urlText(base), part, value);
    if (!json) throw new TypeError(`Invalid URL: ${address}. A relative one needs a base: new URL(address, page.url()).`);
    return JSON.parse(json);
  }

  /** @param {unknown} address @param {unknown} [base] */
  static canParse(address, base) {
    return Boolean(parseUrl(urlText(address), base === undefined ? null : urlText(base), '', ''));
  }

  /** @param {unknown} address @param {unknown} [base] */
  static parse(address, base) {
    return URL.canParse(address, base) ? new URL(address, base) : null;
  }

  static {
    for (const part of ['href', 'protocol', 'username', 'password', 'host', 'hostname', 'port', 'pathname', 'search', 'hash']) {
      Object.defineProperty(this.prototype, part, {
        /** @this {URL} */
        get() {
          return this.#parts[part];
        },
        /** @this {URL} @param {unknown} value */
        set(value) {
          this.#parts = part === 'href' ? URL.#parse(value, undefined) : URL.#parse(this, undefined, part, urlText(value));
          replaceQuery(this.#parameters, this.#parts.search);
        },
      });
    }
  }

  get origin() {
    return this.#parts.origin;
  }

  get searchParams() {
    return this.#parameters;
  }

  toString() {
    return this.#parts.href;
  }

  toJSON() {
    return this.#parts.href;
  }
}

Object.assign(globalThis, { URL, URLSearchParams });
