// A run of webagent-tui as a Playwright script. Save it under a name that ends in .mjs.
//
//   npm install playwright-core
//   node SCRIPT.mjs [--param NAME=VALUE]... [--url URL] [--browser PATH] [--browser-arg=ARG]... [--headed]
//
// It prints the last page's text, or stops with status 1. Nothing is asked before an action, and no site is blocked.
/* global contextReader */
import { existsSync } from 'node:fs';
import { basename, delimiter, join } from 'node:path';
import { parseArgs } from 'node:util';

// The run begins here.
const recorded = { url: null, parameters: {}, secrets: [], endsOn: null };

async function steps() {
  return [param, find, type, typeSecret, tick, select, press, dragTo, upload, scroll, show, inNewTab, switchTab];
}
// The run ends here.

// What follows is the same in every script.

const TIMEOUT_MS = 10_000;
const FIELD = 'input:not([type=hidden],[type=submit],[type=button],[type=reset],[type=image],[type=checkbox],[type=radio]),'
  + 'textarea,[contenteditable],[role=textbox],[role=searchbox],[role=spinbutton],[role=slider]';
const BUTTON = 'button,summary,[role=button],input:is([type=submit],[type=button],[type=reset],[type=image])';
const SELECTORS = {
  link: 'a[href],[role=link]', button: BUTTON, submit: BUTTON, reset: BUTTON, image: BUTTON, select: 'select', password: 'input', file: 'input[type=file]',
  checkbox: 'input[type=checkbox],[role=checkbox],[role=switch]', radio: 'input[type=radio],[role=radio]',
};
const FIELD_ROLES = /^(text|search|email|tel|url|number|date|time|month|week|color|range|slider|spinbutton)/;

const { values: options } = parseArgs({
  options: {
    param: { type: 'string', multiple: true, default: [] }, url: { type: 'string' }, headed: { type: 'boolean' },
    browser: { type: 'string' }, 'browser-arg': { type: 'string', multiple: true },
  },
});
/** The answers to the dialogs that the next action opens. */
const answers = [];
const downloads = [];
let context, page, problem;

function fail(message) {
  throw new Error(message);
}

function param(name) {
  return options.param.findLast(given => given.startsWith(`${name}=`))?.slice(name.length + 1) ?? recorded.parameters[name];
}

/** The one element that fits, on the whole page with its frames. It waits for that, and never picks among several. */
async function find(target) {
  const selector = SELECTORS[target.role] ?? (FIELD_ROLES.test(target.role) ? FIELD : 'body *');
  for (const deadline = Date.now() + TIMEOUT_MS; ; await new Promise(resolve => setTimeout(resolve, 100))) {
    if (problem) fail(problem);
    // A frame may be replaced while it is asked, and then all are asked again.
    const twins = await twinsOf(target, selector).catch(() => []), found = matching(twins, target);
    const [place, count] = target.nth ?? [1, 1];
    const identity = twin => JSON.stringify([twin.row, twin.headings, twin.href, twin.form, Object.entries(twin.fields).filter(([name]) => name[0] !== '@')]);
    if (found.length === count && (target.count ?? twins.length) === twins.length && new Set(found.map(identity)).size === 1) {
      // A handle stays with its element, whereas a locator by index would follow whichever element is there by then.
      const { all, index } = found[place - 1];
      return all.evaluateHandle((elements, index) => elements[index], index);
    }
    if (Date.now() > deadline) fail(`${found.length} elements fit ${JSON.stringify(target)}, of ${twins.length} with its label, on ${page.url()}`);
  }
}

/** The elements with the target's role and label, each with its context. */
async function twinsOf(target, selector) {
  const describe = new Function('elements', `return elements.map((${contextReader})(element => element.shadowRoot))`);
  const home = await page.evaluate(() => origin), twins = [];
  // A frame that loads only when it is scrolled to has no address yet, and would never answer.
  for (const frame of page.frames().filter(frame => frame.url())) {
    const own = await frame.evaluate(() => origin);
    if ((own === home ? undefined : URL.canParse(own) ? new URL(own).hostname : own) !== target.frame) continue;
    const all = await frame.evaluateHandle(elementsWithLabel, { ...target, selector });
    twins.push(...(await all.evaluate(describe)).map((twin, index) => ({ ...twin, all, index })));
  }
  return twins;
}

