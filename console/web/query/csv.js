// Writes a result as CSV that a spreadsheet opens as it is.
import { el } from '../lib/dom.js';

const plainNumber = /^-?\d+(\.\d+)?(e[-+]?\d+)?$/i;
// A spreadsheet that expects another separator splits inside quotes, so a formula may also start after one of those.
const formulaStart = /(?<=^|[;\t\r\n])(?=(?:[^\S\t\r\n]|")*[=+\-@＝＋－＠])/g;

/** NULL is nothing, and empty text is "". @param {?string} value */
function cell(value) {
  if (value === null) return '';
  if (plainNumber.test(value)) return value;
  const text = value.replace(formulaStart, "'");
  return /^$|[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/** The mark at the start tells Excel that this is UTF-8. @param {import('../lib/api.js').Result} result */
export function toCSV({ columns, rows }) {
  const line = values => values.map(cell).join(',') + '\r\n';
  return new Blob(['\ufeff', line(columns.map(column => column.name)), ...rows.map(line)], { type: 'text/csv' });
}

/** @param {import('../lib/api.js').Result} result */
export function saveCSV(result) {
  const address = URL.createObjectURL(toCSV(result));
  el('a', { href: address, download: result.truncated ? `first-${result.rows.length}-rows.csv` : 'result.csv' }).click();
  setTimeout(() => URL.revokeObjectURL(address), 60_000);
}
