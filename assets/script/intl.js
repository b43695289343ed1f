// The common uses of `Intl`, `toLocaleString` and `localeCompare`. The engine's own versions ignore their arguments, so
// whatever is not written here is refused.

/**
 * In a pattern, # is the number and ¤ the currency's symbol.
 * @type {Record<string, {group: string, point: string, percent: string, money: string, symbols: Record<string, string>}>}
 */
const NUMBER_LOCALES = {
  'en-US': { group: ',', point: '.', percent: '#%', money: '¤#', symbols: { USD: '$', EUR: '€', GBP: '£', JPY: '¥' } },
  'en-GB': { group: ',', point: '.', percent: '#%', money: '¤#', symbols: { USD: 'US$', EUR: '€', GBP: '£', JPY: 'JP¥' } },
  'de-DE': { group: '.', point: ',', percent: '#\xa0%', money: '#\xa0¤', symbols: { USD: '$', EUR: '€', GBP: '£', JPY: '¥' } },
  'fr-FR': { group: '\u202f', point: ',', percent: '#\xa0%', money: '#\xa0¤', symbols: { USD: '$US', EUR: '€', GBP: '£GB', JPY: 'JPY' } },
};
/** @type {Record<string, string>} A doubled letter has two digits. */
const DATE_PATTERNS = {
  'en-US': 'm/d/y', 'en-GB': 'dd/mm/y', 'de-DE': 'd.m.y', 'fr-FR': 'dd/mm/y', 'en-CA': 'y-mm-dd', 'sv-SE': 'y-mm-dd',
};
/** @type {Record<string, string>} */
const USUAL_REGIONS = { en: 'en-US', de: 'de-DE', fr: 'fr-FR', sv: 'sv-SE', default: 'en-US' };
const MONTH_NAMES = 'January February March April May June July August September October November December'.split(' ');
const WEEKDAY_NAMES = 'Sunday Monday Tuesday Wednesday Thursday Friday Saturday'.split(' ');

/**
 * Gives the locale's full name, and a function that refuses a part of the request.
 * @param {any} locales
 * @param {Record<string, any>} options
 * @param {Record<string, unknown[] | null>} supported Each option's values, or null for any.
 * @param {string} advice
 * @returns {[string, (what: string) => never]}
 */
function checkLocaleOptions(locales, options, supported, advice) {
  const refuse = (/** @type {string} */ what) => {
    throw new RangeError(`${what} is not supported in a script. ${advice}`);
  };
  for (const [name, value] of Object.entries(options)) {
    if (value === undefined || supported[name] === null || supported[name]?.includes(value)) continue;
    refuse(`The option ${name}: ${asText(value)}`);
  }
  const locale = String([locales].flat()[0] ?? 'default');
  return [USUAL_REGIONS[locale] ?? locale, refuse];
}

/**
 * @param {unknown} [locales]
 * @param {Record<string, any>} options
 */
function numberFormatter(locales, options = {}) {
  const [locale, refuse] = checkLocaleOptions(locales, options, {
    style: ['decimal', 'percent', 'currency'], currency: null, useGrouping: [true, false],
    minimumIntegerDigits: null, minimumFractionDigits: null, maximumFractionDigits: null,
  }, 'Use toFixed and replace.');
  const { group, point, percent, money, symbols } = NUMBER_LOCALES[locale] ?? refuse(`The locale ${locale}`);
  const { style, minimumFractionDigits, maximumFractionDigits } = options;
  const currency = String(options.currency).toUpperCase();
  const pattern = style === 'currency' ? money.split('¤').join(symbols[currency] ?? refuse(`The currency ${currency}`))
    : style === 'percent' ? percent : '#';
  const usual = style === 'currency' && currency !== 'JPY' ? 2 : 0;
  const least = Number(minimumFractionDigits ?? Math.min(usual, maximumFractionDigits ?? usual));
  const most = Number(maximumFractionDigits ?? Math.max(least, (style ?? 'decimal') === 'decimal' ? 3 : usual));
  if (!(least >= 0 && least <= most && most <= 100)) throw new RangeError('The fraction digits are out of range.');
  return (/** @type {unknown} */ given) => {
    const number = typeof given === 'bigint' ? given : Number(given);
    const sign = number < 0 || Object.is(number, -0) ? '-' : '';
    const written = (/** @type {string} */ digits) => sign + pattern.split('#').join(digits);
    if (typeof number === 'number' && !Number.isFinite(number)) return written(Number.isNaN(number) ? 'NaN' : '∞');
    const digits = roundedDigits(number, most + (style === 'percent' ? 2 : 0)).padStart(most + (options.minimumIntegerDigits ?? 1), '0');
    const whole = digits.slice(0, digits.length - most);
    const fraction = digits.slice(whole.length).replace(/0+$/, '').padEnd(least, '0');
    return written((options.useGrouping === false ? whole : whole.replace(/\B(?=(\d{3})+$)/g, group)) + (fraction && point + fraction));
  };
}

