apiVersion: v2
name: resight
description: A moderation service for video platforms. Kafka, PostgreSQL, Qdrant and S3 are yours to run.
type: application
version: 0.1.0
appVersion: "0.1.0"
kubeVersion: ">=1.29.0-0"
