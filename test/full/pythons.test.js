import { describe } from 'vitest';
import { kernelSuite } from '../support/kernel-suite.js';

describe('Python 3.9', () => kernelSuite('oldest', /^3\.9\.\d+ 6\./));
describe('the newest Python', () => kernelSuite('newest', /^3\.14\.\d+ 7\./));
describe('ipykernel 7.0, which can leave a request unread', () => kernelSuite('early-seven', / 7\.0\.1/));
