/** Pages that show a chart to a person. Each loads its library from that library's CDN. */

function page(title: string, json: string, scripts: string[], start: string): string {
  return `<!doctype html>
<meta charset="utf-8">
<title>${title}</title>
<div id="chart" style="width:100%"></div>
<script id="data" type="application/json">${json.replaceAll('<', '\\u003c')}</script>
${scripts.map((url) => `<script src="${url}"></script>`).join('\n')}
<script>
const data = JSON.parse(document.getElementById('data').textContent);
${start}
</script>
`;
}

/** `version` is the major version of Vega-Lite, or else of Vega, that the spec is for. */
export function vegaPage(json: string, isLite: boolean, version: number): string {
  const lite = isLite ? version : Math.max(version, 5);
  const packages = [`vega@${Math.max(version, 5)}`, `vega-lite@${lite}`, `vega-embed@${version < 6 ? 6 : 7}`];
  return page(
    'Chart',
    json,
    packages.map((name) => `https://cdn.jsdelivr.net/npm/${name}`),
    `vegaEmbed('#chart', data, { mode: '${isLite ? 'vega-lite' : 'vega'}' });`,
  );
}

export function bokehPage(doc: object, roots: string[], version: string): string {
  const parts = ['', '-gl', '-widgets', '-tables', '-mathjax'];
  return page(
    'Bokeh plot',
    JSON.stringify({ doc, roots }),
    parts.map(
      (part) => `https://cdn.bokeh.org/bokeh/release/bokeh${part}-${encodeURIComponent(version)}.min.js`,
    ),
    `const roots = Object.fromEntries(data.roots.map((id) => [id, 'chart']));
Bokeh.embed.embed_items({ doc: data.doc }, [{ docid: 'doc', roots, root_ids: data.roots }]);`,
  );
}
