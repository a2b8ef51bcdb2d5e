/** The options as the help and the docs show them. */
import { flagOf, NUMBERS, SWITCHES, TEXTS } from './settings.js';

/** What `--help` shows without `--all`. */
const COMMON_OPTIONS = ['workspace', 'default-env', 'envs-dir', 'toolsets', 'sandbox', 'ephemeral', 'home'];

export const OPTION_DOCS = [
  ...Object.entries(TEXTS).map(([key, { value, help, shown }]) => ({ key, value, help, initial: shown })),
  ...Object.entries(SWITCHES).map(([key, { help }]) => ({ key, value: '', help, initial: 'off' })),
  ...Object.entries(NUMBERS).map(([key, { help, initial }]) => ({
    key,
    value: 'N',
    help,
    initial: String(initial),
  })),
].map(({ key, ...rest }) => ({
  flag: `--${flagOf(key)}`,
  ...rest,
  common: COMMON_OPTIONS.includes(flagOf(key)),
}));
