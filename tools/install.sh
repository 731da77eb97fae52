# shellcheck shell=bash
# Installs what ./dev needs: Debian packages, and Python environments under the user's cache folder.

export INFEROMETER_DEV_CACHE=${INFEROMETER_DEV_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/inferometer}
venv=$INFEROMETER_DEV_CACHE/venv

declare -A packages=(
  [build]="ca-certificates ccache cmake g++ mold ninja-build pkg-config
    libb2-dev libboost1.81-dev libcurl4-openssl-dev libfmt-dev libgmock-dev libgtest-dev
    libpcre2-dev libpugixml-dev liburing-dev
    librapidcheck-dev libsimdjson-dev libssl-dev libutf8proc-dev libxxhash-dev libyaml-cpp-dev libzstd-dev
    libjpeg-dev libjs-chart.js libpng-dev libprotozero-dev libvalijson-dev libwebp-dev nlohmann-json3-dev zlib1g-dev"
  [python]="ca-certificates python3-dev python3-venv"
  [test]="chromium curl ffmpeg fish fonts-dejavu-core gnuplot-nox jq mandoc openssl zsh zstd"
  [package]="dpkg-dev file"
  [chroot]="debootstrap git"
  [lint]="clang-format-22 clang-tidy-22 shellcheck"
  [clang]="clang-22 libclang-rt-22-dev llvm-22"
  [bench]="fortunes git openssl perl-doc time wrk"
  [mpi]="iproute2 openmpi-bin"
  [clusters]="bubblewrap iproute2 libdbus-1-3 libhwloc15 libjson-c5 liblua5.1-0 libmunge2 libnuma1"
)

