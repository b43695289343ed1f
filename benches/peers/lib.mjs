// Shared plumbing: child processes, JSON-RPC, Chromium, the loopback web server and mock LLM.
import { spawn } from 'node:child_process';
import fs from 'node:fs';
import http from 'node:http';
import os from 'node:os';
import path from 'node:path';
import { createRequire } from 'node:module';
import { createInterface } from 'node:readline';

export const DIR = path.resolve(process.env.PEERS_DIR ?? path.join(os.tmpdir(), 'peers'));
export const need = createRequire(`${DIR}/tools/`);
export const median = xs => xs.toSorted((a, b) => a - b)[xs.length >> 1];
export const round = x => x < 10 ? +x.toFixed(1) : Math.round(x);
export const sleep = ms => new Promise(r => setTimeout(r, ms));
const HOME = fs.mkdtempSync(`${DIR}/run-`);

// Children get only this environment: no API keys; telemetry, update checks and extension downloads off.
export const OPTS = { cwd: HOME, env: {
  PATH: process.env.PATH, HOME, TMPDIR: HOME, LANG: 'C.UTF-8',
  ANONYMIZED_TELEMETRY: 'false', BROWSER_USE_CLOUD_SYNC: 'false', BROWSER_USE_VERSION_CHECK: 'false',
  BROWSER_USE_DISABLE_EXTENSIONS: '1', BROWSER_USE_CALCULATE_COST: 'false', BROWSER_USE_LOGGING_LEVEL: 'error',
  CHROME_DEVTOOLS_MCP_NO_USAGE_STATISTICS: '1', CHROME_DEVTOOLS_MCP_NO_UPDATE_CHECKS: '1',
  AGENT_BROWSER_NO_VERSION_CHECK: '1', AGENT_BROWSER_SOCKET_DIR: HOME, AGENT_BROWSER_IDLE_TIMEOUT_MS: '120000',
} };

export const mine = new Set(); // Process groups this run started; nothing else is ever signalled.
export function reap(pids = [...mine]) { for (const pid of pids) if (mine.delete(pid)) try { process.kill(-pid, 'SIGKILL'); } catch { /* It has ended. */ } }
process.on('exit', () => { reap(); fs.rmSync(HOME, { recursive: true, force: true, maxRetries: 5 }); });
for (const s of ['SIGINT', 'SIGTERM']) process.on(s, () => process.exit(1));
export function start(cmd, args, stdio) {
  const p = spawn(cmd, args, { ...OPTS, stdio, detached: true });
  mine.add(p.pid);
  return p;
}

// Resident MB and CPU ms of one process group.
export function usage(group) {
  const u = { mb: 0, cpu: 0 };
  for (const pid of fs.readdirSync('/proc').filter(Number)) try {
    const f = fs.readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ').pop().split(' ');
    if (+f[2] === group) { u.cpu += (+f[11] + +f[12]) * 10; u.mb += f[21] / 256; }
  } catch { /* It has ended. */ }
  return u;
}

function rpc(send, source, event) {
  const waiting = new Map();
  let id = 0;
  source.on(event, data => { try { const m = JSON.parse(data); waiting.get(m.id)?.(m); waiting.delete(m.id); } catch { /* Not a reply. */ } });
  return (method, params = {}) => new Promise((ok, fail) => {
    waiting.set(++id, m => m.error ? fail(Error(m.error.message)) : ok(m.result));
    send({ id, method, params });
  });
}

export function stdioRpc(cmd, args) {
  const p = start(cmd, args, ['pipe', 'pipe', process.env.DEBUG ? 'inherit' : 'ignore']);
  const send = m => p.stdin.write(JSON.stringify({ jsonrpc: '2.0', ...m }) + '\n');
  return { pid: p.pid, send, call: rpc(send, createInterface(p.stdout), 'line') };
}

export async function pageCdp(endpoint) {
  const page = (await (await fetch(`${endpoint}/json`)).json()).find(t => t.type === 'page');
  const ws = new (need('ws'))(page.webSocketDebuggerUrl, { maxPayload: 0, perMessageDeflate: false });
  await new Promise((ok, fail) => ws.on('open', ok).on('error', fail));
  const cdp = rpc(m => ws.send(JSON.stringify(m)), ws, 'message');
  cdp.js = async expression => (await cdp('Runtime.evaluate', { expression, returnByValue: true })).result.value;
  return cdp;
}

