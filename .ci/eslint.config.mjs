import { readFileSync, readdirSync } from 'node:fs';
import js from '@eslint/js';
import { parse } from 'espree';
import html from 'eslint-plugin-html';
import globals from 'globals';

// The scripts of a folder are joined into one function, so each sees what the others declare at their top level.
function joined(folder, given) {
  const address = new URL(`../${folder}/`, import.meta.url);
  const scripts = readdirSync(address).filter(name => name.endsWith('.js')).map(name => {
    const { body } = parse(readFileSync(new URL(name, address), 'utf8'), { ecmaVersion: 'latest' });
    return { name, declared: body.flatMap(declarations) };
  });
  return scripts.map(script => ({
    files: [`${folder}/${script.name}`],
    languageOptions: {
      sourceType: 'script',
      globals: { ...given, ...Object.fromEntries(scripts.filter(other => other !== script).flatMap(other => other.declared)) },
    },
    rules: { 'no-unused-vars': ['error', { vars: 'local' }], 'no-redeclare': ['error', { builtinGlobals: false }] },
  }));
}

function declarations(statement) {
  const access = statement.kind === 'let' ? 'writable' : 'readonly';
  return (statement.declarations ?? [statement]).flatMap(({ id }) => names(id)).map(name => [name, access]);
}

function names(pattern) {
  const parts = pattern?.properties?.map(property => property.value) ?? pattern?.elements;
  return parts?.flatMap(names) ?? (pattern?.name ? [pattern.name] : []);
}

export default [
  js.configs.recommended,
  { ignores: ['assets/**/*.js'], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
  { files: ['assets/**/*.js'], ignores: ['assets/script/*'], languageOptions: { sourceType: 'script', globals: globals.browser } },
  // Test pages name their elements by id, which makes each a global.
  { files: ['**/*.html'], plugins: { html }, languageOptions: { sourceType: 'script' }, 
    rules: { 'no-undef': 'off', 'no-global-assign': 'off', 'no-unused-vars': ['error', { vars: 'local' }], 'no-redeclare': ['error', { builtinGlobals: false }] } },
  ...joined('assets/page', {}),
  // The sandbox has no DOM.
  ...joined('assets/script', Object.fromEntries(
    ['callHost', 'parseUrl', 'parseQuery', 'seed', 'startedAt'].map(name => [name, 'readonly']))),
];
