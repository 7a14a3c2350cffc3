import { fileURLToPath } from 'node:url'
import { defineConfig } from 'vitest/config'

const SOURCES = fileURLToPath(new URL('src/', import.meta.url))

export default defineConfig({
  resolve: {
    // As `paths` in tsconfig.json, so that the package's own entries are its sources and not its build.
    alias: [
      { find: /^keelson$/, replacement: `${SOURCES}runtime/index.ts` },
      { find: 'keelson/advanced', replacement: `${SOURCES}runtime/advanced.ts` },
      { find: /^keelson\/(\w+)$/, replacement: `${SOURCES}$1/index.ts` },
    ],
  },
  test: {
    // A cluster test spends part of its time waiting, so three keep two cores busy.
    maxWorkers: 3,
    // Loading the sources anew for each file would take longer than most files' tests.
    isolate: false,
    setupFiles: ['test/support/restore.ts'],
    projects: [
      {
        extends: true,
        test: {
          name: 'unit',
          include: ['{src,scripts}/**/*.test.ts'],
          setupFiles: ['test/support/seed.ts'],
          testTimeout: 60_000,
          hookTimeout: 60_000,
        },
      },
      {
        extends: true,
        test: {
          name: 'cluster',
          include: ['test/*.test.ts', 'examples/**/*.test.ts'],
          globalSetup: ['test/support/global-setup.ts'],
          testTimeout: 180_000,
          hookTimeout: 180_000,
        },
      },
    ],
  },
})
