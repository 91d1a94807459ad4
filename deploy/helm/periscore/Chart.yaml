apiVersion: v2
name: periscore
description: Merchant-fraud scoring, with Postgres and Redis run elsewhere
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.27.0-0"
