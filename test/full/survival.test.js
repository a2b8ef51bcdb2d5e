import { describe } from 'vitest';
import { survivalSuite } from '../support/survival-suite.js';

const LEARNING = ['torch', 'jax'];
const inScience = (needs) => !LEARNING.includes(needs);

describe('libraries, saved in a fork', () =>
  survivalSuite('science', (needs) => inScience(needs) && needs !== 'polars'));
describe('libraries, saved in the process', () => survivalSuite('science', inScience));
describe('torch, saved in a fork', () => survivalSuite('learning', (needs) => needs === 'torch'));
describe('torch, JAX, pandas 2 and DuckDB 1, saved in the process', () =>
  survivalSuite('learning', (needs) => [...LEARNING, 'numpy', 'pandas', 'duckdb'].includes(needs)));
describe('Python 3.9', () => survivalSuite('oldest', () => false));
describe('the newest Python', () => survivalSuite('newest', () => false));
