import { mkdtempSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { Pod } from '../../src/kube/kinds.ts'
import { NAMESPACE } from './keelson.ts'

/** Writes what explains a failure into a new folder, since the namespaces are about to go. */
export async function saveEvidence(rig, scenario, namespaces) {
  const dir = mkdtempSync(join(tmpdir(), `keelson-e2e-${scenario}-`))
  const save = (file, { stdout, stderr }) => writeFileSync(join(dir, file), stdout + stderr)
  for (const ns of [rig.scope(NAMESPACE), ...namespaces]) {
    save(`${ns.name}.status.txt`, await rig.tryKeelson(['status', '-n', ns.name]))
    save(`${ns.name}.objects.txt`, await ns.tryKubectl(['get', 'pods,pvc,events', '-o', 'wide']))
    for (const pod of await ns.names(Pod).catch(() => []))
      save(`${ns.name}.${pod}.log`, await ns.tryKubectl(['logs', pod, '--all-containers', '--prefix', '--tail=2000']))
  }
  return dir
}
