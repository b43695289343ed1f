// The benchmark that `run` starts. Prints markdown tables; raw numbers and observations go to $PEERS_DIR/out.
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { billedCents } from './billing.mjs';
import { DIR, chromium, median, mine, need, reap, round, serve, sleep, start, usage } from './lib.mjs';
import { PEERS } from './peers.mjs';
import { OURS, targets } from './targets.mjs';

const REPS = 5, ROUNDS = +(process.env.ROUNDS ?? 3), LIMIT_S = +(process.env.LIMIT_S ?? 45), DOC = 'debian/usr/share/doc';
const CORPUS = {
  todomvc: 'todomvc/examples/react/index.html',
  dashboard: 'sb-admin/index.html',
  datatable: 'sb-admin/tables.html',
  swagger: 'swagger/index.html',
  form: 'admin-lte/pages/forms/general.html',
  'pg-table': `${DOC}/postgresql-doc-15/html/sql-keywords-appendix.html`,
  'py-docs': `${DOC}/python3.11/html/library/functions.html`,
  ...Object.fromEntries(fs.readdirSync(`${DIR}/corpus/saved`).map(f => [f.replace('.html', ''), `saved/${f}`])),
  'py-index': `${DOC}/python3.11/html/genindex-all.html`,
};
const pages = Object.keys(CORPUS).filter(p => new RegExp(process.env.PAGES ?? '').test(p));
const INSTALL = { 'browser-use': 'venv-bu', tarsier: 'venv-tarsier', [OURS]: process.env.BINARY, before: process.env.BEFORE };
const [o200k, cl100k] = ['o200k', 'cl100k'].map(e => s => s && need(`gpt-tokenizer/encoding/${e}_base`).countTokens(s));
async function timed(f) {
  const t = performance.now();
  const value = await Promise.race([f(), sleep(LIMIT_S * 1000).then(() => { throw Error(`>${LIMIT_S} s`); })]);
  return [performance.now() - t, value];
}

let llm;
const site = await serve(request => llm(request));
const cells = {}, facts = {};
fs.mkdirSync(`${DIR}/out`, { recursive: true });

async function boot(name) {
  const browser = await chromium();
  await sleep(1000); // Chromium's own start-up work is not the peer's.
  const [cold, [peer, text]] = await timed(async () => {
    const peer = await PEERS[name](browser.endpoint);
    await peer.open(`${site}/fixture`);
    return [peer, (await Object.values(peer.views)[0]()).text];
  });
  return { browser, peer, cold, text };
}

async function steps(name, fact) {
  const boots = [];
  for (let i = 0; i < 3; i++) {
    reap();
    boots.push(await boot(name));
  }
  let { peer, text } = boots[2];
  fact['Chromium launch ms'] = round(median(boots.map(b => b.browser.ms)));
  fact['peer start to first observation ms'] = round(median(boots.map(b => b.cold)));
  if (text) fact['sees prose / 1200px / 5000px down'] = ['prose', 'At1200', 'At5000'].map(s => text.includes(s) ? 'y' : 'n').join('/');
  for (const [row, label] of peer.act ? [['click', 'Count'], ['type 20 chars', 'Nickname'], ['click + 300 ms fetch', 'Load'], ['click link', 'Next']] : []) {
    const ms = [];
    let fresh = 0;
    for (let i = 1; i <= REPS; i++) {
      const typed = label === 'Nickname' ? `twenty characters #${i}` : undefined;
      const [t, next] = await timed(() => peer.act(text, label, typed));
      ms.push(t);
      fresh += next.includes(typed ?? `${label} ${i}`);
      await sleep(400);
      ({ text } = await Object.values(peer.views)[0]());
    }
    fact[`${row} to observation ms (effect seen)`] = `${round(median(ms))} (${fresh}/${REPS})`;
  }
  if (peer.prompt) fact['prompt + tools tokens'] = o200k(await peer.prompt());
  if (!peer.pid) return;
  fact['RSS MB, trivial page'] = round(usage(peer.pid).mb);
  fact['install MB'] = parseInt(execFileSync('du', ['-sm', path.resolve(DIR, INSTALL[name] ?? name)]));
}

