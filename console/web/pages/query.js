// The Query page. It is built once, so a run goes on and its result stays while the user looks at other pages.
import { cancel, run } from '../lib/api.js';
import { el, fill, remember } from '../lib/dom.js';
import { button, empty, field, select } from '../lib/widgets.js';
import { Catalog, catalogTree } from '../query/catalog.js';
import { Editor, loadEditor, spellName } from '../query/editor.js';
import { Output } from '../query/output.js';

const sessionEnded = '08003';
const limits = { 1000: '1,000 rows', 100000: '100,000 rows', 1000000: '1,000,000 rows' };
const noSession = { id: '', transaction: 'I' };
let workbench;

/** What a failure means for the statements before it. */
function consequence(tags, transaction) {
  if (transaction === 'E') return 'The transaction has failed: run ROLLBACK to go on.';
  const uncommitted = tags.length - 1 - tags.findLastIndex(tag => tag === 'COMMIT' || tag === 'ROLLBACK');
  return transaction === 'I' && uncommitted > 0 ? 'A script is one transaction, so its earlier statements were rolled back, unless a COMMIT followed them.' : undefined;
}

/** @param {import('../lib/api.js').User} user */
function build(user) {
  const draftKey = `skep.draft.${user.name}`, catalog = new Catalog();
  const tree = catalogTree(catalog, (...name) => editor.insertName(...name));
  const dialect = select('Dialect', { postgres: 'PostgreSQL', hive: 'HiveQL' }, localStorage.getItem('skep.dialect'), setDialect);
  const limit = select('Row limit', limits, '100000', () => {});
  const runButton = button(['Run', el('kbd', {}, 'Ctrl ↵')], start, { class: 'primary', id: 'run' });
  const cancelButton = button('Cancel', async () => cancel(await running), { disabled: true });
  const sessionNote = el('span', { class: 'session' }), editorBox = el('div', { class: 'editor' });
  const output = new Output(empty('Results appear here', 'Pick a table on the left, or start with ',
    button('SELECT * FROM sys.tables', () => { editor.append('SELECT * FROM sys.tables;'); return start(); }, { class: 'example' })));
  const editor = new Editor(editorBox, {
    catalog, text: sessionStorage.getItem(draftKey) ?? '', run: () => void start(), changed: text => sessionStorage.setItem(draftKey, text),
  });
  /** @type {Promise<string>} The session of the run, once the server has named it. */
  let running;
  // The session is stored only across a reload, or a duplicated tab would share its transaction.
  let session = JSON.parse(sessionStorage.getItem('skep.session')) ?? noSession;
  sessionStorage.removeItem('skep.session');
  addEventListener('pagehide', () => sessionStorage.setItem('skep.session', JSON.stringify(session)));

  function setDialect(name) {
    localStorage.setItem('skep.dialect', editor.dialect = dialect.value = name);
  }

  function setSession(next) {
    const { transaction, searchPath } = session = next;
    fill(sessionNote, transaction !== 'I' && el('span', { class: `badge ${transaction === 'T' ? 'wait' : 'bad'}` }, transaction === 'T' ? 'in a transaction' : 'transaction failed'),
      searchPath && !searchPath.includes('$user') && ['Using ', el('code', {}, searchPath)]);
  }

  async function start() {
    const { sql, mark } = editor.take();
    if (runButton.disabled || !sql.trim()) return;
    const named = Promise.withResolvers(), tags = [], ticker = setInterval(() => output.tick(), 100);
    let failure, state;
    [runButton.disabled, cancelButton.disabled, running] = [true, false, named.promise];
    output.begin();
    try {
      const request = { sql, session: session.id, keep: true, dialect: dialect.value, limit: Number(limit.value) };
      for await (const event of run(request)) {
        if (event.session) {
          session = { ...session, id: event.session };
          named.resolve(event.session);
        }
        if (event.tag) tags.push(event.tag);
        failure ??= event.error;
        state = event.end;
        output.add(event);
      }
      setSession({ ...state, id: session.id });
      if (state.transaction !== 'E') setDialect(state.dialect);
    } catch (error) {
      failure = error;
      if (error.code === sessionEnded) setSession(noSession);
    }
    clearInterval(ticker);
    [runButton.disabled, cancelButton.disabled] = [false, true];
    output.end(failure, consequence(tags, state?.transaction));
    if (failure) mark(failure);
    if (tags.some(tag => !tag.startsWith('SELECT')) || /\b(create|into)\b/i.test(sql)) tree.refresh(true);
  }

  setDialect(dialect.value);
  setSession(session);
  const nodes = [tree.node, el('div', { class: 'workbench' },
    el('div', { class: 'toolbar' }, runButton, cancelButton, sessionNote, field('Dialect', dialect), field('Stop at', limit)), editorBox, output.node)];
  return { nodes, editor, tree, dialect };
}

/** @param {import('../main.js').Visit} visit */
export async function show({ root, query, user }) {
  await loadEditor();
  const { nodes, editor, tree, dialect } = workbench ??= build(user);
  const refreshed = tree.refresh();
  fill(root, nodes);
  editor.focus();
  // A link only fills the editor. It never runs anything.
  if (query.has('table')) editor.append(`SELECT * FROM ${spellName(dialect.value, query.get('schema') ?? 'public', query.get('table'))} LIMIT 100;`);
  if (root.isConnected) remember({});
  await refreshed;
}
