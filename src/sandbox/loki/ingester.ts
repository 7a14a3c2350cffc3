/** What an ingester's volumes keep. */
export interface Disk {
  /** Lines that a new process replays. */
  wal: Set<string>
  /** Lines whose chunks are in the bucket, and whose index is still open. */
  head: Set<string>
  /** Lines whose index has been closed, and not yet uploaded. */
  index: Set<string>
}

export interface Bucket {
  isDown: boolean
  /** For each line that can be found in the bucket, the minutes since its index was uploaded. */
  indexed: Map<string, number>
}

export interface Answer {
  status: number
  body?: string
}

export const emptyDisk = (): Disk => ({ wal: new Set(), head: new Set(), index: new Set() })

/** One process of Loki 3.7's ingester, as far as a scale-down sees it. Each line is a stream of its own. */
export class SimulatedIngester {
  readonly hasTokens: boolean
  readonly #name: string
  readonly #disk: Disk
  readonly #bucket: Bucket
  readonly #unflushed: Set<string>
  /** A worker keeps the stream that it is retrying, and takes no other from its queue. */
  #retrying?: string
  readonly #queue = new Set<string>()
  readonly #counts = { flushed: 0, flushFailures: 0, uploads: 1, uploadFailures: 0 }

  /** It closes the index that its predecessor left open. Its first round of uploads has run before that. */
  constructor(name: string, args: string[], disk: Disk, bucket: Bucket) {
    this.hasTokens = !args.includes('-ingester.num-tokens=0') || !args.includes('-ingester.tokens-file-path=')
    this.#name = name
    this.#disk = disk
    this.#bucket = bucket
    this.#unflushed = new Set(disk.wal)
    for (const line of disk.head) disk.index.add(line)
    disk.head.clear()
  }

  push(line: string): void {
    this.#disk.wal.add(line)
    this.#unflushed.add(line)
  }

  /** Lets the flush worker run until it fails or has nothing left. */
  work(): void {
    for (let line = this.#retrying ?? this.#dequeue(); line !== undefined; line = this.#dequeue()) {
      if (!this.#unflushed.has(line)) continue
      this.#retrying = this.#bucket.isDown ? line : undefined
      if (this.#bucket.isDown) return void this.#counts.flushFailures++
      this.#counts.flushed++
      this.#unflushed.delete(line)
      this.#disk.head.add(line)
    }
  }

  /** What it does each minute. A round with nothing to upload succeeds. */
  uploadIndex(): void {
    const { index } = this.#disk
    if (this.#bucket.isDown && index.size > 0) return void this.#counts.uploadFailures++
    for (const line of index) this.#bucket.indexed.set(line, this.#bucket.indexed.get(line) ?? 0)
    index.clear()
    this.#counts.uploads++
  }

  answer(method: string, path: string): Answer {
    switch (`${method} ${path}`) {
      case 'GET /ring': {
        const shards = [{ id: this.#name, state: 'ACTIVE', tokens: this.hasTokens ? [1] : null }]
        return { status: 200, body: JSON.stringify({ shards }) }
      }
      case 'GET /metrics':
        return { status: 200, body: this.#metrics() }
      case 'POST /flush':
        for (const line of this.#unflushed) this.#queue.add(line)
        return { status: 204 }
      default:
        return { status: 404, body: '404 page not found\n' }
    }
  }

  #dequeue(): string | undefined {
    const [line] = this.#queue
    if (line !== undefined) this.#queue.delete(line)
    return line
  }

  /** A counter with labels appears once it has counted. */
  #metrics(): string {
    const { flushed, flushFailures, uploads, uploadFailures } = this.#counts
    const rounds = (status: string): string =>
      `loki_tsdb_shipper_tables_upload_operation_total{component="index-store-tsdb-2024-01-01",status="${status}"}`
    const lines = [
      `loki_ingester_chunks_flush_failures_total ${flushFailures}`,
      `loki_ingester_chunks_flush_requests_total ${flushed + flushFailures}`,
      flushed > 0 && `loki_ingester_chunks_flushed_total{reason="forced"} ${flushed}`,
      `loki_ingester_flush_queue_length ${this.#queue.size}`,
      uploadFailures > 0 && `${rounds('failure')} ${uploadFailures}`,
      `${rounds('success')} ${uploads}`,
    ]
    return `${lines.filter(Boolean).join('\n')}\n`
  }
}
