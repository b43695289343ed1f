// What tells an element from its twins, whether or not it is in view. Exported Playwright scripts
// hold a copy of this file, so it uses nothing from the other scripts.

/**
 * Gives a function that reads the fields of a `Twin`. It must not outlive the call that made it.
 * @param {(element: Element) => ShadowRoot | null} rootOf
 */
function contextReader(rootOf) {
  const TALLEST = 400, LONGEST = 400;
  const HEADING = 'h1,h2,h3,h4,h5,h6,[role=heading],legend,caption';
  const SECTION = 'section,article,aside,nav,footer,dialog,li,tr,table,fieldset,details,[role=dialog],[role=navigation]';
  // These come and go while a row stays the same.
  const FIXTURE = 'button,select,textarea,script,style,[role=button],[role=textbox],[contenteditable]';
  // What has such a name differs on each visit, and may be a credential.
  const CREDENTIAL = /[cx]srf|token|nonce|sectok|auth(?!or)|session|secret|passw|signature|viewstate|validation/i;
  const GENERATED = /^[:«_]|^(ember|mui-|radix-|react-|headlessui-|ext-|yui_)/;

  /** @type {<T>(compute: (node: any) => T) => (node: Node) => T} */
  const cached = compute => {
    const known = new Map();
    return node => (known.has(node) ? known : known.set(node, compute(node))).get(node);
  };
  // `instanceof` fails for the nodes of another frame.
  /** @type {(node: Node) => node is Element} */
  const isElement = node => node.nodeType === 1;
  /** @type {(node: any) => Element | ShadowRoot | null} */
  const parent = node => (node.localName === 'body' ? node.ownerDocument.defaultView?.frameElement : node.assignedSlot ?? node.parentNode ?? node.host) ?? null;
  /** @type {(node: Node) => [Node, Element | ShadowRoot][]} Each container of a node, with its child that holds the node. */
  const path = node => (box => (box && box.nodeType !== 9 ? [[node, box], ...path(box)] : []))(parent(node));
  const display = cached(element => getComputedStyle(element).display);
  const isShown = cached(element => (element.checkVisibility({ visibilityProperty: true })
    ? element.offsetWidth !== 1 || element.offsetHeight > 1 : display(element) === 'contents'));
  const isShort = (/** @type {Node} */ box) => !isElement(box) || (box.localName !== 'body' && box.clientHeight <= TALLEST);
  const kind = (/** @type {Element | null} */ element) => element && `${element.localName} ${element.classList[0]}`;
  const isRepeated = cached(box => isElement(box) && !box.matches('td,th,[role=cell],[role=gridcell]')
    && (box.matches('tr,li,article,[role=row],[role=listitem]') || [box.previousElementSibling, box.nextElementSibling].map(kind).includes(kind(box))));

  /** @type {(nodes: Iterable<Node>, own: Element, most?: number) => string} The words that are shown, less those of `own`. */
  function text(nodes, own, most = LONGEST) {
    let words = '';
    /** @param {any} node */
    const add = node => {
      if (words.length > most || node === own) return;
      if (node.nodeType === 3 && node.data.trim()) words += ` ${node.data.slice(0, 20 * LONGEST).replace(/\s+/g, ' ').trim()}`;
      if (node.nodeType === 11) node.childNodes.forEach(add);
      if (node.nodeType !== 1 || node.matches(FIXTURE) && !node.contains(own) || !isShown(node)) return;
      if (node.localName === 'label' && (node.control === own || node.control?.matches(':not([type=checkbox],[type=radio])'))) return;
      const assigned = node.assignedNodes?.();
      (assigned?.length ? assigned : (rootOf(node) ?? node).childNodes).forEach(add);
    };
    for (const node of nodes) add(node);
    return words.trim().slice(0, LONGEST);
  }

  /** @param {Element} element */
  function row(element) {
    for (const [, box] of path(element).slice(0, 6).filter(([, box]) => isRepeated(box))) {
      const words = isShort(box) ? text([box], element) : null;
      if (words !== '') return words ?? '';
    }
    return '';
  }

  /** The words beside it, or else in the smallest box that has any. @param {Element} element */
  function line(element) {
    const isInline = (/** @type {Node} */ node) => !isElement(node) || (node.localName !== 'br' && /^(inline|none)/.test(display(node)));
    for (const [part, box] of path(element).slice(0, 6)) {
      const run = [part];
      for (let node = part; isInline(node) && node.previousSibling && run.length < 20 && isInline(node = node.previousSibling);) run.unshift(node);
      for (let node = part; isInline(node) && node.nextSibling && run.length < 40 && isInline(node = node.nextSibling);) run.push(node);
      const words = text(run, element) || (isShort(box) ? text([box], element) : null);
      if (words !== '') return words ?? '';
    }
    return '';
  }

  /** The last words that come before it. @param {Element} element */
  function title(element) {
    /** @type {(node: Node) => string} */
    const last = node => {
      const words = text([node], element), blocks = words && isElement(node) && [...node.children].some(child => !display(child).startsWith('inline'));
      return blocks ? before(node.lastChild) : words;
    };
    /** @type {(node: Node | null) => string} */
    const before = node => {
      let words = '';
      for (let tried = 0; node && !words && tried < 500; node = node.previousSibling, tried++) words = last(node);
      return words;
    };
    return path(element).reduce((words, [part]) => words || before(part.previousSibling), '');
  }

  const headingsIn = cached((/** @type {Element} */ box) => [...box.querySelectorAll(HEADING)]);
  const levelOf = cached(heading => +(heading.ariaLevel ?? heading.localName[1]) || (heading.role === 'heading' ? 2 : 7));
  const titleCount = cached(page => page.querySelectorAll('h1').length);

  /** The headings that it stands under, outermost first. The page's own title begins with "# ". @param {Element} element */
  function headings(element) {
    /** @type {string[]} */
    const found = [];
    let level = Infinity;
    /** @param {Element} heading */
    const take = heading => {
      const words = text([heading], element).slice(0, 100), page = heading.ownerDocument;
      if (!words) return;
      level = levelOf(heading);
      found.unshift(heading.localName === 'h1' && titleCount(page) === 1 && page.defaultView === top ? `# ${words}` : words);
    };
    for (const [part, box] of path(element)) {
      if (isElement(box) && box.matches(HEADING)) take(box);
      if (isElement(part) && part.matches('iframe,frame')) level = Infinity;
      const inside = headingsIn(box), isOwn = (/** @type {Element} */ heading) => heading.parentElement?.closest(SECTION)?.contains(part) ?? true;
      for (let index = inside.length - 1; index >= 0 && level > 1; index--) {
        if (levelOf(inside[index]) < level && part.compareDocumentPosition(inside[index]) === Node.DOCUMENT_POSITION_PRECEDING && isOwn(inside[index])) take(inside[index]);
      }
      // A card may have its buttons above its heading.
      if (!found.length && inside.length && isOwn(inside[0]) && (isRepeated(box) || (isShort(box) && inside.length === 1))) take(inside[0]);
      if (isElement(box) && box.matches('dialog,[role=dialog],[role=alertdialog]')) break;
    }
    return found;
  }

  const hiddenFields = cached((/** @type {Element} */ holder) => [...holder.querySelectorAll('input[type=hidden][name]')].slice(0, 30)
    .map(field => [field.getAttribute('name'), field.getAttribute('value')]));

  /** What its form sends unseen, and under names that begin with "@", what its markup says. @type {(element: Element, form: Element | null) => object} */
  function fields(element, form) {
    const boxes = path(element).map(([, box]) => box).filter(isElement), item = boxes.find(isRepeated), view = element.ownerDocument.defaultView;
    const holder = item && form?.contains(item) ? item : form;
    /** @type {(prefix: string, each: Element | null | undefined) => string[][]} */
    const markup = (prefix, each) => [...each?.attributes ?? []]
      .filter(({ name, value }) => /^(id|name|onclick|hx-\w+|data-(?!state|v-|focus|hover|active|highlight).+)$/.test(name) && !GENERATED.test(value))
      .map(({ name, value }) => [prefix + name, value]);
    const all = [
      ...holder ? hiddenFields(holder) : [],
      [element.getAttribute('name') ?? '@value', element.matches('button,[type=submit],[type=checkbox],[type=radio]') ? element.getAttribute('value') : ''],
      ['(frame)', view && view !== top ? view.location.pathname + view.location.search : ''],
      ['@block', item ? text([item], element, 0) : ''],
      ...markup('@', element), ...markup('@form.', form), ...markup('@row.', item),
    ];
    return Object.fromEntries(all.filter(([name, value]) => name && value && !CREDENTIAL.test(name)).map(([name, value]) => [name?.slice(0, 60), value?.slice(0, 200)]));
  }

  return (/** @type {Element} */ element) => {
    const form = /** @type {HTMLInputElement} */ (element).form ?? null;
    /** @param {string | null | undefined} address */
    const full = address => (address ? URL.parse(address.trim(), element.baseURI)?.href.slice(0, 500) : undefined);
    return {
      row: row(element), line: line(element), title: title(element), headings: headings(element), fields: fields(element, form),
      href: full(element.localName === 'a' ? element.getAttribute('href') : null),
      form: full(form && (element.getAttribute('formaction') ?? form.getAttribute('action'))),
    };
  };
}
