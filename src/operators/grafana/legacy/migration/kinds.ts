import type { CustomKind, Resource } from 'keelson'
import { LegacyDashboard, LegacyDataSource, LegacyFolder, LegacyNotificationChannel } from '../api/content.ts'
import { LegacyGrafana } from '../api/grafana.ts'
import { migrateDashboard, migrateFolder, migrateNotificationChannel } from './content.ts'
import { migrateDataSource } from './datasources.ts'
import { migrateGrafana } from './grafana.ts'

function replaced<T extends Resource>(kind: CustomKind<T>, successors: CustomKind<T>['successors']): CustomKind<T> {
  return { ...kind, successors }
}

/** The legacy kinds as their controllers name them, which is where `keelson migrate` looks. */
export const MIGRATING = {
  grafana: replaced(LegacyGrafana, migrateGrafana),
  dashboard: replaced(LegacyDashboard, migrateDashboard),
  folder: replaced(LegacyFolder, migrateFolder),
  dataSource: replaced(LegacyDataSource, migrateDataSource),
  notificationChannel: replaced(LegacyNotificationChannel, migrateNotificationChannel),
}
