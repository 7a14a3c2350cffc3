#!/usr/bin/env node
import { setFlagsFromString } from 'node:v8'

const isOperator = process.argv[2] === 'run'
if (isOperator) {
  setFlagsFromString('--semi-space-growth-factor=1')
  setFlagsFromString('--heap-growing-percent=30')
  setFlagsFromString('--no-turbo-inlining')
  setTimeout(() => setFlagsFromString('--semi-space-growth-factor=2'), 3000).unref()
}

// Not a static import, which would be loaded first and grow the heap.
await import('./main.ts')
