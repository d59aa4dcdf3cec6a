// What the drawings of sys.lineage share.

/** Leaves out a schedule's reads of what it writes, such as checks of its output, which would draw as loops. @param {object[]} lineage */
export function withoutRereads(lineage) {
  const keyOf = row => JSON.stringify([row.kind, row.name, row.table_schema, row.table_name]);
  const written = new Set(lineage.filter(row => row.access === 'writes').map(keyOf));
  return lineage.filter(row => row.access === 'writes' || !written.has(keyOf(row)));
}
