import * as z from 'zod'
import type { Database, User } from '../database.ts'

/** One authenticated request. */
export interface Call {
  user: User
  query: URLSearchParams
  /** What alerting objects written by this request are marked with. Empty leaves them editable. */
  provenance: Provenance
  /** The value of `:name` in the route's path. */
  param(name: string): string
  body<Schema extends z.ZodType>(schema: Schema): z.output<Schema>
}

export type Provenance = '' | 'api'

/** Keyed by method and path, such as `GET /api/folders/:uid`. A handler returns a `Reply`, or the body of a 200. */
export type Routes = Record<string, (db: Database, call: Call) => unknown>

export class Reply {
  readonly status: number
  readonly body: unknown

  constructor(status: number, body?: unknown) {
    this.status = status
    this.body = body
  }
}

export class Refusal extends Error {
  readonly reply: Reply

  constructor(status: number, message: string, fields: object = {}) {
    super(message)
    this.reply = new Reply(status, { message, ...fields })
  }
}

export function refuse(status: number, message: string, fields?: object): never {
  throw new Refusal(status, message, fields)
}

/** Grafana is written in Go, where a field that is absent or null has its type's zero value. */
export function orZero<Schema extends z.ZodType>(schema: Schema, zero: z.input<Schema>) {
  return z.preprocess((value) => value ?? structuredClone(zero), schema)
}

export const text = orZero(z.string(), '')
export const flag = orZero(z.boolean(), false)
export const integer = orZero(z.int(), 0)
export const texts = orZero(z.array(z.string()), [])
export const textMap = orZero(z.record(z.string(), z.string()), {})
export const anyObject = z.record(z.string(), z.unknown())

/** Go's `omitempty`. */
export function withoutEmpty<T extends object>(fields: T): Partial<T> {
  const isEmpty = (value: unknown) => !value || (typeof value === 'object' && Object.keys(value).length === 0)
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => !isEmpty(value))) as Partial<T>
}

export function pageOf<T>(all: T[], query: URLSearchParams, sizeParameter: string, defaultSize: number) {
  const positive = (name: string) => Math.max(0, Math.trunc(Number(query.get(name))) || 0)
  const [page, perPage] = [positive('page') || 1, positive(sizeParameter) || defaultSize]
  return { items: all.slice((page - 1) * perPage, page * perPage), totalCount: all.length, page, perPage }
}
