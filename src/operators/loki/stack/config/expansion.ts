/** Loki replaces variables in its config file as text, before it parses it. */
import { randomUUID } from 'node:crypto'
import { literalBlock, toYaml } from 'keelson/kube'

/** Stands for `${` until users' text has been escaped. They cannot write it, since they cannot guess it. */
const OPENING = `variable-${randomUUID()}:`

/** A variable's value in the config. It gets a line to itself, so that a password with `#` or `: ` in it stays text. */
export function variable(name: string): unknown {
  return literalBlock(`${OPENING}${name}}`)
}

/** Loki takes `${` for a variable, and halves `$$` and `\\`, so users' text is escaped to come through as written. */
export function expandableYaml(config: object): string {
  return toYaml(config)
    .replace(/\$(?=[${])|\\(?=[\\/])/g, '$&$&')
    .replaceAll(OPENING, '${')
}
