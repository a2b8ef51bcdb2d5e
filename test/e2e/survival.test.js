import { describe } from 'vitest';
import { survivalSuite } from '../support/survival-suite.js';

describe('saved in a fork', () =>
  survivalSuite('data', (needs) => ['numpy', 'pandas', 'matplotlib'].includes(needs)));
describe('saved in the process', () => survivalSuite('six', () => false, ['--no-fork']));
