import { kernelSuite } from '../support/kernel-suite.js';

kernelSuite('six', /^3\.\S+ 6\./);
