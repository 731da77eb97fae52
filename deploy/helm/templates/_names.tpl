{{- define "inferometer.name" -}}
{{- .Values.nameOverride | default .Chart.Name -}}
{{- end -}}

{{/* Short enough that a pod's host name, which adds the revision and the shard, fits in 63 characters. */}}
{{- define "inferometer.fullname" -}}
{{- $name := include "inferometer.name" . -}}
{{- $joined := ternary .Release.Name (print .Release.Name "-" $name) (contains $name .Release.Name) -}}
{{- $full := .Values.fullnameOverride | default $joined | replace "." "-" -}}
{{- if gt (len $full) 52 -}}
{{- $full = print (trunc 45 $full) "-" (sha256sum $full | trunc 6) -}}
{{- end -}}
{{- $full -}}
{{- end -}}

{{/* A Job cannot be changed, so each upgrade makes a new one. */}}
{{- define "inferometer.jobName" -}}
{{- include "inferometer.fullname" . }}-{{ .Release.Revision -}}
{{- end -}}

{{- define "inferometer.selector" -}}
app.kubernetes.io/name: {{ include "inferometer.name" . | toJson }}
app.kubernetes.io/instance: {{ .Release.Name | toJson }}
{{- end -}}

{{- define "inferometer.labels" -}}
{{ include "inferometer.selector" . }}
app.kubernetes.io/managed-by: {{ .Release.Service | toJson }}
{{- end -}}
