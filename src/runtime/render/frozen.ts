/**
 * A hook is handed the cache's own objects, since copies would cost each reconcile more than all else. Frozen, they turn
 * an edit into a TypeError where it is made, and not into another resource's wrong child.
 */
export function frozen<T>(value: T): T {
  if (typeof value !== 'object' || value === null || Object.isFrozen(value)) return value
  Object.freeze(value)
  // By descriptor, since to read a part that the cache has left out would throw.
  for (const key of Object.keys(value)) frozen(Object.getOwnPropertyDescriptor(value, key)?.value)
  return value
}
