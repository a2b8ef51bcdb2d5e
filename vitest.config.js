import { defineConfig } from 'vitest/config';

// Deadlines guard against a hang. No test measures speed.
const project = (name) => ({
  test: {
    name,
    include: [`test/${name}/**/*.test.js`],
    testTimeout: 240_000,
    hookTimeout: 60_000,
    expect: { poll: { timeout: 30_000 } },
  },
});

export default defineConfig({ test: { maxWorkers: 3, projects: ['unit', 'e2e', 'full'].map(project) } });
