// Writes numbers and times for people. What is unknown is a dash.

const known = write => value => value == null ? '–' : write(value);
const two = n => String(n).padStart(2, '0');
const counts = new Intl.NumberFormat('en');
const compact = new Intl.NumberFormat('en', { notation: 'compact', maximumFractionDigits: 1 });

export const count = known(counts.format);
export const brief = known(compact.format);

/** @param {number} n @param {string} noun */
export const plural = (n, noun, write = count) => `${write(n)} ${noun}${n === 1 ? '' : 's'}`;

export const bytes = known(n => {
  const step = Math.floor(Math.log2(Math.max(n, 1)) / 10);
  return step ? `${(n / 1024 ** step).toFixed(1)} ${' KMGTPE'[step]}iB` : `${n} B`;
});

export const duration = known(seconds => {
  if (seconds < 0.9995) return `${(seconds * 1000).toFixed(seconds < 0.01 ? 1 : 0)} ms`;
  if (seconds < 60) return `${seconds.toFixed(1)} s`;
  const minutes = Math.floor(seconds / 60);
  return minutes < 60 ? `${minutes} min ${Math.floor(seconds % 60)} s` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
});

/** The seconds that something took, or has taken so far. @param {{started: ?string, ended: ?string}} span */
export const elapsed = ({ started, ended }) => started && Math.max(0, ((ended ? new Date(ended) : Date.now()) - new Date(started)) / 1000);

/** The day of a moment, in the browser's zone. @param {Date} at */
export const day = at => `${at.getFullYear()}-${two(at.getMonth() + 1)}-${two(at.getDate())}`;

/** A moment, in the browser's zone. */
export const time = known(moment => {
  const at = new Date(moment);
  return `${day(at)} ${two(at.getHours())}:${two(at.getMinutes())}:${two(at.getSeconds())}`;
});

/** @param {string} text @param {number} length */
export function clip(text, length) {
  const line = text.replace(/\s+/g, ' ');
  return line.length > length ? line.slice(0, length - 1) + '…' : line;
}
