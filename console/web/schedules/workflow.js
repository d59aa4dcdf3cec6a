// Draws what a schedule does: an Oozie workflow's nodes, or the tables that a scheduled query reads and writes.
import { sys } from '../lib/api.js';
import { el, href } from '../lib/dom.js';
import { duration, elapsed, time } from '../lib/format.js';
import { graph } from '../lib/graph.js';
import { withoutRereads } from '../lib/lineage.js';
import { card, code, problem, tone } from '../lib/widgets.js';

/** @param {string} id */
export async function loadWorkflow(id) {
  const [nodes, edges, log] = await Promise.all(['workflow_nodes', 'workflow_edges', 'oozie_logs'].map(name => sys(name, { job_id: [id] })));
  return { nodes, edges, log };
}

/** Why a workflow's nodes failed. */
export const nodeFailures = ({ nodes }) => nodes.filter(node => node.error && node.type !== 'kill')
  .map(node => problem({ message: `Step ${node.node}: ${node.error}`, detail: node.error_code }));

export function workflowCard({ nodes, edges }) {
  const boxes = nodes.map(node => ({
    id: node.node, title: node.node, tone: node.type === 'kill' && node.state ? 'bad' : tone(node.state),
    lines: [`${node.type} · ${node.state?.toLowerCase() ?? 'not reached'}`, node.ended && elapsed(node) > 0 && duration(elapsed(node))],
    warning: node.error, href: node.external_id?.startsWith('job_') ? href('jobs', node.external_id) : undefined,
  }));
  const arrows = edges.map(edge => ({
    from: edge.source, to: edge.target, label: edge.label === 'path' ? undefined : edge.label, style: edge.taken ? 'taken' : edge.label === 'error' ? 'dashed' : undefined,
  }));
  return nodes.length > 0 && card('Workflow', graph('Workflow', boxes, arrows));
}

/** @param {object} schedule @param {object[]} lineage All of sys.lineage. @param {?string} state That of the chosen run. */
export function flowCard(schedule, lineage, state) {
  const tableOf = row => JSON.stringify([row.table_schema, row.table_name]), boxes = new Map(), arrows = [];
  const links = withoutRereads(lineage), own = links.filter(row => row.kind === 'schedule' && row.name === schedule.schedule);
  const neighbours = links.filter(row => row.kind === 'schedule' && row.name !== schedule.schedule &&
    own.some(mine => tableOf(mine) === tableOf(row) && mine.access !== row.access));
  for (const row of [...own, ...neighbours]) {
    const step = `schedule ${row.name}`, data = tableOf(row), isSelf = row.name === schedule.schedule;
    boxes.set(data, { id: data, title: `${row.table_schema}.${row.table_name}`, lines: ['table'], tone: 'idle', href: href('tables', row.table_schema, row.table_name) });
    boxes.set(step, isSelf ? { id: step, title: row.name, lines: [state?.toLowerCase() ?? 'this schedule'], tone: state ? tone(state) : 'current' }
      : { id: step, title: row.name, lines: ['schedule'], tone: 'idle', href: href('schedules', row.name) });
    arrows.push(row.access === 'reads' ? { from: data, to: step } : { from: step, to: data });
  }
  return own.length > 0 && card('Workflow', graph('Workflow', [...boxes.values()], arrows));
}

/** @param {{logged: string, message: string}[]} lines */
export const logView = lines => lines.length > 0 && [el('h3', {}, 'Log'), code(lines.map(line => `${time(line.logged)}  ${line.message}`).join('\n'))];
