apiVersion: v2
name: poolpatch
description: Runs one patched workload for each node pool of a YurtAppSet.
type: application
version: 0.1.0
appVersion: dev
