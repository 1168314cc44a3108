// Figures as text. One that is not known is NaN, and shows as a dash.

/** @typedef {(value: number) => string} Format */

/** A thread with more load than this has little left for a burst. */
export const LOAD_HIGH = 0.8;

const WHOLE = new Intl.NumberFormat("en");
const ROUNDED = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });

/**
 * @param {number} value In the first unit.
 * @param {string[]} units Each a thousand times the last.
 * @returns {string}
 */
function scaled(value, [unit, ...larger]) {
  if (Number.isNaN(value)) return "–";
  return value >= 999.5 && larger.length > 0 ? scaled(value / 1000, larger) : `${ROUNDED.format(value)} ${unit}`;
}

/** @type {Format} */
export const count = (value) => (Number.isNaN(value) ? "–" : WHOLE.format(value));

/** @type {Format} */
export const bytes = (value) => scaled(value, ["B", "kB", "MB", "GB"]);

/** @type {Format} */
export const bandwidth = (value) => scaled(value, ["B/s", "kB/s", "MB/s", "GB/s"]);

/** @type {Format} */
export const time = (secs) => (secs === 0 ? "0 ms" : scaled(secs * 1e6, ["µs", "ms", "s"]));

/** @type {Format} */
export const percent = (share) => (Number.isNaN(share) ? "–" : `${(share * 100).toFixed(1)}%`);

/** @type {Format} */
export function age(secs) {
  const [days, hours, minutes] = [secs / 86400, (secs / 3600) % 24, (secs / 60) % 60].map(Math.floor);
  if (days > 0) return `${days} d ${hours} h`;
  if (hours > 0) return `${hours} h ${minutes} min`;
  return minutes > 0 ? `${minutes} min` : `${Math.floor(secs)} s`;
}

/** @type {(value: number, noun: string) => string} */
export const counted = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;

/** @type {(ms: number) => string} */
export const clock = (ms) => new Date(ms).toLocaleTimeString();
