package llamacpp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
)

// obtain returns the file to give llama-server, downloading what is missing.
func obtain(ctx context.Context, gguf string, log io.Writer) (string, error) {
	var files []string
	for _, part := range parts(gguf) {
		remote, err := parseHubName(part)
		if err != nil {
			return "", err
		}
		if remote != nil {
			if part, err = fetch(ctx, remote, log); err != nil {
				return "", fmt.Errorf("downloading %s: %w", remote, err)
			}
		}
		if err := checkGGUF(part); err != nil {
			return "", err
		}
		files = append(files, part)
	}
	return files[0], nil
}

var firstPart = regexp.MustCompile(`^(.*)-00001-of-(\d{5})\.gguf$`)

// parts lists the files of a model, which llama.cpp may have split.
func parts(gguf string) []string {
	names := []string{gguf}
	if m := firstPart.FindStringSubmatch(gguf); m != nil {
		count, _ := strconv.Atoi(m[2])
		for i := 2; i <= count; i++ {
			names = append(names, fmt.Sprintf("%s-%05d-of-%s.gguf", m[1], i, m[2]))
		}
	}
	return names
}

func checkGGUF(path string) error {
	f, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("there is no file %s; give the path of a .gguf file, or %s", path, hubForm)
	} else if err != nil {
		return err
	}
	defer f.Close()
	if info, err := f.Stat(); err == nil && info.IsDir() {
		return fmt.Errorf("%s is a folder; name a .gguf file, or make one with llama.cpp's convert_hf_to_gguf.py", path)
	}
	var magic [4]byte
	if _, err := io.ReadFull(f, magic[:]); err != nil || string(magic[:]) != "GGUF" {
		return fmt.Errorf("%s is not a GGUF file; if it is a Git LFS pointer, run `git lfs pull`; "+
			"convert other formats with llama.cpp's convert_hf_to_gguf.py", path)
	}
	return nil
}

// cachePath returns a path in assay's part of the user's cache folder.
func cachePath(elem ...string) (string, error) {
	dir, err := os.UserCacheDir()
	return filepath.Join(dir, "assay", filepath.Join(elem...)), err
}
