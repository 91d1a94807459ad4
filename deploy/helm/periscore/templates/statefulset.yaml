apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ .Release.Name }}
spec:
  serviceName: {{ .Release.Name }}
  podManagementPolicy: Parallel
  {{- if not .Values.autoscaling.enabled }}
  replicas: {{ .Values.replicas }}
  {{- end }}
  minReadySeconds: 5
  persistentVolumeClaimRetentionPolicy: { whenDeleted: Retain, whenScaled: Retain }
  selector:
    matchLabels: {{- include "periscore.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "periscore.selector" . | nindent 8 }}
    spec:
      {{- include "periscore.pod" . | nindent 6 }}
      # The drain, 20 seconds for requests in flight, and a last write to the database.
      terminationGracePeriodSeconds: {{ add .Values.drainSeconds 30 }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "periscore.selector" . | nindent 14 }}
      containers:
        - name: service
          image: {{ quote .Values.image }}
          command: [periscore, serve, --host, 0.0.0.0]
          ports:
            - { name: http, containerPort: 8000 }
          resources: {{ toJson .Values.resources }}
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 1
            failureThreshold: 300
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 3
            timeoutSeconds: 3
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
          {{- include "periscore.container" . | nindent 10 }}
      volumes: {{- include "periscore.volumes" . | nindent 8 }}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.spool.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: { storage: {{ .Values.spool.size }} }
