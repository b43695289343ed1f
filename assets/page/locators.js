// Finds what a script's locator means in this frame. A locator is a list of steps, which `assets/script/locator.js` writes.

/** @typedef {{kind: string, [option: string]: any}} LocatorStep */

const MAX_CANDIDATES = 8, MAX_SCORED = 2000;
/** The element that each item of `all()` last meant, since an edit changes the text by which it is known. @type {Map<string, WeakRef<Element>>} */
const listedElements = new Map();

class LocatorSearch {
  /**
   * @param {PageIndex} index
   * @param {{world: number, document: number}} place This frame's serial, and that of the page.
   */
  constructor(index, place) {
    this.index = index;
    this.place = place;
  }

  /** @type {(steps: LocatorStep[]) => Element[]} */
  resolve(steps) {
    const key = JSON.stringify(steps), { matches } = this.index;
    if (!matches.has(key)) matches.set(key, this.step(steps[steps.length - 1], steps.length > 1 ? this.resolve(steps.slice(0, -1)) : null, key));
    return matches.get(key) ?? [];
  }

  /** @type {(steps: LocatorStep[], scope: Element) => Element[]} */
  resolveInside(steps, scope) {
    return steps.reduce((found, step) => this.step(step, found, ''), [scope]);
  }

  /** `before` are the matches of the steps before, if there are any. @type {(step: LocatorStep, before: Element[] | null, key: string) => Element[]} */
  step(step, before, key) {
    const { index } = this, matches = before ?? [];
    /** @param {(scope: Element | null) => Element[]} find */
    const inside = find => (before && before.length !== 1 ? index.sorted(before.flatMap(find)) : find(before?.[0] ?? null));
    switch (step.kind) {
      case 'css': return inside(new SelectorEngine(index).compile(step.selector)).filter(element => this.mayMatch(element));
      case 'text': return (wanted => inside(scope => smallestWithText(scope, wanted, index)))(new TextPattern(step.text));
      case 'role': return this.byRole(step, selector => inside(scope => index.all(scope, selector)));
      case 'label': return this.byLabel(new TextPattern(step.text), inside(scope => index.all(scope, LABELLED_TAGS)));
      case 'attribute': return this.byAttribute(step.name, new TextPattern(step.text), inside(scope => index.all(scope, `[${CSS.escape(step.name)}]`)));
      case 'filter': return matches.filter(this.filterTest(step));
      case 'nth': return [this.nth(step, matches, key)].filter(element => !!element);
      case 'or': return index.sorted([...matches, ...this.resolve(step.steps)]);
      case 'and': return (others => matches.filter(element => others.has(element)))(new Set(this.resolve(step.steps)));
      case 'like': return this.within(before, partsThatFit(step.pattern, index));
      case 'tag': return this.within(before, this.tagged(step));
      case 'table': return before ? [...new Set(before.flatMap(element => tableAt(element, index) ?? []))] : [mainTableIn(null, index)].filter(table => !!table);
      default: throw new LocatorError('a frame cannot be entered inside filter, or or and');
    }
  }

  /** A file input is usually hidden behind a button, and has nothing to read. @param {Element} element */
  mayMatch(element) {
    return this.index.isShown(element) || element.matches('input[type=file]');
  }

  /** @type {(scopes: Element[] | null, elements: Element[]) => Element[]} */
  within(scopes, elements) {
    const outer = new Set(scopes);
    return elements.filter(element => (!scopes || nearest(element, each => outer.has(each))) && this.mayMatch(element));
  }

  /** @type {(step: LocatorStep, select: (selector: string) => Element[]) => Element[]} */
  byRole({ role, name, states }, select) {
    const { index } = this, wanted = name && new TextPattern(name), asked = Object.entries(states ?? {});
    /** @param {string} each */
    const withRole = each => select(roleSelector(each))
      .filter(element => asked.every(([state, value]) => ARIA_STATES[state](element) === value) && !element.closest('[aria-hidden=true]'));
    const mayBeNamed = (/** @type {Element} */ element) => index.mayHaveText(element, wanted) || !element.matches('tr,td,li');
    for (const each of [role, ...Object.hasOwn(SIMILAR_ROLES, role) ? SIMILAR_ROLES[role] ?? [] : []]) {
      if (!wanted) {
        const found = withRole(each).filter(index.isShown);
        if (found.length) return found;
        continue;
      }
      const candidates = withRole(each).filter(element => mayBeNamed(element) && index.isShown(element));
      const named = candidates.filter(element => index.says(ariaNameOf(element, each, index), wanted));
      const mayShowName = (/** @type {Element} */ element) => NAMED_BY_CONTENT.test(each) || element.matches('input,select,textarea');
      const found = named.length ? named : candidates.filter(element => mayShowName(element) && index.says(shownNameOf(element, index), wanted));
      if (found.length) return found;
    }
    return [];
  }

