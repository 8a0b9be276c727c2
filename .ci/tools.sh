# Shared by the scripts in .ci, which source it from the repository's root.

golangci_lint_version=2.12.2
llama_cpp_build=9222
tools=${XDG_CACHE_HOME:-$HOME/.cache}/assay-ci
mkdir -p "$tools/bin"
export PATH="$tools/bin:$tools/venv/bin:$PATH"

if [[ -z ${ASSAY_REFERENCE_DIR:-} && -d ../shared ]]; then
  ASSAY_REFERENCE_DIR=$(cd ../shared && pwd)
  export ASSAY_REFERENCE_DIR
fi

step() { printf '\n== %s (at %d s)\n' "$1" "$SECONDS"; }

# go_test runs a `go test` command, and fails if any test fails or skips.
go_test() {
  local log status=0
  log=$(mktemp)
  GOFLAGS="$(go env GOFLAGS) -v -timeout=20m" "$@" >"$log" 2>&1 || status=$?
  if ((status != 0)); then
    grep -vE '^ *(=== |--- PASS)' "$log"
  elif grep -B1 -E '^ *--- SKIP' "$log"; then
    echo "A skipped test is a failure here."
    status=1
  else
    grep '^ok' "$log" || tail -n 1 "$log"
  fi
  rm "$log"
  return "$status"
}

install_golangci_lint() {
  if [[ $("$tools/bin/golangci-lint" version --short 2>/dev/null) != "$golangci_lint_version" ]]; then
    GOBIN=$tools/bin go install "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$golangci_lint_version"
  fi
}

install_python_tools() {
  [[ -x $tools/venv/bin/pip ]] || python3 -m venv "$tools/venv"
  "$tools/venv/bin/pip" install --quiet --disable-pip-version-check -r .ci/requirements.txt
}

# install_trainer NAME makes the environment $tools/NAME from .ci/requirements-NAME.txt.
install_trainer() {
  [[ -x $tools/$1/bin/pip ]] || python3 -m venv "$tools/$1"
  "$tools/$1/bin/pip" install --quiet --disable-pip-version-check --no-compile -r ".ci/requirements-$1.txt"
}

# py_test NAME FILE… runs Python tests in such an environment. A skip is a failure.
py_test() { CI=1 "$tools/$1/bin/python" -m pytest -q "${@:2}"; }

# install_program NAME [PACKAGE] prefers the system's package, which any user can run.
install_program() {
  local package=${2:-$1}
  command -v "$1" >/dev/null && return
  if ((EUID == 0)) && apt-get update -qq && apt-get install -qq -y "$package" >/dev/null; then
    return
  fi
  micromamba create --quiet --yes --prefix "$tools/$package" --override-channels --channel conda-forge "$package"
  ln -sf "$tools/$package/bin/$1" "$tools/bin/"
}

# install_postgres makes sure of the server's programs. The tests start their own instances.
install_postgres() {
  command -v initdb >/dev/null || compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null && return
  if ((EUID == 0)) && apt-get update -qq && apt-get install -qq -y postgresql >/dev/null; then
    return
  fi
  micromamba create --quiet --yes --prefix "$tools/postgresql" --override-channels --channel conda-forge postgresql
  export PATH="$PATH:$tools/postgresql/bin"
}

install_chromium() {
  command -v chromium >/dev/null && return
  if ((EUID != 0)); then
    echo "The viewer's tests need chromium on PATH." >&2
    return 1
  fi
  apt-get update -qq && apt-get install -qq -y chromium >/dev/null
}

# install_llama_server links conda-forge's CPU build into PATH, unless there is one to use.
install_llama_server() {
  command -v "${ASSAY_LLAMA_SERVER:-llama-server}" >/dev/null && return
  if ! command -v micromamba >/dev/null; then
    echo "The tests need llama.cpp's llama-server on PATH, or micromamba to install it." >&2
    return 1
  fi
  rm -rf "$tools/llama.cpp"
  micromamba create --quiet --yes --prefix "$tools/llama.cpp" --override-channels --channel conda-forge \
    "llama.cpp=$llama_cpp_build=cpu*"
  ln -sf "$tools/llama.cpp/bin/llama-server" "$tools/bin/"
}

# install_test_model exports ASSAY_TEST_GGUF, a chat model, ASSAY_TEST_RERANKER_GGUF and
# ASSAY_TEST_EMBEDDER_GGUF. It converts each once for each version of the converter.
install_test_model() {
  local version
  version=$(cat .ci/to_gguf/*.py | cksum | cut -d ' ' -f 1)
  export ASSAY_TEST_GGUF=$tools/models/smollm2-135m-$version.gguf
  export ASSAY_TEST_RERANKER_GGUF=$tools/models/ms-marco-minilm-$version.gguf
  export ASSAY_TEST_EMBEDDER_GGUF=$tools/models/minilm-$version.gguf
  convert_model HuggingFaceTB/SmolLM2-135M-Instruct "$ASSAY_TEST_GGUF" &&
    convert_model sentence-transformers/all-MiniLM-L6-v2 "$ASSAY_TEST_EMBEDDER_GGUF" &&
    convert_model cross-encoder/ms-marco-MiniLM-L6-v2 "$ASSAY_TEST_RERANKER_GGUF"
}

# convert_model writes a Hugging Face repository's model to a GGUF file, unless that exists.
convert_model() {
  [[ -f $2 ]] && return
  install_python_tools
  PYTHONPATH=.ci "$tools/venv/bin/python" -m to_gguf "$1" "$2"
}
