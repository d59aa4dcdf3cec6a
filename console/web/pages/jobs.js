// The list of running and past jobs.
import { sys } from '../lib/api.js';
import { el, fill, href, remember } from '../lib/dom.js';
import { clip, count, duration, elapsed, time } from '../lib/format.js';
import { badge, card, empty, heading, link, live, meter, pager, pageSize, searchBox, select, table } from '../lib/widgets.js';

const states = { '': 'Every state', running: 'Running', succeeded: 'Succeeded', failed: 'Failed', killed: 'Killed' };

const jobTable = (jobs, none) => table(jobs, {
  State: job => badge(job.state),
  'Job*': job => [
    el('a', { class: 'sql', href: href('jobs', job.job_id), title: job.job_id }, clip(job.name ?? job.job_id, 300)),
    job.state === 'failed' && el('div', { class: 'cause' }, clip(job.error ?? '', 300)),
  ],
  Kind: job => job.kind,
  User: job => job.user_name,
  Started: job => time(job.started),
  'Time#': job => duration(job.state === 'running' ? elapsed(job) : job.seconds),
  'Tasks#': job => job.state === 'running' ? [meter(job.tasks_done, job.tasks), ` ${count(job.tasks_done)}/${count(job.tasks)}`] : count(job.tasks),
}, none);

/** @param {import('../main.js').Visit} visit */
export function show({ root, query, signal }) {
  const filter = { search: query.get('search') ?? '', state: query.get('state') ?? '' }, list = el('div', { class: 'stack' });
  let offset = 0;
  const load = () => Promise.all([
    sys('jobs', { state: filter.state }, { search: filter.search, offset, limit: pageSize }),
    // A long job must not be lost below many quick ones.
    filter.state ? [] : sys('jobs', { state: 'running' }, { search: filter.search, limit: pageSize }),
  ]);
  const none = () => filter.search || filter.state
    ? empty('No job matches', 'The search looks at statements, users, queues, errors and ids.')
    : empty('No jobs yet', 'Every query that you run on the ', link(href('query'), 'Query page'), ' or from a client becomes one.');
  const refresh = live(list, signal, load, ([jobs, running]) => [
    running.length > 0 && card('Running now', jobTable(running)),
    card(running.length ? 'All jobs' : '', jobTable(jobs, none()), pager(offset, jobs.total, to => { offset = to; refresh(); })),
  ], found => found.flat().some(job => job.state === 'running') ? 900 : 3000);
  const change = name => value => {
    [filter[name], offset] = [value, 0];
    remember(filter);
    refresh();
  };
  fill(root, heading('Jobs', select('State', states, filter.state, change('state')), searchBox('Search jobs', filter.search, change('search'))), list);
  return refresh();
}
