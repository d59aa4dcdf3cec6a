// The SQL editor: highlighting, completion and the marking of errors.
import { quoteName } from '../lib/api.js';
import { el, loadScript } from '../lib/dom.js';

const modes = { hive: 'text/x-hive', postgres: 'text/x-pgsql' };
const clauses = ('select from where group order by having limit join left right full inner outer cross on using as and or not in is null like between ' +
  'case when then else end distinct union all except intersect with over partition insert into overwrite table values create drop alter view ' +
  'update set delete merge explain analyze describe show desc asc exists lateral begin commit rollback user to for default check column grant true false').split(' ');
const maxHints = 60;

export const loadEditor = () =>
  Promise.all(['codemirror', 'sql', 'show-hint', 'matchbrackets', 'comment', 'placeholder'].map(name => loadScript(`vendor/codemirror/${name}.js`)));

/** Writes a name, in quotes only where it needs them. @param {string} dialect @param {string[]} parts */
export function spellName(dialect, ...parts) {
  const quote = dialect === 'hive' ? part => '`' + part.replaceAll('`', '``') + '`' : quoteName;
  return parts.map(part => /^[a-z_][a-z0-9_]*$/.test(part) && !clauses.includes(part) ? part : quote(part)).join('.');
}

/** Finds the tables that a text names, each with the word after it, which may be its alias. */
function mentioned(catalog, text) {
  const byName = Map.groupBy(catalog.tables, table => table.name.toLowerCase());
  return [...text.toLowerCase().replace(/["`]/g, '').matchAll(/(?:(\w+)\.)?(\w+)(?=(?:\s+(?:as\s+)?(\w+))?)/g)].flatMap(([, schema, name, alias]) =>
    (byName.get(name) ?? []).filter(table => schema ? table.schema.toLowerCase() === schema : table.schema !== 'sys').map(table => ({ table, alias })));
}

/** @param {import('./catalog.js').Catalog} catalog @param {string} dialect @param {boolean} unasked Offers only names. */
async function complete(view, catalog, dialect, unasked) {
  const cursor = view.getCursor(), before = view.getLine(cursor.line).slice(0, cursor.ch).slice(-500).toLowerCase();
  const [, qualifier, typed] = /(?:(\w+)\.)?(\w*)$/.exec(before);
  const hint = (name, kind, text = spellName(dialect, name)) =>
    ({ name, text, render: item => item.append(el('span', {}, text), el('small', {}, kind)) });
  const sources = mentioned(catalog, view.getValue()).filter(({ table, alias }) => !qualifier || qualifier === alias || qualifier === table.name.toLowerCase());
  const columns = (await Promise.all([...new Set(sources.map(source => source.table))].slice(0, 20).map(table => catalog.columnsOf(table))))
    .flat().map(column => hint(column.name, column.type));
  const tables = qualifier
    ? catalog.tables.filter(table => table.schema.toLowerCase() === qualifier).map(table => hint(table.name, 'table'))
    : [...catalog.tables.map(table => hint(table.name, 'table', spellName(dialect, table.schema, table.name))), ...catalog.tables.map(table => hint(table.schema, 'schema'))];
  const words = qualifier || unasked ? [] : [...clauses.map(word => hint(word, 'keyword', word.toUpperCase())), ...(await catalog.functions()).map(name => hint(name, 'function', name))];
  const offered = /\b(from|join|into|table|update|describe)\s+[\w.]*$/.test(before) ? tables : unasked && !qualifier ? columns : [...columns, ...words, ...tables];
  const list = [...new Map(offered.filter(({ name }) => name.toLowerCase().startsWith(typed)).map(item => [item.text, item])).values()];
  // A whole word or a new alias needs no list, which would take the next Enter.
  const isWhole = list.some(item => item.text.toLowerCase() === typed) || unasked && (clauses.includes(typed) || /\bas\s+\w*$/.test(before));
  return { list: isWhole ? [] : list.slice(0, maxHints), from: CodeMirror.Pos(cursor.line, cursor.ch - typed.length), to: cursor };
}

export class Editor {
  #view;
  #dialect;
  #unmark = () => {};

  /** @param {HTMLElement} parent @param {{catalog: import('./catalog.js').Catalog, text: string, run: () => void, changed: (text: string) => void}} options */
  constructor(parent, { catalog, text, run, changed }) {
    const view = this.#view = CodeMirror(parent, {
      value: text, lineNumbers: true, matchBrackets: true, smartIndent: false, screenReaderLabel: 'SQL',
      placeholder: 'Write SQL here. Ctrl+Enter runs it, and Ctrl+Space completes a name.',
      hintOptions: { completeSingle: false, hint: (view, { unasked }) => complete(view, catalog, this.#dialect, unasked).catch(() => null) },
      // Tab is left to the browser, so that the keyboard can leave the editor.
      extraKeys: { 'Ctrl-Enter': run, 'Cmd-Enter': run, 'Ctrl-Space': 'autocomplete', 'Ctrl-/': 'toggleComment', 'Cmd-/': 'toggleComment', Tab: false, 'Shift-Tab': false },
    });
    view.on('change', () => {
      this.#unmark();
      changed(view.getValue());
    });
    view.on('inputRead', (_, { origin, to }) => {
      const cursor = view.getCursor(), inProse = /string|comment|number/.test(view.getTokenTypeAt(cursor) ?? '');
      if (origin === '+input' && !inProse && !view.state.completionActive && /(\w\w|\w\.)$/.test(view.getLine(to.line).slice(0, cursor.ch).slice(-2))) view.showHint({ unasked: true });
    });
    new ResizeObserver(() => view.refresh()).observe(parent);
  }

  set dialect(name) {
    if (name !== this.#dialect) this.#view.setOption('mode', modes[this.#dialect = name]);
  }

  focus() {
    this.#view.refresh();
    this.#view.focus();
  }

  /** @param {string[]} parts */
  insertName(...parts) {
    this.#view.replaceSelection(spellName(this.#dialect, ...parts));
    this.focus();
  }

  /** Adds a statement below what the user has written, and selects it. @param {string} sql */
  append(sql) {
    const view = this.#view, end = () => view.posFromIndex(Infinity);
    if (view.getValue().trim()) view.replaceRange('\n\n', end());
    const start = end();
    view.replaceRange(sql, start);
    view.setSelection(start, end());
    this.focus();
  }

  /** Gives the selection, or else everything, with a way to mark a fault in it. */
  take() {
    const view = this.#view, all = view.getValue(), selected = view.somethingSelected();
    const start = selected ? view.indexFromPos(view.getCursor('from')) : 0;
    this.#unmark();
    view.closeHint();
    const sql = selected ? view.getRange(view.getCursor('from'), view.getCursor('to')) : all;
    return { sql, mark: failure => failure.offset != null && view.getValue() === all && this.#mark(start + failure.offset, failure.message) };
  }

  #mark(index, message) {
    const view = this.#view, text = view.getValue(), at = Math.min(index, text.trimEnd().length - 1);
    const from = view.posFromIndex(at), to = view.posFromIndex(at + /^([\p{L}\d_.]+|.?)/u.exec(text.slice(at))[0].length);
    const marks = [view.markText(from, to, { className: 'fault' }), view.addLineWidget(from.line, el('div', { class: 'fault-note' }, message))];
    this.#unmark = () => marks.splice(0).forEach(mark => mark.clear());
    view.scrollIntoView(from, 40);
  }
}
