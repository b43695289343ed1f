// Says why nobody sees a node, if so, and what it shows. It is written apart from the page scripts, so that a fault in
// those cannot excuse itself.

export function describe() {
  const element = this.nodeType === 1 ? this : this.element ?? this.parentElement ?? this.getRootNode().host;
  if (!element?.closest || element.closest('option,optgroup') || this.getRootNode?.().host?.matches('input,textarea,select,video,audio')) {
    return { why: 'drawn by the browser' };
  }
  const isText = this.nodeType === 3, range = document.createRange(), layers = [];
  if (isText) range.selectNode(this);
  for (let each = element; each; each = each.parentElement ?? each.getRootNode().host) layers.push([each, getComputedStyle(each)]);
  const box = (isText ? range : element).getBoundingClientRect(), own = layers[0][1];
  // A styled box hides its input, and is still a control.
  const isField = element.matches('input,select'), hiding = layers.slice(isField ? 1 : 0);

  // What is placed absolutely escapes the overflow of the unplaced boxes around it.
  const isEscaped = each => layers.some(([inner, style]) => style.position === 'absolute' && inner !== each && each.contains(inner) && !each.contains(inner.offsetParent));
  const isCut = ([each, style]) => /^rect\(.*, [01]px, [01]px,/.test(style.clip) || /^inset\((50|100)%/.test(style.clipPath)
    || (style.overflow !== 'visible' && style.display !== 'inline' && each !== document.body && Math.min(each.clientWidth, each.clientHeight) <= 1 && !isEscaped(each));
  const isCurtain = each => getComputedStyle(each).position === 'fixed' && each.clientWidth * each.clientHeight > innerWidth * innerHeight * 0.9;
  const channels = colour => colour.match(/\d+/g).slice(0, 3).join();
  const backdrop = layers.map(([, style]) => style.backgroundColor).find(colour => colour.startsWith('rgb(')) ?? 'rgb(255, 255, 255)';
  const causes = {
    'under a layer that fills the window': document.elementsFromPoint(innerWidth / 2, innerHeight / 2).slice(0, 2).some(each => isCurtain(each) && !each.contains(element)),
    'for screen readers only': hiding.some(isCut) || (!isField && Math.min(box.width, box.height) <= 1) || (isText && parseFloat(own.fontSize) < 4),
    transparent: own.visibility !== 'visible' || hiding.some(([, style]) => +style.opacity < 0.05),
    'off the page': box.right + scrollX <= 0 || box.bottom + scrollY <= 0 || (layers.some(([, style]) => style.position === 'fixed') && box.left >= innerWidth),
    'slid out of its box': layers.some(([each, style]) => style.overflowX === 'hidden' && each !== document.body && box.left >= each.getBoundingClientRect().right),
    'in the colour of its background': isText && channels(own.color) === channels(backdrop),
  };
  const isBoxless = !isText && (element.matches('area') || own.display === 'contents');
  const main = document.querySelector('main,[role=main]') ?? document.querySelector('article');
  return {
    why: isBoxless ? '' : Object.keys(causes).find(cause => causes[cause]) ?? '',
    aside: !!element.closest('nav,[role=navigation],[role=banner],[role=contentinfo],[role=search]:not(main *,[role=main] *),body>header,body>footer') || (!!main && !main.contains(element)),
    // The words on a file field's button are the browser's, and the page text says "file" for them.
    text: element.type === 'file' ? 'file' : element.innerText ?? '',
    labels: [...element.labels ?? []].map(label => label.innerText),
    markup: element.cloneNode().outerHTML?.slice(0, 120),
  };
}
