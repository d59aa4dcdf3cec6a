// One schedule, with its calendar and a chosen run; or one Oozie workflow or bundle.
import { execute, sys } from '../lib/api.js';
import { el, href, remember } from '../lib/dom.js';
import { day, duration, elapsed, time } from '../lib/format.js';
import { badge, card, code, crumb, empty, facts, heading, link, live, problem, table, tone } from '../lib/widgets.js';
import { oozieActions, runAction, scheduleActions } from '../schedules/actions.js';
import { calendar, daysOf } from '../schedules/calendar.js';
import { nominal, square } from '../schedules/runs.js';
import { flowCard, loadWorkflow, logView, nodeFailures, workflowCard } from '../schedules/workflow.js';

const back = () => crumb(href('schedules'), 'Schedules');

async function loadOozieJob(id) {
  // The job is read first, so that its nodes are never behind its state.
  const [job] = await sys('oozie_jobs', { job_id: [id] });
  const [children, workflow] = await Promise.all([sys('oozie_jobs', { parent_id: [id] }), loadWorkflow(id)]);
  return { job, children, workflow };
}

function drawOozieJob(id, { job, children, workflow }, act) {
  if (!job) return [heading([back(), id]), card('', empty('No such schedule', 'It may have been dropped, or be another user’s.'))];
  return [
    heading([back(), job.name, badge(job.state)], oozieActions(job, act)),
    job.error && problem({ message: job.error }), nodeFailures(workflow),
    card('', facts({
      Kind: job.kind, Id: id, Owner: job.owner, Started: time(job.started), Time: duration(elapsed(job)), Definition: job.path,
      'Part of': job.parent_id && link(href('schedules', job.parent_id.split('@')[0]), job.parent_id),
    })),
    workflowCard(workflow),
    children.length > 0 && card('Parts', table(children, { State: c => badge(c.state), 'Name*': c => link(href('schedules', c.job_id), c.name), Kind: c => c.kind })),
    workflow.log.length > 0 && card('', logView(workflow.log)),
  ];
}

function runCard({ schedule, runs, run, log, workflow }, act) {
  if (!run) return card('', empty('No run is chosen', 'Pick a day in the calendar, or use Backfill to run past days.'));
  const when = nominal(run, schedule.time_zone), sameDay = runs.filter(other => other.nominal_date === run.nominal_date), failure = run.error ?? run.reason;
  return el('section', { class: 'card run' },
    el('div', { class: 'heading' }, el('h2', {}, `Run of ${when}`, badge(run.state), run.late && el('span', { class: 'tag' }, 'late')), runAction(schedule, run, when, act)),
    sameDay.length > 1 && el('div', { class: 'scroll', 'data-key': 'day' }, sameDay.map(other => square(other, schedule.time_zone))),
    run.waiting_for && el('div', { class: 'problem wait' }, el('strong', {}, `Waiting for ${run.waiting_for}`)),
    failure && problem({ message: failure }), workflow && nodeFailures(workflow),
    run.created && facts({
      Trigger: run.trigger, Attempts: run.attempts, Started: run.started && time(run.started), Time: run.started && duration(elapsed(run)),
      Workflow: run.job_id && link(href('schedules', run.job_id), run.job_id),
    }),
    logView(workflow?.log ?? log));
}

/** @param {import('../main.js').Visit} visit */
export function show({ root, path: [id], query, signal }) {
  const where = { schedule: [id] };
  let chosen = query.get('run'), month;

  async function load() {
    const [[schedule], [anchor]] = await Promise.all([
      sys('schedules', where), month ? [] : sys('schedule_runs', { ...where, nominal_time: chosen }, { newest: 'nominal_time', limit: 1 }),
    ]);
    if (!schedule) return loadOozieJob(id);
    chosen ??= anchor?.nominal_time;
    const shownMonth = month ??= (anchor?.nominal_date ?? chosen ?? day(new Date())).slice(0, 7), inMonth = { ...where, nominal_date: daysOf(month) };
    const [recorded, unrun, log, lineage] = await Promise.all([
      sys('schedule_runs', inMonth), sys('missing_runs', { ...inMonth, state: 'NOT RUN' }),
      chosen ? sys('schedule_logs', { ...where, nominal_time: chosen }) : [], schedule.kind === 'query' ? sys('lineage', { kind: 'schedule' }) : [],
    ]);
    const runs = [...recorded, ...unrun].sort((a, b) => a.nominal_time.localeCompare(b.nominal_time)), run = runs.find(run => run.nominal_time === chosen);
    return { schedule, shownMonth, runs, run, log, lineage, workflow: run?.job_id && await loadWorkflow(run.job_id) };
  }

  async function act(sql) {
    await execute(sql);
    await refresh();
  }

  function draw(found) {
    const { schedule, shownMonth, runs, run, lineage, workflow } = found;
    if (!schedule) return drawOozieJob(id, found, act);
    const pick = run => {
      remember({ run: chosen = run.nominal_time });
      return refresh();
    };
    const turn = to => {
      month = to;
      return refresh();
    };
    return [
      heading([back(), schedule.title, badge(schedule.state)], scheduleActions(schedule, run?.nominal_date ?? `${shownMonth}-01`, act)),
      card('', facts({ When: schedule.timing, 'Time zone': schedule.time_zone, 'Next run': time(schedule.next_run), Owner: schedule.owner, 'Waits for': schedule.waits_for })),
      el('div', { class: 'halves' }, card('', calendar(shownMonth, runs, run?.nominal_date, { pick, turn })), runCard(found, act)),
      workflow ? workflowCard(workflow) : flowCard(schedule, lineage, run?.state),
      schedule.definition && card('Definition', code(schedule.definition)),
    ];
  }

  const refresh = live(root, signal, load, draw, ({ job, runs = [] }) => [job, ...runs].some(part => ['busy', 'wait'].includes(tone(part?.state))) ? 1000 : 5000);
  return refresh();
}
