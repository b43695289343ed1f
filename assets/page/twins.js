// Finds every control of one role and label in a frame, in view or not. Unlike the walk for the page
// text it visits each element, so it asks as little of them as it can.

/** Whether a modal blocked the page when it was last observed. */
let wasBehindModal = false;

/** @param {string | null | undefined} text */
const withoutSpace = text => (text ?? '').slice(0, 2000).replace(/\s+/g, '').toLowerCase();

/** Matches a label in any letter case and spacing, and fails early on other text. @param {string} label */
function labelPattern(label) {
  const letters = [...label.replace(/\s+|…$/g, '')].map(letter => letter.replace(/[\\^$.*+?()[\]{}|]/, '\\$&'));
  return new RegExp(`^\\s*${letters.join('\\s*')}${label.endsWith('…') ? '' : '\\s*$'}`, 'i');
}

/**
 * Tests whether the page text would give an element this label. It errs towards yes.
 * @param {string} label
 * @returns {(element: Element) => boolean}
 */
function labelTest(label) {
  const wanted = withoutSpace(label).replace(/…$/, ''), pattern = labelPattern(label);
  const lettersOf = (/** @type {string | null} */ text) => withoutSpace(text).replace(/[^\p{L}\p{N}]/gu, ''), letters = lettersOf(label);
  const is = (/** @type {string | null | undefined} */ name) => pattern.test(name ?? '');
  /** @type {(element: Element, own?: Element) => string} */
  const readable = (element, own) => {
    /** @type {Text[]} */
    const texts = [];
    gatherText(element, texts, []);
    const isLeftOut = (/** @type {Text} */ node) => own && node.parentElement?.closest(CONTROL_SELECTOR);
    return texts.filter(node => !isLeftOut(node) && isReadable(node)).map(node => node.data).join('');
  };
  /** @type {(element: Element, own?: Element) => boolean} */
  const reads = (element, own) => is(element.textContent)
    || (!!element.firstElementChild && withoutSpace(element.textContent).includes(wanted.slice(0, own ? 4 : Infinity)) && is(readable(element, own)));
  return element => {
    if (/^(input|select|textarea)$/.test(element.localName)) {
      const beside = element.parentElement?.querySelector('label');
      return is(nameOf(element)) || [...labelsOf(element), ...beside && fieldBeside(beside) === element ? [beside] : []].some(each => reads(each, element));
    }
    if (reads(element)) return true;
    // Raised digits and drawn currencies are in a label, and not in the markup's text.
    if (/[.,^_\p{Sc}]/u.test(label) && lettersOf(element.textContent) === letters && is(readableText(element))) return true;
    const slots = !element.firstElementChild || element.getRootNode() === document ? [] : [...element.querySelectorAll('slot')];
    if (slots.length) return is(slots.flatMap(slot => slot.assignedNodes({ flatten: true })).map(node => node.textContent).join(''));
    if (hasWords(element) && !element.role && !element.hasAttribute('contenteditable')) return false;
    // The name of an icon is expensive to compute, and must stand in its markup unless it is drawn or referred to.
    return is(accessibleName(element)) || ((label.startsWith('(') || label.length < 3 || withoutSpace(element.innerHTML).includes(wanted)) && is(nameOf(element)));
  };
}

/** Tests whether scrolling could bring an element into view. */
function reachTest() {
  /** @type {(element: Element) => boolean} */
  const isGone = memoize(element => {
    const style = getComputedStyle(element), parent = parentOf(element);
    // Many pages fade their content in as it is scrolled to.
    const isFaded = +style.opacity < MIN_OPACITY && element.checkVisibility() && !hasVisibleSize(intersect(boxOf(element), viewport()));
    return element.hasAttribute('inert') || (!isFaded && isHidden(element, style)) || (!!parent && isGone(parent));
  });
  const isInFront = (/** @type {Element} */ element) => !wasBehindModal
    || !!nearest(element, each => each.matches(DIALOG_SELECTOR) || getComputedStyle(each).position === 'fixed');
  // A styled box is often a transparent input, or a hidden one with a label.
  return (/** @type {Element} */ element) => (element.matches('[type=checkbox],[type=radio],[type=file],select,area') ? [holderOf(element)] : [element])
    .some(each => !isGone(each) && getComputedStyle(each).visibility === 'visible' && isInFront(each))
    && [element, ...element.checkVisibility() ? [] : labelsOf(element)].some(each => each.checkVisibility() || shownBoxes(each).length > 0);
}

