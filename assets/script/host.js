// The way out of the sandbox. The files of this folder are joined into one function, whose parameters are declared in
// `globals.d.ts`. A script sees only what they put on `globalThis`.

/**
 * Calls the runner in `src/script`, and waits for its answer. The call carries the script's line, which is on the
 * stack only if no function of ours has awaited since the script called it.
 * @param {string} kind A variant of `Call` in `runner.rs`.
 * @param {object} call
 * @returns {any}
 */
function host(kind, call) {
  const line = Number(/\bscript:(\d+)/.exec(new Error().stack ?? '')?.[1]) || null;
  const { value, error } = JSON.parse(callHost(JSON.stringify({ call: { [kind]: call }, line })));
  if (error !== undefined) throw new Error(error);
  return value;
}

/** @param {unknown} value */
function asText(value) {
  if (value instanceof Error) return value.message;
  return typeof value === 'object' && value !== null ? JSON.stringify(value) : String(value);
}

/** @param {unknown[]} values */
function log(...values) {
  host('log', { text: values.map(asText).join(' ') });
}

/**
 * What `sandbox.rs` calls.
 * @param {() => Promise<unknown>} script
 * @returns {Promise<string | undefined>} The JSON of what it returned.
 */
async function runScript(script) {
  return JSON.stringify(await script());
}

Object.assign(globalThis, { log, console: { log, info: log, warn: log, error: log, debug: log } });
