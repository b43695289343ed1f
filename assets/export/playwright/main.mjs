// Takes the steps, and prints the result.
import { open } from './actions.mjs';
import { launch, page, settle } from './browser.mjs';
import { hasPath } from './find.mjs';
import { fail, options, readOptions } from './options.mjs';
import { recorded, steps } from './run.mjs';
import { printable, scriptResults } from './scripts.mjs';

async function finish() {
  await settle();
  // Requests that the last action started may still be in flight.
  await page.waitForTimeout(500);
  await page.waitForLoadState('networkidle', { timeout: 2000 }).catch(() => {});
  await settle();
  const { endsOn, url } = recorded;
  if (endsOn && (!options.url || (url && new URL(options.url).pathname === new URL(url).pathname))) {
    await page.waitForURL(found => hasPath(found, endsOn)).catch(() => fail(`It ended on ${page.url()}, and should have ended on ${endsOn}.`));
  }
  const result = recorded.endsInScript ? scriptResults.lines.join('\n') : `${page.url()}\n\n${await page.locator('body').innerText()}`;
  console.log(printable(result));
  if (scriptResults.hasFailed) fail('A script failed, and the later steps ran.');
}

let browser;
try {
  readOptions();
  browser = await launch();
  if (options.url ?? recorded.url) await open(options.url ?? recorded.url);
  await steps();
  await finish();
} catch (error) {
  console.error(printable(`error: ${error.message}`));
  process.exitCode = 1;
} finally {
  await browser?.close();
}
