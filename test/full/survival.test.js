import { describe } from 'vitest';
import { survivalSuite } from '../support/survival-suite.js';

describe('libraries, saved in a fork', () => survivalSuite('science', (needs) => needs !== 'polars'));
describe('libraries, saved in the process', () => survivalSuite('science', () => true));
describe('Python 3.9', () => survivalSuite('oldest', () => false));
describe('the newest Python', () => survivalSuite('newest', () => false));