// Every peer attaches to a fresh Chromium started here: same flags, 1280x720, loopback only.
export async function chromium() {
  const t = performance.now();
  const p = start(process.env.CHROMIUM ?? 'chromium', ['--headless', '--no-sandbox', '--disable-gpu', '--hide-scrollbars',
    '--disable-background-networking', '--disable-component-update', '--disable-sync', '--disable-quic', '--no-first-run',
    '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost',
    '--remote-debugging-port=0', `--user-data-dir=${fs.mkdtempSync(`${HOME}/c`)}`, 'about:blank'], ['ignore', 'ignore', 'pipe']);
  const endpoint = await new Promise(ok => createInterface(p.stderr).on('line', l => {
    const m = l.match(/listening on ws:\/\/([^/]+)/);
    if (m) ok(`http://${m[1]}`);
  }));
  let cdp;
  for (let i = 0; i < 500 && !(cdp = await pageCdp(endpoint).catch(() => null)); i++) await sleep(20);
  const { windowId } = await cdp('Browser.getWindowForTarget');
  await cdp('Browser.setContentsSize', { windowId, width: 1280, height: 720 });
  await cdp.js('1');
  return { pid: p.pid, endpoint, cdp, ms: performance.now() - t };
}

// The trivial page. Each control changes a label, so a stale observation is detectable.
const fixture = n => `<!doctype html><title>Fixture</title><p>Plain prose sentence.</p>
<button onclick="this.textContent='Count '+ ++this.dataset.n" data-n=0>Count 0</button>
<button onclick="fetch('/slow').then(()=>this.textContent='Load '+ ++this.dataset.n)" data-n=0>Load 0</button>
<a href="/fixture?${n + 1}">Next ${n}</a> <input aria-label="Nickname">
<button style="position:absolute;top:1200px">At1200px</button><button style="position:absolute;top:5000px">At5000px</button>`;
// Sections that are all alike, so that any screenful of a page of any length holds the same.
const longPage = sections => '<!doctype html><title>Long</title>' + Array.from({ length: sections }, (_, i) =>
  `<h2>Section ${i}</h2><p>${'Plain prose with <a href="#">a link</a> in it. '.repeat(6)}</p><ul>${'<li><button>Pick</button> an item'.repeat(3)}</ul>`).join('');
const TYPES = { '.html': 'text/html; charset=utf-8', '.css': 'text/css', '.js': 'text/javascript', '.svg': 'image/svg+xml' };

export async function serve(llm) {
  const server = http.createServer(async (req, res) => {
    const { pathname, search } = new URL(req.url, 'http://localhost');
    const reply = (type, body) => res.writeHead(200, { 'content-type': type,
      'content-security-policy': "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:" }).end(body);
    if (pathname === '/fixture') return reply('text/html', fixture(+search.slice(1)));
    if (pathname === '/long') return reply('text/html', longPage(+search.slice(1)));
    if (pathname === '/slow') return setTimeout(reply, 300, 'text/plain', 'ok');
    if (pathname === '/v1/chat/completions') {
      const request = JSON.parse(Buffer.concat(await req.toArray())), answer = llm(request), content = JSON.stringify(answer);
      if (request.stream) {
        const delta = { role: 'assistant', tool_calls: [{ index: 0, id: `call_${request.messages.length}`, type: 'function', function: answer }] };
        return reply('text/event-stream', `data: ${JSON.stringify({ choices: [{ index: 0, delta, finish_reason: 'tool_calls' }] })}\n\ndata: [DONE]\n\n`);
      }
      return reply('application/json', JSON.stringify({ id: 'mock', object: 'chat.completion', created: 0, model: 'mock',
        choices: [{ index: 0, finish_reason: 'stop', message: { role: 'assistant', content } }] }));
    }
    fs.readFile(`${DIR}/corpus${pathname}`, (err, body) =>
      err ? res.writeHead(404).end() : reply(TYPES[path.extname(pathname)] ?? 'application/octet-stream', body));
  });
  await new Promise(ok => server.listen(0, '127.0.0.1', ok));
  return `http://127.0.0.1:${server.address().port}`;
}
