// Starts the console: the login, the frame round the pages, and the way from an address to its page.
import { currentUser, logIn, logOut, whenLoggedOut } from './lib/api.js';
import { el, href } from './lib/dom.js';
import { button, field, problem } from './lib/widgets.js';

/**
 * @typedef {object} Visit One stay on a page.
 * @property {HTMLElement} root
 * @property {string[]} path The parts of the address after the page's name.
 * @property {URLSearchParams} query
 * @property {import('./lib/api.js').User} user
 * @property {AbortSignal} signal Fires when the user leaves.
 */

const sections = { query: 'Query', tables: 'Tables', jobs: 'Jobs', schedules: 'Schedules', cluster: 'Cluster', files: 'Files' };
const detailPages = { tables: 'table', jobs: 'job', schedules: 'schedule' };
let leaving = new AbortController();

function setTheme(theme) {
  document.documentElement.dataset.theme = theme;
  dispatchEvent(new Event('themechange'));
}

function switchTheme() {
  const theme = document.documentElement.dataset.theme === 'dark' ? 'light' : 'dark';
  localStorage.setItem('skep.theme', theme);
  setTheme(theme);
}

function showLogin() {
  const name = el('input', { name: 'user', autocomplete: 'username', autocapitalize: 'none', required: true });
  const password = el('input', { name: 'password', type: 'password', autocomplete: 'current-password', required: true });
  const refusal = el('div');
  async function onsubmit(event) {
    event.preventDefault();
    try {
      showFrame(await logIn(name.value.trim(), password.value));
    } catch (error) {
      refusal.replaceChildren(problem(error));
      password.select();
    }
  }
  document.body.replaceChildren(el('form', { class: 'login card', onsubmit },
    el('h1', { class: 'brand' }, el('img', { src: 'icon.svg', alt: '' }), 'Skep'),
    field('User', name), field('Password', password), refusal, el('button', { class: 'primary' }, 'Log in'),
    el('p', { class: 'muted' }, 'Use your SQL login. On a new server the user is ', el('code', {}, 'skep'),
      ', and the password is in the file ', el('code', {}, 'password'), ' of the data folder.')));
  name.focus();
}

/** @param {import('./lib/api.js').User} user */
function showFrame(user) {
  const links = Object.entries(sections).map(([name, title]) => el('a', { href: href(name), 'data-section': name }, title));
  document.body.replaceChildren(
    el('header', {},
      el('a', { class: 'brand', href: href('query') }, el('img', { src: 'icon.svg', alt: '' }), 'Skep'),
      el('nav', { 'aria-label': 'Pages' }, links), el('span', { class: 'who' }, user.name),
      button('◐', switchTheme, { class: 'quiet', title: 'Light or dark', 'aria-label': 'Switch between light and dark' }),
      button('Log out', logOut, { class: 'quiet' })),
    el('main'));
  onhashchange = () => showPage(user, links);
  showPage(user, links);
}

async function showPage(user, links) {
  leaving.abort();
  const { signal } = leaving = new AbortController();
  const [address, query] = location.hash.slice(2).split('?');
  const [first, ...parts] = address.split('/');
  const section = Object.hasOwn(sections, first) ? first : 'query';
  const page = parts.length && detailPages[section] || section;
  const root = el('main', { class: `${page}-page`, 'aria-busy': 'true' });
  document.querySelector('main').replaceWith(root);
  links.forEach(link => link.ariaCurrent = link.dataset.section === section ? 'page' : null);
  try {
    const path = parts.map(decodeURIComponent);
    document.title = [path.at(-1), sections[section], 'Skep'].filter(Boolean).join(' · ');
    const { show } = await import(`./pages/${page}.js`);
    signal.throwIfAborted();
    await show({ root, path, query: new URLSearchParams(query), user, signal });
  } catch (error) {
    root.replaceChildren(problem(error));
  }
  root.ariaBusy = 'false';
}

const prefersDark = matchMedia('(prefers-color-scheme: dark)');
prefersDark.onchange = () => setTheme(localStorage.getItem('skep.theme') ?? (prefersDark.matches ? 'dark' : 'light'));
prefersDark.onchange();
// A reload leaves nothing of one user's results for the next.
whenLoggedOut(() => location.reload());
currentUser().then(user => user ? showFrame(user) : showLogin(), error => document.body.replaceChildren(problem(error)));
