// The list of schedules, below the runs that have failed or are waiting.
import { sys } from '../lib/api.js';
import { el, fill, href, remember } from '../lib/dom.js';
import { clip, count, time } from '../lib/format.js';
import { badge, button, card, code, empty, heading, link, live, pager, pageSize, searchBox, table } from '../lib/widgets.js';
import { cause, nominal, runAddress, square } from '../schedules/runs.js';

const stripLength = 14, firstTroubles = 8, maxRuns = 3000, maxWorkflows = 20;
const example = `CREATE SCHEDULED QUERY nightly EVERY DAY AT '02:00' AS $$\n  INSERT OVERWRITE TABLE totals SELECT store, sum(amount) FROM sales GROUP BY store;\n$$;`;

function troubleCard(runs, byName, showMore) {
  return runs.length > 0 && card(`Failed or waiting${runs.total > runs.length ? `: the latest ${runs.length} of ${count(runs.total)}` : ''}`, table(runs, {
    State: run => badge(run.state),
    Run: run => link(runAddress(run), el('strong', {}, byName.get(run.schedule)?.title), ' ', nominal(run, byName.get(run.schedule)?.time_zone)),
    'Why*': run => el('span', { title: cause(run) }, clip(cause(run), 300)),
  }), runs.total > runs.length && el('div', { class: 'pager' }, button('Show more', showMore)));
}

const workflowsCard = jobs => jobs.length > 0 && card('Latest Oozie workflows and bundles', table(jobs, {
  State: job => badge(job.state), Name: job => link(href('schedules', job.job_id), el('strong', {}, job.name)), Kind: job => job.kind,
  'Error*': job => clip(job.error ?? '', 300), Owner: job => job.owner, Created: job => time(job.created),
}));

/** @param {import('../main.js').Visit} visit */
export function show({ root, query, signal }) {
  let search = query.get('search') ?? '', offset = 0, maxTroubles = firstTroubles;
  const list = el('div', { class: 'stack' });
  const load = () => Promise.all([
    sys('schedules', {}, { search }), sys('schedule_runs', {}, { newest: 'nominal_time', limit: maxRuns }),
    sys('schedule_runs', { state: ['FAILED', 'TIMEDOUT', 'KILLED', 'WAITING'] }, { newest: 'nominal_time', limit: maxTroubles }),
    sys('oozie_jobs', { kind: ['workflow', 'bundle'] }, { search, newest: 'created', limit: maxWorkflows }),
  ]);
  const refresh = live(list, signal, load, ([schedules, runs, troubles, workflows]) => {
    const runsOf = Map.groupBy(runs, run => run.schedule);
    const none = search ? empty('No schedule matches', 'The search looks at names, owners and statements.')
      : [empty('You have no schedules', 'Create one on the ', link(href('query'), 'Query page'), ', or submit a coordinator with ', el('code', {}, 'skep oozie'), '.'), code(example)];
    return [
      !search && troubleCard(troubles, new Map(schedules.map(schedule => [schedule.schedule, schedule])), () => {
        maxTroubles += pageSize;
        return refresh();
      }),
      card('Schedules', table(schedules.slice(offset, offset + pageSize), {
        Name: s => [link(href('schedules', s.schedule), el('strong', {}, s.title)), s.kind !== 'query' && el('span', { class: 'tag' }, s.kind)],
        State: s => badge(s.state),
        'When*': s => [s.timing, ' ', el('span', { class: 'muted' }, s.time_zone)],
        'Latest runs': s => runsOf.get(s.schedule)?.slice(0, stripLength).reverse().map(run => square(run, s.time_zone)) ?? badge(s.last_state),
        Owner: s => s.owner,
        'Next run': s => time(s.next_run),
      }, none), pager(offset, schedules.length, to => { offset = to; refresh(); })),
      workflowsCard(workflows),
    ];
  }, () => 5000);
  fill(root, heading('Schedules', searchBox('Search schedules', search, text => {
    [search, offset] = [text, 0];
    remember({ search });
    refresh();
  })), list);
  return refresh();
}
