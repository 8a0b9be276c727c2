package llamacpp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// patience is how long the Hub may stay silent.
const patience = time.Minute

var errStalled = errors.New("nothing arrived for a minute")

// fetch returns the path of a Hub file in the cache, downloading it if absent.
func fetch(ctx context.Context, name *hubName, log io.Writer) (string, error) {
	path, err := cachePath("models", name.repo, name.revision, name.path)
	if err != nil || exists(path) {
		return path, err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return "", err
	}
	unlock, err := lock(ctx, path+".lock", func() {
		fmt.Fprintf(log, "Waiting for another download of %s\n", name)
	})
	if err != nil {
		return "", err
	}
	defer unlock()
	if exists(path) {
		return path, nil
	}
	return path, download(ctx, name, path, log)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// download gives the file its final name only once it is whole and checked.
func download(ctx context.Context, name *hubName, path string, log io.Writer) error {
	statCtx, cancel := context.WithTimeoutCause(ctx, patience, errStalled)
	defer cancel()
	want, err := name.stat(statCtx)
	if err != nil {
		return err
	}
	f, err := openPartial(path, want)
	if err != nil {
		return err
	}
	defer f.Close()
	have, err := f.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}

	fmt.Fprintf(log, "Downloading %s (%s) to %s\n", name, megabytes(want.size), filepath.Dir(path))
	meter := newMeter(log, have, want.size)
	defer meter.clear()
	// A broken connection is tried again for as long as each try gets further.
	for have < want.size {
		before := have
		if have, err = transfer(ctx, name, f, have, meter); err == nil {
			break
		}
		if have <= before {
			return fmt.Errorf("stopped at %s of %s: %w", megabytes(have), megabytes(want.size), err)
		}
	}
	if err := errors.Join(f.Sync(), f.Close()); err != nil {
		return err
	}
	if err := verify(f.Name(), have, want); err != nil {
		return errors.Join(err, os.Remove(f.Name()))
	}
	return os.Rename(f.Name(), path)
}

// openPartial opens what has arrived of this version of the file, and removes
// what may be of another, so that two are never spliced.
func openPartial(path string, v version) (*os.File, error) {
	prefix := path + ".partial-"
	partial := prefix + digest(v.etag)
	entries, err := os.ReadDir(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		old := filepath.Join(filepath.Dir(path), entry.Name())
		if strings.HasPrefix(old, prefix) && (old != partial || v.etag == "") {
			if err := os.Remove(old); err != nil {
				return nil, err
			}
		}
	}
	return os.OpenFile(partial, os.O_WRONLY|os.O_CREATE, 0o666)
}

// transfer makes one request for what follows offset, and returns how much of
// the file is then in f, whether or not it fails.
func transfer(ctx context.Context, name *hubName, f *os.File, offset int64, m *meter) (int64, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stall := time.AfterFunc(patience, func() { cancel(errStalled) })
	defer stall.Stop()

	resp, err := name.request(ctx, http.MethodGet, offset)
	if err != nil {
		return offset, err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusPartialContent {
		offset = 0
	}
	_, err = io.Copy(writerFunc(func(p []byte) (int, error) {
		stall.Reset(patience)
		n, err := f.WriteAt(p, offset)
		offset += int64(n)
		m.show(offset)
		return n, err
	}), resp.Body)
	return offset, err
}

type writerFunc func([]byte) (int, error)

func (w writerFunc) Write(p []byte) (int, error) { return w(p) }

func verify(path string, size int64, want version) error {
	if size != want.size {
		return fmt.Errorf("got %d bytes where the Hub promised %d; run again to start afresh", size, want.size)
	}
	if want.sha256 != "" {
		sum, err := fileSum(path)
		if err != nil {
			return err
		}
		if sum != want.sha256 {
			return errors.New("the file's SHA-256 is not the one that the Hub gave; run again to start afresh")
		}
	}
	// A proxy's sign-in page must not settle in the cache.
	if checkGGUF(path) != nil {
		return errors.New("what arrived is not a GGUF file; check the name and HF_ENDPOINT")
	}
	return nil
}
