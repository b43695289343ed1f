// `each`. The runner says which item is next, since it may preview the items and then start over.

/**
 * @template T
 * @param {Iterable<T> | Promise<Iterable<T>>} list
 * @param {(item: T, index: number) => unknown} fn
 * @param {{again?: boolean}} [options] With `again`, an item that an earlier script sent asks instead of being skipped.
 * @returns {Promise<unknown[]>} For each item what `fn` returned, or `{error}`.
 */
async function each(list, fn, options) {
  const given = await list;
  if (typeof given === 'string' || typeof given?.[Symbol.iterator] !== 'function' || typeof fn !== 'function') {
    throw new TypeError('each takes an array and a function. For a locator, pass await locator.all().');
  }
  const items = [...given], results = [];
  host('each', { op: 'begin', items: items.map(describeItem), again: options?.again === true });
  for (let next; (next = host('each', { op: 'next' })); ) {
    const { index, skipped } = next;
    let value, error = skipped;
    if (!skipped) {
      try {
        value = await fn(items[index], index);
      } catch (thrown) {
        const line = /\bscript:(\d+)/.exec(thrown instanceof Error ? (thrown.stack ?? '') : '')?.[1];
        error = (line ? `line ${line}: ` : '') + asText(thrown);
      }
      error = host('each', { op: 'end_item', error });
    }
    results[index] = error ? { error } : value;
  }
  return results;
}

/**
 * An item as the data that tells it from others. A locator's `toJSON` gives its text, and a table's row hides its links from JSON.
 * @param {any} item
 */
function describeItem(item) {
  const data = JSON.parse(JSON.stringify(item) ?? 'null');
  return item?.links && typeof data === 'object' ? { ...data, links: item.links } : data;
}

Object.assign(globalThis, { each });
