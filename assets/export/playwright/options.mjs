// The command line, and the parameters that it sets.
import * as fs from 'node:fs';
import * as paths from 'node:path';
import { parseArgs } from 'node:util';
import { recorded } from './run.mjs';

export const { values: options } = parseArgs({
  options: {
    param: { type: 'string', multiple: true, default: [] }, file: { type: 'string', multiple: true, default: [] }, url: { type: 'string' },
    browser: { type: 'string' }, 'browser-arg': { type: 'string', multiple: true }, headed: { type: 'boolean' },
  },
});
/** By name, with the paths of the user's files. */
export const parameters = { ...recorded.parameters };
/** The paths of the files that were given, downloaded or written. */
export const runFiles = [];

export function fail(message) {
  throw new Error(message);
}

export const param = name => parameters[name];

export function readOptions() {
  const open = new Map(Object.entries(recorded.files)), names = [...Object.keys(parameters), ...open.keys()];
  for (const given of options.param) {
    const [name] = given.split('=');
    if (!given.includes('=') || !names.includes(name)) fail(`--param takes NAME=VALUE, and the names are: ${names.join(', ')}`);
    parameters[name] = given.slice(name.length + 1);
    open.delete(name);
  }
  // A file stands for the recorded one that has its name, or else its extension, or else for the only one left.
  let left = options.file.filter(file => !Object.values(parameters).includes(file));
  for (const likeness of [paths.basename, paths.extname, () => '']) {
    for (const [name, old] of open) {
      const isLike = file => likeness(file) === likeness(old), fitting = left.filter(isLike);
      if (fitting.length !== 1 || [...open.values()].filter(isLike).length !== 1) continue;
      parameters[name] = fitting[0];
      left = left.filter(file => file !== fitting[0]);
      open.delete(name);
    }
  }
  for (const [name, old] of open) parameters[name] = left.length ? fail(`Say which file stands for ${old}: --param ${name}=FILE`) : old;
  for (const file of new Set([...options.file, ...Object.keys(recorded.files).map(param)])) {
    runFiles.push(fs.existsSync(file) ? file : fail(`There is no file ${file}. Give one with --file.`));
  }
}
