{{/* The config file. Text goes as it is; a block of keys gains what inference-perf's chart would add. */}}
{{- define "inferometer.config" -}}
{{- if kindIs "string" .Values.config -}}
  {{- .Values.config -}}
{{- else -}}
  {{- $config := deepCopy (.Values.config | default dict) -}}
  {{- $load := $config.load | default dict -}}
  {{- $data := $config.data | default dict -}}
  {{- $type := $load.type | default "constant" -}}
  {{- $listsNoLoad := not (or $load.stages $load.trace (hasKey $load "sweep")) -}}
  {{- $onlyScores := and $listsNoLoad ($config.accuracy).datasets -}}
  {{- if and (has $type (list "constant" "poisson")) $listsNoLoad (not $onlyScores) -}}
    {{- $_ := set $config "load" (set $load "stages" (list (dict "rate" 1 "duration" 30))) -}}
  {{- end -}}
  {{- if not (or $data.type $data.mix $onlyScores (eq $type "trace_replay")) -}}
    {{- $_ := set $config "data" (set $data "type" "shareGPT") -}}
  {{- end -}}
  {{- if and ($config.metrics).prometheus (not ($config.metrics).type) -}}
    {{- $_ := set $config.metrics "type" "prometheus" -}}
  {{- end -}}
  {{- $seed := $load.base_seed -}}
  {{- if and (kindIs "float64" $seed) (ge (maxf $seed (mulf $seed -1)) 9007199254740992.0) -}}
    {{- fail "config.load.base_seed is so large that Helm rounds it; pass the config as a file, with --set-file config=FILE" -}}
  {{- end -}}
  {{- /* toYaml would write a million as 1e+06. */ -}}
  {{- $text := toPrettyJson $config -}}
  {{- if regexMatch `(?m)^ *"(true|false)":` $text -}}
    {{- fail "config has a key that Helm read as true or false, such as n, y, on or off; put it in quotes" -}}
  {{- end -}}
  {{- $text -}}
{{- end -}}
{{- end -}}

{{/* Where reports go, as JSON: their volume's `mount`, `paths` to set by flag, and whether they are `kept`. */}}
{{- define "inferometer.reports" -}}
{{- $config := include "inferometer.config" . | fromYaml -}}
{{- if $config.Error -}}
  {{- fail "config is not a YAML block of keys; check the file with: inferometer validate -c FILE" -}}
{{- end -}}
{{- if not (or ($config.server).base_url (has ($config.server).type (list "sim" "mock"))) -}}
  {{- fail "config.server.base_url is missing; set it to the server's address, such as http://vllm:8000" -}}
{{- end -}}

{{- $storage := $config.storage | default dict -}}
{{- $paths := dict "local_storage" (($storage.local_storage).path | default "reports-{timestamp}" | toString) -}}
{{- range $bucket := list "google_cloud_storage" "simple_storage_service" -}}
  {{- with get $storage $bucket -}}
    {{- $_ := set $paths $bucket (.path | default "reports-{timestamp}" | toString) -}}
  {{- end -}}
{{- end -}}

{{- $mount := "/reports" -}}
{{- $folder := clean $paths.local_storage -}}
{{- if and (isAbs $folder) (not (hasPrefix "/reports/" $folder)) -}}
  {{- $mount = regexReplaceAll "/[^/]*\\{timestamp\\}.*" $folder "" -}}
{{- end -}}
{{- if or (has $mount (list "" "/")) (hasPrefix "../" (print $folder "/")) -}}
  {{- fail "config.storage.local_storage.path is not in a folder that a volume can hold; use a relative path, such as run-1" -}}
{{- end -}}

{{- $flags := dict -}}
{{- if gt (int .Values.shards) 1 -}}
  {{- if and (hasKey $config "storage") (kindIs "invalid" $config.storage) -}}
    {{- fail "the shards have nowhere to meet, since config.storage is null; remove that key" -}}
  {{- end -}}
  {{- $shared := omit (.Values.reportsVolume | default dict) "emptyDir" "ephemeral" -}}
  {{- if and (eq (len $paths) 1) (not $shared) -}}
    {{- fail "the shards have nowhere to meet; name a bucket in config.storage, or set reportsVolume to a volume that all pods share" -}}
  {{- end -}}
  {{- /* Each pod would fill in a time of its own, and wait there alone. */ -}}
  {{- $stamp := dateInZone "20060102-150405" now "UTC" -}}
  {{- range $place, $path := $paths -}}
    {{- $_ := set $flags (printf "storage.%s.path" $place) (replace "{timestamp}" $stamp $path) -}}
  {{- end -}}
{{- end -}}
{{- dict "mount" $mount "paths" $flags "kept" (or (gt (len $paths) 1) (not (empty .Values.reportsVolume))) | toJson -}}
{{- end -}}

{{/* The token that the chart's own Secret holds. Earlier charts of inference-perf had it at the top. */}}
{{- define "inferometer.hfToken" -}}
{{- .Values.token.hfToken | default .Values.hfToken | default "" -}}
{{- end -}}
