# Built from the Dockerfile's `serving` target and pushed to a registry of yours.
image: periscore:0.2.0
imagePullSecrets: []

# A Secret with PERISCORE_DATABASE_URL, PERISCORE_REDIS_URL and PERISCORE_API_KEY.
secret: periscore
# A Secret with certificates, mounted at /tls for the two URLs to name.
tlsSecret: ""
# Further settings, such as PERISCORE_QUIET_DAYS.
env: {}

# Used when autoscaling is off. Each replica runs one worker, which can use one core.
replicas: 2
resources:
  requests: { cpu: "1", memory: 512Mi }
  limits: { memory: 1536Mi }

autoscaling:
  enabled: true
  minReplicas: 2
  maxReplicas: 8
  cpuPercent: 60

# How long a stopping replica keeps answering while traffic moves away from it.
drainSeconds: 10

# One volume a replica, kept when the replica goes, because it may hold flagged decisions.
spool:
  size: 5Gi
  storageClass: ""

service:
  type: ClusterIP
  port: 80

nodeSelector: {}
tolerations: []

# Trains on the service's transactions, verdicts and labels, and makes the result the shadow.
# A person still promotes it. It takes its image, resources and placement from `training`.
retraining:
  schedule: ""  # such as "0 3 * * 1"
  arguments: []

# Trains on a table in the claim, writes the bundle beside it and registers it, without promoting.
training:
  enabled: false
  image: periscore-training:0.2.0
  claim: periscore-training
  table: merchants.parquet
  arguments: []
  resources:
    requests: { cpu: "2", memory: 4Gi }
    limits: { nvidia.com/gpu: 1 }
  nodeSelector: {}
  tolerations:
    - { key: nvidia.com/gpu, operator: Exists, effect: NoSchedule }
