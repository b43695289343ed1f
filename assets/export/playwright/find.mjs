// Finds a recorded element by the rules of `webagent-tui replay`.
import { DialogOpen, TIMEOUT_MS, call, elementIn, page, sleep, visibleFrames } from './browser.mjs';
import { fail } from './options.mjs';

/** Roles that a redesign swaps freely. */
const FAMILIES = [['button', 'submit', 'image', 'clickable'], ['textbox', 'text', 'search', 'searchbox', 'email', 'tel', 'url', 'number'], ['checkbox', 'switch']];
const OBSERVING = { view: null, budget: 3000, ceiling: 3000, pictures: false };

const words = text => text.toLowerCase().split(/\s+/).map(word => word.replace(/^[^\p{L}\p{N}]+|[^\p{L}\p{N}]+$/gu, '')).filter(Boolean);
/** Prices, ages and counts in brackets may change while a row stays the same. */
const stableText = text => text.replace(/(\S+\s+){0,2}ago\b|[$€£¥]\s?[\d.,]+|[\d.,]+\s?[$€£¥]|\(\d[\d.,]*\)?|(?<![\w.,:])(\d+[.,]\d\d|\d+:\d+:\d+)(?![\w.,:]*\w)/g, ' ');
const holds = (text, part) => words(part).every(word => words(text).includes(word));
const fits = (wanted, text = '') => holds(text, wanted) && (wanted.split(' ').includes('*') || holds(wanted, stableText(text)));
const isSameLabel = (one, other) => one.trim().replace(/\s+/g, ' ').toLowerCase() === other.trim().replace(/\s+/g, ' ').toLowerCase();

/** Where a link or a form leads, without the page's own origin. */
function addressOf(full = '') {
  const here = new URL(page.url());
  if (!full.includes('://') || full.replace(/#$/, '') === here.href.replace(/#.*/, '')) return '';
  return full.startsWith(`${here.origin}/`) ? full.slice(here.origin.length) : full;
}

/** Repeats `look` until it gives an element, and otherwise fails with what it said last. */
async function waitFor(look) {
  for (const deadline = Date.now() + TIMEOUT_MS; ; await sleep(100)) {
    // A frame may be replaced while it is asked, and then all are asked again.
    const found = await look().catch(error => (error instanceof DialogOpen ? fail(error.message) : error.message));
    if (typeof found !== 'string') return elementIn(found.frame, found.number);
    if (Date.now() > deadline) fail(`${found}, on ${page.url()}`);
  }
}

/** The frames of the site `host`, or with none those of the page's own, each with the elements of its page text. */
async function observeFrames(host) {
  const frames = [];
  let home;
  for (const frame of await visibleFrames()) {
    const { origin, elements = [] } = await call(frame, 'observe', OBSERVING);
    home ??= origin;
    if ((origin === home ? undefined : URL.canParse(origin) ? new URL(origin).hostname : origin) === host) frames.push({ frame, elements });
  }
  return frames;
}

/** The one element that fits, on the whole page with its frames. It waits for that, and never picks among several. */
export function find(target) {
  return waitFor(async () => {
    const twins = await twinsOf(target), found = matching(twins, target), [place, count] = target.nth ?? [1, 1];
    const identity = twin => JSON.stringify([twin.row, twin.headings, twin.href, twin.form, Object.entries(twin.fields).filter(([name]) => name[0] !== '@')]);
    const isCertain = found.length === count && (target.count ?? twins.length) === twins.length && new Set(found.map(identity)).size === 1;
    return isCertain ? found[place - 1] : `${found.length} elements fit ${JSON.stringify(target)}, of ${twins.length} with its label`;
  });
}

/** The elements with the target's role and label, each with its context. */
async function twinsOf({ role, label, href, frame: host }) {
  const roles = FAMILIES.find(family => family.includes(role)) ?? (role ? [role] : []), twins = [];
  // "Basket (2)" is still the basket, and an icon is named after its class.
  const isRenamed = element => !!href && addressOf(element.href) === href
    && ([label, element.label].every(name => /^\(.*\)$/.test(name)) || fits(stableText(label), element.label));
  for (const { frame, elements } of await observeFrames(host)) {
    const seen = elements.filter(element => (!role || roles.includes(element.role)) && (isSameLabel(element.label, label) || isRenamed(element)));
    const report = await call(frame, 'findTwins', { label, roles, seen: seen.map(element => element.tag), max: 20_000, foreign: false });
    twins.push(...report.twins.map(twin => ({ ...twin, frame, shown: seen.find(element => element.tag === twin.number) })));
  }
  return twins;
}

/** The twins whose context is the target's. */
function matching(twins, { row, near, section, heading, under, href, form, fields = {}, nth }) {
  const fitsEither = (wanted, first, second) => fits(wanted, first) || (!!wanted && fits(wanted, second));
  const isSole = twins.length === 1;
  const isNear = text => (isSole ? holds(text, near) || holds(near, stableText(text)) : fits(near, text));
  // Outside a row, the words beside a field are those of whatever follows it.
  const rowOf = twin => twin.row || (twin.shown?.kind === 'field' ? '' : twin.line);
  const isUnder = text => (isSole && (!text || text.startsWith('# '))) || fits(heading, text);
  const isIn = headings => (section ? section.split(' > ').reverse().every((part, at) => fits(part, headings.at(-1 - at))) : !headings.length);
  const found = twins.filter(twin => (row === undefined || fitsEither(row, twin.row || twin.line, twin.line))
    && (section === undefined || isIn(twin.headings))
    && (under === undefined || fitsEither(under, twin.title, twin.headings.at(-1)))
    && (form === undefined || addressOf(twin.form) === form)
    && Object.entries(fields).every(([name, value]) => (twin.fields[name] ?? '') === value)
    && (addressOf(twin.href) === href || (near || heading ? (!near || isNear(rowOf(twin))) && (!heading || isUnder(twin.headings.at(-1))) : href === undefined)));
  const leadToOnePlace = found.every(twin => addressOf(twin.href) && twin.href === found[0].href);
  return leadToOnePlace && !nth ? [found.find(twin => twin.shown) ?? found[0]].filter(Boolean) : found;
}

/** The first element of the list that `page.like` pointed at. */
export function findInList(list) {
  const { role, label, path, place, heading } = list;
  const leadsThere = ({ href }) => URL.canParse(href) && hasPath(new URL(href), path);
  const isMember = element => element.role === role && (label === undefined || isSameLabel(label, element.label)) && (path === undefined || leadsThere(element));
  return waitFor(async () => {
    for (const { frame, elements } of await observeFrames(list.frame)) {
      const members = elements.filter(isMember), rowOf = element => members.filter(other => other.context === element.context);
      const seen = members.filter(element => !place || (element.context && rowOf(element)[place - 1] === element)).map(element => element.tag);
      const { twins } = await call(frame, 'findTwins', { label: '', roles: ['none'], seen, max: 20_000, foreign: false });
      const first = twins.find(twin => heading === undefined || fits(heading, twin.headings.at(-1)));
      if (first) return { frame, number: first.number };
    }
    return `No list fits ${JSON.stringify(list)}`;
  });
}

/** In `pattern`, `*` is any one part. */
export function hasPath(url, pattern) {
  const [found, wanted] = [url.pathname, pattern].map(path => path.replace(/^\/|\/$/g, '').split('/'));
  return found.length === wanted.length && wanted.every((part, at) => part === '*' || part === found[at]);
}
