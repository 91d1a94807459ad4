{{- if .Values.retraining.schedule }}
apiVersion: batch/v1
kind: CronJob
metadata:
  name: {{ .Release.Name }}-retrain
spec:
  schedule: {{ quote .Values.retraining.schedule }}
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 1
      template:
        spec:
          {{- include "periscore.pod" . | nindent 10 }}
          restartPolicy: Never
          nodeSelector: {{ toJson .Values.training.nodeSelector }}
          tolerations: {{ toJson .Values.training.tolerations }}
          containers:
            - name: retrain
              image: {{ quote .Values.training.image }}
              command: [periscore, train, --from-service, --device, {{ include "periscore.device" . }}]
              args: {{ toStrings .Values.retraining.arguments | toJson }}
              resources: {{ toJson .Values.training.resources }}
              {{- include "periscore.container" . | nindent 14 }}
          volumes:
            {{- include "periscore.volumes" . | nindent 12 }}
            - { name: data, emptyDir: {} }
{{- end }}
