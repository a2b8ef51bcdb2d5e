import { startRemote } from '../support/jupyter.js';
import { kernelSuite } from '../support/kernel-suite.js';

kernelSuite('gpu', /^3\.\S+ [67]\./, (world) => startRemote(world, 'server'));
