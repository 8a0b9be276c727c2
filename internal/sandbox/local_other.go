//go:build !linux || !(amd64 || arm64)

package sandbox

import (
	"context"
	"errors"
)

func localCandidates(*Config, bool) []candidate {
	return []candidate{{"this machine", func(context.Context) (backend, error) {
		return nil, &setupError{errors.New("code runs locally only on Linux, on amd64 or arm64; name a SandboxFusion server as sandbox.url")}
	}}}
}