async function observePage(page, { browser, peer }, fact) {
  await timed(() => peer.open(`${site}/${CORPUS[page]}`));
  await sleep(1000);
  for (const [column, view] of Object.entries(peer.views)) {
    const [first] = await timed(view), ms = [], before = [peer.pid, browser.pid].map(usage);
    let t, seen;
    do { [t, seen] = await timed(view); ms.push(t); } while (ms.length < REPS && ms.length * t < LIMIT_S * 500);
    const [own, chrome] = [peer.pid, browser.pid].map((pid, i) => (usage(pid).cpu - before[i].cpu) / ms.length);
    const { text, ...counts } = seen, size = await browser.cdp.js('innerWidth + "x" + innerHeight');
    if (size !== '1280x720') throw Error(`viewport ${size}`);
    const rounds = [...(cells[column] ??= {})[page]?.rounds ?? [], median(ms)];
    cells[column][page] = { rounds, ms: median(rounds), reps: ms.length, first, own, chrome, o200k: o200k(text), cl100k: cl100k(text), ...counts };
    if (text) fs.writeFileSync(`${DIR}/out/${column.replaceAll(' ', '_')}.${page}.txt`, text);
  }
  if (peer.pid) fact['RSS MB, highest after a page'] = Math.max(fact['RSS MB, highest after a page'] ?? 0, round(usage(peer.pid).mb));
}

// A shared machine's speed drifts by a third within minutes, so the tools take turns on each page.
async function corpus(names) {
  const runs = new Map(), failed = new Set();
  for (let turn = 0; turn < ROUNDS; turn++) for (const page of pages) for (const name of names) {
    if (failed.has(`${name} ${page}`)) continue;
    console.error(name, page);
    try {
      if (!runs.has(name)) runs.set(name, await boot(name));
      await observePage(page, runs.get(name), facts[name]);
    } catch (e) {
      console.error(e.message);
      failed.add(`${name} ${page}`);
      for (const column in runs.get(name)?.peer.views ?? { [name]: null }) (cells[column] ??= {})[page] ??= { error: e.message.replace(/\s+/g, ' ').slice(0, 23) };
      runs.delete(name);
      reap([...mine].filter(pid => ![...runs.values()].some(({ browser, peer }) => pid === browser.pid || pid === peer.pid)));
    }
  }
}

// browser-use's own agent loop, against a scripted LLM that answers at once.
async function task(name, fact) {
  const { peer } = await boot(name), requests = [];
  const parts = r => r.messages.flatMap(m => typeof m.content === 'string' ? { text: m.content } : m.content);
  const words = r => parts(r).map(p => p.text ?? '').join('\n'), schema = r => JSON.stringify(r.response_format);
  const script = [
    () => ({ navigate: { url: `${site}/${CORPUS.form}` } }),
    s => ({ input: { index: peer.indexOf(s, 'exampleInputEmail1'), text: 'someone@example.test' } }),
    s => ({ click: { index: peer.indexOf(s, 'Check me out') } }),
    () => ({ navigate: { url: `${site}/${CORPUS['py-docs']}` } }),
    () => ({ done: { text: 'done', success: true } }),
  ];
  llm = r => {
    const step = script[requests.push(r) - 1]; // The call after the last step is its default "judge".
    return step ? { evaluation_previous_goal: 'ok', memory: 'ok', next_goal: 'next', action: [step(words(r))] } : { verdict: true };
  };
  const [ms, stepMs] = await timed(() => peer.call('task', { base_url: `${site}/v1` }));
  const tokens = requests.map(r => o200k(words(r)) + o200k(schema(r)));
  fact['prompt + tools tokens'] = `${o200k(requests[0].messages[0].content)} + ${o200k(schema(requests[0]))}`;
  fact['RSS MB, after the task'] = round(usage(peer.pid).mb);
  fact['5-step task ms'] = `${round(ms)} (steps ${stepMs.join(', ')})`;
  fact['5-step task prompt tokens'] = `${tokens.reduce((a, b) => a + b)} (calls ${tokens.join(', ')}) + ${requests.flatMap(parts).filter(p => p.image_url).length} images`;
  fact['5-step task billed input, cents'] = billedCents(requests, o200k);
}

