apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}
  labels: {{- include "periscore.selector" . | nindent 4 }}
spec:
  type: {{ .Values.service.type }}
  selector: {{- include "periscore.selector" . | nindent 4 }}
  ports:
    - { name: http, port: {{ .Values.service.port }}, targetPort: http }
