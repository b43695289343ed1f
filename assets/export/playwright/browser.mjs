// The browser: its tabs, dialogs and downloads, calls into its pages, and waiting for what an action started.
import * as fs from 'node:fs';
import * as paths from 'node:path';
import { fail, options, runFiles } from './options.mjs';
import { installInPage } from './shared.mjs';

export const TIMEOUT_MS = 10_000;
const SETTLE_MS = 2000, LOAD_MS = 30_000, MAX_REDIRECTS = 8;
const CHANNEL = `webagent${Math.random().toString(36).slice(2)}`;

/** The current tab, and the dialog that blocks it. */
export let page, openDialog;
/** The names of the downloads that have been saved, the status of the page that the last action loaded, and whether a form led there. */
export const loaded = { downloads: [], status: 200, hasPosted: false };
/** Thrown by a call into a page that a dialog blocks. */
export class DialogOpen extends Error {}

let context, lastAction, navigations = 0;
const dialogWaiters = new Set(), pendingDownloads = new Set();
/** The requests for documents that have not ended, each with its tab. */
const pendingLoads = new Map();

export const sleep = millis => new Promise(resolve => setTimeout(resolve, millis));

export async function launch() {
  const { chromium } = await import('playwright-core').catch(() => import('playwright'));
  const programs = ['chromium', 'chromium-browser', 'google-chrome', 'microsoft-edge', 'brave-browser'];
  const installed = (process.env.PATH ?? '').split(paths.delimiter).flatMap(folder => programs.map(name => paths.join(folder, name)))
    .concat('/Applications/Google Chrome.app/Contents/MacOS/Google Chrome').find(fs.existsSync);
  const executablePath = options.browser ?? process.env.WEBAGENT_BROWSER ?? installed;
  const browser = await chromium.launch({ executablePath, args: options['browser-arg'], headless: !options.headed });
  context = await browser.newContext({ viewport: { width: 1280, height: 720 } });
  context.setDefaultTimeout(TIMEOUT_MS);
  context.setDefaultNavigationTimeout(LOAD_MS);
  await context.addInitScript(installInPage, CHANNEL);
  context.on('page', watch);
  await context.newPage();
  return browser;
}

/** A tab that opens becomes the current one. */
function watch(opened) {
  const opener = page;
  page = opened;
  navigations++;
  opened.on('close', () => {
    if (page === opened) page = opener?.isClosed() === false ? opener : context.pages().at(-1);
  });
  opened.on('dialog', dialog => {
    openDialog = dialog;
    dialogWaiters.forEach(wake => wake());
  });
  opened.on('request', request => {
    if (!request.isNavigationRequest()) return;
    pendingLoads.set(request, opened);
    navigations++;
  });
  opened.on('response', response => {
    if (!pendingLoads.has(response.request())) return;
    // Only the tab's own document is waited for to its end.
    if (response.frame() !== opened.mainFrame()) return void pendingLoads.delete(response.request());
    Object.assign(loaded, { status: response.status(), hasPosted: loaded.hasPosted || response.request().method() !== 'GET' });
  });
  for (const event of ['requestfinished', 'requestfailed']) opened.on(event, request => pendingLoads.delete(request));
  opened.on('download', download => {
    const name = freeName(download.suggestedFilename());
    fs.writeFileSync(name, '');
    const saving = download.saveAs(name).then(() => [loaded.downloads, runFiles].forEach(list => list.push(name)));
    pendingDownloads.add(saving.catch(error => console.error(`warning: ${name} was not saved: ${error.message}`)));
  });
}

/** A name in the working folder that no file has. */
export function freeName(wanted) {
  let name = paths.basename(wanted).replace(/^\.+/, '');
  while (!name || fs.existsSync(name)) name = `new-${name}`;
  return name;
}

/** Gives up on `work` as soon as a dialog is open, since the page answers nothing until that is. */
function unlessDialog(work) {
  return new Promise((resolve, reject) => {
    const wake = () => reject(new DialogOpen(`A dialog says ${JSON.stringify(openDialog.message())}.`));
    dialogWaiters.add(wake);
    work.then(resolve, reject).finally(() => dialogWaiters.delete(wake));
    if (openDialog) wake();
  });
}