# need_packages GROUP...
need_packages() {
  local group package missing=() as_root=()
  if ! command -v dpkg-query >/dev/null; then
    for group in "$@"; do
      echo "dev: this is not Debian; assuming equivalents of: ${packages[$group]}" >&2
    done
    return
  fi
  for group in "$@"; do
    for package in ${packages[$group]}; do
      [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
    done
  done
  ((${#missing[@]} > 0)) || return 0
  echo "dev: installing ${missing[*]}" >&2
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

# need_unpacked NAME: installing Debian's package would enable and start a system service, so it is only unpacked.
need_unpacked() {
  local name=$1 folder=$INFEROMETER_DEV_CACHE/$1 as_root=()
  PATH+=:$folder/usr/bin:$folder/usr/sbin
  ! command -v "$name" >/dev/null || return 0
  if ! command -v dpkg-deb >/dev/null; then
    echo "dev: this is not Debian; some tests need $name on PATH" >&2
    return
  fi
  echo "dev: unpacking $name into $folder" >&2
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq >&2
  mkdir -p "$folder"
  (cd "$folder" && apt-get download -qq -o APT::Sandbox::User=root "$name" && dpkg-deb --extract "$name"_*.deb . &&
    rm "$name"_*.deb) >&2
}

# [stamp=NAME] sync_venv PYTHON FOLDER REQUIREMENTS: makes the environment, and installs again when the list changes.
sync_venv() {
  local python=$1 folder=$2 requirements=$3
  cmp -s "$requirements" "$folder/${stamp:-requirements}.txt" && return
  [[ -x $folder/bin/pip ]] || "$python" -m venv "$folder"
  echo "dev: installing $requirements into $folder" >&2
  "$folder/bin/pip" install --quiet --requirement "$requirements" >&2 || return
  cp "$requirements" "$folder/${stamp:-requirements}.txt"
}

need_venv() {
  need_packages python
  sync_venv python3 "$venv" tools/requirements.txt
}

# Apart from the tests' many packages, so that a first build is quick.
need_nanobind() {
  need_packages python
  sync_venv python3 "$INFEROMETER_DEV_CACHE/nanobind" tools/requirements-nanobind.txt
}

need_docs() {
  need_packages python
  sync_venv python3 "$INFEROMETER_DEV_CACHE/docs" tools/requirements-docs.txt
}

# [environment=NAME] need_conda PROGRAM PACKAGE...: conda-forge has the programs that Debian 12 lacks.
need_conda() {
  local program=$1 prefix=$INFEROMETER_DEV_CACHE/${environment:-conda} installer action=create
  shift
  [[ ! -x $prefix/bin/$program ]] || return 0
  installer=$(command -v micromamba || command -v mamba || command -v conda) || {
    echo "dev: $program comes from conda-forge; put micromamba, mamba or conda on PATH" >&2
    exit 1
  }
  [[ ! -d $prefix/conda-meta ]] || action=install
  "$installer" "$action" --yes --quiet --prefix "$prefix" --channel conda-forge "$@" >&2
}

need_peers() {
  need_conda python3.12 python=3.12 pip
  sync_venv "$INFEROMETER_DEV_CACHE/conda/bin/python3.12" "$INFEROMETER_DEV_CACHE/inference-perf" \
    tools/requirements-inference-perf.txt
}

# guidellm needs PyTorch, and PyPI's build of that brings gigabytes of CUDA.
need_guidellm() {
  environment=guidellm need_conda torchrun python=3.12 pip 'pytorch=*=cpu_generic*'
  sync_venv python3 "$INFEROMETER_DEV_CACHE/guidellm" tools/requirements-guidellm.txt
}

need_aiperf() {
  need_conda python3.12 python=3.12 pip
  sync_venv "$INFEROMETER_DEV_CACHE/conda/bin/python3.12" "$INFEROMETER_DEV_CACHE/aiperf" tools/requirements-aiperf.txt
}

# sync_engine NAME: what the engine imports, and then the engine alone, as its dependencies are made for a GPU.
sync_engine() {
  local folder=$INFEROMETER_DEV_CACHE/$1
  sync_venv python3 "$folder" "tools/requirements-$1.txt" || return
  stamp=alone PIP_NO_DEPS=1 PIP_ONLY_BINARY=:all: sync_venv python3 "$folder" "tools/requirements-$1-alone.txt"
}

# The wheel holds vLLM's server and both of its clients, the one in Python and the one in Rust.
need_vllm() {
  environment=vllm need_conda torchrun python=3.12 pip 'pytorch=*=cpu_generic*'
  sync_engine vllm
}

need_sglang() {
  environment=sglang need_conda torchrun python=3.12 pip 'pytorch=*=cpu_generic*' 'torchvision=*=cpu*'
  sync_engine sglang
}

need_dynamo() {
  need_packages python
  need_unpacked nats-server
  sync_engine dynamo
}

need_gateways() {
  need_packages python
  need_unpacked nginx
  sync_venv python3 "$INFEROMETER_DEV_CACHE/gateways" tools/requirements-gateways.txt
}

need_tokenizers() { sync_venv python3 "$INFEROMETER_DEV_CACHE/tokenizers" tools/requirements-tokenizers.txt; }

need_aisimulate() {
  PIP_NO_DEPS=1 sync_venv python3 "$INFEROMETER_DEV_CACHE/aisimulate" tools/requirements-aisimulate.txt
}

# A peer that cannot be installed does not stop the others; its tables say that it is missing.
need_bench_peers() {
  local step
  for step in need_peers need_guidellm need_aiperf need_vllm need_sglang need_tokenizers need_aisimulate; do
    ("$step") || echo "dev: $step failed" >&2
  done
}

need_enforcers() {
  PIP_NO_DEPS=1 sync_venv python3 "$INFEROMETER_DEV_CACHE/enforcers" tools/requirements-enforcers.txt
}

# The model of these two is written at first use, by tools/smollm_gguf.py.
need_llama_cpp() { need_conda llama-server 'llama.cpp=9222=cpu*'; }
need_ollama() { environment=ollama need_conda ollama 'ollama=0.24.0=cpu*'; }

# Slurm is unpacked, not installed: its packages would add users and start services.
need_clusters() {
  local slurm=$INFEROMETER_DEV_CACHE/slurm deb
  need_packages clusters
  environment=kubernetes need_conda kube-apiserver kubernetes-server=1.34 kubernetes-helm=4 etcd awscli=2
  [[ ! -d $slurm ]] || return 0
  mkdir -p "$slurm.part"
  (cd "$slurm.part" && apt-get download -qq munge slurm-client slurm-wlm-basic-plugins slurmctld slurmd >&2)
  for deb in "$slurm.part"/*.deb; do dpkg-deb --extract "$deb" "$slurm.part"; done
  mv "$slurm.part" "$slurm"
}
