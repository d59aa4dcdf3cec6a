// The parts that pages are made of.
import { el, fill, refill } from './dom.js';
import { count } from './format.js';

/** @typedef {import('./dom.js').Child} Child */

const tones = {
  good: ['succeeded', 'ok', 'done', 'live', 'active', 'leader'],
  bad: ['failed', 'error', 'dead', 'lost', 'donewitherror', 'timedout'],
  busy: ['running', 'submitted', 'user_retry'],
  wait: ['waiting', 'ready', 'prep', 'silent', 'suspended', 'paused', 'decommissioning', 'prepsuspended', 'preppaused'],
  stopped: ['killed'],
};

/** The class that colours a state. @param {?string} state */
export const tone = state => Object.keys(tones).find(name => tones[name].includes(state?.toLowerCase())) ?? 'idle';

/** @param {?string} state */
export const badge = state => state ? el('span', { class: `badge ${tone(state)}` }, state.toLowerCase()) : '–';

export const link = (address, ...children) => el('a', { href: address }, children);

export const field = (label, input) => el('label', { class: 'field' }, el('span', {}, label), input);

export const empty = (title, ...advice) => el('div', { class: 'empty' }, el('strong', {}, title), el('p', {}, advice));

export const card = (title, ...children) => el('section', { class: 'card' }, title && el('h2', {}, title), children);

export const code = text => el('pre', { class: 'scroll', tabindex: 0, 'data-key': text.slice(0, 80) }, text);

/** @param {Child} title @param {Child[]} actions */
export const heading = (title, ...actions) => el('div', { class: 'heading' }, el('h1', {}, title), el('div', { class: 'actions' }, actions));

export const crumb = (address, title) => [link(address, title), el('span', { class: 'muted' }, '/')];

/** @param {import('./api.js').Failure} failure */
export const problem = ({ message, detail, hint }, ...more) =>
  el('div', { class: 'problem', role: 'alert' }, el('strong', {}, message), [detail, hint, ...more].filter(Boolean).map(text => el('p', {}, text)));

/** @param {Record<string, Child>} values Those that are null or false are left out. */
export const facts = values => el('dl', { class: 'facts' }, Object.entries(values).filter(([, value]) => value != null && value !== false)
  .map(([name, value]) => el('div', {}, el('dt', {}, name), el('dd', {}, value))));

export const meter = (part, whole) => el('progress', { value: part, max: whole || 1 });

/** A button whose action's failure is shown. @param {Child} label @param {() => unknown} act */
export function button(label, act, attributes = {}) {
  async function onclick() {
    try {
      await act();
    } catch (error) {
      dialog('That did not work', problem(error));
    }
  }
  return el('button', { type: 'button', onclick, ...attributes }, label);
}

/** @param {Record<string, string>} choices Labels by value. @param {(value: string) => void} change */
export function select(label, choices, value, change) {
  const node = el('select', { 'aria-label': label, onchange: () => change(node.value) },
    Object.entries(choices).map(([choice, text]) => el('option', { value: choice, selected: choice === value }, text)));
  return node;
}

/** @param {(text: string) => void} change */
export function searchBox(label, value, change) {
  let timer;
  const oninput = () => {
    clearTimeout(timer);
    timer = setTimeout(() => node.isConnected && change(node.value.trim()), 120);
  };
  const node = el('input', { type: 'search', placeholder: label, 'aria-label': label, value, oninput });
  return node;
}

/**
 * Opens a dialog. It closes when act succeeds, and shows the failure otherwise.
 * @param {string} title @param {Child} body @param {string} [verb] @param {() => Promise<unknown>} [act]
 */
export function dialog(title, body, verb, act) {
  const refusal = el('div');
  const confirm = verb && el('button', { class: 'primary' }, verb);
  async function onsubmit(event) {
    event.preventDefault();
    confirm.disabled = true;
    try {
      await act();
      node.close();
    } catch (error) {
      fill(refusal, problem(error));
    }
    confirm.disabled = false;
  }
  const node = el('dialog', { 'aria-label': title, onclose: () => node.remove() }, el('form', { onsubmit },
    el('h2', {}, title), body, refusal, el('div', { class: 'actions' }, button(verb ? 'Cancel' : 'Close', () => node.close()), confirm)));
  document.body.append(node);
  node.showModal();
}

