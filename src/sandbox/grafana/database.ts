import type { StringMap } from '../../kube/objects.ts'
import type { Receiver } from './alerting/contact-points.ts'
import type { MuteTiming } from './alerting/mute-timings.ts'
import type { Policy } from './alerting/policy.ts'
import type { Rule } from './alerting/rule.ts'
import type { Template } from './alerting/templates.ts'
import type { Dashboard } from './api/dashboards.ts'
import type { Datasource } from './api/datasources.ts'
import type { Folder } from './api/folders.ts'
import { now } from './api/identity.ts'
import type { LibraryPanel } from './api/library-panels.ts'
import type { ServiceAccount } from './api/service-accounts.ts'
import type { Playlist } from './apis/kinds.ts'

export const ROLES = ['None', 'Viewer', 'Editor', 'Admin'] as const

export interface User {
  id: number
  login: string
  role: (typeof ROLES)[number]
}

/** What is kept about anything that has versions. */
export interface Stamp {
  id: number
  version: number
  resourceVersion: string
  created: string
  updated: string
  /** Only `/apis` reads and writes these. */
  labels?: StringMap
  annotations?: StringMap
}

/** All that one Grafana knows. Maps are keyed by uid, or by name where there is none. */
export class Database {
  version: string
  readonly folders = new Map<string, Folder>()
  readonly dashboards = new Map<string, Dashboard>()
  readonly datasources = new Map<string, Datasource>()
  readonly libraryPanels = new Map<string, LibraryPanel>()
  readonly playlists = new Map<string, Playlist>()
  readonly repositories = new Map<string, Playlist>()
  readonly rules = new Map<string, Rule>()
  readonly receivers = new Map<string, Receiver>()
  readonly templates = new Map<string, Template>()
  readonly muteTimings = new Map<string, MuteTiming>()
  readonly serviceAccounts = new Map<number, ServiceAccount>()
  /** Absent means the default one. */
  policy?: Policy
  preferences: StringMap = {}
  /** The admin has 1. */
  #lastId = 1

  constructor(version: string) {
    this.version = version
  }

  nextId(): number {
    return ++this.#lastId
  }

  /** For the next version of `previous`, or for a new object. */
  stamp(previous?: Stamp): Stamp {
    return {
      id: previous?.id ?? this.nextId(),
      version: (previous?.version ?? 0) + 1,
      resourceVersion: String(this.nextId()),
      created: previous?.created ?? now(),
      updated: now(),
    }
  }

  isAtLeast(version: string): boolean {
    return this.version.localeCompare(version, 'en', { numeric: true }) >= 0
  }
}
