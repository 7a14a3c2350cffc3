// Plain JavaScript, so that Node can start it from the sources as well as from the bundle.
import { parentPort, workerData } from 'node:worker_threads'
import { loadJq } from 'jq-wasm/inline'

// A worker's resource limits leave out WebAssembly's memory. To jq, a refusal here is a failed allocation.
const { grow } = WebAssembly.Memory.prototype
WebAssembly.Memory.prototype.grow = function (pages) {
  if (this.buffer.byteLength + pages * 65_536 > workerData.maxBytes) throw new RangeError('past the memory limit')
  return grow.call(this, pages)
}

let jq
parentPort.on('message', async (run) => {
  if (run !== 'reset') return parentPort.postMessage(jq.raw(run.input, run.program, ['--compact-output', '--']))
  // A new instance, so that nothing of one namespace's Secrets is in memory while another's script runs.
  jq = await loadJq()
  parentPort.postMessage('ready')
})
