import type { ReadContext } from 'keelson'
import { APIService } from 'keelson/kube'

export const OPENSHIFT_API = 'v1.route.openshift.io'

/** There is one APIService for each group version that the cluster serves, a CRD's too. */
export async function servedApis({ list }: ReadContext): Promise<string[]> {
  return (await list(APIService)).map(({ metadata }) => metadata.name)
}