/**
 * @template Row
 * @param {Row[]} rows
 * @param {Record<string, (row: Row) => Child>} columns By heading. One that ends in # is numeric, and in * takes the spare width.
 * @param {Child} [none] What stands in for no rows.
 */
export function table(rows, columns, none) {
  if (!rows.length && none) return none;
  const parts = Object.entries(columns).map(([name, cell]) => ({ title: name.replace(/[#*]$/, ''), class: { '#': 'number', '*': 'wide' }[name.at(-1)], cell }));
  return el('div', { class: 'scroll', 'data-key': Object.keys(columns).join() }, el('table', {},
    el('thead', {}, el('tr', {}, parts.map(part => el('th', { class: part.class, scope: 'col' }, part.title)))),
    el('tbody', {}, rows.map(row => el('tr', {}, parts.map(part => el('td', { class: part.class }, part.cell(row))))))));
}

export const pageSize = 50;

/** @param {(offset: number) => unknown} move */
export const pager = (offset, total, move) => (total > pageSize || offset > 0) && el('div', { class: 'pager' },
  el('span', { class: 'muted' }, `${count(Math.min(total, offset + 1))}–${count(Math.min(total, offset + pageSize))} of ${count(total)}`),
  button('Previous', () => move(Math.max(0, offset - pageSize)), { disabled: offset === 0 }),
  button('Next', () => move(offset + pageSize), { disabled: offset + pageSize >= total }));

/**
 * Keeps a node filled with what draw makes of what load finds. It loads again when asked, and after each pause while the
 * tab is in view.
 * @template Data
 * @param {HTMLElement} node @param {AbortSignal} signal
 * @param {() => Promise<Data>} load @param {(data: Data) => Child} draw
 * @param {(data: Data) => number} pause Milliseconds, or 0 for never. While it is under a second the node is always redrawn.
 * @returns {() => Promise<void>} Loads now.
 */
export function live(node, signal, load, draw, pause = () => 0) {
  let timer, shown, latest = 0;
  const later = wait => timer = wait && setTimeout(() => document.hidden ? later(wait) : refresh(true), wait);
  async function refresh(unasked) {
    clearTimeout(timer);
    if (signal.aborted) return;
    const turn = ++latest;
    try {
      const data = await load();
      if (turn !== latest) return;
      const state = JSON.stringify(data), wait = pause(data);
      // Drawing anew would swallow a click that has begun, or drop the text that is being copied.
      if (unasked && (node.matches(':active') || !getSelection().isCollapsed && node.contains(getSelection().anchorNode))) {
        later(wait || 1000);
        return;
      }
      if (!unasked || state !== shown || wait < 1000) refill(node, draw(data));
      shown = state;
      later(wait);
    } catch (error) {
      if (turn !== latest) return;
      fill(node, problem(error));
      shown = null;
      later(5000);
    }
  }
  return () => refresh(false);
}

/**
 * A row of tabs, which the arrow keys move between.
 * @param {string[]} names @param {string} chosen @param {(name: string) => void} choose
 */
export function tabs(names, chosen, choose) {
  const mark = name => buttons.forEach((tab, i) => Object.assign(tab, { ariaSelected: String(names[i] === name), tabIndex: names[i] === name ? 0 : -1 }));
  const buttons = names.map((name, i) => button(name, () => { mark(name); return choose(name); }, {
    role: 'tab',
    onkeydown(event) {
      const next = buttons[i + { ArrowLeft: -1, ArrowRight: 1 }[event.key]];
      next?.focus();
      next?.click();
    },
  }));
  mark(chosen);
  return el('div', { class: 'tabs', role: 'tablist' }, buttons);
}
