import { kernelSuite } from '../support/kernel-suite.js';

kernelSuite('data', /^3\.\S+ 7\./);
