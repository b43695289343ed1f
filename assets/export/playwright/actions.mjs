// webagent-tui's actions, done with Playwright. An `element` is what `find` gives.
import * as fs from 'node:fs';
import * as paths from 'node:path';
import { act, call, elementIn, freeName, page, settle } from './browser.mjs';
import { pathOf } from './files.mjs';
import { fail, options, runFiles } from './options.mjs';
import { recorded } from './run.mjs';

const KEY_NAMES = {
  ctrl: 'Control', cmd: 'Meta', command: 'Meta', option: 'Alt', return: 'Enter', esc: 'Escape', del: 'Delete',
  up: 'ArrowUp', down: 'ArrowDown', left: 'ArrowLeft', right: 'ArrowRight',
};
/** A longer text is inserted whole. */
const MAX_KEYS = 200;
const CHOOSER_MS = 3000;

/** The keys of a chord such as `ctrl+a`, as Playwright spells them. */
function keysOf(chord = '') {
  const spelling = key => (key.length > 1 ? key.replace(/^.|(?<=^arrow|^page)./gi, letter => letter.toUpperCase()) : key);
  return chord.split(/\+(?=.)/).filter(Boolean).map(key => KEY_NAMES[key.trim().toLowerCase()] ?? spelling(key));
}

export const press = chord => act(() => page.keyboard.press(keysOf(chord).join('+')));
export const back = () => act(() => page.goBack({ waitUntil: 'commit' }));
export const hover = ({ frame, handle }) => act(() => handle.hover(), frame);

/** With `x` and `y` the click goes to that point of the element, or with no element to that point of the page. */
export function click(element, { button, count, keys, x, y } = {}) {
  const how = { button, clickCount: count, modifiers: keysOf(keys), position: x === undefined ? undefined : { x, y }, noWaitAfter: true };
  return act(async () => {
    if (element) return (await surfaceOf(element.handle, how)).click(how);
    for (const key of how.modifiers) await page.keyboard.down(key);
    await page.mouse.click(x, y, how);
    for (const key of how.modifiers) await page.keyboard.up(key);
  }, element?.frame);
}

/** A styled box is hidden behind its label. This may move the point in `how`. */
async function surfaceOf(box, how) {
  const label = (await box.evaluateHandle(element => element.matches('[type=checkbox],[type=radio]') && element.labels?.[0])).asElement();
  if (how.position || !label || !await label.isVisible() || (await label.$('a') && await box.isVisible())) return box;
  // Its middle may be a link.
  how.position = { x: 3, y: (await label.boundingBox()).height / 2 };
  return label;
}

export async function tick(box, wanted) {
  if (await box.handle.evaluate(element => element.checked ?? element.ariaChecked === 'true') !== wanted) await click(box);
}

/** Types the variable NAME for each `{{NAME}}`, but only on that secret's own site. */
export async function type(field, text, { submit, append, replace } = {}) {
  const { origin } = await call(field.frame, 'listFrames', { epoch: 0, replaced: null }), here = URL.canParse(origin) ? new URL(origin) : {};
  const covers = site => [here.host, here.hostname].some(host => host === site || host?.endsWith(`.${site}`));
  const filled = text.replace(/\{\{([\w-]+)\}\}/g, (placeholder, name) => {
    const sites = recorded.secrets.filter(secret => secret.startsWith(`${name}@`)).map(secret => secret.slice(name.length + 1));
    if (!sites.length && !name.startsWith('TYPED-')) return placeholder;
    if (sites.length && !sites.some(covers)) fail(`${placeholder} is for ${sites.join(' or ')} only, and this field is on ${here.host}.`);
    const variable = name.replace('-', '_');
    return process.env[variable] || fail(`Set the variable ${variable}.`);
  });
  // Playwright's own error would repeat a secret's value.
  const hidingSecrets = error => fail(filled === text ? error.message : `Could not type ${text}.`);
  await act(() => (append || replace ? editPart(field, filled, replace) : typeWhole(field, filled)).catch(hidingSecrets), field.frame);
  if (submit) await press('Enter');
}

