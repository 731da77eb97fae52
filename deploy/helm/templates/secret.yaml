{{- /* Not a ConfigMap: a config can hold keys in server.api_key, a header, a body or a URL. */ -}}
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "inferometer.jobName" . | toJson }}
  labels: {{- include "inferometer.labels" . | nindent 4 }}
data:
  config.yaml: {{ include "inferometer.config" . | b64enc | toJson }}
  {{- with include "inferometer.hfToken" . }}
  hf-token: {{ b64enc . | toJson }}
  {{- end }}
