import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { readDocument } from '../../src/notebooks/document/document.ts';
import { OutputAreas } from '../../src/notebooks/document/output-area.ts';
import { pageOf } from '../../src/notebooks/document/page.ts';
import { editFile } from '../../src/notebooks/document/rewrite.ts';

const SEEDED = { seed: 20261230, numRuns: 150 };
const read = (text, name = 'a.ipynb', givenIds = []) => readDocument(Buffer.from(text), { name, givenIds });

/** An `id` or `after` that is a number stands for the cell at that index. */
function edit(text, edits, name = 'a.ipynb') {
  const { cells } = read(text, name);
  const idOf = (given) => (typeof given === 'number' ? cells[given].id : given);
  const result = editFile(Buffer.from(text), {
    name,
    edits: edits.map((each) => ({ ...each, id: idOf(each.id), after: idOf(each.after) })),
    givenIds: [],
    seen: [],
    observed: new Map(),
    kernelspec: {},
  });
  return { ...result, ...result.consequences, text: Buffer.from(result.bytes ?? text).toString() };
}

const linesOf = (text) => text.match(/[^\n]*\n|[^\n]+/g) ?? [];
const code = (source, outputs = []) => ({
  cell_type: 'code',
  execution_count: outputs.length > 0 ? 3 : null,
  metadata: {},
  outputs,
  source: linesOf(source),
});
const markdown = (source) => ({ cell_type: 'markdown', metadata: {}, source: linesOf(source) });
const notebook = (cells) => ({ cells, metadata: { a: [1, {}] }, nbformat: 4, nbformat_minor: 2 });
const PRINTED = [{ name: 'stdout', output_type: 'stream', text: ['1\n'] }];

