// The cluster: capacity, the health of blocks, masters, workers, racks and queues.
import { sys } from '../lib/api.js';
import { el, href } from '../lib/dom.js';
import { bytes, count, plural, time } from '../lib/format.js';
import { badge, card, empty, heading, live, meter, problem, table } from '../lib/widgets.js';

const tile = (title, value, note, tone = '') =>
  el('section', { class: `card tile ${tone}` }, el('h2', {}, title), el('strong', {}, value), el('div', { class: 'muted' }, note));

const space = part => [meter(part.stored_bytes, part.stored_bytes + part.free_bytes), ` ${bytes(part.stored_bytes)} used, ${bytes(part.free_bytes)} free`];

function summary(capacity) {
  const { lost_blocks: lost, under_replicated_blocks: under } = capacity;
  const replication = !under ? 'Every block has its replicas.'
    : capacity.live_workers === 1 ? 'One worker holds just one copy.' : 'They are copied as workers have room.';
  return [
    capacity.safe_mode && problem({ message: 'The file system is in safe mode, and refuses writes.', hint: 'skep dfsadmin -safemode leave ends it.' }),
    capacity.live_workers === 0 && problem({ message: 'No worker is live, so no job can run.', hint: 'Start one with skep worker.' }),
    lost > 0 && problem({ message: `${plural(lost, 'block')} without a good replica.`, hint: 'skep fsck / names the files. Bringing their workers back restores them.' }),
    el('div', { class: 'tiles' },
      tile('Live workers', count(capacity.live_workers), plural(capacity.slots, 'task slot')),
      tile('Stored', bytes(capacity.stored_bytes), [meter(capacity.stored_bytes, capacity.stored_bytes + capacity.free_bytes), ` ${bytes(capacity.free_bytes)} free`]),
      tile('Blocks', count(capacity.blocks), `${count(capacity.damaged_blocks)} with a damaged replica, ${count(lost)} lost`, lost ? 'bad' : ''),
      tile('Under-replicated blocks', count(under), replication, under ? 'wait' : 'good')),
  ];
}

const machines = (masters, workers, racks) => [
  card('Workers', table(workers, {
    Address: w => el('strong', { title: w.worker_id }, w.address), State: w => badge(w.state), Rack: w => w.rack, 'Disk*': space,
    'Blocks#': w => count(w.blocks), 'Slots#': w => w.slots, 'Memory#': w => bytes(w.memory_bytes), 'Last heard': w => time(w.last_heard),
  }, empty('No workers', 'Start one with skep worker.'))),
  el('div', { class: 'halves' },
    card('Masters', table(masters, { 'Address*': m => [el('strong', {}, m.address), m.is_this && el('span', { class: 'tag' }, 'this one')], Role: m => badge(m.role) })),
    card('Racks', table(racks, {
      'Rack*': r => el('strong', {}, r.rack), 'Live workers#': r => `${r.live_workers} of ${r.workers}`, 'Slots#': r => r.slots,
      'Stored#': r => bytes(r.stored_bytes), 'Free#': r => bytes(r.free_bytes),
    }))),
];

const queueTable = (queues, slots) => table(queues, {
  Queue: q => el('strong', {}, q.queue), 'Busy slots*': q => [meter(q.busy_slots, slots), ` ${q.busy_slots} of ${slots}`],
  'Running#': q => q.running_jobs, 'Waiting#': q => q.waiting_jobs, 'Weight#': q => q.weight, 'Least slots#': q => q.min_slots,
  'Most slots#': q => `${q.max_percent}%`, 'Most jobs#': q => count(q.max_running_jobs), Users: q => q.users,
}, empty('No queue is in use', 'A user’s queue appears while they have a job. Lasting ones are set in the configuration file.'));

/** @param {import('../main.js').Visit} visit */
export function show({ root, user, signal }) {
  const load = () => Promise.all(['capacity', 'queues', 'masters', 'workers', 'racks'].map(name => sys(name)));
  return live(root, signal, load, ([[capacity], queues, ...rest]) => [
    heading('Cluster', el('a', { class: 'button', href: href('files') }, 'Browse files')),
    summary(capacity),
    user.admin ? machines(...rest) : card('', empty('Machines are shown to administrators', 'Ask one about the masters, workers and racks.')),
    card('Queues', queueTable(queues, capacity.slots)),
  ], () => 3000)();
}
