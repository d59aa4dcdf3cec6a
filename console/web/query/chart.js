// Line and bar charts of a result.
import { el, fill, loadScript } from '../lib/dom.js';
import { count } from '../lib/format.js';
import { empty, field, select } from '../lib/widgets.js';

/** @typedef {import('../lib/api.js').Result} Result */
/** @typedef {{kind: string, x: string, y: string, split: string}} Choice Columns are numbers as text. y may be 'all', and split 'none'. */

const colours = ['#e0960f', '#3b82c4', '#2f9e77', '#c8557f', '#8a6fd1', '#d9653b', '#3aa6b5', '#8a9a2e', '#8c8c8c', '#a8744f'];
const maxRows = 10_000;
const isTime = column => /^(date|timestamp)/i.test(column.type);
let drawn;

/** @param {Result} result @returns {Choice} */
function guess({ columns, rows }) {
  const x = Math.max(0, columns.findIndex(isTime));
  const repeats = new Set(rows.map(row => row[x])).size < rows.length;
  const split = repeats ? columns.findIndex((column, i) => i !== x && !column.numeric) : -1;
  const y = columns.findLastIndex((column, i) => column.numeric && i !== x);
  return { kind: isTime(columns[x]) || rows.length > 60 ? 'line' : 'bar', x: String(x), y: String(y < 0 ? x : y), split: split < 0 ? 'none' : String(split) };
}

/** Rows with the same label and series are added up. @param {Result} result @param {Choice} choice */
function arrange({ columns, rows }, { x, y, split }) {
  const measures = y === 'all' ? [...columns.keys()].filter(i => columns[i].numeric && i !== Number(x)) : [Number(y)];
  const labels = new Set(), series = new Map();
  let added = false;
  for (const row of rows) {
    const label = row[x] ?? 'NULL';
    labels.add(label);
    for (const i of measures.filter(i => row[i] !== null)) {
      const name = [split !== 'none' && (row[split] ?? 'NULL'), (split === 'none' || measures.length > 1) && columns[i].name].filter(part => part !== false).join(' · ');
      const points = series.get(name) ?? series.set(name, new Map()).get(name);
      added ||= points.has(label);
      points.set(label, (points.get(label) ?? 0) + Number(row[i]));
    }
  }
  return { labels: isTime(columns[x]) ? [...labels].sort() : [...labels], series: [...series], added };
}

function paint(canvas, kind, labels, series, xTitle) {
  const style = getComputedStyle(document.documentElement), color = style.getPropertyValue('--muted');
  const datasets = series.map(([label, points], i) => ({
    label, data: labels.map(at => points.get(at) ?? null), borderColor: colours[i], backgroundColor: colours[i],
    borderWidth: kind === 'line' ? 2 : 0, pointRadius: labels.length > 60 ? 0 : 2.5, borderRadius: 3, maxBarThickness: 64,
  }));
  drawn?.destroy();
  Chart.defaults.font.family = style.fontFamily;
  drawn = new Chart(canvas, {
    type: kind, data: { labels, datasets },
    options: {
      animation: false, maintainAspectRatio: false, color, interaction: { mode: 'index', intersect: false },
      plugins: { legend: { align: 'end', labels: { boxWidth: 10, boxHeight: 10 } } },
      scales: {
        x: { title: { display: true, text: xTitle, color }, ticks: { color, maxRotation: kind === 'bar' ? 45 : 0, autoSkipPadding: 16 }, grid: { display: false } },
        y: { ticks: { color }, grid: { color: style.getPropertyValue('--line') }, border: { display: false } },
      },
    },
  });
}

/** Fills a node that is in the page. The result keeps the user's choices. @param {HTMLElement} node @param {Result & {choice?: Choice}} result */
export async function showChart(node, result) {
  const { columns } = result, rows = result.rows.slice(0, maxRows);
  if (!rows.length || !columns.some(column => column.numeric)) {
    fill(node, empty('Nothing to chart', 'A chart needs rows with a numeric column, such as a count or a sum.'));
    return;
  }
  const choice = result.choice ??= guess({ columns, rows });
  const named = wanted => Object.fromEntries([...columns.entries()].filter(([, column]) => wanted(column)).map(([i, column]) => [i, column.name]));
  const picker = (label, key, choices) => field(label, select(label, choices, choice[key], value => { choice[key] = value; draw(); }));
  const canvas = el('canvas', { role: 'img', 'aria-label': 'A chart of the result' }), note = el('span', { class: 'muted' });
  function draw() {
    const { labels, series, added } = arrange({ columns, rows }, choice);
    note.textContent = [
      result.rows.length > maxRows && `Only the first ${count(maxRows)} rows are drawn.`,
      series.length > colours.length && `Only ${colours.length} of ${count(series.length)} series are drawn.`,
      added && 'Rows with the same X are added up.',
    ].filter(Boolean).join(' ');
    paint(canvas, choice.kind, labels, series.slice(0, colours.length), columns[choice.x].name);
  }
  fill(node, el('div', { class: 'chart-choices' },
    picker('Kind', 'kind', { bar: 'Bar', line: 'Line' }), picker('X', 'x', named(() => true)),
    picker('Y', 'y', { ...named(column => column.numeric), all: 'every number' }), picker('Series by', 'split', { ...named(() => true), none: 'nothing' }), note),
  el('div', { class: 'chart' }, canvas));
  await loadScript('vendor/chart.js/chart.umd.min.js');
  if (canvas.isConnected) draw();
}
