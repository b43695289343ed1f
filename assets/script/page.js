// `page`.

/** @param {string} label */
function byLabel(label) {
  return {
    click: async () => host('page', { op: 'click', label }),
    fill: async (/** @type {string} */ text) => host('page', { op: 'fill', label, text }),
  };
}

Object.assign(globalThis, {
  page: {
    goto: async (/** @type {string} */ url) => host('page', { op: 'goto', url }),
    url: () => host('page', { op: 'url' }),
    getByLabel: byLabel,
    getByRole: (/** @type {string} */ _role, /** @type {{name: string}} */ { name }) => byLabel(name),
  },
});
