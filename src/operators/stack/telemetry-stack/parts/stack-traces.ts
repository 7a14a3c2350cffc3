/** Operators of the agent's reader that make one entry of a stack trace. */
import { quoted } from './collecting.ts'

/** A line that belongs to the one before it. */
const CONTINUES = [
  // The frames of Java, .NET, Node.js, Python and Ruby.
  /^[ \t]+\S/,
  /^Caused by: /,
  // Go's panics.
  /^\s*$/,
  /^goroutine \d+ .*\]:\s*$/,
  /^created by \S+/,
  /^([\w./-]+\.[\w.()*[\]]+|panic)\(.*\)\s*$/,
]

const PER_FILE = {
  type: 'recombine',
  combine_field: 'body',
  source_identifier: 'attributes["log.file.path"]',
  // Below the longest line that Loki takes.
  max_log_size: '128KiB',
}

export const JOIN_STACK_TRACES = [
  {
    ...PER_FILE,
    id: 'frames',
    is_first_entry: `not (body matches ${quoted(CONTINUES.map(({ source }) => source).join('|'))})`,
    // A file's last line waits this long in memory for a frame.
    force_flush_period: '500ms',
  },
  // Python names the exception after its frames, in a line that looks like any other.
  {
    ...PER_FILE,
    id: 'python',
    is_last_entry: `not (body contains ${quoted('Traceback (most recent call last):\n')})`,
    force_flush_period: '2s',
  },
]