  /** @type {(wanted: TextPattern, candidates: Element[]) => Element[]} */
  byLabel(wanted, candidates) {
    const { index } = this, shown = candidates.filter(element => this.mayMatch(element));
    const labelled = shown.filter(element => labelTexts(element, index).some(text => index.says(text, wanted)));
    // The page text calls a field with no label after its placeholder, its name or the text beside it.
    return labelled.length ? labelled : shown.filter(element => element.matches('input,select,textarea') && index.says(shownNameOf(element, index), wanted));
  }

  /** @type {(name: string, wanted: TextPattern, candidates: Element[]) => Element[]} */
  byAttribute(name, wanted, candidates) {
    if (!/^(placeholder|alt|title|data-testid)$/.test(name)) return [];
    return candidates.filter(element => this.mayMatch(element) && this.index.says(element.getAttribute(name) ?? '', wanted));
  }

  /** @type {(step: LocatorStep) => (element: Element) => boolean} */
  filterTest({ hasText, hasNotText, has, hasNot, visible }) {
    const { index } = this, wanted = hasText && new TextPattern(hasText), unwanted = hasNotText && new TextPattern(hasNotText);
    return element => visible !== false && (!wanted || index.hasText(element, wanted)) && !(unwanted && index.hasText(element, unwanted))
      && (!has || this.resolveInside(has, element).length > 0) && !(hasNot && this.resolveInside(hasNot, element).length);
  }

  /**
   * An item of `all()` has `text`, and follows its element when rows before it come or go.
   * @type {(step: LocatorStep, matches: Element[], key: string) => Element | undefined}
   */
  nth({ place, text }, matches, key) {
    const atPlace = matches.at(place), { index } = this;
    if (text === undefined) return atPlace;
    const isSame = (/** @type {Element} */ element) => index.masked(itemTextOf(element, index)) === text;
    const last = listedElements.get(key)?.deref();
    const found = (last && isSame(last) && last) || (atPlace && isSame(atPlace) && atPlace) || matches.find(isSame) || (last && matches.includes(last) ? last : atPlace);
    if (found) listedElements.set(key, new WeakRef(found));
    return found && (found === atPlace || matches.includes(found)) ? found : undefined;
  }

  /** Once its element is gone, a tag means the one that has its part and its name. @type {(step: LocatorStep) => Element[]} */
  tagged({ world, document: page, number, pattern, name }) {
    const { index, place } = this, element = world === place.world ? elementOf(number) : null;
    if (element || (page === place.document && world !== place.world)) return element ? [element] : [];
    return (pattern ? partsThatFit(pattern, index) : []).filter(each => index.isShown(each) && index.masked(itemTextOf(each, index)) === name);
  }

