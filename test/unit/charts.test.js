import { describe, expect, it } from 'vitest';
import { describeHtml } from '../../src/render/charts/describe.js';
import { chartsIn } from '../../src/render/charts/embedded.js';
import { drawableFigure } from '../../src/render/charts/plotly-figure.js';
import { vegaSummary } from '../../src/render/charts/vega-summary.js';
import { viewsOf } from '../../src/render/charts/vega-views.js';

describe('the columns of a Vega-Lite spec', () => {
  const data = { values: [{ a: 1, 'b.c': 2 }, { nested: { x: 1 } }] };
  const on = (field, ...transform) => ({ data, transform, mark: 'point', encoding: { x: { field } } });
  const sum = { aggregate: [{ op: 'sum', field: 'a', as: 'total' }] };

  it.each([
    ['one that only a later row has', on('nested.x'), []],
    ['an escaped dot', on('b\\.c'), []],
    ['a dot that is not escaped', on('b.c'), ['b.c']],
    ['a calculated one', on('d', { calculate: 'datum.a + datum["b.c"]', as: 'd' }), []],
    ['one in an expression', on('a', { filter: 'datum.z > 1' }), ['z']],
    ['one in a predicate', on('a', { filter: { not: { field: 'z', equal: 1 } } }), ['z']],
    ['the default names of a fold', on('value', { fold: ['a'] }), []],
    ['the end of a bin', on('bins_end', { bin: true, field: 'a', as: 'bins' }), []],
    ["the empty field of Altair's rank()", on('r', { window: [{ op: 'rank', field: '', as: 'r' }] }), []],
    ['an aggregate', on('total', sum), []],
    ['one that an aggregate drops', on('a', sum), ['a']],
    ['those of a pivot, which are not known', on('z', { pivot: 'a', value: 'a' }), []],
    ['those of a URL, which are not known', { ...on('z'), data: { url: 'a.csv' } }, []],
    ['a repeated one', { repeat: { row: ['a', 'z'] }, spec: on({ repeat: 'row' }) }, ['z']],
    ['a facet', { data, facet: { row: { field: 'z' } }, spec: { mark: 'bar' } }, ['z']],
    ['a layer with data of its own', { data, layer: [{ ...on('a'), data: { values: [{ z: 1 }] } }] }, ['a']],
    ['named data', { ...on('z'), data: { name: 'n' }, datasets: { n: [{ a: 1 }] } }, ['z']],
  ])('checks %s', (_, spec, names) => {
    expect(viewsOf(spec).missing.map(({ name }) => name)).toEqual(names);
  });

  it('says how to mend a name with a dot', () => {
    expect(vegaSummary(on('b.c'))).toContain('put a backslash');
  });

  it('gives no range for values that a transform may change', () => {
    expect(vegaSummary(on('a', { filter: 'datum.a > 5' }))).toMatch(/before transforms: x = a$/);
  });
});

describe('a chart in HTML', () => {
  const embed = (json) =>
    `<script>(function(spec){vegaEmbed(div, spec)})(${json}, {"mode": "vega-lite"});</script>`;

  it('is read past brackets and quotes in its text, and NaN', () => {
    expect(chartsIn(embed('{"mark": "}\\" NaN\\\\", "n": [NaN, -Infinity]}'))).toEqual([
      { library: 'vega', spec: { mark: '}" NaN\\', n: [null, null] } },
    ]);
  });

  it('is not read from code or from what is cut off', () => {
    expect(chartsIn(embed('{"mark": run()}') + embed('{"mark": ['))).toEqual([]);
  });

  it('keeps the text around it, and says that there are more', () => {
    const { text } = describeHtml(`<p>Before</p>${embed('{"mark": "bar"}').repeat(2)}`);
    expect(text).toMatch(/^Before\nVega-Lite chart\n- bar\n.*first of 2 charts/);
  });

  it('gets a page of its own if its data would end the script', () => {
    const { page } = describeHtml(embed('{"mark": "bar", "title": "</script>"}'));
    expect(JSON.parse(/json">(.*?)<\/script>/.exec(page)[1]).title).toBe('</script>');
  });
});

describe('a Plotly figure with too much to draw', () => {
  const range = (length) => Array.from({ length }, (_, index) => index);

  it('keeps the values of each point together, the outliers, and a small trace', () => {
    const y = range(50_000).with(777, -5);
    const large = { type: 'scattergl', mode: 'markers', y, marker: { size: y } };
    const [sample, small] = drawableFigure({ data: [large, { mode: 'markers', y: [1, 2] }] }).figure.data;
    expect(sample.y.length).toBeLessThan(4100);
    expect(sample.y).toContain(-5);
    expect(sample.x.map((index) => y[index])).toEqual(sample.y);
    expect([sample.type, sample.marker.size, small.y]).toEqual(['scatter', sample.y, [1, 2]]);
  });

  it('samples neither a line nor what is counted', () => {
    const data = [
      { type: 'scatter', mode: 'lines', y: range(50_000) },
      { type: 'histogram', x: range(50_000) },
    ];
    expect(drawableFigure({ data })).toMatchObject({ figure: { data }, notes: [] });
  });

  it('joins stacked bars, unless they have colours of their own', () => {
    const bars = { type: 'bar', x: range(3000).map((index) => 'ab'[index % 2]), y: Array(3000).fill(2) };
    const coloured = { ...bars, marker: { color: range(3000) } };
    expect(drawableFigure({ data: [bars, coloured] })).toMatchObject({
      figure: { data: [{ x: ['a', 'b'], y: [3000, 3000] }, coloured] },
      notes: [expect.stringContaining('joined')],
    });
  });

  it('draws a scatter plot matrix as a grid', () => {
    const dimensions = [
      { label: 'a', values: [1] },
      { label: 'b', values: [2] },
    ];
    const splom = { type: 'splom', dimensions, showupperhalf: false, diagonal: { visible: false } };
    expect(drawableFigure({ data: [splom] }).figure).toMatchObject({
      data: [{ type: 'scatter', x: [1], y: [2], xaxis: 'x', yaxis: 'y2' }],
      layout: { xaxis: { title: { text: 'a' } }, yaxis2: { title: { text: 'b' } } },
    });
  });
});