/** Calls a function of the page scripts. */
export async function call(frame, name, argument) {
  const json = await unlessDialog(frame.evaluate(([key, ...values]) => window[key]().call(...values), [CHANNEL, name, argument]));
  const reply = JSON.parse(json);
  return reply?.problem ? fail(reply.problem) : reply;
}

/** An element that the page scripts know by `number`, with Playwright's handle to it. */
export async function elementIn(frame, number) {
  const handle = await unlessDialog(frame.evaluateHandle(([key, number]) => window[key]().elementOf(number), [CHANNEL, number]));
  return { frame, number, handle: handle.asElement() ?? fail('The element is no longer on the page.') };
}

/** `frame`, and those in it that a person could see. */
export async function visibleFrames(frame = page.mainFrame()) {
  const all = [frame];
  if (!frame.childFrames().length) return all;
  for (const number of (await call(frame, 'listFrames', { epoch: Math.random(), replaced: null })).frames) {
    const inner = await (await elementIn(frame, number)).handle.contentFrame();
    // A frame that loads only when it is scrolled to has no address yet, and would never answer.
    if (inner?.url()) all.push(...await visibleFrames(inner));
  }
  return all;
}

/** Does `action`, and waits until the page has finished what that started or has opened a dialog. */
export async function act(action, frame = page.mainFrame()) {
  if (openDialog) await unlessDialog(Promise.resolve());
  await call(frame, 'begin').catch(() => {});
  Object.assign(loaded, { status: 200, hasPosted: false });
  lastAction = action();
  await afterAction(frame);
}

async function afterAction(frame) {
  try {
    await unlessDialog(lastAction);
    await settle(frame);
  } catch (error) {
    if (!(error instanceof DialogOpen)) throw error;
  }
}

export async function settle(frame = page.mainFrame()) {
  for (let round = 0, seen = -1; round < MAX_REDIRECTS && seen !== navigations; round++) {
    seen = navigations;
    for (const deadline = Date.now() + LOAD_MS; [...pendingLoads.values()].includes(page); await unlessDialog(sleep(10))) {
      if (Date.now() > deadline) pendingLoads.clear();
    }
    await unlessDialog(page.waitForLoadState('load', { timeout: TIMEOUT_MS }).catch(() => {}));
    for (const each of new Set([frame, page.mainFrame()])) {
      // A document that goes away meanwhile is followed by another, which must settle in its turn.
      await call(each, 'settle', { max: SETTLE_MS }).then(() => call(each, 'end')).catch(error => {
        if (error instanceof DialogOpen) throw error;
        if (!each.isDetached()) navigations++;
      });
    }
  }
  await Promise.all(pendingDownloads);
}

/** Answers the open dialog, which must say `message` if that is given. */
export async function answer({ message, accept, text }) {
  for (const deadline = Date.now() + TIMEOUT_MS; !openDialog; await sleep(50)) if (Date.now() > deadline) fail('No dialog is open.');
  const dialog = openDialog;
  // The text of a warning against leaving is the browser's own.
  const isExpected = message === undefined || dialog.type() === 'beforeunload' || message === dialog.message();
  if (!isExpected) fail(`A dialog says ${JSON.stringify(dialog.message())}.`);
  openDialog = undefined;
  await (accept ? dialog.accept(text ?? undefined) : dialog.dismiss());
  if (!accept) lastAction = lastAction?.catch(() => {});
  lastAction ??= Promise.resolve();
  await afterAction(page.mainFrame());
}

export const newTab = () => context.newPage();

/** For an action whose tab may take a while to open. */
export async function inNewTab(action) {
  await Promise.all([context.waitForEvent('page'), action()]);
  await settle();
}

export function tab(number) {
  return context.pages()[number - 1] ?? fail(`There is no tab ${number}.`);
}

export async function switchTab(number) {
  page = tab(number);
  await page.bringToFront();
}
