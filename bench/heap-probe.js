// Loaded into the operator by the churn scenario. On SIGUSR2, it logs the heap that is left after a full collection.
process.on('SIGUSR2', () => {
  globalThis.gc()
  process.stderr.write(`${JSON.stringify({ liveHeapBytes: process.memoryUsage().heapUsed })}\n`)
})