describe('an edit of an .ipynb', () => {
  const escaped = (json) =>
    json.replace(/[^\0-\x7f]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
  const layouts = [
    (value) => `${JSON.stringify(value, null, 1)}\n`,
    (value) => JSON.stringify(value, null, 2).replaceAll('\n', '\r\n'),
    (value) => `\ufeff${JSON.stringify(value, null, '\t')}\n\n`,
    (value) => JSON.stringify(value),
    (value) => escaped(JSON.stringify({ ...value, metadata: { name: 'é' } }, null, 4)),
  ];
  const source = fc
    .array(fc.constantFrom('a = 1', '\n', '"', '\\', 'é😀', ' ', '{', '\t'), { maxLength: 5 })
    .map((parts) => parts.join(''));
  const cell = fc.oneof(
    source.map(markdown),
    source.map((text) => code(text, PRINTED)),
  );
  const step = fc.record({
    action: fc.constantFrom('replace', 'insert', 'delete', 'move'),
    type: fc.constantFrom('code', 'markdown'),
    at: fc.nat(),
    to: fc.nat(),
    source,
  });

  it('gives the bytes that the program which laid the file out would', () => {
    const agrees = (layout, cells, { action, type, at, to, source: text }) => {
      const [index, after] = [at % cells.length, to % cells.length];
      fc.pre(action !== 'move' || index !== after);
      const made = type === 'code' ? code(text) : markdown(text);
      const isSame = made.cell_type === cells[index].cell_type && text === cells[index].source.join('');
      const [given, expected] = {
        replace: [{ id: index, type, source: text }, cells.with(index, isSame ? cells[index] : made)],
        insert: [{ after, type, source: text }, cells.toSpliced(after + 1, 0, made)],
        delete: [{ id: index }, cells.toSpliced(index, 1)],
        move: [
          { id: index, after },
          cells.flatMap((each, place) =>
            place === index ? [] : place === after ? [each, cells[index]] : [each],
          ),
        ],
      }[action];
      expect(edit(layout(notebook(cells)), [{ action, ...given }]).text).toBe(layout(notebook(expected)));
    };
    fc.assert(
      fc.property(fc.constantFrom(...layouts), fc.array(cell, { minLength: 1, maxLength: 4 }), step, agrees),
      SEEDED,
    );
  });

  it('keeps what parsing and writing out again would change', () => {
    const text = String.raw`{"nbformat":4, "cells" :[
 {"source": ["a \u003c 1\n", "b\/c"],"cell_type":"markdown", "metadata": {"n": 1.0, "big": 12345678901234567890, "2": 0, "1": 0}} ,

 {"cell_type":"code","source":"x = 1\r\ny = 2","metadata":{"e":1e3},"outputs":[],"execution_count":null}], "x": -0.0}`;
    const edits = [
      { action: 'replace', id: 0, source: 'a < 1\nnew' },
      { action: 'replace', id: 1, source: 'x = 1\ny = 3' },
    ];
    expect(edit(text, edits).text).toBe(text.replace('b\\/c', 'new').replace('y = 2', 'y = 3'));
  });

  it.each(['utf16le', 'utf16be'])('keeps the encoding %s', (encoding) => {
    const bytesOf = (source) => {
      const bytes = Buffer.from(`\ufeff${JSON.stringify(notebook([code(source)]))}`, 'utf16le');
      return encoding === 'utf16be' ? bytes.swap16() : bytes;
    };
    expect(edit(bytesOf('1'), [{ action: 'replace', id: 0, source: '"é"' }]).bytes).toEqual(bytesOf('"é"'));
  });

  it('puts cells that follow the same one in the order of their edits', () => {
    const edits = ['a', 'b'].flatMap((text) => [
      { action: 'insert', after: 0, source: text },
      { action: 'insert', after: 'start', source: text.toUpperCase() },
    ]);
    const { text } = edit(JSON.stringify(notebook([code('1'), code('2')])), edits);
    expect(read(text).cells.map(({ source }) => source)).toEqual(['A', 'B', '1', 'a', 'b', '2']);
  });

  it('keeps the ids of cells that have none or share one, through edits', () => {
    const cells = [code('same'), code('same'), { ...code('x'), id: 'twin' }, { ...code('y'), id: 'twin' }];
    const before = JSON.stringify(notebook(cells));
    const ids = read(before).cells.map(({ id }) => id);
    expect(new Set(ids).size).toBe(4);
    const { text, givenIds } = edit(before, [
      { action: 'delete', id: 0 },
      { action: 'replace', id: 1, source: 'other' },
      { action: 'move', id: 3, after: 'start' },
    ]);
    expect(read(text, 'a.ipynb', givenIds).cells.map(({ id }) => id)).toEqual([ids[3], ids[1], ids[2]]);
  });
});

describe('an edit of a script', () => {
  const insert = (more) => ({ action: 'insert', source: 'new', ...more });
  const replace = (id, source, type) => ({ action: 'replace', id, source, type });
  it.each([
    ['', insert(), '# %%\nnew\n'],
    ['a\n', insert(), 'a\n\n# %%\nnew\n'],
    ['a\n', replace(0, '# only a comment'), '# only a comment\n'],
    ['# Licence\n\n# %%% Part\na\n', replace(1, 'b'), '# Licence\n\n# %%% Part\nb\n'],
    [
      '# %%\na\n',
      insert({ type: 'markdown', source: 'In [1]: x' }),
      '# %%\na\n\n# %% [markdown]\n# In [1]: x\n',
    ],
    ['# %%\na\n', replace(0, '```python\n%time b\n```'), '# %%\n%time b\n'],
    [
      '#!/bin/python\n# coding: utf-8\na',
      insert({ after: 'start' }),
      '#!/bin/python\n# coding: utf-8\n# %%\nnew\n\n# %%\na',
    ],
    [
      '# ---\n# jupyter:\n# ---\n\n# %%\na\n',
      insert({ after: 'start' }),
      '# ---\n# jupyter:\n# ---\n\n# %%\nnew\n\n# %%\na\n',
    ],
    [
      '#%% One\r\na\r\n\r\n\r\n#%% Two\r\nb',
      insert({ type: 'markdown', source: '# T\n\nx' }),
      '#%% One\r\na\r\n\r\n\r\n#%% Two\r\nb\r\n\r\n\r\n#%% [markdown]\r\n# # T\r\n#\r\n# x',
    ],
    ['# %% T tags=["a"]\n\na\r\nb\n', replace(0, 'a\nc'), '# %% T tags=["a"]\n\na\r\nc\n'],
    ['# %% T tags=["a"]\na\n', replace(0, 'text', 'markdown'), '# %% T [markdown] tags=["a"]\n# text\n'],
    ['# %% [md]\n# a\n', replace(0, 'a = 1', 'code'), '# %%\na = 1\n'],
    ['# %% [markdown]\n"""\nold\n"""\n', replace(0, 'new'), '# %% [markdown]\n"""\nnew\n"""\n'],
    ['# %% [markdown]\n#a\n# \n# b\n', replace(0, 'a\n\nc'), '# %% [markdown]\n#a\n# \n# c\n'],
    ['# %%\na\n\n# %%\nb\n', { action: 'delete', id: 1 }, '# %%\na\n'],
    ['a\n\n# In[1]:\nb\n', { action: 'move', id: 0 }, '# In[1]:\nb\n\n# %%\na\n'],
  ])('of %j by %j', (text, given, expected) => {
    expect(edit(text, [given], 'a.py').text).toBe(expected);
  });

  it('gives the same bytes when every cell is replaced by what was read', () => {
    const line = fc.constantFrom(
      '# %%',
      '#%% [markdown]',
      '# In[2]:',
      'a = 1',
      '  b',
      '# c',
      '#',
      '',
      ' ',
      '"""',
      '#!x',
      '# ---',
    );
    const lines = fc.array(fc.tuple(line, fc.constantFrom('\n', '\r\n', '\r', '')));
    const isSame = (parts) => {
      const text = parts.flat().join('');
      const edits = read(text, 'a.py').cells.map(({ source }, id) => replace(id, source));
      expect(edit(text, edits, 'a.py').text).toBe(text);
    };
    fc.assert(fc.property(lines, isSame), { ...SEEDED, numRuns: 1000 });
  });

  it.each(['a\n# %%\nb', 'text = """'])('refuses %j, which would not read back as one cell', (source) => {
    expect(() => edit('# %%\na\n# %%\nb\n', [replace(0, source)], 'a.py')).toThrow(/would not read back/);
  });

  it('writes in the encoding that it names, or not at all', () => {
    const latin = (text) => Buffer.from(`# coding: latin-1\n${text}\n`, 'latin1');
    expect(edit(latin('"é"'), [replace(0, '"ü"')], 'a.py').bytes).toEqual(latin('"ü"'));
    expect(() => edit(latin('"é"'), [replace(0, '"😀"')], 'a.py')).toThrow(/encoding that it names/);
  });
});

describe('the cells that depend on an edit', () => {
  // The cell with `>` is edited, and those with `*` depend on it.
  it.each([
    ['>a = 1', '*b = a + 1', 'c = 5', '*print(f"{b!r}")', 'print(c, "a")'],
    ['>a = 1', 'a = 2', 'a'],
    ['>a = 1', 'if c: a = 2', '*a'],
    ['>a = 1', 'x.a; f(a=2); [a for a in b]; lambda a: a', 'def f(a): return a', 'f(1)'],
    ['def f(): return g()', 'def g(): return a', '>a = 1', '*f()', 'len([])'],
    ['class C:\n  def m(self): return a', 'c = C()', '>a = 1', '*c.m()'],
    ['>def f(): pass', '*y = f()', '*y'],
    ['df = load()', '>df["x"] = 1', '*df.head()'],
    ['df = load()', '>df.head()', 'df.tail()'],
    ['df = load()', '>df.dropna(inplace=True)', '*df'],
    ['m = Model()', '>m.fit(x)', '*m.predict(x)', 'x'],
    ['import matplotlib.pyplot as plt', '>plt.plot(x)\nplt.show()', 'plt.plot(y)'],
    ['import numpy as np', '>np.random.seed(1)', '*np.random.rand()', 'np.ones(1)'],
    ['def clean(d): d["x"] = 0', '>clean(df)', '*df'],
    ['def bump():\n  global n\n  n += 1', '>bump()', '*n'],
    ['>import a.b, c as d\nfrom e import (f, g as h)', '*a', '*d', '*h', 'c; g; e; b'],
    ['known = 1', '>from m import *', '*anything', 'known'],
    ['>%%time\nfiles = !ls', '*%time n = len(files)', '*!echo {n}', '!echo n', '%%bash\necho files'],
    ['>df.to_csv("out/a.csv")', '*read("out/a.csv")', 'read("b.csv")'],
    ['>for i, (j, k) in pairs: pass', '*k', 'with open(p) as i: i.read()'],
    ['>total = 0', '*total += 1', '*del total'],
    ['>x = 1\ny = (', '*x'],
    ['>df.info()\ndf.plot()\nm.predict(x)', 'df', 'm'],
    ['>th = 1', '*df.query("a > @th")'],
    ['>for d in [train, test]: d["a"] = 1', '*test'],
    ['d = df', '>d["a"] = 1', '*df'],
    ['fig, ax = plt.subplots()', '>df.plot(ax=ax)', '*fig', 'df'],
    ['>df.to_csv(P)', '*pd.read_csv(P)', 'print(P)'],
    ['>a = rng.normal()', '*b = rng.normal()'],
    ['>%%writefile util.py\nx = 1', '*import util', '*util.x', 'import os'],
    ['>%%sql out\nselect 1', '*out.head()'],
    ['>%run setup.py', '*made', 'print(len([]))'],
  ])('%j %j %j', (...marked) => {
    const sources = marked.map((text) => text.replace(/^[>*]/, ''));
    const id = marked.findIndex((text) => text.startsWith('>'));
    const text = JSON.stringify(notebook(sources.map((each) => code(each))));
    const { dependents } = edit(text, [{ action: 'replace', id, source: `${sources[id]}\n# mended` }]);
    expect(dependents.map(({ cell }) => marked[cell - 1])).toEqual(
      marked.filter((each) => each.startsWith('*')),
    );
  });

  it.each([
    [{ action: 'delete', id: 0 }],
    [{ action: 'move', id: 0 }],
    [{ action: 'replace', id: 0, source: 'renamed = 1' }],
    [{ action: 'replace', id: 0, type: 'markdown' }],
    [{ action: 'insert', after: 0, source: 'a = 2' }],
  ])('are found after %j', (given) => {
    const text = JSON.stringify(notebook([code('a = 1'), code('b = 2'), code('print(a)')]));
    expect(edit(text, [given]).dependents).toMatchObject([{ id: read(text).cells[2].id, reads: ['a'] }]);
  });
});

it.each([
  [['a = 1', '>b = a', 'c = 2', 'b'], [2, 4], true],
  [['>p = 1', 'skip: print(p)', 'p'], [1, 3], true],
  [['price = 100', '>price = price * 2', 'price'], [2, 3], false],
  [['a = 1', '>b = a', 'a = 2'], [2], false],
])('knows which of %j to run after an edit, and whether they can run alone', (marked, due, canRunAlone) => {
  const cells = marked.map((text) => ({
    ...code(text.replace(/^(>|skip: )/, '')),
    metadata: { tags: text.startsWith('skip') ? ['skip-execution'] : [] },
  }));
  const id = marked.findIndex((text) => text.startsWith('>'));
  const edited = edit(JSON.stringify(notebook(cells)), [
    { action: 'replace', id, source: `${marked[id].slice(1)} + 1` },
  ]);
  expect(edited).toMatchObject({ due, canRunAlone });
});

it("reads and writes magics as jupytext does, in a script that has jupytext's header", () => {
  const header = '# ---\n# jupyter:\n#   jupytext: {}\n# ---\n\n';
  const cells = [
    [
      '%%time\nif x:\n    !ls \\\n  -l\nfiles = !ls\n# %off\n"""\n%kept\n"""',
      '# %%\n# %%time\nif x:\n    # !ls \\\n#   -l\n# files = !ls\n# # %off\n"""\n%kept\n"""\n',
    ],
    ['%%bash -e\necho 1\n\necho 2', '# %% magic_args="-e" language="bash"\n# echo 1\n#\n# echo 2\n'],
  ];
  const script = header + cells.map(([, text]) => text).join('\n');
  expect(read(script, 'a.py').cells).toMatchObject(cells.map(([source]) => ({ source, isCode: true })));
  expect(
    edit(
      header,
      cells.map(([source]) => ({ action: 'insert', source })),
      'a.py',
    ).text,
  ).toBe(script);
  expect(read('# %% Load data tags=["a"]\n# !important', 'a.py').cells).toMatchObject([
    { title: 'Load data', isCode: false },
  ]);
});

it('pages through every cell, and through a source longer than a page', () => {
  const sources = ['short', '😀'.repeat(3000), ...Array.from({ length: 40 }, (_, index) => `x = ${index}`)];
  const document = read(JSON.stringify(notebook(sources.map((source) => code(source, PRINTED)))));
  const found = sources.map(() => '');
  for (let offset = 0; offset !== undefined;) {
    const page = pageOf(document, { offset, room: 1000 });
    expect(JSON.stringify(page.cells).length).toBeLessThan(1050);
    for (const { cell, source } of page.cells) found[cell - 1] += source;
    offset = page.nextOffset;
  }
  expect(found).toEqual(sources);
});

it('acts on carriage returns and backspaces as JupyterLab does, and keeps colours', () => {
  const areas = new OutputAreas();
  for (const text of ['Downloading', '\rDone\n', 'ab\bc\r\n', '\x1b[31mred'])
    areas.add(1, { kind: 'stream', name: 'stdout', text });
  expect(areas.outputsOf(1)).toEqual([
    { output_type: 'stream', name: 'stdout', text: ['Doneloading\n', 'ac\n', '\x1b[31mred'] },
  ]);
});
