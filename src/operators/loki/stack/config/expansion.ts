/** Loki replaces variables in its config file as text, before it parses it. */
import { randomUUID } from 'node:crypto'
import { configYaml, literalBlock } from 'keelson/kube'

/** Stands for `${` until users' text has been escaped. They cannot write it, since they cannot guess it. */
const OPENING = `variable-${randomUUID()}:`

/** A variable's value in the config. It gets a line to itself, so that a password with `#` or `: ` in it stays text. */
export function variable(name: string): unknown {
  return literalBlock(`${OPENING}${name}}`)
}

/** Loki takes `${` for a variable, and halves `$$` and `\\`, so users' text is escaped to come through as written. */
export function expandableYaml(config: object): string {
  return configYaml(config)
    .replace(/\$(?=[${])|\\(?=[\\/])/g, '$&$&')
    .replaceAll(OPENING, '${')
}

/** A variable whose value `asScalar` has written, and which so may be any text. Where it is not set, it reads as null. */
export function scalarVariable(name: string): string {
  return `${OPENING}${name}}`
}

/** Text as one line of YAML. */
export function asScalar(text: string): string {
  const escaped = (character: string): string => `\\U${character.codePointAt(0)?.toString(16).padStart(8, '0')}`
  return JSON.stringify(text).replace(/[^ -~]/gu, escaped)
}
