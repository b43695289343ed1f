// The calls behind a script's `page`.
import { back, click, dragTo, hover, open, press, select, type, upload } from './actions.mjs';
import { DialogOpen, answer, call, elementIn, loaded, openDialog, page, sleep, visibleFrames } from './browser.mjs';
import { fail } from './options.mjs';

const AUTO_WAIT_MS = 3000, MAX_WAIT_MS = 60_000;
/** A frame may reuse what it found while this stays the same. */
let epoch = 0;

/** `tags` has the step that finds each tag's element. */
export async function pageCall(request, tags) {
  const reply = { again: false };
  try {
    if (openDialog && request.op !== 'dialog') throw new DialogOpen();
    reply.value = await perform(request, tags) ?? null;
  } catch (error) {
    if (!(error instanceof DialogOpen)) throw error;
    reply.again = true;
  } finally {
    if (request.op !== 'read') epoch++;
  }
  const kind = openDialog?.type().replace('beforeunload', 'leave page');
  return { ...reply, dialog: openDialog && { kind, message: openDialog.message() } };
}

async function perform(request, tags) {
  switch (request.op) {
    case 'url': return page.url();
    case 'title': return page.title();
    case 'text': return (await call(page.mainFrame(), 'readMarkdown', { absolute: false })).text;
    case 'downloads': return loaded.downloads;
    case 'goto': return leaveFor(URL.canParse(request.url, page.url()) ? new URL(request.url, page.url()).href : request.url);
    case 'reload': return leaveFor(page.url().replace(/#.*/, ''));
    case 'back': return back();
    case 'press': return press(request.key);
    case 'dialog': return answer(request);
    case 'pause': return sleep(Math.min(request.millis, MAX_WAIT_MS));
    case 'pattern': return tags[request.tag];
    case 'read': return read(request);
    case 'act': return actOn(request.locator, request.action);
    default: return fail(`An exported script cannot do "${request.op}".`);
  }
}

/** Opens `address`, and gives up whatever the script has typed into the current page. */
export async function leaveFor(address) {
  if (openDialog) await answer({ accept: false });
  await open(address);
  if (openDialog?.type() === 'beforeunload') await answer({ accept: true });
  epoch++;
  return { ok: loaded.status < 400 };
}

/** The step that finds `element` again, or its like on a later page. */
export async function stepFor({ frame, number }) {
  const step = { kind: 'tag', world: await call(frame, 'world'), document: null, number };
  return { ...step, ...(await locateIn(frame, [step], { kind: 'pattern' })).values[0] };
}

async function locateIn(frame, steps, read, more) {
  const world = steps.some(step => step.kind === 'tag') ? await call(frame, 'world') : 0;
  return { frame, ...await call(frame, 'locate', { steps, read, epoch, world, replaced: null, ...more }) };
}

/** Each frame's report on a locator. */
async function locate(steps, read, more, frames) {
  frames ??= await visibleFrames();
  const inEach = (steps, read, more) => Promise.all(frames.map(frame => locateIn(frame, steps, read, more)));
  const [nth, entry] = ['nth', 'frame'].map(kind => steps.findIndex(step => step.kind === kind));
  if (frames.length > 1 && nth >= 0 && (entry < 0 || nth < entry)) {
    // The first `nth` counts through all the frames.
    const counts = await inEach(steps.slice(0, nth), { kind: 'count' });
    const all = counts.flatMap(({ frame, count }) => Array.from({ length: count }, (_, place) => ({ frame, place })));
    const { frame, place } = all.at(steps[nth].place) ?? {};
    return frame ? locate(steps.with(nth, { ...steps[nth], place }), read, more, [frame]) : [];
  }
  if (entry < 0) return inEach(steps, read, more);
  const inner = [];
  for (const { frame, values } of await inEach(steps.slice(0, entry), { kind: 'number' })) {
    for (const number of values) inner.push(...await visibleFrames(await (await elementIn(frame, number)).handle.contentFrame()));
  }
  return locate(steps.slice(entry + 1), read, more, inner);
}

/** Waits for exactly one match that has no reason to wait, and gives its frame with what was read of it. */
async function locateOne({ steps, words, timeout }, read) {
  const name = words.filter(Boolean).join('.');
  for (const deadline = Date.now() + Math.min(timeout || AUTO_WAIT_MS, MAX_WAIT_MS); ; epoch++, await sleep(100)) {
    const isLate = Date.now() > deadline;
    const reports = await locate(steps, read, { one: true }).catch(error => (isLate || !/context|navigat|detached/.test(error.message) ? Promise.reject(error) : []));
    const found = reports.filter(report => report.count);
    // The page's main table is the largest of those that its frames offer.
    if (read.kind === 'table' && steps.length === 1) found.sort((a, b) => b.values[0].size - a.values[0].size).splice(1);
    const count = found.reduce((sum, report) => sum + report.count, 0), value = found[0]?.values[0];
    if (count > 1) fail(`${name} matches ${count} elements.`);
    if (count && !value?.wait) return { frame: found[0].frame, value };
    if (isLate) fail(count ? `${name}: ${value.wait}.` : `Nothing visible matches ${name} at ${page.url()}.`);
  }
}

async function read({ locator, read, one }) {
  if (!one) {
    const reports = await locate(locator.steps, read);
    return read.kind === 'count' ? reports.reduce((sum, { count }) => sum + count, 0) : reports.flatMap(({ values }) => values);
  }
  const { frame, value } = await locateOne(locator, read);
  if (read.kind !== 'table') return value;
  for (let rows = [], first = true; ; first = false) {
    const slice = await call(frame, 'readTable', { number: value.number, first });
    rows = rows.concat(slice.rows);
    if (slice.end) return { ...slice.end, rows };
  }
}

async function actOn(locator, action) {
  const target = async (locator, action, options) => {
    const { frame, value } = await locateOne(locator, { kind: 'target', action, options, force: true });
    return { ...value, ...await elementIn(frame, value.number) };
  };
  const element = await target(locator, action.kind === 'fill' ? 'type' : action.kind, action.options);
  let chosen;
  switch (action.kind) {
    case 'click': await click(element, action); break;
    case 'hover': await hover(element); break;
    case 'fill': await type(element, action.text, action); break;
    case 'press': await press(action.key); break;
    case 'check': if (element.checked !== action.checked) await click(element); break;
    case 'upload': await upload(element, action.files.join('\n')); break;
    case 'drag': await dragTo(element, await target(action.to, 'drop')); break;
    default:
      chosen = element.chosen ?? action.options.map(option => option.any ?? option.label ?? option.value);
      for (const option of element.options ?? chosen) await select(element, option);
  }
  if (loaded.hasPosted && loaded.status >= 400) fail(`The server answered with the status ${loaded.status}.`);
  return chosen;
}
