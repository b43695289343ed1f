// Runs a recorded script. As in webagent-tui it has a thread of its own, which waits for the answer to each of its calls.
import * as events from 'node:events';
import * as threads from 'node:worker_threads';
import { page, sleep } from './browser.mjs';
import { fileCall } from './files.mjs';
import { find, findInList } from './find.mjs';
import { fail, parameters } from './options.mjs';
import { leaveFor, pageCall, stepFor } from './page_calls.mjs';
import { PRELUDE } from './shared.mjs';

const MAX_FAILURES_IN_A_ROW = 3;

/** What the scripts returned and what became of their items, and whether one failed and let the run go on. */
export const scriptResults = { lines: [], hasFailed: false };
/** The items that such a script had begun to send, which the one that follows it must not send again. */
let sentItems = new Set();

export async function script({ onFailure = 'stop', tags = {}, lists = {} }, code) {
  const run = { tags: {}, skipped: sentItems, sent: new Set(), failures: 0, each: null, returnTo: null };
  const noteRequest = request => request.method() !== 'GET' && run.each?.current !== undefined && run.sent.add(run.each.items[run.each.current]);
  page.context().on('request', noteRequest);
  try {
    for (const [tag, list] of Object.entries(lists)) run.tags[tag] = await stepFor(await findInList(list));
    for (const [tag, target] of Object.entries(tags)) run.tags[tag] = await stepFor(await find(target));
    const returned = await inThread(code, call => answerCall(call, run));
    if (returned !== undefined) scriptResults.lines.push(typeof JSON.parse(returned) === 'string' ? JSON.parse(returned) : returned);
    if (run.failures) fail(`${run.failures} of a script's items failed.`);
  } catch (error) {
    if (onFailure === 'stop') throw error;
    console.error(`warning: ${error.message}`);
    scriptResults.hasFailed ||= onFailure === 'continue';
  } finally {
    page.context().off('request', noteRequest);
    if (onFailure === 'continue') sentItems = new Set([...sentItems, ...run.sent]);
  }
}

/** An error that the script cannot catch. */
class ScriptStop extends Error {}

async function answerCall(call, run) {
  const [[kind, request]] = Object.entries(call);
  switch (kind) {
    case 'page': {
      const { returnTo } = run;
      run.returnTo = null;
      if (returnTo && !(request.op === 'goto' && URL.canParse(request.url))) await leaveFor(returnTo);
      return pageCall(request, run.tags);
    }
    case 'files': return fileCall(request);
    case 'each': return eachCall(request, run);
    case 'sleep': return sleep(request.millis);
    case 'log': return console.error(printable(request.text));
    default: throw new ScriptStop(`An exported script has no \`${kind}\`. Use webagent-tui replay.`);
  }
}

function eachCall({ op, items, again, error }, run) {
  const { each } = run;
  if (op === 'begin') {
    if (each) fail('Only one `each` can run at a time.');
    run.each = { items: items.map(item => JSON.stringify(item)), again, next: 0, done: 0, inARow: 0 };
    return null;
  }
  if (op === 'next' && each.next === each.items.length) {
    scriptResults.lines.push(`each: ${each.done} of ${each.items.length} done.`);
    return run.each = null;
  }
  if (op === 'next') {
    const index = each.next++;
    if (!each.again && run.skipped.has(each.items[index])) return { index, skipped: 'Skipped: an earlier script sent it.' };
    Object.assign(each, { current: index, address: run.returnTo ?? page.url() });
    return { index };
  }
  if (error) {
    console.error(printable(`Item ${each.current + 1} failed: ${error}`));
    run.failures++;
    run.returnTo = each.address.startsWith('http') ? each.address : null;
  }
  Object.assign(each, { current: undefined, inARow: error ? each.inARow + 1 : 0, done: each.done + !error });
  if (each.inARow === MAX_FAILURES_IN_A_ROW) throw new ScriptStop(`${MAX_FAILURES_IN_A_ROW} items in a row failed.`);
  return error ?? null;
}

export const printable = text => text.replace(/[^\P{Cc}\n\t]/gu, '');

/** Gives the JSON of what `code` returned. */
async function inThread(code, answer) {
  const { port1: own, port2: port } = new threads.MessageChannel(), signal = new Int32Array(new SharedArrayBuffer(4));
  const workerData = { prelude: PRELUDE, code, parameters: JSON.stringify(parameters), port, signal };
  const worker = new threads.Worker(`(${scriptThread})()`, { eval: true, env: {}, workerData, transferList: [port] });
  try {
    for await (const [{ json, ended, error }] of events.on(worker, 'message')) {
      if (!json) return error ? fail(`A script stopped: ${error}`) : ended;
      const thrown = error => (error instanceof ScriptStop ? Promise.reject(error) : { error: error.message });
      const reply = await answer(JSON.parse(json).call).then(value => ({ value: value ?? null }), thrown);
      own.postMessage(JSON.stringify({ ...reply, at: Date.now() }));
      Atomics.store(signal, 0, 1);
      Atomics.notify(signal, 0);
    }
  } finally {
    own.close();
    await worker.terminate();
  }
}

/** The script gets a context of its own, into which only texts are passed. */
async function scriptThread() {
  const [vm, { parentPort, receiveMessageOnPort, workerData }] = await Promise.all([import('node:vm'), import('node:worker_threads')]);
  const { prelude, code, parameters, port, signal } = workerData;
  const callHost = json => {
    Atomics.store(signal, 0, 0);
    parentPort.postMessage({ json });
    Atomics.wait(signal, 0, 0);
    return receiveMessageOnPort(port).message;
  };
  const parseUrl = (address, base, part, value) => {
    if (!URL.canParse(address, base ?? undefined)) return undefined;
    const url = Object.assign(new URL(address, base ?? undefined), part ? { [part]: value } : {});
    const parts = ['href', 'origin', 'protocol', 'username', 'password', 'host', 'hostname', 'port', 'pathname', 'search', 'hash'];
    return JSON.stringify(Object.fromEntries(parts.map(name => [name, url[name]])));
  };
  const context = vm.createContext(Object.create(null)), evaluate = (source, filename) => vm.runInContext(source, context, { filename });
  const parseQuery = evaluate('parse => query => JSON.parse(parse(query))')(query => JSON.stringify([...new URLSearchParams(query)]));
  evaluate('json => { const values = JSON.parse(json); globalThis.param = name => values[name]; }')(parameters);
  const hooks = evaluate(prelude, 'prelude')(callHost, parseUrl, parseQuery, Date.now() >>> 0, Date.now());
  let result;
  const failed = thrown => { result ??= { error: `${/\bscript:(\d+)/.exec(thrown?.stack)?.[0].replace('script:', 'line ').concat(': ') ?? ''}${hooks.describe(thrown)}` }; };
  process.on('unhandledRejection', failed);
  try {
    let returned;
    hooks.runScript(evaluate(`(async function () {${code}\n})`, 'script')).then(ended => { returned = { ended }; }, failed);
    do await new Promise(setImmediate); while (!result && hooks.runNextTimer());
    result ??= returned ?? { error: 'It waits for a promise that nothing resolves.' };
  } catch (thrown) {
    failed(thrown);
  }
  parentPort.postMessage(result);
}
