// A world whose supervisors and trials have sabotage.cjs loaded.
import fs from 'node:fs';
import path from 'node:path';
import { newWorld } from './world.js';

export const fixture = (name) => path.join(import.meta.dirname, '../fixtures', name);
export const linesOf = (file) =>
  fs.existsSync(file) ? fs.readFileSync(file, 'utf8').split('\n').filter(Boolean) : [];

export function watchedWorld() {
  const world = newWorld();
  world.env.NODE_OPTIONS = `--require ${path.join(import.meta.dirname, 'sabotage.cjs')}`;
  world.env.KERNELMUX_SPARES = '0';
  return world;
}

export const strikes = (world) => linesOf(path.join(world.root, 'strikes'));
export const sabotage = (world, plan) =>
  world.write(path.join(world.root, 'sabotage.json'), JSON.stringify(plan));
