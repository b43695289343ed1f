// What `page` and its locators share: the call to `src/script/page`, dialogs, waiting, and the errors for what we lack.

/** @typedef {{kind: string, message: string}} OpenDialog */
/** @typedef {{handler: (argument: any) => unknown, once: boolean}} PageListener */

const POLL_MILLIS = 100, WAIT_MILLIS = 10000, MAX_WAIT_MILLIS = 60000;
/** @type {Record<string, PageListener[]>} */
const pageListeners = { dialog: [], download: [] };
/** How many of the run's downloads the listeners have heard of. */
let downloadsHeard = 0;

/**
 * Makes a call, and lets the script's listeners hear of what it opened or downloaded.
 * @param {{op: string, [argument: string]: unknown}} call
 * @returns {Promise<any>}
 */
async function pageCall(call) {
  let reply = host('page', call);
  if (!reply.dialog && !reply.again && !pageListeners.download.length) return reply.value;
  return atThisLine(async () => {
    for (;; reply = host('page', call)) {
      for (let { dialog } = reply; dialog;) dialog = await answerDialog(dialog);
      if (!reply.again) break;
    }
    if (pageListeners.download.length) await announceDownloads();
    return reply.value;
  });
}

/**
 * Gives the errors of `work` the script's present line, which is off the stack once anything has been awaited.
 * @template T
 * @param {() => Promise<T>} work
 */
async function atThisLine(work) {
  const { stack } = new Error();
  try {
    return await work();
  } catch (error) {
    if (error instanceof Error && !/\bscript:\d/.test(error.stack ?? '')) error.stack = stack;
    throw error;
  }
}

/** @type {(event: string, argument: unknown) => Promise<unknown>} */
function emitPageEvent(event, argument) {
  const listeners = pageListeners[event];
  pageListeners[event] = listeners.filter(({ once }) => !once);
  return Promise.all(listeners.map(({ handler }) => handler(argument)));
}

/**
 * With no handler, an alert or a warning about leaving is accepted. A question is dismissed, and fails the call.
 * @param {OpenDialog} dialog
 * @returns {Promise<OpenDialog | null>} The one that opened next.
 */
async function answerDialog({ kind, message }) {
  /** @type {{dialog: OpenDialog | null} | undefined} */
  let answered;
  /** @type {(accept: boolean, text?: unknown) => Promise<void>} */
  const answer = async (accept, text) => {
    answered ??= host('page', { op: 'dialog', accept, text: text === undefined ? null : String(text) });
  };
  const type = kind === 'leave page' ? 'beforeunload' : kind;
  await emitPageEvent('dialog', {
    type: () => type, message: () => message, accept: (/** @type {unknown} */ text) => answer(true, text), dismiss: () => answer(false),
  });
  if (!answered) await letOthersRun();
  if (!answered) {
    const asks = type === 'confirm' || type === 'prompt';
    await answer(!asks);
    if (asks) throw new Error(`The page asked "${message}" and was told no. To say yes, call page.once("dialog", d => d.accept()) before the action.`);
    if (type === 'alert') log(`The page said: ${message}`);
  }
  return answered?.dialog ?? null;
}

/** @returns {string[]} */
const downloadNames = () => host('page', { op: 'downloads' }).value;

/** @param {string} name */
const downloadObject = name => ({
  suggestedFilename: () => name,
  path: async () => name,
  failure: async () => null,
  saveAs() {
    throw new Error(`The download is already saved. Read it with files.rows(${JSON.stringify(name)}) or files.read.`);
  },
});

async function announceDownloads() {
  const names = downloadNames().slice(downloadsHeard);
  downloadsHeard += names.length;
  for (const name of names) await emitPageEvent('download', downloadObject(name));
}

/** Lets the script's other promises go on, such as the click beside a wait in `Promise.all`. */
async function letOthersRun() {
  for (let turn = 0; turn < 50; turn++) await null;
}

/**
 * Waits until `find` gives something. It counts its pauses and reads no clock, so that it does the same after a rewind.
 * @template T
 * @param {() => T | Promise<T>} find
 * @param {{timeout?: number} | undefined} options
 * @param {() => unknown} giveUp Throws.
 */
function pollPage(find, options, giveUp) {
  return atThisLine(async () => {
    for (let left = Math.min(options?.timeout || WAIT_MILLIS, MAX_WAIT_MILLIS), isFirst = true; ; isFirst = false) {
      const found = await find();
      if (found) return found;
      if (left <= 0) return giveUp();
      await letOthersRun();
      if (isFirst) continue;
      host('page', { op: 'pause', millis: Math.min(left, POLL_MILLIS) });
      left -= POLL_MILLIS;
    }
  });
}

/** What to use in place of the parts of Playwright that we lack. @type {[RegExp, string][]} */
const INSTEAD = [
  [/^(evaluate|\$\$?eval|addScript|addInit|expose|waitForFunction|dispatchEvent)/,
    'No code runs in the page. Read with table(), allInnerTexts(), or a loop over all() with innerText() and getAttribute("href")'],
  [/^(content|innerHTML|ariaSnapshot|accessibility)$/, 'Use page.text(), innerText() or table()'],
  [/^(context|cookies|request|route|unroute|setExtraHTTPHeaders)$/, 'A script has no cookies or requests of its own. Use page.goto and the page\'s own links and forms'],
  [/^waitFor(Response|Request)$/, 'An action waits for its requests by itself. To wait longer, use locator.waitFor()'],
  [/^(mouse|touchscreen|boundingBox|tap)$/, 'Use click(), hover() or dragTo() on a locator'],
  [/^(screenshot|pdf)$/, 'Use the look tool after the script'],
  [/^(frames?|mainFrame)$/, 'Locators search all frames by themselves'],
  [/^(map|forEach|length|slice|find)$/, 'A locator is no array. Use await locator.all()'],
];

/**
 * Makes any other property of a class's objects a function that says what to use instead.
 * @type {(type: Function, name: string) => void}
 */
function explainMissing(type, name) {
  const fallback = new Proxy({}, {
    get(target, key) {
      if (typeof key === 'symbol' || key in target || key === 'then' || key === 'toJSON') return Reflect.get(target, key);
      const advice = INSTEAD.find(([pattern]) => pattern.test(key))?.[1] ?? 'Use getByRole, getByLabel, getByText or locator, then click, fill, innerText or table';
      const fail = () => {
        throw new TypeError(`${name}.${key} is not available. ${advice}.`);
      };
      return key === 'length' ? fail() : new Proxy(fail, { get: fail });
    },
  });
  Object.setPrototypeOf(type.prototype, fallback);
}