async function typeWhole(field, text) {
  const { method } = await call(field.frame, 'typingMethod', await call(field.frame, 'refTo', field.number));
  if (method === 'value') return call(field.frame, 'setValue', { number: field.number, text });
  if (method === 'slider') return moveSlider(field, Number(text));
  const { filled, boxed, editor } = await focus(field, method);
  if (filled && !boxed) await page.keyboard.press('ControlOrMeta+a');
  return text ? typeKeys(field, text, editor) : filled && page.keyboard.press('Backspace');
}

async function focus({ frame, handle, number }, method) {
  // A field that something covers, such as its own floating label, still takes the focus.
  await handle.click({ clickCount: method === 'cell' ? 2 : 1, timeout: 1000 }).catch(() => {});
  await call(frame, 'nextFrame');
  return call(frame, 'focusField', { number });
}

/** Real keys, so that masks and suggestions work. */
async function typeKeys({ frame }, text, isEditor) {
  if (text.length > MAX_KEYS || /[\n\t]/.test(text)) {
    // An editor keeps the lines of what is pasted.
    return (isEditor && await call(frame, 'paste', { text })) || page.keyboard.insertText(text);
  }
  const [first, ...rest] = text;
  await page.keyboard.type(first);
  await page.keyboard.type(rest.join(''), { delay: await call(frame, 'tookTextUnchanged', { text: first }) ? 0 : 20 });
}

async function editPart(field, text, replace) {
  const { editor } = await focus(field);
  const content = await call(field.frame, 'editableText', {});
  const range = replace ? rangeOf(replace, content ?? '') : null;
  if (content === null || !await call(field.frame, 'selectPart', range)) {
    if (range) return typeWhole(field, content.slice(0, range.from) + text + content.slice(range.to));
    await page.keyboard.press('ControlOrMeta+End');
  }
  return text ? typeKeys(field, text, editor) : range && page.keyboard.press('Backspace');
}

/** Where `words` stand in `content`: exactly, or else apart from white space. */
function rangeOf(words, content) {
  const escaped = letters => letters.map(letter => letter.replace(/[\\^$.*+?()[\]{}|]/, '\\$&'));
  const patterns = [escaped([...words]).join(''), escaped([...words.replace(/\s/g, '')]).join('\\s*')];
  const found = patterns.map(pattern => [...content.matchAll(new RegExp(pattern, 'g'))]).find(all => all.length) ?? [];
  if (found.length !== 1) fail(`The field holds ${JSON.stringify(words)} ${found.length} times.`);
  return { from: found[0].index, to: found[0].index + found[0][0].length };
}

async function moveSlider({ frame, number }, wanted) {
  const read = () => call(frame, 'sliderValue', { number });
  for (let value = await read(), before, side = Math.sign(wanted - value); value !== before && side * (wanted - value) > 0; value = await read()) {
    before = value;
    await page.keyboard.press(side > 0 ? 'ArrowRight' : 'ArrowLeft');
  }
}

export async function select(list, option) {
  const { frame, number } = list;
  if (await list.handle.evaluate(element => element.localName === 'select')) return act(() => call(frame, 'chooseOption', { number, option }), frame);
  if (!await call(frame, 'isOpenList', await call(frame, 'refTo', number))) await click(list);
  const look = () => call(frame, 'findOption', { number, option }).catch(error => ({ error }));
  let found = await look();
  // A list that can be searched may hold only some of its options until it is.
  for (const query of new Set([option, option.split(/[ ,]/)[0]])) {
    const box = !(found.exact || (found.number && query !== option)) && await call(frame, 'searchBoxOf', { number });
    if (!box) break;
    await type(await elementIn(frame, box.number), query);
    found = await look();
  }
  await click(await elementIn(frame, found.number ?? fail(`Could not choose ${JSON.stringify(option)}: ${found.error.message}.`)));
}