/**
 * The digits of `number` times ten to the `places`. It is rounded as it is written, so 1.005 goes up.
 * @param {number | bigint} number
 * @param {number} places
 */
function roundedDigits(number, places) {
  const [, whole, fraction = '', exponent = '0'] = /(\d+)(?:\.(\d+))?(?:e(.+))?/.exec(String(number)) ?? [];
  const shift = places + Number(exponent) - fraction.length;
  const [digits, scale] = [BigInt(whole + fraction), 10n ** BigInt(Math.abs(shift))];
  return String(shift >= 0 ? digits * scale : (digits + scale / 2n) / scale);
}

/**
 * @param {'date' | 'time' | 'both'} parts
 * @param {unknown} [locales]
 * @param {Record<string, any>} options
 */
function dateFormatter(parts, locales, options = {}) {
  const digits = ['numeric', '2-digit'], names = ['long', 'short'];
  /** @type {Record<string, string[]>} */
  const fields = parts === 'time' ? {} : { year: digits, month: [...digits, ...names], day: digits, weekday: names };
  const [locale, refuse] = checkLocaleOptions(locales, options, { ...fields, timeZone: ['UTC'] },
    'Use toISOString, or getFullYear, getMonth and getDate.');
  const pattern = DATE_PATTERNS[locale] ?? refuse(`The locale ${locale}`);
  const { year, month, day, weekday } = options;
  const hasFields = Boolean(year || month || day || weekday), hasNames = Boolean(weekday) || names.includes(month);
  const isUsual = hasNames
    ? locale === 'en-US' && (names.includes(month) ? day || !weekday : !year && !month && !day)
    : hasFields ? year && month && day && month === day : parts === 'date' || locale !== 'en-CA';
  if (!isUsual) refuse(`This form of a date in ${locale}`);
  return (/** @type {Date | number} */ given = new Date()) => {
    const date = /** @type {any} */ (new Date(given));
    if (Number.isNaN(date.getTime())) return 'Invalid Date';
    const get = (/** @type {string} */ field) => date[`get${options.timeZone ?? ''}${field}`]();
    const two = (/** @type {number} */ number) => String(number % 100).padStart(2, '0');
    const shown = (/** @type {number} */ number, /** @type {string} */ form) => (form === '2-digit' ? two(number) : String(number));
    const named = (/** @type {string} */ name, /** @type {string} */ form) => (form === 'short' ? name.slice(0, 3) : name);
    const yearText = shown(get('FullYear'), year);
    if (hasNames) {
      const monthAndDay = [month && named(MONTH_NAMES[get('Month')], month), day ? shown(get('Date'), day) : year && yearText];
      return [weekday && named(WEEKDAY_NAMES[get('Day')], weekday), monthAndDay.filter(Boolean).join(' '), day && year && yearText]
        .filter(Boolean).join(', ');
    }
    const dateText = pattern.replace(/y|m+|d+/g, field =>
      field === 'y' ? yearText : shown(field[0] === 'm' ? get('Month') + 1 : get('Date'), field[1] ? '2-digit' : day));
    const hours = get('Hours'), rest = `:${two(get('Minutes'))}:${two(get('Seconds'))}`;
    const timeText = locale === 'en-US' ? `${hours % 12 || 12}${rest} ${hours < 12 ? 'AM' : 'PM'}` : two(hours) + rest;
    if (parts === 'time') return timeText;
    return parts === 'date' || hasFields ? dateText : dateText + (/^(fr|sv)/.test(locale) ? ' ' : ', ') + timeText;
  };
}

/** Unicode's order of what comes before the digits. */
const SIGN_ORDER = '\t\n _-–—,;:!?.\'‘’"“”()[]{}@*/\\&#%`^+<=>|~$£¥€';
const ACCENT_ORDER = '\u0301\u0300\u0306\u0302\u030c\u030a\u0308\u030b\u0303\u0307\u0338\u0327\u0328\u0304\u0335';
/** @type {Record<string, string>} Letters that Unicode does not decompose. */
const LETTER_PARTS = { ß: 's\u0335s', æ: 'a\u0335e', œ: 'o\u0335e', ø: 'o\u0338', ł: 'l\u0335', đ: 'd\u0335', '\xa0': ' \u0335' };

/**
 * Three texts whose plain order is that of the letters, of the accents and of the case.
 * @param {string} text
 * @param {boolean} numeric
 */