  /**
   * Says which step found nothing, and what it might have meant.
   * @type {(steps: LocatorStep[]) => {step: number, near: string[]}}
   */
  explainMiss(steps) {
    const { index } = this, at = steps.findIndex((_, each) => !this.resolve(steps.slice(0, each + 1)).length), step = steps[at];
    const before = at ? this.resolve(steps.slice(0, at)) : null;
    /** @param {string} selector */
    const select = selector => (before?.slice(0, MAX_CANDIDATES) ?? [null]).flatMap(scope => index.all(scope, selector)).slice(0, MAX_SCORED).filter(index.isShown);
    const fields = 'input,select,textarea,[contenteditable],[role=combobox],[role=textbox]', controls = `${CONTROL_SELECTOR},[role],[onclick]`;
    const own = new Set(step.kind === 'role' ? select(roleSelector(step.role)) : step.kind === 'label' || step.name === 'placeholder' ? select(fields) : []);
    const others = /^(filter|nth|and)$/.test(step.kind) ? before?.slice(0, MAX_SCORED) ?? []
      : select(step.kind === 'css' ? controls : `${controls},:not(:has(*),:empty,a *,button *,label,option)`);
    const asked = step.text ?? step.name ?? step.hasText, words = step.selector ?? asked?.text ?? asked?.source ?? '';
    const scored = [...new Set([...own, ...others])].map(element => {
      const likeness = textLikeness(words, index.masked(shownNameOf(element, index)));
      return { element, score: own.has(element) || /^(filter|nth)$/.test(step.kind) ? likeness + 0.3 : likeness > 0.4 ? likeness : 0 };
    });
    const best = scored.filter(({ score }) => score).sort((a, b) => b.score - a.score).slice(0, MAX_CANDIDATES);
    return { step: at, near: [...new Set(best.map(({ element }) => candidateLine(element, index)))] };
  }
}

/** The share of their pairs of letters that two texts have in common. @type {(a: string, b: string) => number} */
function textLikeness(a, b) {
  const [first, second] = [a, b].map(text => ` ${text.slice(0, 200).toLowerCase()} `).map(text => new Set(Array.from(text.slice(1), (_, at) => text.slice(at, at + 2))));
  return 2 * first.intersection(second).size / (first.size + second.size);
}

/** An element's name with the text of its row, which together tell it from its like. @type {(element: Element, index: PageIndex) => string} */
function itemTextOf(element, index) {
  const row = element.matches(ITEM_TAGS) ? null : rowOf(element), name = singleSpaced(shownNameOf(element, index));
  const around = row?.matches(ITEM_TAGS) || (row && !element.matches('input,select,textarea')) ? singleSpaced(index.text(row)) : '';
  return around && around !== name ? `${name}\n${around}` : name;
}

/** Such as `button "Delete" in "Ana Lee Delete"`. @type {(element: Element, index: PageIndex) => string} */
function candidateLine(element, index) {
  const [name, row] = itemTextOf(element, index).split('\n');
  return `${ariaRoleOf(element) || 'text'} "${name}"${row ? ` in "${row}"` : ''}`;
}

/** The frames that a person could see. @param {PageIndex} index */
const framesIn = index => index.frames.filter(frame => index.isShown(frame) && hasVisibleSize(boxOf(frame))).map(numberOf);

/** @param {{epoch: number, replaced: [string, string][] | null}} query */
const listFrames = ({ epoch, replaced }) => ({ origin, frames: framesIn(PageIndex.current(epoch, replaced)) });

/**
 * Answers a `Query` of `browser/query.rs`.
 * @param {{steps: LocatorStep[], read: LocatorRead, one: boolean, explain: boolean, alone: boolean, epoch: number, world: number,
 *   document: number, replaced: [string, string][] | null}} query With `alone`, a page that has frames only lists them.
 */
async function locate({ steps, read, one, explain, alone, epoch, replaced, ...place }) {
  const started = performance.now(), index = PageIndex.current(epoch, replaced), search = new LocatorSearch(index, place);
  const basics = { base: document.baseURI, origin, hosts: (suspectedHosts = index.hosts.slice()).length };
  const frames = alone ? framesIn(index) : [];
  if (frames.length) return { ...basics, frames };
  try {
    const found = search.resolve(steps), isAmbiguous = read.kind === 'candidates' || (one && found.length > 1);
    const miss = !found.length && explain ? search.explainMiss(steps) : {};
    const near = isAmbiguous && found.length ? { near: found.slice(0, MAX_CANDIDATES).map(element => candidateLine(element, index)) } : miss;
    const compared = [...index.compared];
    index.compared.clear();
    index.expires += 20 * (performance.now() - started);
    const values = isAmbiguous ? [] : await readMatches(found, read, index);
    return { ...basics, count: found.length, values, compared, ...near };
  } catch (error) {
    if (error instanceof LocatorError) return { problem: error.message };
    if (error instanceof SyntaxError || (error instanceof DOMException && error.name === 'SyntaxError')) return { problem: 'it is not a valid selector' };
    throw error;
  }
}

expose({ locate, listFrames });
