{{- if .Values.training.enabled }}
{{- $bundle := printf "/data/model-%d" .Release.Revision }}
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ .Release.Name }}-train-{{ .Release.Revision }}
spec:
  backoffLimit: 1
  template:
    spec:
      {{- include "periscore.pod" . | nindent 6 }}
      restartPolicy: Never
      nodeSelector: {{ toJson .Values.training.nodeSelector }}
      tolerations: {{ toJson .Values.training.tolerations }}
      initContainers:
        - name: train
          image: {{ quote .Values.training.image }}
          command: [periscore, train, {{ printf "/data/%s" .Values.training.table | quote }}, --out, {{ $bundle }}, --device, {{ include "periscore.device" . }}]
          args: {{ toStrings .Values.training.arguments | toJson }}
          resources: {{ toJson .Values.training.resources }}
          {{- include "periscore.container" . | nindent 10 }}
      containers:
        - name: register
          image: {{ quote .Values.image }}
          command: [periscore, models, add, {{ $bundle }}]
          {{- include "periscore.container" . | nindent 10 }}
      volumes:
        {{- include "periscore.volumes" . | nindent 8 }}
        - name: data
          persistentVolumeClaim: { claimName: {{ quote .Values.training.claim }} }
{{- end }}
