import { type Call, type Provenance, refuse } from '../api/call.ts'

/** What was locked against edits cannot be unlocked. The status code depends on the kind. */
export function checkProvenance(stored: { provenance: Provenance } | undefined, call: Call, status = 403): void {
  if (stored?.provenance && !call.provenance)
    refuse(status, `cannot change provenance from '${stored.provenance}' to ''`)
}

/** A client that sends no version overwrites any. */
export function checkVersion(stored: { version: string } | undefined, sent: string | null): void {
  if (stored && sent && sent !== stored.version)
    refuse(409, `provided version ${sent} does not match current version ${stored.version}`)
}