// The same five steps through our own agent loop. The time is the whole process's, start to exit.
async function ourTask(_, fact) {
  const runs = [], tag = (page, label) => +[...page.slice(0, page.indexOf(label)).matchAll(/\[[#@$](\d+)\]/g)].pop()[1];
  const pageOf = request => request.messages.at(-1).content.split('Current page').pop();
  const script = [
    () => ['navigate', { url: `${site}/${CORPUS.form}` }],
    page => ['type', { id: tag(page, 'Email address'), text: 'someone@example.test' }],
    page => ['click', { id: tag(page, 'Check me out') }],
    () => ['navigate', { url: `${site}/${CORPUS['py-docs']}` }],
    () => ['done', { answer: 'done', success: true }],
  ];
  for (let i = 0; i < 3; i++) {
    reap();
    const { endpoint } = await chromium(), requests = [];
    await sleep(1000);
    llm = request => {
      const [name, values] = script[requests.push(request) - 1](pageOf(request));
      return { name, arguments: JSON.stringify(values) };
    };
    const command = [`OPENAI_BASE_URL=${site}/v1`, 'OPENAI_API_KEY=mock', process.env.BINARY, 'run', 'Fill in the form, then read the docs',
      '--mode', 'auto', '--allow-private', '--cdp', endpoint];
    const [ms, [status]] = await timed(() => once(start('env', command, 'ignore'), 'exit'));
    const pages = requests.map(pageOf);
    if (status || !pages[2].includes('someone@example.test') || !pages[3].includes('[x] Check me out') || !pages[4].includes('abs()')) throw Error('a step failed');
    runs.push({ ms, requests });
  }
  const { requests } = runs[0], tools = o200k(JSON.stringify(requests[0].tools));
  const words = message => (message.content ?? '') + (message.tool_calls ? JSON.stringify(message.tool_calls) : '');
  const tokens = requests.map(request => o200k(request.messages.map(words).join('\n')) + tools);
  fact['prompt + tools tokens'] = `${o200k(requests[0].messages[0].content)} + ${tools}`;
  fact['5-step task ms'] = `${round(median(runs.map(run => run.ms)))} (runs ${runs.map(run => round(run.ms)).join(', ')})`;
  fact['5-step task prompt tokens'] = `${tokens.reduce((a, b) => a + b)} (calls ${tokens.join(', ')}) + 0 images`;
  fact['5-step task billed input, cents'] = billedCents(requests, o200k);
}

// The time to observe one screen, at the top and in the middle of pages of 1, 10 and 100 times the length.
async function lengths(name, fact) {
  const { peer } = await boot(name), view = peer.views[name];
  for (const times of [1, 10, 100]) {
    const medians = [];
    await peer.open(`${site}/long?${50 * times}`);
    for (const place of [null, `Section ${25 * times}`]) {
      if (place) await peer.find(place);
      await sleep(1500);
      const ms = [];
      for (let i = 0; i < 21; i++) ms.push((await timed(view))[0]);
      if (!(await view()).text.includes(`## ${place ?? 'Section 0'}\n`)) throw Error('the wrong place was shown');
      medians.push(round(median(ms)));
    }
    fact[`observation ms at ${times}x length (top, middle)`] = medians.join(', ');
  }
}

const EXTRA = { 'browser-use': [task], [OURS]: [ourTask, lengths] };
const names = process.argv[2] ? process.argv.slice(2) : Object.keys(PEERS);
for (const name of names) {
  const fact = facts[name] = {};
  for (const part of [steps, ...EXTRA[name] ?? []]) {
    await part(name, fact).catch(e => { fact[`${part.name} failed`] = e.message.replace(/\s+/g, ' ').slice(0, 200); });
    reap();
  }
  fact['load average at end'] = os.loadavg()[0].toFixed(1);
}
await corpus(names);
fs.writeFileSync(`${DIR}/out/results.json`, JSON.stringify({ cells, facts }, null, 1));

function table(title, columns, rows, cell) {
  const line = xs => console.log(`| ${xs.join(' | ')} |`);
  console.log(`\n### ${title}\n`);
  for (const head of [['', ...columns], ['---', ...columns.map(() => '---')]]) line(head);
  for (const row of rows) line([row, ...columns.map(c => cell(c, row) ?? '-')]);
}
function perPage(title, key) { // In the median, a failed page counts as worse than any other.
  table(title, Object.keys(cells).filter(c => pages.some(p => cells[c][p]?.[key] !== undefined)), [...pages, 'median'], (c, p) => {
    if (p === 'median') return round(median(pages.map(p => cells[c][p]?.[key] ?? Infinity)));
    const x = cells[c][p];
    return x && (x.error ?? round(x[key]) + (key === 'ms' && x.reps < REPS ? ` (n=${x.reps})` : key === 'n' && x.all ? ` of ${x.all}` : ''));
  });
}
perPage(`Warm observation, ms (median of ${REPS}, and of ${ROUNDS} rounds)`, 'ms');
perPage('Observation size, o200k tokens', 'o200k');
perPage('Interactive elements exposed', 'n');
const MEDIANS = { 'first observation after load ms': 'first', 'own CPU ms': 'own', 'Chromium CPU ms': 'chrome', 'cl100k tokens': 'cl100k' };
table('Per observation, median over the pages that finished', Object.keys(cells), Object.keys(MEDIANS), (c, row) => {
  const xs = Object.values(cells[c]).map(x => x[MEDIANS[row]]).filter(x => x !== undefined);
  return xs.some(Boolean) ? round(median(xs)) : undefined;
});
table('Steps and footprint', Object.keys(facts), [...new Set(Object.values(facts).flatMap(Object.keys))], (c, row) => facts[c][row]);
const verdicts = facts[OURS] ? targets(cells, facts, pages) : {};
table('Targets', ['Best peer', 'Ours', 'Target', 'Met'], Object.keys(verdicts), (c, row) => verdicts[row][c]);
process.exit(Object.values(verdicts).some(verdict => verdict.Met === 'no') ? 1 : 0);
