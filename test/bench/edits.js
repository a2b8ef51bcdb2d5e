// The part of the benchmark that edits copies of the notebooks in a folder, and compares their bytes.
import fs from 'node:fs';
import path from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { row } from './measure.js';

/** Undefined for a file that is refused. */
async function cellsIn(server, file) {
  const cells = [];
  for (let offset = 0; offset !== undefined;) {
    const page = await server.call('read_notebook', { path: file, offset });
    if (page.error) return undefined;
    for (const cell of page.cells) {
      if (cell.part > 1) cells.at(-1).source += cell.source;
      else cells.push(cell);
    }
    offset = page.next_offset;
  }
  return cells.filter(({ type }) => ['code', 'markdown', 'raw'].includes(type));
}

/** Returns notes. `NOTEBOOKS` names the folder. */
export async function editsOfNotebooks(server, cwd) {
  const { NOTEBOOKS: folder } = process.env;
  if (!folder) return ['The rows on edits are left out, since NOTEBOOKS names no folder of notebooks.'];
  const names = fs.readdirSync(folder, { recursive: true }).filter((name) => name.endsWith('.ipynb'));
  const [refused, rewritten, undone, strayed] = [[], [], [], []];
  for (const [index, name] of names.entries()) {
    const [file, before] = [
      path.join(cwd, `edited-${index}.ipynb`),
      fs.readFileSync(path.join(folder, name)),
    ];
    fs.writeFileSync(file, before);
    const edit = (edits) => server.call('edit_notebook', { path: file, edits }, /^(?!\[error)/);
    const isSame = () => fs.readFileSync(file).equals(before);
    const cells = await cellsIn(server, file);
    if (!cells) refused.push(name);
    else {
      const replaced = (each, end = '') =>
        each.map(({ id, source }) => ({ action: 'replace', id, source: source + end }));
      await edit(replaced(cells));
      if (!isSame()) rewritten.push(name);

      // Only cells with no outputs can be changed and changed back.
      const prose = cells.filter(({ type }) => type !== 'code');
      await edit([
        ...replaced(prose, '\nmore é'),
        { action: 'insert', id: 'added', after: 'start', source: 'x = 1' },
      ]);
      const [was, is] = [before, fs.readFileSync(file)].map((bytes) => JSON.parse(bytes));
      const others = (all) =>
        all.map((cell) => (['markdown', 'raw'].includes(cell.cell_type) ? { ...cell, source: '' } : cell));
      if (
        !isDeepStrictEqual({ ...was, cells: others(was.cells) }, { ...is, cells: others(is.cells.slice(1)) })
      )
        strayed.push(name);
      await edit([...replaced(prose), { action: 'delete', id: 'added' }]);
      if (!isSame()) undone.push(name);
    }
    fs.rmSync(file);
  }
  const read = names.length - refused.length;
  row('Other bytes after each cell is replaced by what was read', 'files', rewritten.length, 'all', read, 0);
  row(
    'Anything else changed by editing all prose and adding a cell',
    'files',
    strayed.length,
    'all',
    read,
    0,
  );
  row('Other bytes after those edits are taken back', 'files', undone.length, 'all', read);
  return Object.entries({ refused, rewritten, strayed, undone }).flatMap(([kind, each]) =>
    each.length > 0 ? `Notebooks ${kind}: ${each.join(', ')}` : [],
  );
}
