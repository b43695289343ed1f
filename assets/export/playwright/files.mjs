// The calls behind a script's `files`. They read text, CSV, TSV and JSON, and write those into the working folder.
import * as fs from 'node:fs';
import * as paths from 'node:path';
import { fail, runFiles } from './options.mjs';

const writtenFiles = new Set();

/** The latest of the run's files that has this path or name. */
export function pathOf(name) {
  const has = (file, prefix = '') => file === prefix + name || paths.basename(file) === prefix + paths.basename(name);
  // A download gets a prefix if its name is taken.
  return runFiles.findLast(file => has(file) || has(file, /^(new-)*/.exec(file)[0])) ?? fail(`This run has no file ${name}.`);
}

export function fileCall({ op, name, options, content }) {
  if (op === 'list') return runFiles.map(file => paths.basename(file));
  if (/\.(xls[xm]|pdf)$/i.test(op === 'write' ? name : pathOf(name))) fail(`${name}: an exported script has no workbooks or PDFs. Use CSV, or webagent-tui replay.`);
  if (op === 'write') return writeFile(name, content);
  const bytes = fs.readFileSync(pathOf(name)), encoding = { fffe: 'utf-16le', feff: 'utf-16be' }[bytes.toString('hex', 0, 2)] ?? 'utf-8';
  const text = new TextDecoder(encoding, { fatal: true }).decode(bytes).replace(/\r\n?/g, '\n');
  return op === 'read' ? text : { rows: rowsOf(pathOf(name), text, options ?? {}), notes: [] };
}

function rowsOf(name, text, { header, separator }) {
  if (/\.(jsonl|ndjson)$/i.test(name)) return text.split('\n').filter(line => line.trim()).map(line => JSON.parse(line));
  if (/\.json$/i.test(name)) return (rows => (Array.isArray(rows) ? rows : fail(`${name} is no list.`)))(JSON.parse(text));
  const [firstLine] = text.trimStart().replace(/"[^"]*"/g, '').split('\n');
  separator ??= [',', ';', '\t'].reduce((best, each) => (firstLine.split(each).length > firstLine.split(best).length ? each : best));
  const rows = cellsOf(text, separator).filter(cells => cells.some(Boolean));
  if (header === false) return rows;
  const start = typeof header === 'string' ? rows.findIndex(cells => cells.includes(header)) : 0;
  const [names = [], ...rest] = rows.slice(start);
  if (start < 0 || new Set(names).size < names.length || rest.some(cells => cells.slice(names.length).some(Boolean))) {
    fail(`${name} must begin with a header that names each of its columns once.`);
  }
  return rest.map(cells => Object.fromEntries(names.map((key, at) => [key, cells[at] ?? ''])));
}

function cellsOf(text, separator) {
  const rows = [[]], end = `\\u{${separator.codePointAt(0).toString(16)}}\\n`;
  let length = 0;
  for (const [whole, quoted, plain, after] of text.matchAll(new RegExp(`(?: *"((?:[^"]+(?=")|"")*)" *|(?! *")([^${end}]*))([${end}]|$)`, 'guy'))) {
    rows.at(-1).push((quoted?.replaceAll('""', '"') ?? plain).trim());
    if (after === '\n') rows.push([]);
    length += whole.length;
    if (!after) break;
  }
  return length === text.length ? rows : fail(`Row ${rows.length} has a quote that is not closed.`);
}

function writeFile(name, { text, rows }) {
  if (name !== paths.basename(name) || !/^[^.-].*\.(csv|tsv|json|md|txt)$/i.test(name)) fail('Give a plain name that ends in .csv, .tsv, .json, .md or .txt.');
  if (fs.existsSync(name) && !writtenFiles.has(name)) fail(`${name} exists, and this run did not write it.`);
  const separator = /\.tsv$/i.test(name) ? '\t' : ',';
  // A spreadsheet would take these for formulas.
  const asText = cell => (/^[-+]?[\d.,]+$/.test(cell) ? cell : cell.replace(/(^|[;\t,\n])(?=[\s"]*[=+\-@＝＋－＠])/g, "$1'"));
  const quoted = cell => (/[",;\t\r\n]/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell);
  const table = rows ?? (/\.[ct]sv$/i.test(name) && cellsOf(text.trim(), separator));
  fs.writeFileSync(name, table ? table.map(cells => `${cells.map(asText).map(quoted).join(separator)}\n`).join('') : text);
  if (!writtenFiles.has(name)) runFiles.push(name);
  writtenFiles.add(name);
  return null;
}
