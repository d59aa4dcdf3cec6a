// A grid of results that has elements only for the rows in view.
import { el, fill } from './dom.js';
import { code, dialog } from './widgets.js';

const rowHeight = 28, letterWidth = 7.6, sampledRows = 200, shownLetters = 200;
// Browsers cut off an element that is much taller than this.
const maxHeight = 8e6;

/** @param {import('./api.js').Result} result Its rows may grow; call update when they have. */
export function grid({ columns, rows }) {
  const head = el('div', { class: 'row head', role: 'row' }, el('div', { role: 'columnheader', 'aria-label': 'Row' }),
    columns.map(column => el('div', { class: column.numeric && 'number', role: 'columnheader', title: `${column.name} ${column.type}` },
      column.name, el('small', {}, column.type.toLowerCase()))));
  const body = el('div');
  const frame = el('div', { class: 'frame' }, head, body);
  const space = el('div', { class: 'space' }, frame);
  const node = el('div', { class: 'grid', role: 'table', tabindex: 0, 'aria-label': 'Result', onscroll: drawRows }, space);

  function cell(value, i) {
    if (value === null) return el('div', { class: columns[i].numeric ? 'null number' : 'null', role: 'cell' }, 'NULL');
    return el('div', { class: columns[i].numeric && 'number', role: 'cell', ondblclick: () => dialog(columns[i].name, code(value)) }, value.slice(0, shownLetters));
  }

  function drawRows() {
    const fitting = Math.max(1, Math.floor((node.clientHeight - head.offsetHeight) / rowHeight));
    const range = node.scrollHeight - node.clientHeight;
    const first = range > 0 ? Math.round(Math.max(0, rows.length - fitting) * Math.min(1, node.scrollTop / range)) : 0;
    frame.style.height = `${Math.min(node.clientHeight, space.offsetHeight)}px`;
    fill(body, rows.slice(first, first + fitting + 1).map((row, i) =>
      el('div', { class: 'row', role: 'row', 'aria-rowindex': first + i + 2 }, el('div', { role: 'rowheader' }, first + i + 1), row.map(cell))));
  }

  function update() {
    const sample = [...rows.slice(0, sampledRows), ...rows.slice(-sampledRows)];
    const widest = columns.length === 1 ? shownLetters : 48;
    const letters = columns.map((column, i) => Math.min(widest, Math.max(6, column.name.length, column.type.length * 0.85, ...sample.map(row => row[i]?.length ?? 4))));
    const widths = [String(rows.length).length, ...letters].map(n => Math.ceil(n * letterWidth) + 26);
    node.style.setProperty('--columns', widths.map(width => `${width}px`).join(' '));
    node.ariaRowCount = rows.length + 1;
    space.style.width = `${widths.reduce((a, b) => a + b)}px`;
    space.style.height = `${Math.min(maxHeight, 46 + rows.length * rowHeight)}px`;
    drawRows();
  }

  new ResizeObserver(update).observe(node);
  return { node, update };
}
