# shellcheck shell=bash
# Installs what ./dev needs: Debian packages, and Python environments under the user's cache folder.

export INFEROMETER_DEV_CACHE=${INFEROMETER_DEV_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/inferometer}
venv=$INFEROMETER_DEV_CACHE/venv

declare -A packages=(
  [build]="ca-certificates ccache cmake g++ mold ninja-build pkg-config
    libboost1.81-dev libcli11-dev libcurl4-openssl-dev libfmt-dev libgmock-dev libgtest-dev libpcre2-dev
    librapidcheck-dev libsimdjson-dev libssl-dev libutf8proc-dev libxxhash-dev libyaml-cpp-dev libzstd-dev
    libjpeg-dev libjs-chart.js libpng-dev libprotozero-dev libvalijson-dev libwebp-dev nlohmann-json3-dev zlib1g-dev"
  [python]="ca-certificates python3-venv"
  [test]="chromium ffmpeg fonts-dejavu-core gnuplot-nox openssl prometheus"
  [lint]="clang-format-22 clang-tidy-22 shellcheck"
  [clang]="clang-22 libclang-rt-22-dev llvm-22"
  [bench]="wrk"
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

# sync_venv PYTHON FOLDER REQUIREMENTS: makes the environment, and installs again when the list changes.
sync_venv() {
  local python=$1 folder=$2 requirements=$3
  cmp -s "$requirements" "$folder/requirements.txt" && return
  [[ -x $folder/bin/pip ]] || "$python" -m venv "$folder"
  echo "dev: installing $requirements into $folder" >&2
  "$folder/bin/pip" install --quiet --requirement "$requirements" >&2
  cp "$requirements" "$folder/requirements.txt"
}

need_venv() {
  need_packages python
  sync_venv python3 "$venv" tools/requirements.txt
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

need_enforcers() {
  PIP_NO_DEPS=1 sync_venv python3 "$INFEROMETER_DEV_CACHE/enforcers" tools/requirements-enforcers.txt
}

# The real server of tests/real. Its model is written at first use, by tools/smollm_gguf.py.
need_llama_cpp() { need_conda llama-server 'llama.cpp=9222=cpu*'; }
