import type { StackSpec } from '../api/lokistack.ts'
import type { ComponentField } from '../api/parts.ts'

type Sizing = [replicas: number, cpu?: string, memory?: string]

export interface Size {
  components: Record<ComponentField, Sizing>
  replicationFactor: number
  walClaim: string
  indexClaim: string
  ingestion: { ingestionRate: number; ingestionBurstSize: number; maxGlobalStreamsPerTenant: number }
  retentionWorkers: number
}

const REPLICATED = { replicationFactor: 2, walClaim: '150Gi', indexClaim: '50Gi' }

export const SIZES: Record<StackSpec['size'], Size> = {
  '1x.demo': {
    components: {
      distributor: [1],
      ingester: [1],
      querier: [1],
      queryFrontend: [1],
      compactor: [1],
      indexGateway: [1],
      ruler: [1],
      gateway: [2],
      patternIngester: [1],
    },
    replicationFactor: 1,
    walClaim: '10Gi',
    indexClaim: '10Gi',
    ingestion: { ingestionRate: 4, ingestionBurstSize: 6, maxGlobalStreamsPerTenant: 0 },
    retentionWorkers: 10,
  },
  '1x.pico': {
    components: {
      distributor: [2, '500m', '500Mi'],
      ingester: [3, '500m', '3Gi'],
      querier: [2, '750m', '1536Mi'],
      queryFrontend: [2, '500m', '500Mi'],
      compactor: [1, '500m', '500Mi'],
      indexGateway: [2, '150m', '250Mi'],
      ruler: [2, '500m', '1Gi'],
      gateway: [2, '500m', '500Mi'],
      patternIngester: [1, '250m', '500Mi'],
    },
    ...REPLICATED,
    ingestion: { ingestionRate: 4, ingestionBurstSize: 6, maxGlobalStreamsPerTenant: 10000 },
    retentionWorkers: 10,
  },
  '1x.extra-small': {
    components: {
      distributor: [2, '1', '1Gi'],
      ingester: [3, '1', '5376Mi'],
      querier: [2, '1500m', '3Gi'],
      queryFrontend: [2, '1', '1Gi'],
      compactor: [1, '1', '2Gi'],
      indexGateway: [2, '500m', '1Gi'],
      ruler: [2, '1', '2Gi'],
      gateway: [2, '500m', '500Mi'],
      patternIngester: [1, '500m', '1Gi'],
    },
    ...REPLICATED,
    ingestion: { ingestionRate: 4, ingestionBurstSize: 6, maxGlobalStreamsPerTenant: 10000 },
    retentionWorkers: 10,
  },
  '1x.small': {
    components: {
      distributor: [2, '2', '2Gi'],
      ingester: [3, '2500m', '13568Mi'],
      querier: [2, '4', '4Gi'],
      queryFrontend: [2, '4', '2560Mi'],
      compactor: [1, '2', '4Gi'],
      indexGateway: [2, '1', '2Gi'],
      ruler: [2, '4', '8Gi'],
      gateway: [2, '1', '1Gi'],
      patternIngester: [1, '1', '2Gi'],
    },
    ...REPLICATED,
    ingestion: { ingestionRate: 15, ingestionBurstSize: 20, maxGlobalStreamsPerTenant: 10000 },
    retentionWorkers: 150,
  },
  '1x.medium': {
    components: {
      distributor: [2, '2', '2Gi'],
      ingester: [3, '6', '30Gi'],
      querier: [3, '6', '10Gi'],
      queryFrontend: [2, '4', '2560Mi'],
      compactor: [1, '2', '4Gi'],
      indexGateway: [2, '1', '2Gi'],
      ruler: [2, '8', '16Gi'],
      gateway: [2, '1', '1Gi'],
      patternIngester: [1, '2', '4Gi'],
    },
    ...REPLICATED,
    ingestion: { ingestionRate: 50, ingestionBurstSize: 20, maxGlobalStreamsPerTenant: 25000 },
    retentionWorkers: 150,
  },
}
