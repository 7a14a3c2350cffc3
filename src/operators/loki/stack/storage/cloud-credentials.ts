import { type KubeObject, make } from 'keelson/kube'
import { CredentialsRequest } from '../../api/openshift.ts'
import { RULER } from '../components.ts'
import type { Stack } from '../stack.ts'
import { TOKEN_FILE } from './store.ts'

export function managedSecretName(stack: Stack): string {
  return stack.child('managed-credentials')
}

/** Asks OpenShift's cloud credential operator for the Secret of mode token-cco. */
export function credentialsRequest(stack: Stack): KubeObject | undefined {
  const provider = cloudProvider(stack)
  if (!provider) return undefined
  const spec = {
    secretRef: { name: managedSecretName(stack), namespace: stack.namespace },
    serviceAccountNames: [stack.name, stack.child(RULER)],
    cloudTokenPath: TOKEN_FILE,
    providerSpec: { apiVersion: CredentialsRequest.apiVersion, ...provider },
  }
  return make(CredentialsRequest, { name: stack.name, labels: stack.labels() }, { spec })
}

const BLOBS = 'Microsoft.Storage/storageAccounts'

/** The identity that the operator was installed with, and the RBAC rules that Loki needs under it. */
export function cloudProvider({ gates, settings }: Stack): object | undefined {
  if (!gates.openshift.enabled) return undefined
  const {
    awsRoleArn,
    azureClientId,
    azureTenantId,
    azureSubscriptionId,
    gcpProjectNumber,
    gcpPoolId,
    gcpProviderId,
    gcpServiceAccountEmail,
  } = settings
  if (awsRoleArn) {
    const action = ['s3:ListBucket', 's3:PutObject', 's3:GetObject', 's3:DeleteObject']
    return {
      kind: 'AWSProviderSpec',
      stsIAMRoleARN: awsRoleArn,
      statementEntries: [{ effect: 'Allow', action, resource: 'arn:aws:s3:*:*:*' }],
    }
  }
  if (azureClientId && azureTenantId && azureSubscriptionId) {
    const service = ['read', 'containers/read', 'containers/write', 'generateUserDelegationKey/action'].map(
      (action) => `${BLOBS}/blobServices/${action}`,
    )
    const account = ['read', 'write', 'delete', 'listKeys/action'].map((action) => `${BLOBS}/${action}`)
    return {
      kind: 'AzureProviderSpec',
      azureClientID: azureClientId,
      azureTenantID: azureTenantId,
      azureSubscriptionID: azureSubscriptionId,
      azureRegion: settings.azureRegion ?? 'centralus',
      permissions: [...service, ...account, 'Microsoft.Resources/tags/write'],
      dataPermissions: ['delete', 'write', 'read', 'add/action', 'move/action'].map(
        (action) => `${BLOBS}/blobServices/containers/blobs/${action}`,
      ),
    }
  }
  if (!gcpProjectNumber || !gcpPoolId || !gcpProviderId || !gcpServiceAccountEmail) return undefined
  return {
    kind: 'GCPProviderSpec',
    predefinedRoles: ['roles/iam.workloadIdentityUser', 'roles/storage.objectAdmin'],
    audience: `//iam.googleapis.com/projects/${gcpProjectNumber}/locations/global/workloadIdentityPools/${gcpPoolId}/providers/${gcpProviderId}`,
    serviceAccountEmail: gcpServiceAccountEmail,
  }
}
