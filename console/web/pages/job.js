// One job: its stages as a graph, its attempts, counters and logs.
import { execute, quoteText, sys } from '../lib/api.js';
import { el, href, remember } from '../lib/dom.js';
import { brief, bytes, count, duration, elapsed, plural, time } from '../lib/format.js';
import { graph } from '../lib/graph.js';
import { timeline } from '../lib/timeline.js';
import { badge, button, card, code, crumb, dialog, empty, facts, heading, live, pager, pageSize, problem, table, tabs, tone } from '../lib/widgets.js';

// Skew is the longest task against a typical one. It matters only in a stage that takes a while.
const isSkewed = stage => stage.skew >= 2 && elapsed(stage) >= 1;
const skew = stage => stage.skew === null ? '–' : `${stage.skew.toFixed(1)}×`;
const timeOf = part => duration(part.seconds ?? (part.state === 'running' ? elapsed(part) : null));

const stageBox = stage => ({
  id: String(stage.stage), title: stage.title, tone: tone(stage.state), progress: stage.state === 'running' ? stage.progress : null,
  lines: [
    `${stage.state} · ${stage.tasks_done}/${plural(stage.tasks, 'task')}`,
    `${plural(stage.output_rows, 'row', brief)} · ${timeOf(stage)}`,
    stage.tasks > 1 && stage.skew !== null && !isSkewed(stage) && `skew ${skew(stage)}`,
  ],
  warning: [isSkewed(stage) && `skew ${skew(stage)}`, stage.spilled_bytes > 0 && `spilled ${bytes(stage.spilled_bytes)}`].filter(Boolean).join(' · '),
});

const edgeArrow = edge => ({ from: String(edge.from_stage), to: String(edge.to_stage), label: `${edge.kind} ${brief(edge.output_rows)}`, style: edge.kind === 'broadcast' ? 'dashed' : undefined });

const views = {
  Stages: stages => table(stages, {
    'Stage*': s => s.title, State: s => badge(s.state), 'Tasks#': s => count(s.tasks), 'Rows#': s => count(s.output_rows),
    'Output#': s => bytes(s.output_bytes), 'Spilled#': s => bytes(s.spilled_bytes), 'Skew#': skew, 'Time#': timeOf,
  }, empty('No stages', 'The job ended before it had any, or its master stopped.')),
  Attempts: attempts => table(attempts, {
    Stage: a => a.title, 'Task#': a => a.task, 'Attempt#': a => a.attempt, Worker: a => a.worker, State: a => badge(a.state),
    'Status*': a => a.error ? el('div', { class: 'cause whole' }, a.error) : a.status, 'Rows#': a => count(a.output_rows), 'Time#': timeOf,
  }, empty('No attempts', 'No task has been given a slot.')),
  Counters: counters => table(counters, { Stage: c => c.title, Group: c => c.group_name, 'Counter*': c => c.name, 'Value#': c => count(c.value) },
    empty('No counters', 'They appear as tasks end.')),
  Logs: logs => logs.length ? logs.map(log => [el('h3', {}, `${log.title}, task ${log.task}, attempt ${log.attempt}`), code(log.log)])
    : empty('No logs', 'What a task’s program writes to its standard error appears here.'),
};

/** @param {import('../main.js').Visit} visit */
export function show({ root, path: [id], query, signal }) {
  let tab = Object.hasOwn(views, query.get('tab')) ? query.get('tab') : 'Stages', offset = 0;
  const read = name => sys(name, { job_id: [id] });

  async function load() {
    // The job is read first: once it has ended, the rest is final too.
    const [job] = await read('jobs'), shown = tab;
    const [stages, edges, attempts, more] = await Promise.all(['job_stages', 'job_edges', 'job_attempts', { Counters: 'job_counters', Logs: 'job_logs' }[shown]].map(name => name && read(name)));
    for (const row of [stages, attempts, more ?? []].flat()) row.title = stages[row.stage]?.name ?? `Stage ${row.stage}`;
    return { job, stages, edges, attempts, shown, rows: more ?? (shown === 'Stages' ? stages : attempts) };
  }

  const kill = () => dialog('Kill this job?', el('p', {}, 'Its tasks stop, and it publishes nothing.'), 'Kill the job', async () => {
    await execute(`SELECT kill_job(${quoteText(id)})`);
    await refresh();
  });

  function draw({ job, stages, edges, attempts, shown, rows }) {
    const back = crumb(href('jobs'), 'Jobs');
    if (!job) return [heading([back, id]), card('', empty('No such job', 'It may be another user’s, or have left the history.'))];
    return [
      heading([back, id, badge(job.state)], job.state === 'running' && button('Kill', kill, { class: 'danger' })),
      job.error && problem({ message: job.error }),
      card('', facts({
        Kind: job.kind, User: job.user_name, Queue: job.queue, Started: time(job.started), Time: timeOf(job), Tasks: `${count(job.tasks_done)} of ${count(job.tasks)}`,
        'Task time': duration(stages.reduce((sum, stage) => sum + stage.task_seconds, 0)), Spilled: bytes(stages.reduce((sum, stage) => sum + stage.spilled_bytes, 0)),
      }), job.name && code(job.name)),
      stages.length > 0 && card('Stages', graph('Stages', stages.map(stageBox), edges.map(edgeArrow))),
      card('Attempts by worker', timeline(attempts)),
      card('', tabs(Object.keys(views), shown, chosen => {
        [tab, offset] = [chosen, 0];
        remember({ tab });
        return refresh();
      }), views[shown](rows.slice(offset, offset + pageSize)), pager(offset, rows.length, to => { offset = to; refresh(); })),
    ];
  }

  const refresh = live(root, signal, load, draw, ({ job }) => job?.state === 'running' ? 700 : 0);
  return refresh();
}
