{{- $job := .Values.job -}}
{{- $name := include "inferometer.jobName" . -}}
{{- $shards := int .Values.shards -}}
{{- $reports := include "inferometer.reports" . | fromJson -}}
{{- $hfSecret := .Values.token.hfSecret | default dict -}}
{{- $apiKey := .Values.token.apiKeySecret | default dict -}}
{{- $downloads := dict -}}
{{- with .Values.gcsPath -}}
  {{- $_ := set $downloads "gcs" (list "gcloud" "storage" "cp" (print "gs://" (trimPrefix "gs://" .))) -}}
{{- end -}}
{{- with .Values.s3Path -}}
  {{- $_ := set $downloads "s3" (list "aws" "s3" "cp" (print "s3://" (trimPrefix "s3://" .))) -}}
{{- end -}}
{{- if eq $job.image.repository "quay.io/inference-perf/inference-perf" -}}
  {{- fail "job.image.repository is inference-perf's image; set it, and the tag, to an image of inferometer" -}}
{{- end -}}
{{- $image := $job.image.repository -}}
{{- if not (contains "@" $image) -}}
  {{- $image = print $image ":" ($job.image.tag | default .Chart.AppVersion) -}}
{{- else if $job.image.tag -}}
  {{- fail "job.image.repository has a digest, so leave job.image.tag out" -}}
{{- end -}}
{{- if has $reports.mount (list "/scratch" "/etc/inferometer" "/dataset" "/gcsDataset" "/s3Dataset") -}}
  {{- fail (print "the chart mounts something else at " $reports.mount "; choose another path for the reports") -}}
{{- end -}}
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ toJson $name }}
  labels: {{- include "inferometer.labels" . | nindent 4 }}
spec:
  completionMode: Indexed
  completions: {{ $shards }}
  parallelism: {{ $shards }}
  {{- /* A second try would send its load again. With backoffLimit, one failure would end the other pods. */}}
  backoffLimitPerIndex: 0
  {{- with $job.activeDeadlineSeconds }}
  activeDeadlineSeconds: {{ int64 . }}
  {{- end }}
  template:
    metadata:
      labels: {{ merge (include "inferometer.labels" . | fromYaml) ($job.podLabels | default dict) | toJson }}
      annotations: {{ $job.podAnnotations | default dict | toJson }}
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: {{ toJson $job.terminationGracePeriodSeconds }}
      securityContext: {{ $job.podSecurityContext | default dict | toJson }}
      {{- range $key := list "serviceAccountName" "imagePullSecrets" "nodeSelector" "affinity" "tolerations" }}
      {{- with get $job $key }}
      {{ $key }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "inferometer.selector" . | nindent 14 }}
      {{- if $downloads }}
      initContainers:
        {{- range $cloud, $command := $downloads }}
        - name: fetch-{{ $cloud }}
          image: {{ get $.Values (print $cloud "Image") | toJson }}
          command:
            {{- range $command }}
            - {{ include "inferometer.argument" . }}
            {{- end }}
            - /dataset/{{ $cloud }}-dataset.json
          {{- include "inferometer.container" $ | nindent 10 }}
          volumeMounts:
            - {name: scratch, mountPath: /scratch}
            - {name: dataset, mountPath: /dataset}
            {{- range $job.volumeMounts }}
            - {{ toJson . }}
            {{- end }}
        {{- end }}
      {{- end }}
      containers:
        - name: inferometer
          image: {{ toJson $image }}
          {{- with $job.image.pullPolicy }}
          imagePullPolicy: {{ . }}
          {{- end }}
          workingDir: {{ toJson $reports.mount }}
          command: [inferometer]
          args:
            - --config_file=/etc/inferometer/config.yaml
            - --log-level={{ .Values.logLevel }}
            {{- if not .Values.strict }}
            - --no-strict
            {{- end }}
            {{- if gt $shards 1 }}
            - --shard=auto
            {{- end }}
            {{- range $key, $path := $reports.paths }}
            - {{ include "inferometer.argument" (printf "--%s=%s" $key $path) }}
            {{- end }}
          {{- include "inferometer.container" . | nindent 10 }}
            - {name: INFEROMETER_SHARDS, value: "{{ $shards }}"}
            {{- if or $hfSecret.name $hfSecret.key }}
            {{- include "inferometer.secretVariable" (list "HF_TOKEN" "token.hfSecret" $hfSecret) | nindent 12 }}
            {{- else if include "inferometer.hfToken" . }}
            {{- include "inferometer.secretVariable" (list "HF_TOKEN" "" (dict "name" $name "key" "hf-token")) | nindent 12 }}
            {{- end }}
            {{- if or $apiKey.name $apiKey.key }}
            {{- include "inferometer.secretVariable" (list "INFEROMETER_API_KEY" "token.apiKeySecret" $apiKey) | nindent 12 }}
            {{- end }}
          volumeMounts:
            - {name: config, mountPath: /etc/inferometer, readOnly: true}
            - {name: scratch, mountPath: /scratch}
            - {name: reports, mountPath: {{ toJson $reports.mount }}}
            {{- if $downloads }}
            - {name: dataset, mountPath: /dataset, readOnly: true}
            {{- end }}
            {{- /* Configs written for inference-perf's later charts look here. */}}
            {{- range $cloud, $_ := $downloads }}
            - {name: dataset, mountPath: /{{ $cloud }}Dataset, readOnly: true}
            {{- end }}
            {{- range $job.volumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        - name: config
          secret:
            secretName: {{ toJson $name }}
            items: [{key: config.yaml, path: config.yaml}]
        - {name: scratch, emptyDir: {}}
        - {{ merge (dict "name" "reports") (.Values.reportsVolume | default (dict "emptyDir" dict)) | toJson }}
        {{- if $downloads }}
        - {name: dataset, emptyDir: {}}
        {{- end }}
        {{- range $job.volumes }}
        - {{ toJson . }}
        {{- end }}
