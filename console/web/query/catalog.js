// What the editor knows of the catalog: for completion, and for the list beside it.
import { execute, sys } from '../lib/api.js';
import { el, fill, href } from '../lib/dom.js';
import { count } from '../lib/format.js';
import { button, link, problem, searchBox } from '../lib/widgets.js';

/** @typedef {{schema: string, name: string, columns?: Promise<{name: string, type: string}[]>}} Table */

const maxListed = 100;

export class Catalog {
  /** @type {Table[]} */
  tables = [];
  #functions;
  #loaded;

  /** Reports whether it took in anything new. @param {boolean} forced Forgets the columns even if no table seems to have changed. */
  async load(forced) {
    const [own, system] = await Promise.all([sys('tables'), sys('system_tables')]);
    const stamp = own.map(table => [table.schema_name, table.table_name, table.created, table.changed]).join();
    if (stamp === this.#loaded && !forced) return false;
    this.#loaded = stamp;
    const parse = list => Promise.resolve(list.split(' ').map(pair => pair.split(':')).map(([name, type]) => ({ name, type })));
    this.tables = [
      ...own.map(table => ({ schema: table.schema_name, name: table.table_name })),
      ...system.map(table => ({ schema: 'sys', name: table.name, columns: parse(table.columns) })),
    ];
    return true;
  }

  /** @param {Table} table */
  columnsOf(table) {
    return table.columns ??= sys('columns', { schema_name: table.schema, table_name: table.name })
      .then(rows => rows.map(row => ({ name: row.column_name, type: row.type.toLowerCase() })));
  }

  /** @returns {Promise<string[]>} */
  functions() {
    return this.#functions ??= execute('SHOW FUNCTIONS').then(({ rows }) => rows.map(([name]) => name));
  }
}

/** Lists tables by schema. @param {Catalog} catalog @param {(...name: string[]) => void} insert */
export function catalogTree(catalog, insert) {
  const list = el('div', { class: 'scroll' });
  const opened = new Map();
  let search = '';

  function branch(key, title, isOpen, children) {
    const inside = el('div');
    const node = el('details', { open: opened.get(key) ?? isOpen, ontoggle: load }, el('summary', { onclick: () => opened.set(key, !node.open) }, title), inside);
    async function load() {
      if (node.open && !inside.firstChild) fill(inside, await children().catch(problem));
    }
    return node;
  }

  const tableBranch = table => branch(JSON.stringify([table.schema, table.name]), table.name, false, async () => [
    el('div', { class: 'links' }, button('Insert name', () => insert(table.schema, table.name)),
      table.schema !== 'sys' && link(href('tables', table.schema, table.name), 'Details')),
    (await catalog.columnsOf(table)).map(column => button([el('span', {}, column.name), el('small', {}, column.type)], () => insert(column.name), { class: 'column' })),
  ]);

  function draw() {
    const schemas = Map.groupBy(catalog.tables.filter(table => `${table.schema}.${table.name}`.toLowerCase().includes(search)), table => table.schema);
    fill(list, [...schemas].map(([schema, tables], i) =>
      branch(schema, [el('strong', {}, schema), el('small', {}, count(tables.length))], search !== '' || i < 3 && schema !== 'sys', async () => [
        tables.slice(0, maxListed).map(tableBranch), tables.length > maxListed && el('p', { class: 'muted' }, 'Search to see the rest.'),
      ])), !schemas.size && el('p', { class: 'muted' }, 'No table matches.'));
  }

  const node = el('aside', { class: 'catalog', 'aria-label': 'Catalog' }, searchBox('Find a table', '', text => {
    search = text.toLowerCase();
    opened.clear();
    draw();
  }), list);

  async function refresh(forced = false) {
    try {
      if (await catalog.load(forced || list.querySelector('.problem') !== null)) draw();
    } catch (error) {
      fill(list, problem(error));
    }
  }

  return { node, refresh };
}
