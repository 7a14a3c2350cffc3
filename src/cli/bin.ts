#!/usr/bin/env node
import { tuneV8 } from './v8.ts'

if (process.argv[2] === 'run') tuneV8()

// Not a static import, which would be loaded first and grow the heap.
await import('./main.ts')
