// Where an element is drawn, also when it has no box of its own: a link of an image map, or `display: contents`.

/** The image that shows an area. @param {HTMLAreaElement} area */
function imageOf(area) {
  const map = area.closest('map'), images = /** @type {Document} */ (area.getRootNode()).querySelectorAll('img[usemap]');
  return [...images].find(image => mapOf(image) === map && image.checkVisibility()) ?? null;
}

/** @param {Element} image */
function mapOf(image) {
  const name = image.getAttribute('usemap')?.slice(1), maps = name ? /** @type {Document} */ (image.getRootNode()).querySelectorAll('map') : [];
  return [...maps].find(map => map.name === name || map.id === name) ?? null;
}

/**
 * The box around an area.
 * @type {(area: HTMLAreaElement, image: Box) => Box}
 */
function areaBox(area, image) {
  const numbers = (area.coords.match(/-?[\d.]+/g) ?? []).slice(0, 10000).map(Number), [x, y, radius] = numbers, shape = area.shape.toLowerCase();
  if (shape === 'default' || numbers.length < 3) return image;
  const [across, down] = shape.startsWith('circ') ? [[x - radius, x + radius], [y - radius, y + radius]] : [0, 1].map(axis => numbers.filter((_, at) => at % 2 === axis));
  return intersect(image, { left: image.left + Math.min(...across), top: image.top + Math.min(...down), right: image.left + Math.max(...across), bottom: image.top + Math.max(...down) });
}

/**
 * The boxes in which an element is shown now.
 * @param {Element} element
 * @returns {Box[]}
 */
function shownBoxes(element) {
  if (element instanceof HTMLAreaElement) {
    const image = imageOf(element);
    return image && shownBoxes(image).length ? [areaBox(element, boxOf(image))] : [];
  }
  const style = getComputedStyle(element);
  if (style.display !== 'contents') return element.checkVisibility({ visibilityProperty: true }) ? [...element.getClientRects()] : [];
  scratchRange.selectNodeContents(shadowOf(element) ?? element);
  return style.visibility === 'visible' ? [...scratchRange.getClientRects()] : [];
}

/**
 * The elements whose boxes stand for `element`: itself, its labels, and content that hangs out of it.
 * @param {Element} element
 */
function surfacesOf(element) {
  const standIn = standInOf(element);
  if (standIn) return [standIn];
  const own = element.matches('input') && !isDrawn(element) ? [] : [element];
  return [...own, ...labelsOf(element), ...[...element.children].slice(0, 3)];
}

/** The element whose panels must be scrolled to show a surface. @param {Element} surface */
const holderOf = surface => (surface instanceof HTMLAreaElement ? imageOf(surface) : parentOf(surface)) ?? surface;

/**
 * Whether an element shows another document. An `<object>` that could not load one shows its own content.
 * @type {(element: Element, name: string) => boolean}
 */
function isFrame(element, name) {
  if (name !== 'object' && name !== 'embed') return name === 'iframe' || name === 'frame';
  if (element instanceof HTMLObjectElement) return !!element.contentWindow;
  // It does not tell what it has loaded.
  const { type, src } = /** @type {HTMLEmbedElement} */ (element);
  return !!src && (type ? /html|xml|pdf|^text/.test(type) : !/\.(png|jpe?g|gif|webp|avif|swf|mp[34]|webm|wav)([?#]|$)/i.test(src));
}
