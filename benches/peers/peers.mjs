// One adapter per peer, default settings. An adapter takes a CDP endpoint and returns:
//   open(url); views {column: () => {text, n}}; act(lastText, label, typed?) => next text; prompt(); pid.
import { execFile } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { DIR, OPTS, mine, pageCdp, sleep, stdioRpc } from './lib.mjs';

const ROLE = /^\s*(?:- '?|uid=\S+ )(?:link|button|textbox|searchbox|checkbox|radio|combobox|listbox|slider|spinbutton|switch|tab|menuitem|doc-noteref|doc-backlink)\b/;
const tree = text => ({ text, n: text.split('\n').filter(l => ROLE.test(l) && /ref=|uid=/.test(l)).length });
const refOf = (text, label, re) => text.split('\n').find(l => l.includes(label) && re.test(l)).match(re)[1];

const mcp = (script, args) => mcpServer(process.execPath, [`${DIR}/${script}`, ...args]);

async function mcpServer(command, args) {
  const { pid, send, call } = stdioRpc(command, args);
  const hello = await call('initialize', { protocolVersion: '2025-06-18', capabilities: {}, clientInfo: { name: 'bench', version: '0' } });
  send({ method: 'notifications/initialized' });
  const tool = async (name, args = {}) => {
    const r = await call('tools/call', { name, arguments: args });
    const text = r.content.map(c => c.text ?? '').join('\n');
    if (r.isError) throw Error(text);
    return text;
  };
  const prompt = async () => (hello.instructions ?? '') + JSON.stringify((await call('tools/list')).tools
    .map(({ name, description, inputSchema }) => ({ name, description, parameters: inputSchema })));
  return { pid, tool, prompt };
}

async function python(venv, name, endpoint) {
  const p = stdioRpc(`${DIR}/${venv}/bin/python`, [fileURLToPath(new URL('worker.py', import.meta.url)), name]);
  await p.call('start', { endpoint });
  return { ...p, open: url => p.call('open', { url }), views: { [name]: () => p.call('observe') } };
}

// The floor's walk: a rect for every element, text and tagged controls for those in the viewport. Not a usable agent view.
function walk() {
  const out = [], w = document.createTreeWalker(document.body, 5), shown = new Set();
  let n = 0, all = 0, elements = 0;
  for (let e = document.body; e; e = w.nextNode()) {
    if (e.nodeType === 3) { if (shown.has(e.parentNode) && e.data.trim()) out.push(e.data.trim().replace(/\s+/g, ' ')); continue; }
    elements++;
    const r = e.getBoundingClientRect();
    if (!r.width || !r.height) continue;
    const control = e.matches('a[href],button,input,select,textarea,summary,[role=button],[onclick]');
    all += control;
    if (r.bottom <= 0 || r.top >= innerHeight || r.right <= 0 || r.left >= innerWidth) continue;
    shown.add(e);
    if (control) out.push(`[${++n}]${e.ariaLabel ?? e.placeholder ?? ''}`);
  }
  return { text: out.join(' '), n, all, elements };
}

export const PEERS = {
  async floor(endpoint) {
    const cdp = await pageCdp(endpoint), look = () => cdp.js(`(${walk})()`);
    const raw = (method, params) => () => cdp(method, params).then(() => ({}));
    const loaded = async () => { while (await cdp.js('document.readyState') !== 'complete') await sleep(5); };
    return {
      open: url => cdp('Page.navigate', { url }).then(loaded),
      views: {
        'raw JS walk': look,
        'raw DOMSnapshot': raw('DOMSnapshot.captureSnapshot', { computedStyles: ['display', 'visibility', 'opacity', 'cursor'] }),
        'raw JPEG': raw('Page.captureScreenshot', { format: 'jpeg', quality: 80 }),
        'raw AXTree': raw('Accessibility.getFullAXTree'),
      },
      async act(_, label, typed) { // Real input events, then observe at once: no waiting for the page to settle.
        const { x, y } = await cdp.js(`[...document.body.children].find(e => (e.ariaLabel ?? e.textContent).includes('${label}')).getBoundingClientRect().toJSON()`);
        for (const type of ['mousePressed', 'mouseReleased'])
          await cdp('Input.dispatchMouseEvent', { type, x: x + 5, y: y + 5, button: 'left', clickCount: typed ? 3 : 1 });
        if (typed) await cdp('Input.insertText', { text: typed });
        return (await look())?.text + (typed ? await cdp.js('document.activeElement.value') : '');
      },
    };
  },

  async 'agent-browser'(endpoint) {
    const bin = `${DIR}/agent-browser/node_modules/agent-browser/bin/agent-browser-linux-${process.arch}`;
    const port = new URL(endpoint).port;
    const exec = async (...a) => (await promisify(execFile)(bin, a, { ...OPTS, maxBuffer: 1 << 30 })).stdout;
    const cli = (...a) => exec('--session', port, '--cdp', port, ...a);
    await cli('get', 'url');
    const pid = +fs.readFileSync(`${OPTS.cwd}/${port}.pid`, 'utf8');
    mine.add(pid);
    return {
      pid, open: url => cli('open', url), prompt: () => exec('skills', 'get', 'core'),
      views: { 'agent-browser -i': () => cli('snapshot', '-i').then(tree), 'agent-browser full': () => cli('snapshot').then(tree) },
      async act(text, label, typed) {
        const ref = '@' + refOf(text, label, /ref=(\w+)/);
        await (typed ? cli('fill', ref, typed) : cli('click', ref));
        return cli('snapshot', '-i');
      },
    };
  },

  async 'playwright-mcp'(endpoint) {
    const { tool, ...rest } = await mcp('playwright-mcp/node_modules/@playwright/mcp/cli.js', ['--cdp-endpoint', endpoint]);
    return {
      ...rest, open: url => tool('browser_navigate', { url }),
      views: { 'playwright-mcp': () => tool('browser_snapshot').then(tree) },
      async act(text, label, typed) {
        const target = refOf(text, label, /ref=(\w+)/);
        const reply = await (typed ? tool('browser_type', { target, text: typed }) : tool('browser_click', { target }));
        const file = reply.match(/\[Snapshot\]\((.+?)\)/)?.[1]; // An action's snapshot, if any, is written to a file.
        return file ? fs.readFileSync(`${OPTS.cwd}/${file}`, 'utf8') : tool('browser_snapshot');
      },
    };
  },

  async 'chrome-devtools-mcp'(endpoint) {
    const { tool, ...rest } = await mcp('chrome-devtools-mcp/node_modules/.bin/chrome-devtools-mcp',
      ['--browserUrl', endpoint, '--no-usage-statistics', '--no-performance-crux']);
    const pageId = +(await tool('list_pages')).match(/^(\d+):/m)[1];
    return {
      ...rest, open: url => tool('navigate_page', { pageId, url }),
      views: { 'chrome-devtools-mcp': () => tool('take_snapshot', { pageId }).then(tree) },
      act: (text, label, typed) => tool(typed ? 'fill' : 'click',
        { pageId, uid: refOf(text, label, /uid=(\S+)/), value: typed, includeSnapshot: true }),
    };
  },

  async 'browser-use'(endpoint) {
    const p = await python('venv-bu', 'browser-use', endpoint);
    const indexOf = (text, label) => +[...text.slice(0, text.indexOf(label)).matchAll(/\[(\d+)\]</g)].pop()[1];
    return { ...p, indexOf, act: (text, label, typed) => p.call('act', { index: indexOf(text, label), typed }) };
  },

  tarsier: endpoint => python('venv-tarsier', 'tarsier', endpoint),
};

const ourBuild = (name, variable) => async endpoint => {
  const { tool, ...rest } = await mcpServer(path.resolve(process.env[variable]), ['mcp', '--mode', 'auto', '--allow-private', '--cdp', endpoint]);
  const TAG = /\[[#@$](\d+)\]/g, page = text => ({ text, n: [...text.matchAll(TAG)].length });
  return {
    ...rest, open: url => tool('navigate', { url }), find: text => tool('find', { text }),
    views: { [name]: () => tool('wait', { seconds: 0 }).then(page) },
    act(text, label, typed) {
      const id = +[...text.slice(0, text.lastIndexOf(label)).matchAll(TAG)].pop()[1];
      return typed ? tool('type', { id, text: typed }) : tool('click', { id });
    },
  };
};

PEERS['webagent-tui'] = ourBuild('webagent-tui', 'BINARY');
if (process.env.BEFORE) PEERS.before = ourBuild('before', 'BEFORE');