/**
 * @param {{label: string, roles: string[], seen: number[], max: number, foreign: boolean}} query `seen` are the twins that the page
 * text has, and `max` bounds how many around them are described. With `foreign`, frames of other sites are listed too.
 */
function findTwins({ label, roles, seen, max, foreign }) {
  const known = new Set(seen.map(elementOf).filter(element => !!element)), kinds = new Set([...known].map(element => element.localName));
  const hasLabel = labelTest(label), isReachable = reachTest(), pattern = labelPattern(label);
  const hasRole = (/** @type {ControlType | null} */ controlType) => !!controlType && (!roles.length || roles.includes(controlType.role));
  const mayBeScripted = !roles.length || roles.some(role => /^(clickable|draggable|dropzone|cell)$/.test(role));
  /** @type {Element[]} */
  const named = [];
  /** @type {HTMLIFrameElement[]} */
  const frames = [];
  /** @type {Element[]} */
  const hosts = [];
  const hasRoots = askHooks(performance, 'rooted');
  /** @param {Element} element */
  const isScripted = element => {
    const parent = parentOf(element), { cursor } = getComputedStyle(element);
    if (hasRole(inferredControlType(element, parent && getComputedStyle(parent).cursor === cursor ? null : cursor, askHooks(element, '')))) return true;
    // A list may listen for its items.
    return [...known].some(each => areAlike(each, element) && !!parent && areAlike(parent, parentOf(each)));
  };
  /** @param {Document | ShadowRoot} root */
  const visit = root => {
    const declared = new Set(root.querySelectorAll('a,area,button,input,select,textarea,summary,video,audio,[role],[contenteditable]'));
    const walker = document.createTreeWalker(root, NodeFilter.SHOW_ELEMENT);
    for (let element; (element = /** @type {Element | null} */ (walker.nextNode()));) {
      const kind = kindOf(element), controlType = declared.has(element) || kind.custom ? declaredControlType(element, kind.name) : null;
      const mayBe = () => kinds.has(kind.name) || (element.childElementCount < 2 && !element.firstElementChild?.firstElementChild && !kind.undrawn && pattern.test(element.textContent ?? ''));
      if (known.has(element) || (controlType ? hasRole(controlType) && hasLabel(element) : mayBeScripted && mayBe() && element.childElementCount < 20 && hasLabel(element) && isScripted(element))) named.push(element);
      if (isFrame(element, kind.name)) frames.push(/** @type {HTMLIFrameElement} */ (element));
      const shadow = kind.mayHaveRoot ? shadowOf(element) : null;
      if (shadow) visit(shadow);
      else if (kind.mayHaveRoot && mayHaveClosedRoot(element, hasRoots, kind.custom && !element.firstChild && hosts.length < 200)) hosts.push(element);
    }
  };
  visit(document);
  suspectedHosts = hosts;

  const from = Math.max(0, named.findIndex(element => known.has(element)) - max / 2);
  const shown = new Set(named.slice(from, from + max).filter(element => known.has(element) || isReachable(element)));
  // A control and a wrapper with the same label are one.
  for (const element of shown) {
    const outer = nearest(parentOf(element), each => shown.has(each));
    if (outer && !(known.has(outer) && known.has(element))) shown.delete(known.has(outer) ? element : outer);
  }
  const contextOf = contextReader(shadowOf);
  return {
    origin, hosts: hosts.length, partial: named.length > max,
    twins: [...shown].map(element => ({ number: numberOf(element), ...contextOf(element) })),
    frames: frames.filter(frame => (foreign || frame.contentDocument) && hasVisibleSize(boxOf(frame)) && isReachable(frame)).map(numberOf),
  };
}

/**
 * @param {{number: number}} twin
 * @returns {Point | Problem}
 */
function showTwin({ number }) {
  const element = elementOf(number);
  if (!element) return REMOVED;
  const surface = surfacesOf(element)[0] ?? element, measure = () => middleOf(shownBoxes(surface)[0] ?? boxOf(surface));
  scrollPointTo(holderOf(surface), measure, 0.5);
  return measure();
}

expose({ findTwins, showTwin });
