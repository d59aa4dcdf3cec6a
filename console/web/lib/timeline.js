// Draws a job's attempts along time, by worker.
import { el } from './dom.js';
import { duration, elapsed, plural } from './format.js';
import { tone } from './widgets.js';

const laneHeight = 20, ticks = 5, stageColours = 6;

/** Date keeps only milliseconds, and a quick job's attempts take less. @param {string} moment */
const secondsOf = moment => Math.floor(Date.parse(moment) / 1000) + Number(/\.\d+/.exec(moment)?.[0] ?? 0);

/** @param {object[]} attempts Rows of sys.job_attempts, each with its stage's title. */
export function timeline(attempts) {
  const spans = attempts.filter(attempt => attempt.started)
    .map(attempt => ({ attempt, from: secondsOf(attempt.started), length: attempt.seconds ?? elapsed(attempt) })).sort((a, b) => a.from - b.from);
  if (!spans.length) return el('p', { class: 'muted' }, 'No task has started.');
  const start = spans[0].from, whole = spans.reduce((most, span) => Math.max(most, span.from + span.length - start), 1e-6);
  const percent = seconds => `${100 * seconds / whole}%`;

  function workerRow([worker, own]) {
    const laneEnds = [];
    const bars = own.map(({ attempt, from, length }) => {
      const free = laneEnds.findIndex(end => end <= from), lane = free < 0 ? laneEnds.length : free;
      laneEnds[lane] = from + length;
      return el('div', {
        class: `bar stage-${attempt.stage % stageColours} ${tone(attempt.state)}`,
        title: `${attempt.title}, task ${attempt.task}, attempt ${attempt.attempt}: ${attempt.state} in ${duration(length)}, ${plural(attempt.output_rows, 'row')}`,
        style: { left: percent(from - start), width: percent(length), top: `${lane * laneHeight}px` },
      }, length / whole > 0.07 && attempt.title);
    });
    return [el('div', { class: 'worker' }, worker), el('div', { class: 'lanes', style: { height: `${laneEnds.length * laneHeight}px` } }, bars)];
  }

  return el('div', { class: 'timeline' }, [...Map.groupBy(spans, span => span.attempt.worker)].map(workerRow),
    el('div'), el('div', { class: 'axis' }, Array.from({ length: ticks }, (_, i) => el('span', {}, i ? duration(whole * i / (ticks - 1)) : '0'))));
}
