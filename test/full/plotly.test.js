import { expect, it } from 'vitest';
import { newWorld } from '../support/world.js';

it('attaches a PNG of a Plotly figure where the env can export one', async () => {
  const s = (await newWorld().connect()).session('a', { env: 'kaleido' });
  // Without MathJax, the export asks nothing of the network.
  const reply = await s.run(
    'import plotly.io as pio, plotly.graph_objects as go\npio.kaleido.scope.mathjax = None\ngo.Figure(go.Bar(y=[1, 2])).show()',
  );
  expect(reply.outputs).toMatchObject([
    { text: expect.stringContaining('bar: y [1, 2]'), path: expect.stringMatching(/\.html$/) },
  ]);
  expect(reply.images).toMatchObject([{ mimeType: 'image/png' }]);
});
