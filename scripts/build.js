// Installs the dependencies if they are missing or stale, then bundles the command into dist/.
// --library also compiles the package's entries into dist/lib. --package does both afresh, for npm, which has installed.
import { execFileSync } from 'node:child_process'
import { createHash } from 'node:crypto'
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs'

const isPackaging = process.argv.includes('--package')

const INSTALLED = 'node_modules/.keelson-lock-hash'
const lockHash = createHash('sha256').update(readFileSync('package-lock.json')).digest('hex')
if (isPackaging) {
  rmSync('dist', { recursive: true, force: true })
} else if (!existsSync(INSTALLED) || readFileSync(INSTALLED, 'utf8') !== lockHash) {
  console.error('Installing the dependencies')
  execFileSync('npm', ['ci', '--include=dev', '--ignore-scripts', '--no-audit', '--no-fund'], {
    stdio: ['ignore', 2, 2],
  })
  writeFileSync(INSTALLED, lockHash)
}

const { build } = await import('esbuild')
// Files of an earlier build stay, since a sandbox that is still running may yet load them.
await build({
  entryPoints: { keelson: 'src/cli/bin.ts', 'jq-worker': 'src/operators/grafana/jq/jq-worker.js' },
  outdir: 'dist',
  bundle: true,
  // What is imported on demand, such as the certificate issuer, then costs no memory until it is needed.
  splitting: true,
  // V8 keeps the source text, so this saves 3 MiB. For readable stack traces, run Node with --enable-source-maps.
  minify: true,
  lineLimit: 200,
  sourcemap: true,
  sourcesContent: false,
  format: 'esm',
  platform: 'node',
  target: 'node20',
  banner: {
    js: "import { createRequire as requireFrom } from 'node:module'; const require = requireFrom(import.meta.url);",
  },
  logLevel: 'warning',
})

if (isPackaging || process.argv.includes('--library'))
  execFileSync('node_modules/.bin/tsc', ['--project', 'tsconfig.lib.json'], { stdio: ['ignore', 2, 2] })
