# A trial: one worker for all four stages, and one API pod.
workers:
  all:
    stages: [shots, tracklets, features, matcher]
    memory: {request: 2Gi, limit: 6Gi}
    tmpSize: 40Gi
  shots: {enabled: false}
  tracklets: {enabled: false}
  features: {enabled: false}
  matcher: {enabled: false}
  backfill: {enabled: false}
api:
  replicas: 1
networkPolicy:
  enabled: false
