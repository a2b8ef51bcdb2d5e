import { describe } from 'vitest';
import { TESTED } from '../../src/envs/versions.ts';
import { kernelSuite } from '../support/kernel-suite.js';

const literal = (version) => version.replaceAll('.', '\\.');
const [oldest, newest] = [
  ([first]) => `${literal(first)}(\\.0)?`,
  ([, limit]) => `${literal(limit.replace(/\d+$/, (minor) => minor - 1))}\\.\\d+`,
].map((end) => `${end(TESTED.ipykernel)} ${end(TESTED.ipython)}`);

describe('Python 3.9, with the oldest ipykernel and IPython of the tested range', () =>
  kernelSuite('oldest', new RegExp(`^3\\.9\\.\\d+ ${oldest}\n`)));
describe('Python 3.14, with the newest of the tested range', () =>
  kernelSuite('newest', new RegExp(`^3\\.14\\.\\d+ ${newest}\n`)));
describe('ipykernel 7.0, which can leave a request unread', () => kernelSuite('early-seven', / 7\.0\.1/));
