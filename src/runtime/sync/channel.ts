import type { Reader } from '../cache/reads.ts'

interface Topic<V> {
  value?: V
  publishers: Set<Reader>
  receivers: Set<Reader>
}

/**
 * Hands what exists only in this process, such as a connection, from one resource's reconciles to those of others. Use it
 * through `publish` and `receive` of the context.
 *
 * @example
 * const addresses = new Channel<URL>()
 * syncContext.publish(addresses, name, new URL('http://greeter.shop.svc'))
 * const address = syncContext.receive(addresses, name)
 */
export class Channel<V> {
  readonly #topics = new Map<string, Topic<V>>()

  publish(key: string, value: V, reader: Reader): void {
    set(this.#join(key, 'publishers', reader), value)
  }

  receive(key: string, reader: Reader): V | undefined {
    return this.#join(key, 'receivers', reader).value
  }

  #join(key: string, role: 'publishers' | 'receivers', reader: Reader): Topic<V> {
    const topic = this.#topics.get(key) ?? { publishers: new Set(), receivers: new Set() }
    this.#topics.set(key, topic)
    topic[role].add(reader)
    reader.releases.push(() => {
      if (!topic[role].delete(reader) || topic.publishers.size > 0) return
      set(topic, undefined)
      if (topic.receivers.size === 0) this.#topics.delete(key)
    })
    return topic
  }
}

function set<V>(topic: Topic<V>, value: V | undefined): void {
  if (topic.value === value) return
  topic.value = value
  for (const receiver of topic.receivers) receiver.enqueue('now', 'a value that another resource publishes')
}
