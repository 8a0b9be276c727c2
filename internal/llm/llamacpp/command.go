package llamacpp

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
)

// Binary returns the path of llama-server, from ASSAY_LLAMA_SERVER or else
// PATH. The error says how to install it.
func Binary() (string, error) {
	if name := os.Getenv("ASSAY_LLAMA_SERVER"); name != "" {
		path, err := exec.LookPath(name)
		if err != nil {
			return "", fmt.Errorf("ASSAY_LLAMA_SERVER must be the path of llama-server: %w", err)
		}
		return path, nil
	}
	path, err := exec.LookPath("llama-server")
	if err != nil {
		return "", errors.New("llama-server is not on PATH; install it with `brew install llama.cpp`, " +
			"`conda install -c conda-forge llama.cpp` or `winget install llama.cpp`, or set ASSAY_LLAMA_SERVER to its path")
	}
	return path, nil
}

// reserved flags would swap the weights, or put the server where Start cannot reach it.
var reserved = []string{
	"-m", "--model", "--host", "--port", "--api-prefix",
	"--api-key", "--api-key-file", "--ssl-key-file", "--ssl-cert-file",
}

// encoders are the flags for a model that scores or embeds.
var encoders = []string{"--reranking", "--rerank", "--embeddings", "--embedding"}

func checkArgs(args []string) error {
	for _, arg := range args {
		// llama-server reads _ in a flag as -.
		if flag, _, _ := strings.Cut(arg, "="); slices.Contains(reserved, strings.ReplaceAll(flag, "_", "-")) {
			return fmt.Errorf("assay decides llama-server's %s; remove the flag, or start the server yourself and give its url", flag)
		}
	}
	return nil
}

func arguments(o Options, model string, address *net.TCPAddr) []string {
	slots := max(o.Slots, 1)
	args := []string{
		"--model", model,
		"--host", address.IP.String(),
		"--port", strconv.Itoa(address.Port),
		"--parallel", strconv.Itoa(slots),
	}
	if o.Context > 0 {
		args = append(args, "--ctx-size", strconv.Itoa(slots*o.Context)) // divided among the slots
		if slices.ContainsFunc(o.Args, func(arg string) bool { return slices.Contains(encoders, arg) }) {
			// An encoder reads its input in one batch, which by default holds 512 tokens.
			args = append(args, "--batch-size", strconv.Itoa(o.Context), "--ubatch-size", strconv.Itoa(o.Context))
		}
	}
	return append(args, o.Args...)
}

// environment carries the key, since anyone can read a command line. It drops
// LLAMA_ARG_ variables: they are flags that no cache key would know of.
func environment(key string) []string {
	env := slices.DeleteFunc(os.Environ(), func(v string) bool {
		return strings.HasPrefix(v, "LLAMA_ARG_") || strings.HasPrefix(v, "HF_TOKEN=")
	})
	return append(env, "LLAMA_API_KEY="+key, "LLAMA_OFFLINE=1")
}
