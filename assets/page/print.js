// A page's `print()`, which `browser/pdf.rs` answers by saving a PDF.
//
// The real one blocks the page, so a page may take away what it printed as soon as the call returns. And the browser
// makes a PDF only of a whole tab, never of a frame. In both cases a copy of the document is printed in its place.

/** The copy, if the tab itself no longer shows what was printed. @type {HTMLElement | null} */
let printedCopy = null;
const COPY_NAME = 'webagent-print';
const ONLY_THE_COPY = `@media screen { ${COPY_NAME} { display: none !important } }
  @media print { html > :not(${COPY_NAME}) { display: none !important } html { height: auto !important; overflow: visible !important } }`;
/** @type {CSSStyleSheet | null} */
let printSheet = null;

function watchPrints() {
  // `hooks.js` sends this from within `print()`, to the window or to the element of the frame that prints.
  addEventListener(channel + 'print', event => {
    const [target] = event.composedPath(), framed = target instanceof HTMLIFrameElement ? target.contentDocument : null;
    const copy = copyOf(framed ?? document), changes = new MutationObserver(() => { printedCopy = copy; });
    printedCopy = framed ? copy : null;
    changes.observe(document, { subtree: true, childList: true, attributes: true });
    setTimeout(() => {
      changes.disconnect();
      reportPrint();
    });
  }, true);
}

/** A page may also have printed as it loaded, before this script was there. */
function reportPrint() {
  if (askHooks(performance, 'takeprint')) reportEffect({ kind: window === top ? 'print' : 'print_in_frame' });
}

/**
 * A document's content and styles, in an element that keeps them apart from the page.
 * @param {Document} source
 */
function copyOf(source) {
  const host = document.createElement(COPY_NAME), root = host.attachShadow({ mode: 'closed' });
  // A document with no window runs no script and loads nothing, so what should not be copied can be taken out first.
  const content = document.implementation.createHTMLDocument().importNode(source.documentElement, true);
  content.querySelectorAll('script,iframe,frame,object,embed,audio,video,meta,base,title').forEach(each => each.remove());
  for (const each of [content, ...content.querySelectorAll('*')]) {
    each.getAttributeNames().filter(name => name.startsWith('on')).forEach(name => each.removeAttribute(name));
  }
  // Libraries add rules that are in no element's text.
  const styles = source.querySelectorAll('style');
  content.querySelectorAll('style').forEach((style, index) => {
    style.textContent ||= [...styles[index]?.sheet?.cssRules ?? []].map(rule => rule.cssText).join('\n');
  });
  root.append(content);
  host.style.display = 'block';
  return host;
}

/** Puts the copy in place, if there is one. The browser waits for its styles and pictures before it prints. */
async function beginPrint() {
  if (!printedCopy) return;
  printSheet = new CSSStyleSheet();
  printSheet.replaceSync(ONLY_THE_COPY);
  document.adoptedStyleSheets = [...document.adoptedStyleSheets, printSheet];
  document.documentElement.append(printedCopy);
  await nextFrame();
}

/** Takes the copy away, and lets a window close that wanted to after printing. Says whether it will. */
function endPrint() {
  printedCopy?.remove();
  if (printSheet) document.adoptedStyleSheets = document.adoptedStyleSheets.filter(sheet => sheet !== printSheet);
  printedCopy = printSheet = null;
  return askHooks(performance, 'printed');
}

const documentKind = () => ({ is_pdf: document.contentType === 'application/pdf', title: oneLine(document.title, 1000) });

expose({ beginPrint, endPrint, documentKind });
