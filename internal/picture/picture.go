// Package picture turns the images in a row, however they are written, into
// data URIs. It tells an image by its first bytes and never decodes one.
// docs/input.md lists the forms.
package picture

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/assay/assay/internal/settings"
)

// defaultMaxBytes is the size of the largest image, unless a Loader says otherwise.
const defaultMaxBytes = 20 << 20

const defaultMaxRowBytes = 64 << 20

// A Loader checks images and reads those in files. The zero value reads no
// file. One with a Folder is not safe for concurrent use.
type Loader struct {
	// Folder holds the files that rows may name.
	Folder string
	// MaxBytes limits one image, and MaxRowBytes all the files of a row. 0 is the default.
	MaxBytes, MaxRowBytes int
	// NoAddresses refuses http and https addresses, which otherwise pass unread.
	NoAddresses bool

	recent      map[string]string // URIs by file name, so that neighbouring rows share their memory
	recentBytes int
}

// FolderOf returns the folder whose files an input's rows may name. A pipe or a
// device has none.
func FolderOf(input string) string {
	if info, err := os.Stat(input); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	return filepath.Dir(input)
}

// An Error says why an image costs its row.
type Error struct {
	// Cause is a few fixed words to count by, and Detail starts with the field.
	Cause, Detail string
}

func (e *Error) Error() string { return e.Cause + ": " + e.Detail }

func failf(cause, format string, args ...any) *Error {
	return &Error{cause, ": " + fmt.Sprintf(format, args...)}
}

const formats = "PNG, JPEG, GIF, WebP or BMP"

// headBytes is how much of an image mediaType needs.
const headBytes = 18

// mediaType returns the type of the image that starts so, or "".
func mediaType(head string) string {
	at := func(i int, magic string) bool { return strings.HasPrefix(head[min(i, len(head)):], magic) }
	switch {
	case at(0, "\x89PNG\r\n\x1a\n"):
		return "image/png"
	case at(0, "\xff\xd8\xff"):
		return "image/jpeg"
	case at(0, "GIF87a"), at(0, "GIF89a"):
		return "image/gif"
	case at(0, "RIFF") && at(8, "WEBP"):
		return "image/webp"
	case at(0, "BM") && at(15, "\x00\x00\x00"):
		return "image/bmp"
	}
	return ""
}

// encodedType is mediaType for base64.
func encodedType(text string) string {
	head, _ := base64.StdEncoding.DecodeString(strings.Map(standard, text[:min(len(text), headBytes/3*4)]))
	return mediaType(string(head))
}

// standard turns base64 that is wrapped, or made for URLs, into the usual kind.
func standard(r rune) rune {
	switch r {
	case ' ', '\r', '\n':
		return -1
	case '-':
		return '+'
	case '_':
		return '/'
	}
	return r
}

func hasScheme(text, scheme string) bool {
	return len(text) >= len(scheme) && strings.EqualFold(text[:len(scheme)], scheme)
}

func isAddress(text string) bool { return hasScheme(text, "http://") || hasScheme(text, "https://") }

// Those that we refuse are here too, so that they are not silently left out.
var extensions = []string{".png", ".jpg", ".jpeg", ".jfif", ".gif", ".webp", ".bmp", ".svg", ".tif", ".tiff", ".avif", ".heic"}

// suggestsImage tells a picture from what else a column called image may hold, such as "python:3.12" or "/opt/env.sif".
func suggestsImage(text string) bool {
	return hasScheme(text, "data:") || hasScheme(text, "file:") || isAddress(text) || encodedType(text) != "" ||
		slices.Contains(extensions, strings.ToLower(filepath.Ext(text)))
}

func (l *Loader) checkSize(size int64) *Error {
	if limit := cmp.Or(l.MaxBytes, defaultMaxBytes); size > int64(limit) {
		return failf("image too large", "it has %d bytes, over the limit of %v; shrink it, or raise --max-image-bytes", size, settings.Bytes(limit))
	}
	return nil
}

// embedded returns the one spelling of a data URI or of bare base64, so that
// equal images are equal text to the cache and the store.
func (l *Loader) embedded(text string) (string, *Error) {
	payload := text
	if hasScheme(text, "data:") {
		header, rest, _ := strings.Cut(text, ",")
		if !strings.HasSuffix(strings.ToLower(header), ";base64") {
			return "", failf("bad image", "the data URI is not in base64; write it as data:image/png;base64,…")
		}
		payload = rest
	}
	if strings.ContainsAny(payload, " \r\n-_") {
		payload = strings.Map(standard, payload)
	}
	if err := l.checkSize(int64(len(strings.TrimRight(payload, "="))) * 3 / 4); err != nil {
		return "", err
	}
	payload += "==="[:(4-len(payload)%4)%4]
	if _, err := io.Copy(io.Discard, base64.NewDecoder(base64.StdEncoding, strings.NewReader(payload))); err != nil {
		return "", failf("bad image", "its base64 is damaged; encode the image again")
	}
	kind := encodedType(payload)
	if kind == "" {
		return "", failf("bad image", "its bytes are not %s; convert it to one of those", formats)
	}
	header := "data:" + kind + ";base64,"
	if rest, ok := strings.CutPrefix(text, header); ok && rest == payload {
		return text, nil
	}
	return header + payload, nil
}

// maxRecent is how many bytes of files a Loader remembers.
const maxRecent = 32 << 20

// file returns the image in a file as a data URI.
func (l *Loader) file(name string) (string, *Error) {
	if uri, ok := l.recent[name]; ok {
		return uri, nil
	}
	if l.Folder == "" {
		return "", failf("image address", "%.80q names a file, and files are read only beside an input file on the command line; send the image as a data: URI", name)
	}
	data, err := l.read(name)
	if refusal, ok := errors.AsType[*Error](err); ok {
		return "", refusal
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if err != nil {
		return "", failf("image not read", "%.80q: %v; name a file inside the input's folder, or pass --map images= to ignore a column of images", name, err)
	}
	kind := mediaType(string(data[:min(len(data), headBytes)]))
	if kind == "" {
		return "", failf("bad image", "%.80q is not %s; convert it to one of those", name, formats)
	}
	uri := "data:" + kind + ";base64," + base64.StdEncoding.EncodeToString(data)
	if l.recentBytes += len(uri); l.recent == nil || l.recentBytes > maxRecent {
		l.recent, l.recentBytes = map[string]string{}, len(uri)
	}
	l.recent[strings.Clone(name)] = uri // a name shares its row's memory
	return uri, nil
}

func (l *Loader) read(name string) ([]byte, error) {
	root, err := os.OpenRoot(l.Folder)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	name = filepath.FromSlash(strings.TrimPrefix(name, "file://"))
	if folder, err := filepath.Abs(l.Folder); err == nil {
		name = strings.TrimPrefix(name, folder+string(filepath.Separator))
	}
	// Before opening, which would wait for ever on a named pipe.
	info, err := root.Stat(name)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, errors.New("not a regular file")
	}
	if err := l.checkSize(info.Size()); err != nil {
		return nil, err
	}
	f, err := root.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data := make([]byte, info.Size())
	_, err = io.ReadFull(f, data)
	return data, err
}
