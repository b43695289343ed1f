// `files` and `ask`.

/**
 * @param {string} method
 * @param {unknown} name
 */
function checkedFileName(method, name) {
  if (typeof name !== 'string' || !name.trim()) throw new TypeError(`files.${method} takes a file's name first.`);
  return name;
}

/** @param {unknown} value */
function awaitedData(value) {
  return asData(value, () => {
    throw new TypeError('The value is or holds a promise. Put await before the call that made it.');
  });
}

/**
 * Objects go under a header of all their keys. Arrays are rows as they stand, and anything else is a row of one cell.
 * @param {any[]} items
 * @returns {string[][]}
 */
function rowsOfCells(items) {
  const isRecord = (/** @type {unknown} */ item) => typeof item === 'object' && !Array.isArray(item);
  const cell = (/** @type {unknown} */ value) => asText(value ?? '');
  const rows = items.filter(item => item !== undefined && item !== null);
  if (!rows.some(isRecord)) return rows.map(row => (Array.isArray(row) ? row : [row]).map(cell));
  if (!rows.every(isRecord)) throw new TypeError('Give rows that are all objects or all arrays.');
  const keys = new Set();
  for (const row of rows) for (const key of Object.keys(row)) keys.add(key);
  const header = [...keys];
  return [header, ...rows.map(row => header.map(key => (Object.hasOwn(row, key) ? cell(row[key]) : '')))];
}

/**
 * @param {string} name
 * @param {unknown} given
 */
function fileContent(name, given) {
  if (given === undefined) throw new TypeError('files.write takes a name, then text or rows.');
  const data = awaitedData(given);
  if (typeof data === 'string') return { text: data };
  if (/\.json\s*$/i.test(name)) return { text: JSON.stringify(data, null, 2) };
  const items = Array.isArray(data) ? data : [data];
  return /\.(csv|tsv|xlsx)\s*$/i.test(name) ? { rows: rowsOfCells(items) } : { text: items.map(asText).join('\n') };
}

Object.assign(globalThis, {
  files: {
    list: async () => host('files', { op: 'list' }),
    read: async (/** @type {unknown} */ name) => host('files', { op: 'read', name: checkedFileName('read', name) }),
    /**
     * @param {unknown} name
     * @param {string | number | {sheet?: string | number, header?: string | boolean, separator?: string}} given
     */
    async rows(name, given = {}) {
      const options = typeof given === 'object' ? given : { sheet: given };
      const { rows, notes } = host('files', { op: 'rows', name: checkedFileName('rows', name), options });
      for (const note of notes) log(`${name}: ${note}`);
      return rows;
    },
    async write(/** @type {unknown} */ given, /** @type {unknown} */ textOrRows) {
      const name = checkedFileName('write', given);
      return host('files', { op: 'write', name, content: fileContent(name, textOrRows) });
    },
  },
  async ask(/** @type {unknown} */ question, /** @type {unknown} */ text, /** @type {unknown} */ schema) {
    if (typeof question !== 'string' || !question.trim()) throw new TypeError('ask takes a question, then the text that it is about.');
    return host('ask', { question, text: asText(awaitedData(text ?? '')), schema });
  },
});
