// Loaded into the operator by the churn scenario. On SIGUSR2, it logs the heap that is left after a full collection.
import { getHeapCodeStatistics } from 'node:v8'

process.on('SIGUSR2', () => {
  globalThis.gc()
  const sample = { heap: process.memoryUsage().heapUsed, code: getHeapCodeStatistics().code_and_metadata_size }
  process.stderr.write(`${JSON.stringify({ liveBytes: sample })}\n`)
})
