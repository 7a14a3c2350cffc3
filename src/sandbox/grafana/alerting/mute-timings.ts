import * as z from 'zod'
import { type Call, orZero, type Provenance, Reply, type Routes, refuse, text, withoutEmpty } from '../api/call.ts'
import { fingerprint, sortedBy } from '../api/identity.ts'
import type { Database } from '../database.ts'
import { checkProvenance, checkVersion } from './guards.ts'
import { intervalsOf, routings } from './references.ts'
import { TimeInterval } from './time-interval.ts'

const Fields = z.object({ name: text, time_intervals: orZero(z.array(TimeInterval), []), version: text })

export interface MuteTiming extends z.output<typeof Fields> {
  provenance: Provenance
}

export const muteTimingRoutes: Routes = {
  'GET /api/v1/provisioning/mute-timings': (db) => sortedBy(db.muteTimings.values(), ({ name }) => name).map(view),
  'POST /api/v1/provisioning/mute-timings'(db, call) {
    const fields = call.body(Fields)
    if (!fields.name) refuse(400, 'missing name in time interval')
    if (db.muteTimings.has(fields.name)) refuse(400, 'Time interval with this name already exists')
    return new Reply(201, save(db, fields, call))
  },
  'GET /api/v1/provisioning/mute-timings/:name': (db, call) => view(find(db, call.param('name'))),
  'PUT /api/v1/provisioning/mute-timings/:name'(db, call) {
    const fields = call.body(Fields)
    const previous = find(db, call.param('name'))
    // Grafana would take the path for a uid.
    if (fields.name && fields.name !== previous.name) refuse(404, 'time interval not found')
    checkProvenance(previous, call)
    checkVersion(previous, fields.version)
    return new Reply(202, save(db, { ...fields, name: previous.name }, call))
  },
  'DELETE /api/v1/provisioning/mute-timings/:name'(db, call) {
    const name = call.param('name')
    checkProvenance(db.muteTimings.get(name), call)
    checkVersion(db.muteTimings.get(name), call.query.get('version'))
    if (routings(db).flatMap(intervalsOf).includes(name)) refuse(409, 'Time interval is used')
    db.muteTimings.delete(name)
    return new Reply(204)
  },
}

function find(db: Database, name: string): MuteTiming {
  return db.muteTimings.get(name) ?? refuse(404, 'time interval not found')
}

function save(db: Database, { name, time_intervals }: z.output<typeof Fields>, { provenance }: Call): object {
  const timing = { name, time_intervals, version: fingerprint([name, time_intervals]), provenance }
  db.muteTimings.set(name, timing)
  return view(timing)
}

function view({ provenance, ...fields }: MuteTiming): object {
  return { ...fields, ...withoutEmpty({ provenance }) }
}
