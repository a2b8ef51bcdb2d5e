// What lineage makes of the libraries that only the full run installs.
import { expect, it } from 'vitest';
import { sharedServer } from '../support/world.js';

const shared = sharedServer();

it('sees no change in a fitted model that gives a summary or a forecast', async () => {
  const s = shared.fresh({ env: 'science' });
  await s.run(`import numpy as np, pandas as pd, statsmodels.api as sm
y = pd.Series(np.sin(np.arange(30)))
line = sm.OLS(y, np.arange(30)).fit()
series = sm.tsa.ARIMA(y, order=(1, 0, 0)).fit()`);
  await s.run('scores = line.aic, series.aic');
  const looked = await s.run('line.summary(), line.HC0_se, series.forecast(3)');
  expect([looked.status, looked.stale]).toEqual(['ok', undefined]);
  expect((await s.run('line.remove_data()')).stale).toMatchObject([{ name: 'scores' }]);
});

it("counts a change to DuckDB's default database as a side effect, so a rerun adds no row twice", async () => {
  const s = shared.fresh({ env: 'science' });
  await s.run('import duckdb; duckdb.execute("create table t (x int)")');
  await s.run('K = 1');
  await s.run('n = duckdb.execute(f"insert into t values ({K})").fetchone()');
  await s.run('K = 2');
  expect((await s.call('rerun')).error.code).toBe('side_effects');
  expect((await s.run('duckdb.sql("select x from t").fetchall()')).text).toMatch(/^\[\(1,\)\]\n/);
});