/** `onto` is a point or an element. */
export function dragTo({ frame, handle }, onto) {
  return act(async () => {
    // A selection would be dragged in the element's place.
    await handle.evaluate(() => getSelection().removeAllRanges());
    await handle.hover();
    const from = await handle.boundingBox();
    await page.mouse.down();
    await onto.handle?.scrollIntoViewIfNeeded();
    const box = await onto.handle?.boundingBox();
    // A sortable list swaps only once the pointer is past an item's middle.
    const past = (start, size, origin) => start + size / 2 + Math.sign(start - origin) * Math.min(3, size / 4);
    await page.mouse.move(box ? past(box.x, box.width, from.x) : onto.x, box ? past(box.y, box.height, from.y) : onto.y, { steps: 10 });
    await page.mouse.up();
  }, frame);
}

/** `names` has one file a line. An element that opens no chooser gets them as a drop. */
export function upload({ frame, handle }, names) {
  const files = names.split('\n').filter(Boolean).map(pathOf);
  return act(async () => {
    if (await handle.evaluate(element => element.type === 'file')) return giveFiles(handle, files);
    const [chooser] = await Promise.all([page.waitForEvent('filechooser', { timeout: CHOOSER_MS }).catch(() => null), handle.click()]);
    return chooser ? giveFiles(chooser.element(), files) : dropFiles(handle, files);
  }, frame);
}

/** An input that takes several keeps those that it holds, unless it belongs to a script that has taken them. */
async function giveFiles(input, files) {
  const held = await input.evaluate(each => (each.multiple && (each.checkVisibility() || (each.form && each.name)) ? [...each.files].map(file => file.name) : []));
  await input.setInputFiles(files.length ? [...held.map(pathOf), ...files] : []);
}

async function dropFiles(zone, files) {
  const contents = files.map(file => [paths.basename(file), fs.readFileSync(file, 'base64')]);
  const isTaken = await zone.evaluate((element, contents) => {
    const dataTransfer = new DataTransfer();
    for (const [name, content] of contents) dataTransfer.items.add(new File([Uint8Array.from(atob(content), byte => byte.charCodeAt(0))], name));
    const send = type => element.dispatchEvent(new DragEvent(type, { dataTransfer, bubbles: true, cancelable: true, composed: true }));
    send('dragenter');
    return !send('dragover') && (send('drop') || true);
  }, contents);
  if (!isTaken) fail('The element opened no file chooser, and takes no drop.');
}

export function scroll(direction, element) {
  const [x, y] = { up: [0, -0.85], down: [0, 0.85], left: [-0.85, 0], right: [0.85, 0] }[direction];
  return act(async () => {
    if (!element) return page.mouse.move(640, 360).then(() => page.mouse.wheel(x * 1280, y * 720));
    // A wheel would move the page once the panel is at its end.
    await element.handle.evaluate((box, [x, y]) => {
      const scrolls = each => /auto|scroll/.test(getComputedStyle(each).overflow) && (y ? each.scrollHeight > each.clientHeight : each.scrollWidth > each.clientWidth);
      while (box && !scrolls(box)) box = box.parentElement ?? box.getRootNode().host;
      box ??= document.scrollingElement;
      box.scrollBy({ left: x * box.clientWidth, top: y * box.clientHeight, behavior: 'instant' });
    }, [x, y]);
  }, element?.frame);
}

/** Only moves the view, so text that has gone is no failure. */
export async function show(text) {
  await page.getByText(text).evaluateAll(all => all[0]?.scrollIntoView({ block: 'center', behavior: 'instant' })).catch(() => {});
  await settle();
}

export async function savePdf() {
  const path = freeName(`${(await page.title()).replace(/[^\p{L}\p{N} .-]+/gu, ' ').trim().slice(0, 80) || 'page'}.pdf`);
  await page.pdf({ path, printBackground: true });
  runFiles.push(path);
}

/** With `--url`, addresses on the recorded start page's origin move to the new one's. */
export function open(address) {
  const url = new URL(/^[a-z]+:(?!\d)/i.test(address) ? address : `${/^(localhost|[\d.]+)\b|:\d/.test(address) ? 'http' : 'https'}://${address}`);
  const moves = options.url && recorded.url && url.origin === new URL(recorded.url).origin && address !== options.url;
  const going = () => page.goto(moves ? new URL(options.url).origin + url.href.slice(url.origin.length) : url.href, { waitUntil: 'commit' });
  return act(() => going().catch(error => /Download is starting/.test(error.message) || fail(error.message)));
}
