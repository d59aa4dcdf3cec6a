// A month of a schedule's runs, by day and state.
import { el } from '../lib/dom.js';
import { button, tone } from '../lib/widgets.js';
import { mark, worst } from './runs.js';

const weekdays = ['Mon', 'Tue', 'Wed', 'Thu', 'Fri', 'Sat', 'Sun'];

/** @param {string} month As 2025-12. @param {number} months @param {number} day */
const dateIn = (month, months, day) => new Date(Date.UTC(Number(month.slice(0, 4)), Number(month.slice(5)) - 1 + months, day));
const iso = date => date.toISOString().slice(0, 10);

/** The days of a month, as 2025-12-01. @param {string} month */
export const daysOf = month => Array.from({ length: dateIn(month, 1, 0).getUTCDate() }, (_, i) => iso(dateIn(month, 0, i + 1)));

/**
 * @param {string} month @param {import('./runs.js').Run[]} runs @param {string} [chosenDay]
 * @param {{pick: (run: import('./runs.js').Run) => unknown, turn: (month: string) => unknown}} actions
 */
export function calendar(month, runs, chosenDay, { pick, turn }) {
  const byDay = Map.groupBy(runs, run => run.nominal_date), first = dateIn(month, 0, 1);
  const step = (label, sign, months) => button(sign, () => turn(iso(dateIn(month, months, 1)).slice(0, 7)), { 'aria-label': label, title: label, class: 'quiet' });

  function cell(day, i) {
    const own = byDay.get(day), style = i ? {} : { gridColumnStart: (first.getUTCDay() + 6) % 7 + 1 };
    if (!own) return el('div', { class: 'day', style }, i + 1);
    const run = worst(own), state = run.state.toLowerCase(), alike = own.filter(other => other.state === run.state).length;
    return button([i + 1, el('small', {}, `${mark(state)} ${own.length > 1 ? `${alike}/${own.length}` : state}`)], () => pick(run),
      { class: `day ${tone(state)}`, style, 'data-key': day, 'aria-label': `${day}: ${alike} of ${own.length} ${state}`, 'aria-pressed': String(day === chosenDay) });
  }

  return [
    el('div', { class: 'heading' }, el('h2', {}, first.toLocaleDateString('en', { month: 'long', year: 'numeric', timeZone: 'UTC' })),
      el('div', { class: 'actions' }, step('Previous year', '«', -12), step('Previous month', '‹', -1), step('Next month', '›', 1), step('Next year', '»', 12))),
    el('div', { class: 'calendar' }, weekdays.map(name => el('div', { class: 'weekday' }, name)), daysOf(month).map(cell)),
  ];
}
