{{/* One argument. Kubernetes would take $(NAME) in it for a variable. */}}
{{- define "inferometer.argument" -}}
{{- replace "$" "$$" . | toJson -}}
{{- end -}}

{{/* A variable from a Secret. Takes the variable's name, the value's name and the value. */}}
{{- define "inferometer.secretVariable" -}}
{{- $secret := index . 2 -}}
{{- if not (and $secret.name $secret.key) -}}
  {{- fail (printf "%s needs both a name and a key" (index . 1)) -}}
{{- end -}}
- {{ dict "name" (first .) "valueFrom" (dict "secretKeyRef" $secret) | toJson }}
{{- end -}}

{{/* What the benchmark and the downloads before it have in common. It ends within the list of variables. */}}
{{- define "inferometer.container" -}}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
resources: {{ .Values.job.resources | default dict | toJson }}
envFrom: {{ .Values.job.envFrom | default list | toJson }}
env:
  - {name: HOME, value: /scratch}
  - {name: TMPDIR, value: /scratch}
  {{- range .Values.job.env }}
  - {{ toJson . }}
  {{- end }}
{{- end -}}
