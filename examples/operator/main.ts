import { runProgram } from 'keelson/cli'
import { websites } from './website.js'

await runProgram({ name: 'websites', version: '1.0.0', operators: [websites] })
