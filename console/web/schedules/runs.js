// What the pages of schedules share about runs.
import { el, href, withQuery } from '../lib/dom.js';
import { tone } from '../lib/widgets.js';

/** @typedef {object} Run A row of sys.schedule_runs or sys.missing_runs. */

const marks = { good: '✓', bad: '✕', busy: '▸', wait: '…', stopped: '■', idle: '–' };
// By zone, since one is slow to make.
const clocks = new Map();

/** A sign for a state, so that colour is not all that tells it. @param {string} state */
export const mark = state => marks[tone(state)];

/** The run that most wants attention, the earliest among equals. @param {Run[]} runs */
export function worst(runs) {
  const rank = run => ['bad', 'stopped', 'wait', 'busy', 'idle', 'good'].indexOf(tone(run.state));
  return runs.reduce((a, b) => rank(b) < rank(a) ? b : a);
}

/** @param {Run} run */
export const runAddress = run => withQuery(href('schedules', run.schedule), { run: run.nominal_time });

/** A run's nominal time, in its schedule's zone. @param {Run} run @param {?string} timeZone */
export function nominal(run, timeZone) {
  const at = new Date(run.nominal_time);
  try {
    if (!clocks.has(timeZone)) clocks.set(timeZone, new Intl.DateTimeFormat('en-GB', { timeZone, hour: '2-digit', minute: '2-digit' }));
    return `${run.nominal_date} ${clocks.get(timeZone).format(at)}`;
  } catch {
    // Oozie has names for zones that browsers lack.
    return `${at.toISOString().slice(0, 16).replace('T', ' ')} UTC`;
  }
}

/** @param {Run} run */
export const cause = run => run.waiting_for ? `Waiting for ${run.waiting_for}` : run.error ?? run.reason ?? '';

/** A small square that opens a run. @param {Run} run @param {?string} zone */
export function square(run, zone) {
  const label = `${nominal(run, zone)}: ${run.state.toLowerCase()}`;
  return el('a', { class: `square ${tone(run.state)}`, href: runAddress(run), title: `${label}\n${cause(run)}`.trim(), 'aria-label': label }, mark(run.state));
}
