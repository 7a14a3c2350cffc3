/** On a stack, by its user. Its value names the store that the stack may move to, such as `s3/logs`. */
export const MOVE_ANNOTATION = 'loki.keelson.dev/move-to'
