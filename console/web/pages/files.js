// The file browser.
import { download, listFolder, readStart } from '../lib/api.js';
import { el, fill, href, withQuery } from '../lib/dom.js';
import { bytes, count, time } from '../lib/format.js';
import { button, card, code, crumb, empty, facts, heading, link, pageSize, problem, table } from '../lib/widgets.js';

const previewBytes = 64 * 1024;

/** @param {{type: string, permission: string}} entry */
function mode({ type, permission }) {
  const bits = parseInt(permission, 8), letters = [...'rwxrwxrwx'].map((letter, i) => bits & 256 >> i ? letter : '-');
  if (bits & 512) letters[8] = bits & 1 ? 't' : 'T';
  return (type === 'FILE' ? '-' : 'd') + letters.join('');
}

async function fileView(name, file) {
  const start = new Uint8Array(await readStart(name, previewBytes));
  const preview = start.includes(0) ? empty('This is not text', 'Download it, or query the table that it belongs to.')
    : start.length ? code(new TextDecoder().decode(start, { stream: true })) : empty('The file is empty');
  return [
    card('', facts({ Size: bytes(file.length), Replicas: file.replication, Owner: file.owner, Group: file.group, Mode: mode(file), Changed: time(file.modificationTime) })),
    card(file.length > previewBytes ? `The first ${bytes(previewBytes)}` : 'Contents', preview),
  ];
}

const folderView = (path, entries, remaining) => card('', table(entries, {
  'Name*': e => link(href('files', ...path, e.pathSuffix), e.type === 'FILE' ? e.pathSuffix : el('strong', {}, `${e.pathSuffix}/`)),
  'Size#': e => e.type === 'FILE' && bytes(e.length),
  'Replicas#': e => e.type === 'FILE' && e.replication,
  Owner: e => e.owner,
  Mode: e => el('code', {}, mode(e)),
  Changed: e => time(e.modificationTime),
}, empty('This folder is empty', 'Put files here with ', el('code', {}, 'skep dfs -put'), '.')),
remaining > 0 && el('div', { class: 'pager' }, link(withQuery(href('files', ...path), { after: entries.at(-1).pathSuffix }), `${count(remaining)} more`)));

/** @param {import('../main.js').Visit} visit */
export async function show({ root, path, query }) {
  const name = '/' + path.join('/'), steps = ['Files', ...path];
  const title = [steps.slice(0, -1).map((step, i) => crumb(href('files', ...path.slice(0, i)), step)), steps.at(-1)];
  try {
    const listing = await listFolder(name, query.get('after') ?? ''), [first] = listing.entries;
    // WebHDFS lists a file as one entry without a name.
    if (first?.pathSuffix === '') fill(root, heading(title, button('Download', () => download(name), { class: 'primary' })), await fileView(name, first));
    else fill(root, heading(title), folderView(path, listing.entries.slice(0, pageSize), listing.remaining + listing.entries.length - pageSize));
  } catch (error) {
    fill(root, heading(title), problem(error));
  }
}
