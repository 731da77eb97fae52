apiVersion: v2
name: inferometer
description: Benchmarks an LLM inference server from one pod or from many
version: 0.1.0
appVersion: "0.1.0"
# Older clusters drop backoffLimitPerIndex, and would restart a failed shard.
kubeVersion: ">=1.29.0-0"
