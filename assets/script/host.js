// The way out of the sandbox. The files of this folder are joined into one function, whose parameters are declared in
// `globals.d.ts`. A script sees only what they put on `globalThis`.

// The script's own frame must be on the stack below ours.
Object.assign(Error, { stackTraceLimit: 40 });

/** When the latest call was answered. A rewind gives the same times again. */
let answeredAt = startedAt;

/**
 * Calls the runner in `src/script`, and waits for its answer. The call carries the script's line, which is on the
 * stack only if no function of ours has awaited since the script called it.
 * @param {string} kind A variant of `Call` in `runner.rs`.
 * @param {object} call
 * @returns {any}
 */
function host(kind, call) {
  const line = Number(/\bscript:(\d+)/.exec(new Error().stack ?? '')?.[1]) || null;
  const { value, error, at } = JSON.parse(callHost(wellFormedJson({ call: { [kind]: call }, line }), line));
  answeredAt = at ?? answeredAt;
  if (error !== undefined) throw new Error(error);
  return value;
}

/**
 * Text that was cut in the middle of a surrogate pair is no Unicode, so Rust would refuse it.
 * @param {unknown} value
 */
function wellFormedJson(value) {
  const json = JSON.stringify(value);
  if (!json?.includes('\\ud')) return json;
  return json.replace(/\\(?:\\|ud[89a-f][0-9a-f]{2})/g, escape => (escape === '\\\\' ? escape : '\ufffd'));
}

/**
 * A copy of `value` that JSON can hold without losing anything in silence.
 * @param {any} value
 * @param {(promise: Promise<unknown>) => unknown} replacePromise
 * @param {Set<unknown>} outer The objects that contain it.
 * @returns {any}
 */
function asData(value, replacePromise, outer = new Set()) {
  if (typeof value === 'bigint') return Number.isSafeInteger(Number(value)) ? Number(value) : String(value);
  if (typeof value === 'number') return Number.isFinite(value) ? value : String(value);
  if (typeof value === 'symbol' || value instanceof RegExp) return String(value);
  if (typeof value === 'function') return '[a function]';
  if (typeof value !== 'object' || value === null) return value;
  if (value instanceof Error) return errorText(value);
  if (outer.has(value)) return '[circular]';
  outer.add(value);
  const inner = (/** @type {unknown} */ part) => asData(part, replacePromise, outer);
  const members = (/** @type {unknown[][]} */ entries) =>
    Object.fromEntries(entries.map(([key, part]) => [asText(key), inner(part)]));
  let data;
  if (value instanceof Promise) data = inner(replacePromise(value));
  else if (typeof value.toJSON === 'function') data = inner(value.toJSON());
  else if (value instanceof Map) data = members([...value]);
  else if (Symbol.iterator in value) data = Array.from(value, inner);
  else data = members(Object.entries(value));
  outer.delete(value);
  return data;
}

/** @param {Error} error */
function errorText({ name, message }) {
  if (/^could not load module/.test(message)) return `import is not available. ${NO_MODULES}`;
  if (message === 'Maximum call stack size exceeded') return `${name}: functions call each other too deeply. Use a loop.`;
  return name === 'Error' && message ? String(message) : `${name}: ${message}`;
}

/**
 * @param {unknown} value
 * @returns {string}
 */
function asText(value) {
  if (typeof value !== 'object') return String(value);
  const data = asData(value, () => '[a promise: await it]');
  return typeof data === 'string' ? data : JSON.stringify(data);
}

/** @param {unknown[]} values */
function log(...values) {
  host('log', { text: values.map(asText).join(' ') });
}

/**
 * @param {() => Promise<unknown>} script
 * @returns {Promise<string | undefined>} The JSON of what it returned.
 */
async function runScript(script) {
  let value = await script();
  // Code that is only a function takes `page` or `{page}`, as it would in Playwright.
  if (typeof value === 'function') {
    value = await value(/^[^(=]*\(\s*\{/.test(String(value)) ? globalThis : Reflect.get(globalThis, 'page'));
  }
  const resolved = new Map();
  for (;;) {
    /** @type {Promise<unknown>[]} */
    const pending = [];
    const data = asData(value, promise => (resolved.has(promise) ? resolved.get(promise) : pending.push(promise)));
    if (!pending.length) return wellFormedJson(data);
    // A getter may make a new promise each time that it is read.
    if (resolved.size > 1e6) throw new RangeError('The returned value holds too many promises.');
    for (const promise of pending) resolved.set(promise, await promise);
  }
}

/** What `engine.rs` calls. */
function engineHooks() {
  const describe = (/** @type {unknown} */ thrown) =>
    (thrown instanceof Error ? errorText(thrown) : `It threw ${asText(thrown)}`).toWellFormed();
  return { runScript, runNextTimer, describe };
}

// The engine's own constructor turns even an interruption into a rejection, so a loop around it could never be ended.
globalThis.Promise = new Proxy(Promise, {
  construct(target, [executor], newTarget) {
    let hasReturned = false;
    const run = (/** @type {unknown} */ resolve, /** @type {(reason: unknown) => void} */ reject) => {
      try {
        executor(resolve, reject);
      } catch (thrown) {
        reject(thrown);
      }
      hasReturned = true;
    };
    const promise = Reflect.construct(target, [run], newTarget);
    // The next interruption ends this loop, outside the constructor.
    while (!hasReturned);
    return promise;
  },
});

Object.assign(globalThis, { log, console: { log, info: log, warn: log, error: log, debug: log, table: log, dir: log } });
