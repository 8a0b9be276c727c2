package llamacpp

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// Identity names the weights for cache keys, with no network and no server.
// A file goes by its SHA-256, which is read once and then remembered. Weights
// on the Hub go by their name and revision, the same before and after download.
func Identity(gguf string) (string, error) {
	remote, err := parseHubName(gguf)
	if err != nil {
		return "", err
	}
	if remote != nil {
		return remote.String(), nil
	}
	var sums []string
	for _, part := range parts(gguf) {
		if err := checkGGUF(part); err != nil {
			return "", err
		}
		sum, err := rememberedSum(part)
		if err != nil {
			return "", err
		}
		sums = append(sums, sum)
	}
	return "sha256:" + strings.Join(sums, "+"), nil
}

// worthRemembering is the size from which hashing takes a noticeable time.
const worthRemembering = 16 << 20

// rememberedSum hashes a file, unless it has before at this path, size and time.
func rememberedSum(path string) (string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return "", err
	}
	memo, err := cachePath("sums", digest(fmt.Sprintln(path, info.Size(), info.ModTime().UnixNano())))
	if err != nil || info.Size() < worthRemembering {
		return fileSum(path)
	}
	if sum, _ := os.ReadFile(memo); len(sum) == 2*sha256.Size {
		return string(sum), nil
	}
	sum, err := fileSum(path)
	if err == nil && os.MkdirAll(filepath.Dir(memo), 0o777) == nil {
		_ = os.WriteFile(memo, []byte(sum), 0o666) // a read-only cache only costs time
	}
	return sum, err
}

func fileSum(path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	h := sha256.New()
	_, err = io.Copy(h, f)
	return hex.EncodeToString(h.Sum(nil)), err
}

// digest turns any text into a file name.
func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:8])
}
