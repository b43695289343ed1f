// Gathers a page's meta tags, its JSON-LD and what a site reader's selectors match, for `web/readers` to interpret.

/** @typedef {{content: string | null, drop: string | null, fields: string[]}} Selectors */

const MAX_TAGS = 5000, MAX_TAG_LENGTH = 20000, MAX_LINKED_DATA = 500000;
const PAPER_TAG = /^(citation_(?!reference|author_)|bepress_citation_|dc\.|dcterms\.|prism\.)/;

class Metadata {
  /** @param {Selectors} selectors */
  constructor(selectors) {
    /** @type {string[]} */
    this.invalid = [];
    this.missed = false;
    this.tags = [...document.querySelectorAll('meta')]
      .map(tag => [(tag.name || tag.getAttribute('property') || '').toLowerCase().replace(':', '.'), tag.content.slice(0, MAX_TAG_LENGTH)])
      .filter(([name]) => PAPER_TAG.test(name)).slice(0, MAX_TAGS);
    this.linked = [...document.querySelectorAll('script[type="application/ld+json" i]')]
      .map(script => script.textContent ?? '').filter(text => text.length <= MAX_LINKED_DATA).slice(0, 10);
    this.fields = selectors.fields.map(selector => this.matching(selector).slice(0, 200).map(metadataOf).filter(Boolean));
  }

  /**
   * The outermost elements that match, and that the user could see or that are `meta` tags.
   * @param {string | null} selector
   * @returns {Element[]}
   */
  matching(selector) {
    if (!selector) return [];
    try {
      return [...document.querySelectorAll(selector)].slice(0, MAX_TAGS)
        .filter(each => each instanceof HTMLMetaElement || !(isInHidden(each) || each.parentElement?.closest(selector)));
    } catch {
      this.invalid.push(selector);
      return [];
    }
  }
}

/** Reads an element's words, without the addresses of its links. */
class WordReader extends MarkdownReader {
  /** @type {(element: Element, inner: string) => string} */
  link(_element, inner) {
    return inner;
  }
}

/** @param {Element} element */
function metadataOf(element) {
  if (element instanceof HTMLMetaElement) return element.content.slice(0, MAX_TAG_LENGTH);
  const words = new WordReader(false).element(element, layerOf(element).outer, 0);
  return words.replace(/^#+ |^- |\*\*/gm, '').trim().slice(0, MAX_TAG_LENGTH);
}