/** The twins whose context is the target's. */
function matching(twins, { role, row, near, section, heading, under, href, form, fields = {}, nth }) {
  // Prices, ages and counts in brackets may change while a row stays the same.
  const stableText = text => text.replace(/(\S+\s+){0,2}ago\b|[$€£¥]\s?[\d.,]+|[\d.,]+\s?[$€£¥]|\(\d[\d.,]*\)?|(?<![\w.,:])(\d+[.,]\d\d|\d+:\d+:\d+)(?![\w.,:]*\w)/g, ' ');
  const words = text => text.toLowerCase().split(/\s+/).map(word => word.replace(/^[^\p{L}\p{N}]+|[^\p{L}\p{N}]+$/gu, '')).filter(Boolean);
  const holds = (text, part) => words(part).every(word => words(text).includes(word));
  const fits = (wanted, text = '') => holds(text, wanted) && (wanted.split(' ').includes('*') || holds(wanted, stableText(text)));
  const fitsEither = (wanted, first, second) => fits(wanted, first) || (!!wanted && fits(wanted, second));
  const here = new URL(page.url()), start = here.href.replace(/#.*/, '');
  const address = (full = '') => (!full.includes('://') || full.replace(/#$/, '') === start ? '' : full.startsWith(`${here.origin}/`) ? full.slice(here.origin.length) : full);
  const isSole = twins.length === 1;
  const isNear = text => (isSole ? holds(text, near) || holds(near, stableText(text)) : fits(near, text));
  const isUnder = text => (isSole && (!text || text.startsWith('# '))) || fits(heading, text);
  const isIn = headings => (section ? section.split(' > ').reverse().every((part, at) => fits(part, headings.at(-1 - at))) : !headings.length);
  const found = twins.filter(twin => (row === undefined || fitsEither(row, twin.row || twin.line, twin.line))
    && (section === undefined || isIn(twin.headings))
    && (under === undefined || fitsEither(under, twin.title, twin.headings.at(-1)))
    && (form === undefined || address(twin.form) === form)
    && Object.entries(fields).every(([name, value]) => (twin.fields[name] ?? '') === value)
    && (address(twin.href) === href || (near || heading ? (!near || isNear(twin.row || (FIELD_ROLES.test(role) ? '' : twin.line))) && (!heading || isUnder(twin.headings.at(-1))) : href === undefined)));
  const leadToOnePlace = found.every(twin => address(twin.href) && twin.href === found[0].href);
  return leadToOnePlace && !nth ? found.slice(0, 1) : found;
}

/** Runs in a frame, and returns the elements that have the label. */
function elementsWithLabel({ selector, label, href }) {
  const within = root => [...root.querySelectorAll('*')].flatMap(each => [each, ...each.shadowRoot ? within(each.shadowRoot) : []]);
  const elements = within(document).filter(element => element.matches(selector) || (selector === 'body *' && element.getRootNode() !== document));
  const normalize = text => (text ?? '').toWellFormed().replace(/\s+/g, ' ').trim().toLowerCase();
  const words = text => normalize(text).split(' ').map(word => word.replace(/^[^\p{L}\p{N}]+|[^\p{L}\p{N}]+$/gu, '')).filter(Boolean);
  const leadsThere = element => !!href && typeof element.href === 'string' && [href, location.origin + href].includes(element.href);
  const textOf = (label, isLeftOut) => [...label.childNodes].map(part => (isLeftOut(part) ? '' : part.textContent)).join(' ');
  const namesOf = element => [
    element.innerText, element.matches('[type=submit],[type=button],[type=reset]') ? element.value : '',
    ...['aria-label', 'placeholder', 'title', 'alt', 'name', 'id'].map(name => element.getAttribute(name)),
    element.getAttribute('aria-labelledby')?.split(' ').map(id => element.getRootNode().getElementById(id)?.textContent).join(' '),
    ...[...element.labels ?? []].flatMap(each => [textOf(each, part => part.contains(element)), textOf(each, part => part.contains(element) || part.href)]),
    element.matches('input,select,textarea') ? element.parentElement?.querySelector('label:not([for])')?.innerText : '',
    element.querySelector('[alt]')?.alt, element.querySelector('[aria-label]')?.ariaLabel, element.querySelector('title')?.textContent,
  ].map(normalize);
  const wanted = normalize(label), isCut = wanted.endsWith('…');
  const isCalled = name => name === wanted || (isCut && name.startsWith(wanted.slice(0, -1)));
  const shown = elements.filter(element => [element, ...element.labels ?? []].some(each => each.checkVisibility({ visibilityProperty: true })));
  let alike = shown.filter(element => namesOf(element).some(isCalled));
  if (!alike.length) alike = shown.filter(leadsThere);
  // An icon is named after its markup, as in "(trash)".
  if (!alike.length && /^\(.*\)$/.test(wanted)) {
    alike = shown.filter(element => !normalize(element.innerText) && words(wanted).every(word => element.outerHTML.toLowerCase().includes(word)));
  }
  return alike.filter(element => !alike.some(other => other !== element && element.contains(other)));
}

async function type(field, text, key) {
  const takesKeys = element => element.matches(':read-write') && !/^(date|time|month|week|color|range)/.test(element.type);
  if (!await field.evaluate(takesKeys) || !text || text.length > 200 || /[\n\t]/.test(text)) {
    await field.fill(text);
  } else {
    // Real keys, so that masks and suggestions work.
    await field.press('ControlOrMeta+a');
    await page.keyboard.type(text, { delay: 20 });
  }
  if (key) await page.keyboard.press(key);
}

/** Types the variable NAME for each `{{NAME}}`, but only on that secret's own site. */
async function typeSecret(field, text, key) {
  const here = new URL(await field.evaluate(() => origin));
  const covers = site => [here.host, here.hostname].some(host => host === site || host.endsWith(`.${site}`));
  const filled = text.replace(/\{\{([\w-]+)\}\}/g, (placeholder, name) => {
    const sites = recorded.secrets.filter(secret => secret.startsWith(`${name}@`)).map(secret => secret.slice(name.length + 1));
    if (!sites.length && !name.startsWith('TYPED-')) return placeholder;
    if (sites.length && !sites.some(covers)) fail(`${placeholder} is for ${sites.join(' or ')} only, and this field is on ${here.host}.`);
    const variable = name.replace('-', '_');
    return process.env[variable] || fail(`Set the variable ${variable}.`);
  });
  // Playwright's own error would repeat the value.
  await type(field, filled, key).catch(() => fail(`Could not type ${text}.`));
}

async function tick(box, wanted) {
  if (await box.isChecked() === wanted) return;
  // A styled box is hidden behind its label.
  const label = (await box.evaluateHandle(element => element.labels?.[0])).asElement();
  if (!label || !await label.isVisible() || (await label.$('a') && await box.isVisible())) return box.click();
  // Its middle may be a link.
  await label.click({ position: { x: 3, y: (await label.boundingBox()).height / 2 } });
}

async function select(list, option) {
  if (await list.evaluate(element => element.localName === 'select')) {
    const spelling = await list.evaluate((element, wanted) => [...element.options].find(each => each.label.toLowerCase() === wanted)?.label, option.toLowerCase());
    return list.selectOption(spelling ?? option);
  }
  await list.click();
  const [declared, written] = [page.getByRole('option', { name: option, exact: true }), page.getByText(option, { exact: true })].map(all => all.filter({ visible: true }));
  for (const deadline = Date.now() + TIMEOUT_MS; !await declared.or(written).count() && Date.now() < deadline;) await page.waitForTimeout(100);
  // Playwright refuses to click where several fit.
  await (await declared.count() ? declared : written).click();
}

async function press(chord) {
  const names = { ctrl: 'Control', cmd: 'Meta', return: 'Enter', esc: 'Escape', del: 'Delete', up: 'ArrowUp', down: 'ArrowDown', left: 'ArrowLeft', right: 'ArrowRight' };
  const spelling = key => (key.length > 1 ? key.replace(/^.|(?<=^arrow|^page)./gi, letter => letter.toUpperCase()) : key);
  await page.keyboard.press(chord.split(/\+(?=.)/).map(key => names[key.toLowerCase()] ?? spelling(key)).join('+'));
}

/** `onto` is a point or an element. */
async function dragTo(element, onto) {
  // A selection would be dragged in the element's place.
  await element.evaluate(() => getSelection().removeAllRanges());
  await element.hover();
  const from = await element.boundingBox();
  await page.mouse.down();
  await onto.scrollIntoViewIfNeeded?.();
  const box = await onto.boundingBox?.();
  // A sortable list swaps only once the pointer is past an item's middle.
  const past = (start, size, origin) => start + size / 2 + Math.sign(start - origin) * Math.min(3, size / 4);
  await page.mouse.move(box ? past(box.x, box.width, from.x) : onto.x, box ? past(box.y, box.height, from.y) : onto.y, { steps: 10 });
  await page.mouse.up();
}

async function upload(element, path) {
  if (await element.evaluate(each => each.type === 'file')) return element.setInputFiles(path);
  const [chooser] = await Promise.all([page.waitForEvent('filechooser'), element.click()]);
  await chooser.setFiles(path);
}

async function scroll(direction, element) {
  const [x, y] = { up: [0, -0.85], down: [0, 0.85], left: [-0.85, 0], right: [0.85, 0] }[direction];
  if (element) {
    // A wheel would move the page once the panel is at its end.
    await element.evaluate((box, [x, y]) => {
      const scrolls = each => /auto|scroll/.test(getComputedStyle(each).overflow) && (y ? each.scrollHeight > each.clientHeight : each.scrollWidth > each.clientWidth);
      while (box && !scrolls(box)) box = box.parentElement ?? box.getRootNode().host;
      box ??= document.scrollingElement;
      box.scrollBy({ left: x * box.clientWidth, top: y * box.clientHeight, behavior: 'instant' });
    }, [x, y]);
  } else {
    await page.mouse.move(640, 360);
    await page.mouse.wheel(x * 1280, y * 720);
  }
  await page.evaluate(() => new Promise(resolve => requestAnimationFrame(() => requestAnimationFrame(resolve))));
}

/** Only moves the view, so text that has gone is no failure. */
async function show(text) {
  await page.getByText(text).evaluateAll(all => all[0]?.scrollIntoView({ block: 'center', behavior: 'instant' })).catch(() => {});
}

/** With `--url`, addresses on the recorded start page's origin move to the new one's. */
async function open(address) {
  const url = new URL(/^[a-z]+:(?!\d)/i.test(address) ? address : `${/^(localhost|[\d.]+)\b|:\d/.test(address) ? 'http' : 'https'}://${address}`);
  const moves = options.url && recorded.url && url.origin === new URL(recorded.url).origin && address !== options.url;
  await page.goto(moves ? new URL(options.url).origin + url.href.slice(url.origin.length) : url.href);
}

async function inNewTab(action) {
  [page] = await Promise.all([context.waitForEvent('page'), action()]);
  await page.waitForLoadState();
}

function tab(number) {
  return context.pages()[number - 1] ?? fail(`There is no tab ${number}.`);
}

async function switchTab(number) {
  page = tab(number);
  await page.bringToFront();
}

function watch(opened) {
  const opener = page;
  opened.on('close', () => {
    if (page === opened) page = opener?.isClosed() === false ? opener : context.pages().at(-1);
  });
  opened.on('dialog', dialog => {
    const answer = answers.shift(), isExpected = answer && (answer.message ?? dialog.message()) === dialog.message();
    if (!isExpected) problem = `An unexpected dialog was dismissed: ${JSON.stringify(dialog.message())}`;
    (isExpected && answer.accept ? dialog.accept(answer.text) : dialog.dismiss()).catch(() => {});
  });
  opened.on('download', download => {
    let name = basename(download.suggestedFilename()).replace(/^\.+/, '');
    while (!name || existsSync(name)) name = `new-${name}`;
    downloads.push(download.saveAs(name).catch(error => { problem = error.message; }));
  });
}

async function finish() {
  // Requests that the last action started may still be in flight.
  await page.waitForTimeout(500);
  await page.waitForLoadState('networkidle', { timeout: 2000 }).catch(() => {});
  const parts = path => path.replace(/^\/|\/$/g, '').split('/'), wanted = parts(recorded.endsOn ?? '');
  const isEnd = url => (found => found.length === wanted.length && wanted.every((part, at) => part === '*' || part === found[at]))(parts(url.pathname));
  if (recorded.endsOn && (!options.url || (recorded.url && new URL(options.url).pathname === new URL(recorded.url).pathname))) {
    await page.waitForURL(isEnd).catch(() => fail(`It ended on ${page.url()}, and should have ended on ${recorded.endsOn}.`));
  }
  await Promise.all(downloads);
  if (problem) fail(problem);
  console.log(`${page.url()}\n\n${await page.locator('body').innerText()}`.replace(/[^\P{Cc}\n\t]/gu, ''));
}

const { chromium } = await import('playwright-core').catch(() => import('playwright'));
const programs = ['chromium', 'chromium-browser', 'google-chrome', 'microsoft-edge', 'brave-browser'];
const installed = (process.env.PATH ?? '').split(delimiter).flatMap(folder => programs.map(name => join(folder, name)))
  .concat('/Applications/Google Chrome.app/Contents/MacOS/Google Chrome').find(existsSync);
const executablePath = options.browser ?? process.env.WEBAGENT_BROWSER ?? installed;
const browser = await chromium.launch({ executablePath, args: options['browser-arg'], headless: !options.headed });
try {
  const unknown = options.param.find(given => !given.includes('=') || !Object.hasOwn(recorded.parameters, given.split('=')[0]));
  if (unknown) fail(`--param takes NAME=VALUE, and the names are: ${Object.keys(recorded.parameters).join(', ')}`);
  context = await browser.newContext({ viewport: { width: 1280, height: 720 } });
  context.setDefaultTimeout(TIMEOUT_MS);
  context.on('page', watch);
  page = await context.newPage();
  if (options.url ?? recorded.url) await open(options.url ?? recorded.url);
  await steps();
  await finish();
} catch (error) {
  console.error(`error: ${error.message}`);
  process.exitCode = 1;
} finally {
  await browser.close();
}
