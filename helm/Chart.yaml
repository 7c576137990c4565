apiVersion: v2
name: resight
description: Finds the videos that show the identical object. Kafka, PostgreSQL, Qdrant and S3 are yours to run.
type: application
version: 0.1.0
appVersion: "0.1.0"
kubeVersion: ">=1.29.0-0"
