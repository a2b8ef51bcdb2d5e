/** Where each MCP client keeps its servers, and the flags and fields that it needs. */
import { pathsOf, variable, type Machine } from '../../../config/platform.js';

export interface ClientConfig {
  file: string;
  /** The key that holds the servers. */
  key: string;
  /** Flags that this client needs, unless the person gives their own. */
  flags?: Record<string, string>;
  fields?: Record<string, unknown>;
}

function settingsFolder(machine: Machine, ...parts: string[]): string {
  const paths = pathsOf(machine);
  const inHome = (...inner: string[]): string => paths.join(machine.userHome, ...inner);
  const root =
    machine.platform === 'darwin'
      ? inHome('Library', 'Application Support')
      : machine.platform === 'win32'
        ? (variable(machine, 'APPDATA') ?? inHome('AppData', 'Roaming'))
        : (variable(machine, 'XDG_CONFIG_HOME') ?? inHome('.config'));
  return paths.join(root, ...parts);
}

/** The packaged Windows app reads its own copy of the roaming folder. */
function claudeFolder(machine: Machine, list: (folder: string) => string[]): string {
  const paths = pathsOf(machine);
  const packages = paths.join(
    variable(machine, 'LOCALAPPDATA') ?? paths.join(machine.userHome, 'AppData', 'Local'),
    'Packages',
  );
  const copies = (machine.platform === 'win32' ? list(packages) : [])
    .filter((name) => name.startsWith('Claude_'))
    .map((name) => paths.join(packages, name, 'LocalCache', 'Roaming', 'Claude'));
  return copies.find((folder) => list(folder).length > 0) ?? settingsFolder(machine, 'Claude');
}

export function clientConfigs(
  machine: Machine,
  list: (folder: string) => string[],
): Map<string, ClientConfig> {
  const paths = pathsOf(machine);
  const { userHome } = machine;
  const stdio = { type: 'stdio' };
  return new Map<string, ClientConfig>([
    // It does not start servers in a project's folder.
    [
      'claude-desktop',
      {
        file: paths.join(claudeFolder(machine, list), 'claude_desktop_config.json'),
        key: 'mcpServers',
        flags: { workspace: paths.join(userHome, 'kernelmux') },
      },
    ],
    [
      'claude-code',
      {
        file: paths.join(variable(machine, 'CLAUDE_CONFIG_DIR') ?? userHome, '.claude.json'),
        key: 'mcpServers',
        fields: stdio,
      },
    ],
    // It fills this in with the open project.
    [
      'cursor',
      {
        file: paths.join(userHome, '.cursor', 'mcp.json'),
        key: 'mcpServers',
        flags: { workspace: '${workspaceFolder}' },
      },
    ],
    ['vscode', { file: settingsFolder(machine, 'Code', 'User', 'mcp.json'), key: 'servers', fields: stdio }],
    // It drops images from a result that has structured content.
    [
      'codex',
      {
        file: paths.join(variable(machine, 'CODEX_HOME') ?? paths.join(userHome, '.codex'), 'config.toml'),
        key: 'mcp_servers',
        flags: { results: 'text' },
      },
    ],
  ]);
}
