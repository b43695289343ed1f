// `files`.

Object.assign(globalThis, {
  files: {
    write: async (/** @type {string} */ name, /** @type {string} */ text) => host('files', { op: 'write', name, text }),
  },
});
