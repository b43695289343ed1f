// A script's CSS selectors, with Playwright's additions. They are matched part by part, and not by the browser as a whole,
// so that they cross shadow roots and so that no test of an attribute tells what a script may not read.

/** What is wrong with a script's locator, in words for its author. */
class LocatorError extends Error {}

/** These say what an element is, and hold nothing of the page's data. */
const STRUCTURAL_ATTRIBUTE = /^(id|class|name|type|role|for)$/;
/** These are addresses, accessible names, or states that a person can see. */
const VISIBLE_ATTRIBUTE = new RegExp('^(href|src|alt|title|placeholder|label|aria-[a-z]+|value|target|download|rel|colspan|rowspan|scope|datetime|lang|'
  + 'disabled|checked|selected|readonly|required|multiple|open|hidden|min|max|step|maxlength|accept)$');
const ATTRIBUTE_TEST = /^\s*([\w-]+)\s*(?:([~|^$*]?)=\s*("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|[^\s"']+)\s*([is])?\s*)?$/i;

/** @type {Record<string, (value: string, wanted: string) => boolean>} */
const ATTRIBUTE_OPERATORS = {
  '': (value, wanted) => value === wanted,
  '~': (value, wanted) => value.split(/\s+/).includes(wanted),
  '|': (value, wanted) => value === wanted || value.startsWith(`${wanted}-`),
  '^': (value, wanted) => value.startsWith(wanted),
  '$': (value, wanted) => value.endsWith(wanted),
  '*': (value, wanted) => value.includes(wanted),
};

/** An attribute's value, unless it is that of a secret field. @type {(element: Element, name: string) => string | null} */
const attributeForScript = (element, name) => (name === 'value' && hasValue(element) && (element.type === 'hidden' || isSecret(element)) ? null : element.getAttribute(name));

/** @param {string} text */
const unquoted = text => (/^(["']).*\1$/s.test(text) ? text.slice(1, -1) : text).replace(/\\(.)/gs, '$1');

/**
 * Cuts a selector into strings, escapes, whole brackets and single characters.
 * @param {string} selector
 */
function selectorTokens(selector) {
  /** @type {string[]} */
  const tokens = [];
  let depth = 0;
  for (const [token] of selector.matchAll(/\\.|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|>>|::?[\w-]+|./gs)) {
    if (depth) tokens[tokens.length - 1] += token;
    else tokens.push(token);
    if (token === '(' || token === '[') depth++;
    else if (depth && (token === ')' || token === ']')) depth--;
  }
  return tokens;
}

/** @type {(tokens: string[], separator: string) => string[][]} */
function splitTokens(tokens, separator) {
  /** @type {string[][]} */
  const parts = [[]];
  for (const token of tokens) {
    if (token === separator) parts.push([]);
    else parts[parts.length - 1].push(token);
  }
  return parts;
}

/**
 * One element's part of a selector.
 * @typedef {object} Compound
 * @property {string} combinator What stands between it and the part before.
 * @property {string} native
 * @property {((element: Element, scope: Element | null) => boolean)[]} tests
 */

class SelectorEngine {
  /** @param {PageIndex} index */
  constructor(index) {
    this.index = index;
  }

  /** @type {(selector: string) => (scope: Element | null) => Element[]} */
  compile(selector) {
    const finders = splitTokens(selectorTokens(selector), '>>').map(part => this.compilePart(part.join('').trim()));
    return scope => finders.slice(1).reduce((found, find) => this.index.sorted(found.flatMap(find)), finders[0](scope));
  }

  /** @type {(part: string) => (scope: Element | null) => Element[]} */
  compilePart(part) {
    const text = /^text\s*=\s*(.*)$/s.exec(part)?.[1] ?? /^["'].*/s.exec(part)?.[0];
    if (text !== undefined) {
      const [, source, flags] = /^\/(.*)\/([a-z]*)$/s.exec(text) ?? [];
      const wanted = new TextPattern(source ? { source, flags } : { text: unquoted(text), exact: /^["']/.test(text) });
      return scope => smallestWithText(scope, wanted, this.index);
    }
    if (/^(xpath=|\(*\/\/|\.\.|\.\/)/.test(part)) return this.compilePath(part.replace(/^xpath=/, ''));
    const list = this.parseList(part.replace(/^css=/, ''));
    return scope => this.find(list, scope);
  }

  /** XPath that only moves about, such as `..`. Its tests could read hidden text. @type {(path: string) => (scope: Element | null) => Element[]} */
  compilePath(path) {
    if (!/^(?:[\w/.:*-]|\[\d+\])+$/.test(path)) throw new LocatorError('XPath can only move, as in ".." or "ancestor::tr[1]". Use getByRole, getByText or filter({hasText})');
    return scope => {
      const found = document.evaluate(scope && path.startsWith('/') ? `.${path}` : path, scope ?? document, null, XPathResult.ORDERED_NODE_SNAPSHOT_TYPE);
      return Array.from({ length: found.snapshotLength }, (_, at) => found.snapshotItem(at)).filter(node => node instanceof Element);
    };
  }

  /** @type {(list: Compound[][], scope: Element | null) => Element[]} */
  find(list, scope) {
    const found = list.flatMap(parts => {
      const leavesScope = scope && parts.some(({ combinator }) => combinator === '+' || combinator === '~');
      const candidates = this.index.all(leavesScope ? scope.parentElement : scope, parts[parts.length - 1].native || '*');
      return candidates.filter(element => this.matches(element, parts, parts.length - 1, scope));
    });
    return list.length > 1 ? this.index.sorted(found) : found;
  }

  /** Whether `element` matches the part `at`, and those before it match around it. @type {(element: Element, parts: Compound[], at: number, scope: Element | null) => boolean} */
  matches(element, parts, at, scope) {
    if (at < 0) return !scope || element === scope;
    const { combinator, native, tests } = parts[at];
    if ((native && !element.matches(native)) || !tests.every(test => test(element, scope))) return false;
    if (at === 0 && (!scope || (combinator === ' ' && element === scope && parts.length > 1))) return true;
    /** @param {Element} each */
    const before = each => (combinator === '+' || combinator === '~' ? each.previousElementSibling
      : each.parentNode instanceof ShadowRoot ? each.parentNode.host : each.parentElement);
    for (let each = before(element); each; each = before(each)) {
      if (this.matches(each, parts, at - 1, scope)) return true;
      if (combinator === '>' || combinator === '+') break;
    }
    return false;
  }

  /** @param {string} selector */
  parseList(selector) {
    return splitTokens(selectorTokens(selector), ',').map(tokens => this.parseChain(tokens));
  }

  /** @type {(tokens: string[]) => Compound[]} */
  parseChain(tokens) {
    /** @type {Compound[]} */
    const parts = [];
    let combinator = ' ';
    for (let at = 0; at < tokens.length; at++) {
      const token = tokens[at];
      if (/^[\s>+~]$/.test(token)) {
        combinator = token.trim() || combinator || ' ';
        continue;
      }
      if (token === ':scope' && !parts.length) continue;
      if (combinator) parts.push({ combinator, native: '', tests: [] });
      combinator = '';
      const part = parts[parts.length - 1], argument = token.startsWith(':') && tokens[at + 1]?.startsWith('(') ? tokens[++at] : '';
      const test = token.startsWith('[') ? this.attributeTest(token.slice(1, -1)) : this.pseudoTest(token, argument.slice(1, -1).trim());
      if (test) part.tests.push(test);
      else if (!token.startsWith('\\') && (token + argument).includes('[')) throw new LocatorError('an attribute cannot be tested there');
      else part.native += token + argument;
    }
    if (!parts.length || combinator.trim()) throw new LocatorError('it is not a valid selector');
    return parts;
  }

  /** @type {(test: string) => (element: Element) => boolean} */
  attributeTest(test) {
    const [, written, operator, value, flag] = ATTRIBUTE_TEST.exec(test) ?? [], { index } = this;
    if (!written) throw new LocatorError(`[${test}] is not a valid test of an attribute`);
    const name = written.toLowerCase(), isStructural = STRUCTURAL_ATTRIBUTE.test(name);
    if (value === undefined) return element => element.hasAttribute(written);
    if (operator && !isStructural && !VISIBLE_ATTRIBUTE.test(name)) throw new LocatorError(`a person cannot see ${name}, so it can be tested only with =`);
    const fold = (/** @type {string} */ text) => (name === 'type' || /i/i.test(flag ?? '') ? text.toLowerCase() : text), wanted = fold(unquoted(value));
    return element => {
      const actual = attributeForScript(element, name);
      return actual !== null && (isStructural || index.isShown(element)) && ATTRIBUTE_OPERATORS[operator](fold(index.masked(actual)), wanted);
    };
  }

  /** Null for what the browser can match by itself. @type {(name: string, argument: string) => ((element: Element) => boolean) | null} */
  pseudoTest(name, argument) {
    const { index } = this;
    switch (name) {
      case ':visible': return index.isShown;
      case ':has-text': case ':contains': case ':text': case ':text-is': {
        const wanted = new TextPattern({ text: unquoted(argument), exact: name === ':text-is' });
        const isSmallest = (/** @type {Element} */ element) => ![...element.children].some(child => index.hasText(child, wanted));
        return element => index.hasText(element, wanted) && (!name.startsWith(':text') || isSmallest(element));
      }
      case ':has': case ':is': case ':where': case ':not': {
        const list = this.parseList(argument);
        if (name === ':has') return element => this.find(list, element).length > 0;
        return element => list.some(parts => this.matches(element, parts, parts.length - 1, null)) !== (name === ':not');
      }
      default: return null;
    }
  }
}

/**
 * The innermost elements whose visible text fits, `scope` itself included.
 * @type {(scope: Element | null, wanted: TextPattern, index: PageIndex) => Element[]}
 */
function smallestWithText(scope, wanted, index) {
  /** @type {Element[]} */
  const found = [];
  /** @type {(element: Element, depth: number) => void} */
  const visit = (element, depth) => {
    if (depth > MAX_DEPTH || !index.mayHaveText(element, wanted) || index.isGone(element) || element.localName === 'select') return;
    const { length } = found;
    for (const child of index.roots.length ? drawnChildren(element) : element.children) if (child instanceof Element) visit(child, depth + 1);
    if (found.length === length && element.localName !== 'slot' && index.text(element) && index.says(index.text(element), wanted)) found.push(element);
  };
  visit(scope ?? document.body ?? document.documentElement, 0);
  return found;
}
