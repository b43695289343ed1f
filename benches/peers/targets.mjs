// Sets our figures against the best peer's from the same run.
import { median, round } from './lib.mjs';

export const OURS = 'webagent-tui';

export function targets(cells, facts, pages) {
  const ours = facts[OURS], peers = Object.keys(facts).filter(name => ![OURS, 'before', 'floor'].includes(name)).map(name => facts[name]);
  const columns = Object.keys(cells).filter(column => column !== OURS && column !== 'before' && !column.startsWith('raw'));
  const mine = key => pages.map(page => cells[OURS]?.[page]?.[key] ?? Infinity);
  const least = values => Math.min(...values.filter(Number.isFinite));
  const seen = figure => /\((\d+)\/\1\)/.test(figure);
  const verdict = (best, own, target, met) =>
    ({ 'Best peer': Number.isFinite(best) ? round(best) : undefined, Ours: own, Target: target, Met: met === null ? 'not compared' : met ? 'yes' : 'no' });

  // A peer counts for a step only if it saw the step's effect every time.
  function step(row, share, target) {
    const key = Object.keys(ours).find(name => name.startsWith(row)), timed = key?.includes('effect seen');
    const best = least(peers.map(peer => (!timed || seen(peer[key]) ? parseFloat(peer[key]) : NaN))), own = parseFloat(ours[key]);
    return verdict(best, own, target, best === Infinity ? null : own <= best * share && (!timed || seen(ours[key])));
  }

  const fastest = pages.map(page => least(columns.map(column => cells[column][page]?.ms)));
  const ratios = mine('ms').map((ms, index) => fastest[index] / ms);
  const mean = values => Math.exp(values.reduce((sum, value) => sum + Math.log(value), 0) / values.length);
  const tokens = mine('o200k'), memory = 'RSS MB, highest after a page';
  return {
    'Observe, geometric mean ms': verdict(mean(fastest), `${round(mean(mine('ms')))} (${mean(ratios).toFixed(1)}x, least ${least(ratios).toFixed(1)}x)`,
      '6.5x, slower on none', columns.length ? mean(ratios) >= 6.5 && least(ratios) >= 1 : null),
    ...cells.before && { 'Observe with the earlier build, ms': (before => verdict(mean(fastest), `${round(before)} (${(mean(fastest) / before).toFixed(1)}x)`, '', null))(mean(pages.map(page => cells.before[page]?.ms))) },
    'Click ms': step('click to', 1, 'no slower'),
    'Click and fetch ms': step('click + 300', 1 / 2, 'half, always seen'),
    'Type ms': step('type 20', 2, 'within twice'),
    'Tokens, median': verdict(least(columns.map(column => median(pages.map(page => cells[column][page]?.o200k ?? Infinity)))),
      `${median(tokens)} (most ${Math.max(...tokens)})`, 'under 900, most 4,000', median(tokens) < 900 && Math.max(...tokens) <= 4000),
    'Five steps ms': step('5-step task ms', 1 / 8, 'an eighth'),
    'Five steps, billed input in cents': step('5-step task billed', 1 / 4, 'a quarter'),
    'Memory MB': verdict(least(peers.map(peer => peer[memory])), ours[memory], 'under 40', ours[memory] < 40),
  };
}
