#!/usr/bin/env node
import { setFlagsFromString } from 'node:v8'

// An operator runs for months and mostly waits, so memory is worth more to it than the time that collecting it takes.
// V8 reads these two whenever it resizes the heap, so unlike its limits they can still be set from here.
if (process.argv[2] === 'run') {
  // The young generation would double its way to 32 MiB or more.
  setFlagsFromString('--semi-space-growth-factor=1')
  // The old one would be let grow to four times what is live.
  setFlagsFromString('--heap-growing-percent=30')
}

// Not a static import, which would be loaded first and grow the heap.
await import('./main.ts')
