// The list of tables.
import { sys } from '../lib/api.js';
import { el, fill, href, remember } from '../lib/dom.js';
import { bytes, count, time } from '../lib/format.js';
import { card, empty, heading, link, live, pager, pageSize, searchBox, table } from '../lib/widgets.js';

/** @param {import('../main.js').Visit} visit */
export function show({ root, query, signal }) {
  let search = query.get('search') ?? '', offset = 0;
  const list = card();
  const none = () => search
    ? empty('No table matches', 'The search looks at names, schemas, owners, comments and folders.')
    : empty('No tables to show', 'Create one on the ', link(href('query'), 'Query page'), ', load a file with ', el('code', {}, 'skep load'), ', or ask for a GRANT.');
  const refresh = live(list, signal, () => sys('tables', {}, { search, offset, limit: pageSize }), tables => [
    table(tables, {
      Table: t => link(href('tables', t.schema_name, t.table_name), el('span', { class: 'muted' }, `${t.schema_name}.`), el('strong', {}, t.table_name)),
      'Comment*': t => el('span', { class: 'muted' }, t.comment),
      Kind: t => t.kind,
      Owner: t => t.owner,
      'Rows#': t => count(t.rows),
      'Size#': t => bytes(t.bytes),
      'Partitions#': t => count(t.partitions),
      Changed: t => time(t.changed),
    }, none()),
    pager(offset, tables.total, to => { offset = to; refresh(); }),
  ]);
  fill(root, heading('Tables', searchBox('Search tables', search, text => {
    [search, offset] = [text, 0];
    remember({ search });
    refresh();
  })), list);
  return refresh();
}
