// One table: its columns, a sample, partitions, history and lineage.
import { execute, quoteName, sys } from '../lib/api.js';
import { el, fill, href, remember, withQuery } from '../lib/dom.js';
import { bytes, count, time } from '../lib/format.js';
import { grid } from '../lib/grid.js';
import { withoutRereads } from '../lib/lineage.js';
import { card, code, crumb, empty, facts, heading, link, live, pager, pageSize, table, tabs } from '../lib/widgets.js';

const sampleRows = 100;

const folderLink = path => path?.startsWith('/') ? link(href('files', ...path.split('/').filter(Boolean)), path) : path;

const columnsView = columns => table(columns, {
  '#': c => c.position,
  Column: c => el('strong', {}, c.column_name),
  Type: c => el('code', {}, c.type.toLowerCase()),
  Notes: c => [c.partition_key && 'partition key', c.not_null && 'not null', !c.readable && 'no access'].filter(Boolean).map(note => el('span', { class: 'tag' }, note)),
  'Comment*': c => c.comment,
});

async function sampleView(name, columns) {
  const readable = columns.filter(column => column.readable).map(column => quoteName(column.column_name));
  if (!readable.length) return empty('You may not read this table', 'Ask its owner for GRANT SELECT.');
  const result = await execute(`SELECT ${readable.join(', ')} FROM ${name} LIMIT ${sampleRows}`);
  return result.rows.length ? el('div', { class: 'sample' }, grid(result).node) : empty('The table is empty', 'Add rows with INSERT or ', el('code', {}, 'skep load'), '.');
}

const partitionsView = partitions => table(partitions, {
  Partition: p => el('strong', {}, p.partition_name),
  'Folder*': p => folderLink(p.location),
  'Rows#': p => count(p.rows),
  'Size#': p => bytes(p.bytes),
  'Files#': p => count(p.files),
}, empty('No partitions to show', 'An INSERT makes them. Their names need SELECT on the partition columns.'));

const historyView = versions => table(versions, {
  'Version#': v => v.version,
  Committed: v => time(v.committed),
  By: v => v.user_name,
  'Operation*': v => v.operation,
  'Rows#': v => count(v.rows),
  'Size#': v => bytes(v.bytes),
  'Files added#': v => count(v.files_added),
  'Files removed#': v => count(v.files_removed),
}, empty('No history to show', 'Managed tables keep their versions, for those who may read them.'));

/** Draws two steps each way: the schedules and views next to the table, and the tables beyond them. */
async function lineageView(schema, name) {
  const [{ graph }, lineage] = await Promise.all([import('../lib/graph.js'), sys('lineage')]);
  const tableBox = (schema, name, kind = 'table') => ({ id: `table ${schema}.${name}`, title: `${schema}.${name}`, lines: [kind], tone: 'idle', href: href('tables', schema, name) });
  const links = withoutRereads(lineage).map(row => {
    const dot = row.name.indexOf('.'), data = tableBox(row.table_schema, row.table_name);
    const user = row.kind === 'view' ? tableBox(row.name.slice(0, dot), row.name.slice(dot + 1), 'view')
      : { id: `schedule ${row.name}`, title: row.name, lines: ['schedule'], tone: 'busy', href: href('schedules', row.name) };
    return row.access === 'reads' ? [data, user] : [user, data];
  });
  const self = { ...tableBox(schema, name, 'this one'), tone: 'current', href: undefined };
  const walk = (near, far) => {
    const first = links.filter(pair => pair[near].id === self.id), reached = new Set(first.map(pair => pair[far].id));
    return [...first, ...links.filter(pair => reached.has(pair[near].id))];
  };
  const shown = [...new Set([...walk(1, 0), ...walk(0, 1)])];
  if (!shown.length) return empty('Nothing is known to feed or read this table', 'Scheduled queries and views that use it appear here.');
  return graph('Lineage', [...new Map([...shown.flat(), self].map(box => [box.id, box])).values()], shown.map(([from, to]) => ({ from: from.id, to: to.id })));
}

/** @param {import('../main.js').Visit} visit */
export async function show({ root, path: [schema, name], query, signal }) {
  const where = { schema_name: [schema], table_name: [name ?? ''] }, back = crumb(href('tables'), 'Tables');
  const [[found], columns] = await Promise.all([sys('tables', where), sys('columns', where)]);
  if (!found) return fill(root, heading([back, name]), card('', empty('No such table', 'It may have been dropped, or you may have no privilege on it.')));
  let offset = 0;
  const paged = async (source, newest, view) => {
    const rows = await sys(source, where, { newest, offset, limit: pageSize });
    return [view(rows), pager(offset, rows.total, to => { offset = to; refresh(); })];
  };
  const views = {
    Columns: () => columnsView(columns),
    Sample: () => sampleView(quoteName(schema, name), columns),
    ...found.partitions !== null && { Partitions: () => paged('partitions', '', partitionsView) },
    ...found.kind === 'table' && { History: () => paged('table_history', 'version', historyView) },
    Lineage: () => lineageView(schema, name),
    Definition: async () => code((await execute(`SHOW CREATE TABLE ${quoteName(schema, name)}`)).rows.join('\n')),
  };
  let tab = Object.hasOwn(views, query.get('tab')) ? query.get('tab') : 'Columns';
  const panel = el('div', { role: 'tabpanel' });
  const refresh = live(panel, signal, async () => views[tab](), view => view);
  fill(root,
    heading([back, `${schema}.${name}`], el('a', { class: 'button primary', href: withQuery(href('query'), { schema, table: name }) }, 'Query it')),
    card('', found.comment && el('p', {}, found.comment), facts({
      Kind: found.kind, Owner: found.owner, Rows: found.rows !== null && count(found.rows), Size: found.bytes !== null && bytes(found.bytes),
      Files: found.files !== null && count(found.files), Partitions: found.partitions !== null && count(found.partitions),
      Created: time(found.created), Changed: found.changed && time(found.changed), Folder: folderLink(found.location),
    })),
    card('', tabs(Object.keys(views), tab, chosen => {
      [tab, offset] = [chosen, 0];
      remember({ tab });
      fill(panel, el('p', { class: 'muted' }, 'Loading…'));
      return refresh();
    }), panel));
  return refresh();
}
