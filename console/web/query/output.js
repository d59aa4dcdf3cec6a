// Shows what a run gives: its results as grids or charts, its messages and its jobs.
import { el, fill, href } from '../lib/dom.js';
import { count, duration, plural } from '../lib/format.js';
import { grid } from '../lib/grid.js';
import { button, empty, link, problem, select, tabs } from '../lib/widgets.js';
import { showChart } from './chart.js';
import { saveCSV } from './csv.js';

/** @typedef {import('../lib/api.js').Result} Result */

export class Output {
  #bar = el('div', { class: 'output-bar' });
  #body = el('div', { class: 'output-body' });
  #status = el('span', { class: 'status', role: 'status' });
  node = el('section', { class: 'output', 'aria-label': 'Results' }, this.#bar, this.#body);
  /** @type {Result[]} */
  #results = [];
  /** @type {Result | undefined} */
  #shown;
  /** @type {{text: string, job?: string}[]} */
  #messages = [];
  #view = 'Table';
  #failure;
  #job;
  #statementJob;
  #grid;
  #started;
  #seconds;

  /** @param {import('../lib/dom.js').Child} welcome What shows before the first run. */
  constructor(welcome) {
    fill(this.#body, welcome);
    addEventListener('themechange', () => this.#view === 'Chart' && this.#drawBody());
  }

  begin() {
    this.#results = [];
    this.#messages = [];
    this.#shown = this.#failure = this.#job = this.#statementJob = this.#seconds = undefined;
    this.#started = performance.now();
    this.#draw();
  }

  /** Takes one event of a run. */
  add({ job, columns, rows, tag, truncated, notice }) {
    const open = this.#results.at(-1)?.tag ? undefined : this.#results.at(-1);
    if (job) {
      this.#job = this.#statementJob = job;
      this.#drawBar();
    } else if (columns) {
      this.#results.push(this.#shown = { columns, rows: [] });
      this.#draw();
    } else if (rows) {
      rows.forEach(row => open.rows.push(row));
      requestAnimationFrame(() => this.#grid?.update());
    } else if (tag) {
      if (open) Object.assign(open, { tag, truncated, job: this.#statementJob });
      this.#messages.push({ text: truncated ? `The query was stopped after ${plural(open.rows.length, 'row')}.` : tag, job: this.#statementJob });
      this.#statementJob = undefined;
    } else if (notice) {
      this.#messages.push({ text: [notice.message, notice.detail, notice.hint].filter(Boolean).join('\n'), isNotice: true });
    }
  }

  /** @param {import('../lib/api.js').Failure} [failure] @param {string} [consequence] */
  end(failure, consequence) {
    this.#seconds = (performance.now() - this.#started) / 1000;
    this.#failure = failure && problem(failure, consequence);
    // Rows that came before a failure are not the answer.
    this.#results = this.#results.filter(result => result.tag);
    this.#shown = failure ? undefined : this.#results.at(-1);
    this.#draw();
  }

  /** Brings the count of rows and the time up to date. */
  tick() {
    const running = this.#seconds === undefined, shown = this.#shown;
    const rows = shown && (shown.truncated ? el('b', {}, `Only the first ${count(shown.rows.length)} rows`) : plural(shown.rows.length, 'row'));
    const state = running ? 'Running' : !shown && (this.#failure ? 'Failed' : 'Done');
    fill(this.#status, [state, rows].filter(Boolean).map(part => [part, ' · ']), duration(this.#seconds ?? (performance.now() - this.#started) / 1000));
    this.#status.ariaBusy = String(running);
  }

  #draw() {
    this.#drawBar();
    this.#drawBody();
  }

  #drawBar() {
    const shown = this.#shown, job = shown?.tag ? shown.job : this.#job, results = this.#results;
    const choices = Object.fromEntries(results.map((_, i) => [i, `Result ${i + 1}`]));
    const notices = this.#messages.filter(message => message.isNotice).length;
    fill(this.#bar,
      tabs(shown ? ['Table', 'Chart', 'Messages'] : ['Messages'], shown ? this.#view : 'Messages', view => {
        if (shown) this.#view = view;
        return this.#drawBody();
      }),
      results.length > (this.#failure ? 0 : 1) && select('Result', this.#failure ? { ...choices, '-1': 'The failure' } : choices, String(results.indexOf(shown)), i => {
        this.#shown = results[i];
        this.#draw();
      }),
      notices > 0 && el('span', { class: 'badge wait' }, plural(notices, 'notice')),
      this.#status, job && link(href('jobs', job), 'Open the job'), shown?.tag && button('Download CSV', () => saveCSV(shown)));
    this.tick();
  }

  #drawBody() {
    const shown = this.#shown;
    this.#grid = undefined;
    if (!shown || this.#view === 'Messages') {
      const lines = this.#messages.map(({ text, job }) => el('li', {}, el('span', {}, text), job && link(href('jobs', job), job)));
      return fill(this.#body, el('div', { class: 'messages scroll' }, this.#failure, el('ol', {}, lines)));
    }
    if (this.#view === 'Chart') return shown.tag ? showChart(this.#body, shown) : fill(this.#body, empty('Running', 'The chart is drawn when the rows are in.'));
    this.#grid = grid(shown);
    return fill(this.#body, this.#grid.node, shown.tag && !shown.rows.length && empty('No rows', 'The query ran, and nothing matched.'));
  }
}
