// The calls to the server.
import { el } from './dom.js';

/** @typedef {{name: string, admin: boolean}} User */
/** @typedef {{name: string, type: string, numeric: boolean}} Column */
/** @typedef {{message: string, code?: string, detail?: string, hint?: string, offset?: number}} Failure */
/** @typedef {{columns?: Column[], rows: (string | null)[][], tag?: string, truncated?: boolean}} Result */

const token = () => localStorage.getItem('skep.token') ?? '';
let loggedOut = () => {};

/** @param {() => void} react */
export function whenLoggedOut(react) {
  loggedOut = react;
  addEventListener('storage', event => event.key === 'skep.token' && react());
}

function forgetLogin() {
  localStorage.removeItem('skep.token');
  loggedOut();
}

/** @param {Failure} failure */
const asError = failure => Object.assign(new Error(), failure);

async function post(name, body = {}) {
  const request = { method: 'POST', headers: { 'X-Skep-Token': token() }, body: body instanceof URLSearchParams ? body : JSON.stringify(body) };
  const response = await fetch(`api/${name}`, request).catch(() => {
    throw asError({ message: 'The server does not answer.', hint: 'Check that it is running.' });
  });
  if (response.ok) return response;
  if (response.status === 401 && name !== 'login') forgetLogin();
  const failure = await response.json().catch(() => ({ message: `${response.status} ${response.statusText}` }));
  throw asError(failure.RemoteException ?? failure);
}

const ask = async (name, body) => (await post(name, body)).json();

/** @returns {Promise<User | null>} */
export const currentUser = async () => token() ? ask('user') : null;

/** @returns {Promise<User>} */
export async function logIn(user, password) {
  const { token, ...who } = await ask('login', { user, password });
  localStorage.setItem('skep.token', token);
  sessionStorage.removeItem('skep.session');
  return who;
}

export async function logOut() {
  await post('logout');
  sessionStorage.clear();
  forgetLogin();
}

/**
 * Reads a table of the schema sys. Numbers and booleans come as such, and times as ISO text.
 * @param {string} table
 * @param {Record<string, string | string[]>} where The values that columns must have. An empty one is no condition.
 * @param {{search?: string, newest?: string, offset?: number, limit?: number}} options
 * @returns {Promise<object[] & {total: number}>}
 */
export async function sys(table, where = {}, options = {}) {
  const conditions = Object.entries(where).filter(([, value]) => value).map(([name, value]) => [name, [value].flat()]);
  const { columns, rows, total } = await ask('read', { table, where: Object.fromEntries(conditions), ...options });
  const parse = (column, text) => text === null ? null : column.numeric ? Number(text) : /^bool/i.test(column.type) ? text === 'true' : text;
  return Object.assign(rows.map(row => Object.fromEntries(columns.map((column, i) => [column.name, parse(column, row[i])]))), { total });
}

/**
 * Runs a script, and yields the events of run.go as they come.
 * @param {{sql: string, session?: string, keep?: boolean, dialect?: string, limit?: number}} request
 */
export async function* run(request) {
  const reader = (await post('run', request)).body.pipeThrough(new TextDecoderStream()).getReader();
  const broken = { message: 'The connection broke before the run ended.', hint: 'Check whether its changes were committed before you repeat it.' };
  for (let rest = ''; ;) {
    const { value, done } = await reader.read().catch(() => ({ done: true }));
    if (done) throw asError(broken);
    const lines = value.split('\n');
    lines[0] = rest + lines[0];
    rest = lines.pop();
    for (const line of lines) {
      const event = JSON.parse(line);
      yield event;
      if (event.end) return;
    }
  }
}

/** @param {string} session */
export const cancel = session => post('cancel', { session });

/** Runs one statement of the postgres dialect, in a session of its own. @param {string} sql @returns {Promise<Result>} */
export async function execute(sql) {
  const result = { rows: [] };
  for await (const { rows, error, ...more } of run({ sql })) {
    if (error) throw asError(error);
    rows?.forEach(row => result.rows.push(row));
    Object.assign(result, more);
  }
  return result;
}

/** @param {string[]} parts */
export const quoteName = (...parts) => parts.map(part => `"${part.replaceAll('"', '""')}"`).join('.');

/** @param {string} text */
export const quoteText = text => `'${text.replaceAll("'", "''")}'`;

/** Lists a part of a folder, as WebHDFS describes files. */
export async function listFolder(path, after) {
  const { partialListing, remainingEntries } = (await ask('list', { path, after })).DirectoryListing;
  return { entries: partialListing.FileStatuses.FileStatus ?? [], remaining: remainingEntries };
}

/** @returns {Promise<ArrayBuffer>} */
export const readStart = async (path, length) => (await post('file', new URLSearchParams({ path, length }))).arrayBuffer();

/** Has the browser save a file, which may be larger than its memory. @param {string} path */
export function download(path) {
  const form = el('form', { method: 'post', action: 'api/file', hidden: true },
    Object.entries({ path, token: token() }).map(([name, value]) => el('input', { type: 'hidden', name, value })));
  document.body.append(form);
  form.submit();
  form.remove();
}
