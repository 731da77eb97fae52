# docs/how-to/many-machines.md shows how to use the chart. A value that is not in values.schema.json is refused.

# The run's config: a block of keys, or a file's text (--set-file config=run.yaml).
config:

# The pods that share the load. Several need a bucket in config.storage, or a reportsVolume.
shards: 1

# A volume source for the reports, such as {persistentVolumeClaim: {claimName: reports}}.
# With neither this nor a bucket, only the tables in the pod's log outlast the run.
reportsVolume: {}

logLevel: INFO

# An invalid run or an unknown key fails the Job, which is never run again. false passes --no-strict.
strict: true

# BUCKET/OBJECT, copied into each pod as /dataset/gcs-dataset.json or /dataset/s3-dataset.json by these images.
gcsPath: ""
s3Path: ""
gcsImage: google/cloud-sdk:slim
s3Image: amazon/aws-cli:latest

token:
  # The Hugging Face token: itself, or the name and key of a Secret that holds it.
  hfToken: ""
  hfSecret: {}
  # The name and key of a Secret that holds the server's API key.
  apiKeySecret: {}

job:
  image:
    # No image is published: build the Dockerfile, and push it where the cluster can pull.
    repository: inferometer
    # Empty: the chart's appVersion.
    tag: ""
  # The time to write, merge and upload reports once a pod is told to stop.
  terminationGracePeriodSeconds: 120
  podSecurityContext:
    runAsNonRoot: true
    runAsUser: 65532
    runAsGroup: 65532
    fsGroup: 65532
    fsGroupChangePolicy: OnRootMismatch
    seccompProfile: {type: RuntimeDefault}
  # These go to Kubernetes as they are.
  serviceAccountName: ""
  imagePullSecrets: []
  resources: {}
  nodeSelector: {}
  affinity: {}
  tolerations: []
  env: []
  envFrom: []
  volumes: []
  volumeMounts: []
  podLabels: {}
  podAnnotations: {}
