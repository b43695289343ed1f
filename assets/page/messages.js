// Notices the messages that a page shows, since one may be gone before the page is next read.
//
// A live region, a toast or an error is reported when it appears. Any other short text is reported only if it came after an input
// and then went by itself.

/** An error may appear far from the button that was pressed. */
const ERROR_TEXT = ':is(.error,.errorlist,.errornote,.error-message,.field-error,.form-error,.invalid-feedback,.alert-danger,.alert-error):not(:has(input,select,textarea))';
const MESSAGE_REGION = `[role=alert],[role=status],[aria-live=polite],[aria-live=assertive],[class*=toast i],[class*=snackbar i],[id*=toast i],[id*=snackbar i],${ERROR_TEXT}`;
/** A few words that trail off, such as "Saving…". One that follows a sentence or tells of a failure says more. */
const BUSY_TEXT = /^(?!.*\b(fail|error|wrong|invalid|denied|sorry|unable|cannot|not\b|\w+n['’]t))[^.!:]{0,40}(…|\.\.\.)$/i;
/** Classes, styles and states by which a page hides an element, and those by which it shows one. */
const HIDING_VALUE = /display: ?none|visibility: ?hidden|(^| )(d-none|(is-|ng-)?hid(e|den)|invisible|closed)( |$)/;
const SHOWING_VALUE = /display: ?(block|flex|inline|grid)|visibility: ?visible|(^| )(is-)?(shown?|visible)( |$)/;
const WATCHED_ATTRIBUTES = ['class', 'style', 'hidden', 'open', 'aria-invalid', 'aria-hidden', 'data-state', 'data-open', 'data-show', 'data-visible'];
/** A longer text is content. */
const MAX_MESSAGE = 300, MAX_MESSAGE_NODES = 100;
/** Bounds on the work that a restless page causes. */
const MAX_RECORDS = 200, MAX_FOLLOWED = 16, MAX_SEARCHED_HOSTS = 5000;
/** In milliseconds: between checks, for a text to fade in, and for which it must stay to have been meant for reading. */
const MESSAGE_CHECK = 200, FADE_IN = 1000, MIN_SHOWN = 600;
/** After an input, other text is followed for this long. After any action, the page is watched for this long. */
const PASSING_TIME = 15000, WATCH_TIME = 70000;
/** More texts than this after one input, in one region or outside all, are a ticker's or a slide show's. */
const MAX_TEXTS = 3;

/** Changed elements that have not been looked at, each with whether its content changed. @type {Map<Element, boolean>} */
const changedElements = new Map();
/** @type {Map<Element, {isRegion: boolean, since: number, text: string, parent?: Element | null}>} */
const followedTexts = new Map();
/** What each region last showed, and what each of its text nodes held. @type {WeakMap<Element, {text: string, parts: Map<Text, string>}>} */
const regionTexts = new WeakMap();
/** @type {WeakMap<Element, number>} */
let textCounts = new WeakMap();
let lastInputAt = -Infinity, watchedUntil = 0, messageTimer = 0, rootsSearchedAt = -Infinity;

const messageObserver = new MutationObserver(records => {
  if (performance.now() > watchedUntil) {
    watchedUntil = 0;
    return messageObserver.disconnect();
  }
  for (const record of records.slice(-MAX_RECORDS)) {
    const { target, addedNodes, attributeName } = record;
    if (attributeName === 'aria-invalid' || (attributeName === 'class' && !record.oldValue?.includes('is-invalid') && /** @type {Element} */ (target).ariaInvalid !== 'true')) noteMarkedField(/** @type {Element} */ (target));
    // A dialog sets this on all that is behind it, and removes it again.
    if (attributeName === 'aria-hidden' && /** @type {Element} */ (target).ariaHidden !== 'false') continue;
    for (const node of addedNodes.length && addedNodes.length < 10 ? addedNodes : [target]) {
      const holder = node instanceof Element || node instanceof ShadowRoot ? node : node.parentNode;
      const element = holder instanceof ShadowRoot ? holder.host : holder;
      if (element instanceof Element) noteChange(element, bringsContent(record));
    }
  }
});

/** Whether a mutation adds content, or shows what was hidden. @param {MutationRecord} record */
function bringsContent({ target, attributeName, oldValue }) {
  if (!attributeName || attributeName === 'hidden') return true;
  const before = oldValue ?? '', now = /** @type {Element} */ (target).getAttribute(attributeName) ?? '';
  return HIDING_VALUE.test(before) || (SHOWING_VALUE.test(now) && !SHOWING_VALUE.test(before));
}

/** @type {(element: Element, hasNewContent: boolean) => void} */
function noteChange(element, hasNewContent) {
  if (changedElements.size < MAX_RECORDS) changedElements.set(element, hasNewContent || !!changedElements.get(element));
  messageTimer ||= setTimeout(checkMessages, MESSAGE_CHECK / 2);
}

/** A popover opens without any mutation. @param {Event} event */
function notePopover({ target }) {
  if (watchedUntil && target instanceof HTMLElement && target.popover) noteChange(target, true);
}

/** @param {Node} root A document or a shadow root. */
function observeMessagesIn(root) {
  messageObserver.observe(root, { subtree: true, childList: true, characterData: true, attributeFilter: WATCHED_ATTRIBUTES, attributeOldValue: true });
  root.addEventListener('toggle', notePopover, true);
}

/**
 * Mutations do not leave a shadow root, so each is observed by itself. A long page is searched from its end, where toasts are kept.
 * @type {(top: Element, max: number) => void}
 */
function observeRootsIn(top, max) {
  const waiting = [top];
  for (let left = max, element; left-- && (element = waiting.pop());) {
    const root = shadowOf(element);
    if (root) observeMessagesIn(root);
    for (const parent of [element, root]) for (let child = parent?.firstElementChild; child; child = child.nextElementSibling) waiting.push(child);
  }
}

/** Watches the document from now on, until no action has concerned it for a while. */
function watchMessages() {
  const now = performance.now();
  if (!watchedUntil) observeMessagesIn(document);
  watchedUntil = now + WATCH_TIME;
  if (now - rootsSearchedAt < FADE_IN || !document.body || !askHooks(performance, 'rooted')) return;
  rootsSearchedAt = now;
  observeRootsIn(document.body, MAX_SEARCHED_HOSTS);
}

/** What goes from now on may be going because of this input, like a menu that closes. */
function noteInputForMessages() {
  lastInputAt = performance.now();
  textCounts = new WeakMap();
  for (const [element, { isRegion }] of followedTexts) if (!isRegion) followedTexts.delete(element);
}

/**
 * The text that can be read in an element, without its buttons. Null if it is too much for a message.
 * @param {Element} element
 */
function messageIn(element) {
  /** @type {(Text | string)[]} */
  const parts = [];
  let nodes = 0, length = 0;
  /** @type {(node: Node) => boolean} */
  const collect = node => {
    if (node instanceof Text) return parts.push(node), (length += node.data.trim().length) <= MAX_MESSAGE;
    if (!(node instanceof Element) || node.matches('button,[role=button],script,style,textarea,select')) return true;
    const gap = /^(a|b|i|em|strong|code|span)$/.test(node.localName) ? '' : ' ';
    return ++nodes <= MAX_MESSAGE_NODES && !isEditor(node) && parts.push(gap) > 0 && [...drawnChildren(node)].every(collect) && parts.push(gap) > 0;
  };
  if (!element.isConnected) return '';
  if (!collect(element)) return null;
  return oneLine(parts.map(part => (typeof part === 'string' || !part.data.trim() ? ' '.repeat(part.length) : isReadable(part) ? part.data : '')).join(''), 2 * MAX_MESSAGE);
}

/** @type {(element: Element, hasNewContent: boolean, isShortRegion: (element: Element) => boolean) => void} */
function followChange(element, hasNewContent, isShortRegion) {
  if (!element.isConnected || element === document.body || element === document.documentElement) return;
  const since = performance.now(), isSmall = element.getElementsByTagName('*').item(MAX_MESSAGE_NODES) === null;
  if (isSmall && hasNewContent) observeRootsIn(element, MAX_MESSAGE_NODES);
  const inner = isSmall ? element.querySelector(MESSAGE_REGION) ?? (hasNewContent ? shadowOf(element)?.querySelector(MESSAGE_REGION) : null) : null;
  const region = [element.closest(MESSAGE_REGION), inner].find(each => each && isShortRegion(each));
  if (region) {
    if (followedTexts.size < 2 * MAX_FOLLOWED) followedTexts.set(region, { isRegion: true, since, text: '' });
    return;
  }
  if (!isSmall || since - lastInputAt > PASSING_TIME || followedTexts.size >= MAX_FOLLOWED || followedTexts.has(element)) return;
  if (element.closest('[contenteditable],[role=option],[role=tooltip],[role=timer],[role=marquee]')) return;
  // A new class on text in the flow of the page restyles what was there before.
  if (hasNewContent || /fixed|absolute/.test(getComputedStyle(element).position)) {
    followedTexts.set(element, { isRegion: false, since, text: '', parent: element.parentElement });
  }
}

/**
 * Reports a message, unless it only says that the page is busy or its element keeps changing.
 * @type {(element: Element, kind: 'shown' | 'passed', text: string) => void}
 */
function reportMessage(element, kind, text) {
  if (!/\p{L}{2}/u.test(text) || BUSY_TEXT.test(text)) return;
  const count = (textCounts.get(element) ?? 0) + 1;
  textCounts.set(element, count);
  if (count <= MAX_TEXTS) reportEffect({ kind, text });
}

/**
 * What is new in a region that now shows `text`. A stack of toasts gains and loses one at a time.
 * @type {(region: Element, text: string) => string}
 */
function newsIn(region, text) {
  /** @type {Text[]} */
  const nodes = [];
  gatherText(region, nodes, []);
  const parts = new Map(nodes.filter(isWrittenText).map(node => [node, node.data])), before = regionTexts.get(region) ?? { text: '', parts: new Map() };
  regionTexts.set(region, { text, parts });
  /** @type {(some: Map<Text, string>, all: Map<Text, string>) => boolean} */
  const areAmong = (some, all) => [...some].every(([node, data]) => all.get(node) === data);
  if (text === before.text || (before.text.includes(text) && areAmong(parts, before.parts))) return '';
  return areAmong(before.parts, parts) ? text.replace(before.text, '').trim() : text;
}

/** @param {boolean} onlyRegions Whether an action waits for this. */
function checkMessages(onlyRegions = false) {
  const now = performance.now();
  if (!onlyRegions) messageTimer = 0;
  const isShortRegion = memoize(each => each !== document.body && each.matches(MESSAGE_REGION) && (each.textContent ?? '').trim().length <= 2 * MAX_MESSAGE);
  changedElements.forEach((hasNewContent, element) => followChange(element, hasNewContent, isShortRegion));
  changedElements.clear();
  for (const [element, followed] of followedTexts) {
    if (onlyRegions && !followed.isRegion) continue;
    const text = messageIn(element), age = now - followed.since;
    if (text === null || age > (followed.text ? PASSING_TIME : FADE_IN)) followedTexts.delete(element);
    if (text === null) continue;
    if (followed.isRegion) {
      reportMessage(element, 'shown', newsIn(element, text));
    } else if (text.replace(/\d+/g, '') !== followed.text.replace(/\d+/g, '')) {
      // A part that is drawn again with the same words has not gone.
      const isRedrawn = !element.isConnected && (!followed.parent?.isConnected || messageIn(followed.parent)?.includes(followed.text));
      if (followed.text && age >= MIN_SHOWN && !isRedrawn) reportMessage(document.documentElement, 'passed', followed.text);
      Object.assign(followed, { text, since: now });
    }
  }
  if (followedTexts.size) messageTimer ||= setTimeout(checkMessages, MESSAGE_CHECK);
}

expose({ watchMessages });
