{{- define "periscore.selector" -}}
app.kubernetes.io/name: periscore
app.kubernetes.io/instance: {{ .Release.Name }}
app.kubernetes.io/component: service
{{- end }}

{{- define "periscore.pod" -}}
automountServiceAccountToken: false
# A Service's own variables would look like settings.
enableServiceLinks: false
imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
securityContext:
  runAsNonRoot: true
  runAsUser: 10001
  fsGroup: 10001
  seccompProfile: { type: RuntimeDefault }
{{- end }}

{{- define "periscore.volumes" -}}
- { name: tmp, emptyDir: {} }
{{- with .Values.tlsSecret }}
- name: tls
  secret: { secretName: {{ quote . }}, defaultMode: 288 }
{{- end }}
{{- end }}

{{/* The part of a container that serving and training share. Each has a volume named data. */}}
{{- define "periscore.container" -}}
envFrom:
  - secretRef: { name: {{ quote .Values.secret }} }
env:
  - { name: HOME, value: /tmp }
  - { name: PERISCORE_DRAIN_SECONDS, value: {{ quote .Values.drainSeconds }} }
  {{- range $name, $value := .Values.env }}
  - { name: {{ quote $name }}, value: {{ quote $value }} }
  {{- end }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: { drop: [ALL] }
volumeMounts:
  - { name: data, mountPath: /data }
  - { name: tmp, mountPath: /tmp }
  {{- if .Values.tlsSecret }}
  - { name: tls, mountPath: /tls, readOnly: true }
  {{- end }}
{{- end }}

{{/* A job that holds a GPU must use it or fail, not fall back to the CPU. */}}
{{- define "periscore.device" -}}
{{ ternary "cuda" "cpu" (gt (dig "limits" "nvidia.com/gpu" 0 .Values.training.resources | int) 0) }}
{{- end }}
