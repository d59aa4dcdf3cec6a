// Rerun, backfill, suspend and the like, each as the statement that a SQL user would write.
import { execute, quoteName, quoteText } from '../lib/api.js';
import { el, fill } from '../lib/dom.js';
import { count, plural } from '../lib/format.js';
import { badge, button, dialog, field, pageSize, problem, table, tone } from '../lib/widgets.js';

/** @typedef {object} Schedule A row of sys.schedules. */

const isQuery = schedule => schedule.kind === 'query';
const alterOozie = id => `ALTER OOZIE JOB ${quoteText(id)}`;
const alter = schedule => isQuery(schedule) ? `ALTER SCHEDULED QUERY ${quoteName(schedule.schedule)}` : alterOozie(schedule.schedule);
const force = { FORCE: 'Run even if that appends rows a second time' };
const oozieOptions = { FAILED: 'Skip the steps that succeeded', 'NO CLEANUP': 'Keep the output folders' };

/** @param {Record<string, string>} labels By keyword. @param {string[]} ticked */
function options(labels, ticked = []) {
  const boxes = Object.keys(labels).map(value => el('input', { type: 'checkbox', value, checked: ticked.includes(value) }));
  return {
    nodes: boxes.map(box => el('label', { class: 'option' }, box, labels[box.value])),
    words: () => boxes.filter(box => box.checked).map(box => ` ${box.value}`).join(''),
  };
}

/** @param {Schedule} schedule @param {string} day @param {(sql: string) => Promise<void>} act */
function backfill(schedule, day, act) {
  const [from, to] = ['from', 'to'].map(name => el('input', { type: 'date', name, value: day, required: true }));
  const chosen = options(isQuery(schedule) ? { ONLY: 'Leave out the schedules downstream', MISSING: 'Leave out the times that have succeeded', ...force } : oozieOptions);
  const statement = () => `${isQuery(schedule) ? `BACKFILL ${quoteName(schedule.schedule)}` : `${alter(schedule)} RERUN`} ` +
    `FROM ${quoteText(from.value)} TO ${quoteText(to.value)}${chosen.words()}`;
  const plan = el('div', { class: 'plan' });
  async function preview() {
    if (!isQuery(schedule) || !from.value || !to.value) return;
    const asked = statement();
    const view = await execute(`${asked} DRY RUN`).then(({ rows }) => [
      el('h3', {}, `This starts ${plural(rows.length, 'run')}`),
      rows.length > 0 && table(rows.slice(0, pageSize), { 'Schedule*': row => row[1], 'Nominal time': row => row[2], Now: row => badge(row[3]) }),
      rows.length > pageSize && el('p', { class: 'muted' }, `And ${count(rows.length - pageSize)} more.`),
    ], problem);
    if (asked === statement()) fill(plan, view);
  }
  dialog(`Backfill ${schedule.title}`, el('div', { onchange: preview }, el('div', { class: 'dates' }, field('From', from), field('To', to)), chosen.nodes, plan),
    'Start the backfill', () => act(statement()));
  return preview();
}

/** @param {Schedule} schedule @param {string} day Where a backfill starts out. @param {(sql: string) => Promise<void>} act */
export function scheduleActions(schedule, day, act) {
  const runNow = () => dialog('Run now?', el('p', {}, 'This adds a run whose nominal time is now.'), 'Start the run', () => act(`${alter(schedule)} EXECUTE`));
  return [
    schedule.state.endsWith('SUSPENDED') ? button('Resume', () => act(`${alter(schedule)} RESUME`))
      : (isQuery(schedule) || !['SUCCEEDED', 'KILLED', 'FAILED', 'DONEWITHERROR'].includes(schedule.state)) && button('Suspend', () => act(`${alter(schedule)} SUSPEND`)),
    isQuery(schedule) && button('Run now', runNow),
    button('Backfill', () => backfill(schedule, day, act)),
  ];
}

/** @param {Schedule} schedule @param {import('./runs.js').Run} run @param {string} when @param {(sql: string) => Promise<void>} act */
export function runAction(schedule, run, when, act) {
  const statement = (forQuery, forOozie) => isQuery(schedule) ? `${alter(schedule)} ${forQuery} ${quoteText(run.nominal_time)}` : `${alterOozie(run.action_id)} ${forOozie}`;
  if (['wait', 'busy'].includes(tone(run.state))) {
    return button('Kill', () => dialog(`Kill the run of ${when}?`, el('p', {}, 'You can rerun it later.'), 'Kill the run', () => act(statement('CANCEL', 'KILL'))), { class: 'danger' });
  }
  return button('Rerun', () => {
    const chosen = options(isQuery(schedule) ? force : oozieOptions);
    dialog(`Rerun ${when}?`, chosen.nodes, 'Start the rerun', () => act(statement('RERUN', 'RERUN') + chosen.words()));
  }, { class: 'primary' });
}

/** For a workflow or bundle. @param {object} job A row of sys.oozie_jobs. @param {(sql: string) => Promise<void>} act */
export function oozieActions(job, act) {
  const verbs = { PREP: ['Start', 'Kill'], RUNNING: ['Suspend', 'Kill'], SUSPENDED: ['Resume', 'Kill'] }[job.state] ?? (job.kind === 'workflow' ? ['Rerun'] : []);
  return verbs.map(verb => button(verb, () => {
    const chosen = options(verb === 'Rerun' ? { FAILED: oozieOptions.FAILED } : {});
    dialog(`${verb} ${job.name}?`, chosen.nodes, `${verb} it`, () => act(`${alterOozie(job.job_id)} ${verb.toUpperCase()}${chosen.words()}`));
  }));
}