function sortKeys(text, numeric) {
  let letters = '', accents = '', cases = '';
  const parted = text.normalize('NFD').replace(/[ßæœøłđÆŒØŁĐ\xa0]/g, letter =>
    LETTER_PARTS[letter] ?? LETTER_PARTS[letter.toLowerCase()].toUpperCase());
  for (const part of parted.match(numeric ? /\d+|[^]/g : /[^]/g) ?? []) {
    const lower = part.toLowerCase(), sign = SIGN_ORDER.indexOf(part);
    if (part >= '\u0300' && part <= '\u036f') {
      accents += ACCENT_ORDER.includes(part) ? String.fromCharCode(2 + ACCENT_ORDER.indexOf(part)) : part;
      continue;
    }
    const number = numeric && /\d/.test(part) && part.replace(/^0+/, '');
    letters += number !== false ? `0${String.fromCharCode(number.length)}${number}` : sign >= 0 ? String.fromCharCode(sign) : lower;
    accents += '\x01';
    cases += lower === part ? 'a' : 'b';
  }
  return [letters, accents, cases];
}

/** @type {Map<string, string[]>} A sort asks for each text's keys many times. */
const knownSortKeys = new Map();
/** @type {Record<string, number[]>} Which of the keys count. */
const SENSITIVITIES = { base: [0], accent: [0, 1], case: [0, 2], variant: [0, 1, 2] };

/**
 * @param {unknown} [locales]
 * @param {Record<string, any>} options
 */
function textComparer(locales, options = {}) {
  const [locale, refuse] = checkLocaleOptions(locales, options, { numeric: [true, false], sensitivity: Object.keys(SENSITIVITIES) },
    'Leave it out, or compare with < and >.');
  // These languages sort as Unicode does by default.
  if (!/^(en|de|fr|it|nl|pt)(-[A-Z]{2})?$/.test(locale) || locale === 'fr-CA') refuse(`The locale ${locale}`);
  const keysOf = (/** @type {unknown} */ text) => {
    const name = (options.numeric ? 'n' : 't') + text;
    if (knownSortKeys.size > 200_000) knownSortKeys.clear();
    const keys = knownSortKeys.get(name) ?? sortKeys(String(text), options.numeric === true);
    knownSortKeys.set(name, keys);
    return keys;
  };
  return (/** @type {unknown} */ first, /** @type {unknown} */ second) => {
    const a = keysOf(first), b = keysOf(second);
    for (const level of SENSITIVITIES[options.sensitivity ?? 'variant']) if (a[level] !== b[level]) return a[level] < b[level] ? -1 : 1;
    return 0;
  };
}

const compareByDefault = textComparer();

/**
 * An object that says which of its standard members it lacks.
 * @param {string} name
 * @param {object} members
 */
function withOnly(name, members) {
  return new Proxy(members, {
    get(target, key) {
      if (key in target || typeof key === 'symbol' || key === 'then' || key === 'toJSON') return Reflect.get(target, key);
      throw new TypeError(`${name}.${key} is not supported in a script. It has ${Object.keys(members).join(', ')}.`);
    },
  });
}

/**
 * @param {object} prototype
 * @param {string} name
 * @param {(receiver: any, ...values: any[]) => unknown} method
 */
function replaceMethod(prototype, name, method) {
  Object.defineProperty(prototype, name, {
    value(/** @type {unknown[]} */ ...values) {
      return method(this, ...values);
    },
  });
}

for (const { prototype } of [Number, BigInt]) {
  replaceMethod(prototype, 'toLocaleString', (number, locales, options) => numberFormatter(locales, options)(number));
}
for (const [name, parts] of /** @type {const} */ ([['toLocaleDateString', 'date'], ['toLocaleTimeString', 'time'], ['toLocaleString', 'both']])) {
  replaceMethod(Date.prototype, name, (date, locales, options) => dateFormatter(parts, locales, options)(date));
}
replaceMethod(Array.prototype, 'toLocaleString', (items, locales, options) =>
  items.map((/** @type {any} */ item) => item?.toLocaleString(locales, options)).join());
replaceMethod(String.prototype, 'localeCompare', (text, other, locales, options) =>
  (locales || options ? textComparer(locales, options) : compareByDefault)(text, other));

Object.assign(globalThis, {
  // Each works with and without `new`.
  Intl: withOnly('Intl', {
    NumberFormat: function (/** @type {any[]} */ ...values) {
      return withOnly('Intl.NumberFormat', { format: numberFormatter(...values) });
    },
    DateTimeFormat: function (/** @type {any[]} */ ...values) {
      return withOnly('Intl.DateTimeFormat', { format: dateFormatter('date', ...values) });
    },
    Collator: function (/** @type {any[]} */ ...values) {
      return withOnly('Intl.Collator', { compare: textComparer(...values) });
    },
  }),
});
