// `structuredClone`, and what to use in place of the globals of browsers and Node.js that a script does not have.

const NO_MODULES = 'A script has no modules, only page, files, each, ask and log.';

/**
 * @param {any} value
 * @param {Map<unknown, unknown>} copies
 * @returns {any}
 */
function deepCopy(value, copies) {
  if (typeof value === 'function' || typeof value === 'symbol' || value instanceof Promise) {
    throw new TypeError('structuredClone cannot copy a function, a symbol or a promise.');
  }
  if (typeof value !== 'object' || value === null) return value;
  if (copies.has(value)) return copies.get(value);
  const keep = (/** @type {any} */ copy) => (copies.set(value, copy), copy);
  if (value instanceof Date) return keep(new Date(value));
  if (value instanceof RegExp) return keep(new RegExp(value));
  if (value instanceof Error) return keep(Object.assign(new Error(value.message), { name: value.name }));
  if (value instanceof ArrayBuffer || ArrayBuffer.isView(value)) return keep(/** @type {any} */ (value).slice());
  const copy = keep(value instanceof Map ? new Map() : value instanceof Set ? new Set() : Array.isArray(value) ? Array(value.length) : {});
  if (value instanceof Map) value.forEach((part, key) => copy.set(deepCopy(key, copies), deepCopy(part, copies)));
  else if (value instanceof Set) value.forEach(part => copy.add(deepCopy(part, copies)));
  else for (const [key, part] of Object.entries(value)) defineValue(copy, key, deepCopy(part, copies));
  return copy;
}

/**
 * Like an assignment, which for `__proto__` or a setter would do something else.
 * @param {object} object
 * @param {string} key
 * @param {unknown} value
 */
function defineValue(object, key, value) {
  Object.defineProperty(object, key, { value, writable: true, enumerable: true, configurable: true });
}

for (const [names, advice] of [
  ['fetch XMLHttpRequest WebSocket axios', 'Open the address with page.goto(url), then read page.text() or page.table().'],
  ['require module exports process Buffer', NO_MODULES],
  ['fs', 'Use files.read(name), files.rows(name) and files.write(name, textOrRows).'],
  ['document window DOMParser $ $$', 'A script runs outside the page. Use page.locator(css) or page.getByRole(role, {name}).'],
  ['location history', 'Use page.url(), page.goto(url) and page.goBack().'],
  ['localStorage sessionStorage navigator', 'A script reads only what the page shows. Keep values in variables.'],
  ['browser context chromium', 'The browser is open already. Use page.'],
  ['expect', 'Use locator.waitFor(), or an if that throws an Error.'],
  ['alert confirm prompt', 'Use log(text), or return a value.'],
  ['setInterval', 'Use a loop with await page.waitForTimeout(ms).'],
  ['crypto', 'Use Math.random().'],
]) {
  for (const name of names.split(' ')) {
    Object.defineProperty(globalThis, name, {
      configurable: true,
      get() {
        throw new ReferenceError(`${name} is not available. ${advice}`);
      },
      set(value) {
        defineValue(globalThis, name, value);
      },
    });
  }
}

Object.assign(globalThis, { structuredClone: (/** @type {unknown} */ value) => deepCopy(value, new Map()) });
