package picture

import (
	"encoding/base64"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/assay/assay/internal/jsonx"
)

const png = "\x89PNG\r\n\x1a\n\xff\xff\xff pixels!"

var (
	encoded = base64.StdEncoding.EncodeToString([]byte(png))
	expand  = strings.NewReplacer("URI", "data:image/png;base64,"+encoded, "B64", encoded).Replace
)

func parse(t testing.TB, text string) map[string]any {
	t.Helper()
	v, err := jsonx.Parse(expand(text))
	if err != nil {
		t.Fatal(err)
	}
	return v.(map[string]any)
}

func show(v any) string { return string(jsonx.Append(nil, v)) }

// folder has a.png, and a secret.png just outside it.
func folder(t *testing.T) string {
	t.Helper()
	outer := t.TempDir()
	dir := filepath.Join(outer, "rows")
	for _, err := range []error{
		os.MkdirAll(filepath.Join(dir, "folder.png"), 0o777),
		os.WriteFile(filepath.Join(outer, "secret.png"), []byte(png), 0o666),
		os.WriteFile(filepath.Join(dir, "a.png"), []byte(png), 0o666),
		os.WriteFile(filepath.Join(dir, "big.png"), []byte(png+"x"), 0o666),
		os.WriteFile(filepath.Join(dir, "text.png"), []byte("<svg/>"), 0o666),
		os.Symlink("../secret.png", filepath.Join(dir, "link.png")),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestEmbed(t *testing.T) {
	dir := folder(t)
	const part = `{"content": [{"type": "image_url", "image_url": {"url": "URI"}}]}`
	for row, want := range map[string]string{ // "" is unchanged
		`{"image": "a.png"}`:                                                        `{"image": "URI"}`,
		`{"image": "` + dir + `/a.png"}`:                                            `{"image": "URI"}`,
		`{"images": ["B64", null, "file://a.png"]}`:                                 `{"images": ["URI", null, "URI"]}`,
		`{"image": "DATA:image/jpeg;BASE64,B64\n"}`:                                 `{"image": "URI"}`,
		`{"image": {"bytes": "B64", "path": "gone.png"}}`:                           `{"image": {"data": "URI", "path": "gone.png"}}`,
		`{"images": [{"bytes": null, "path": "a.png"}]}`:                            `{"images": [{"data": "URI", "path": "a.png"}]}`,
		`{"d": [{"images": [{"id": "i", "data": "a.png"}]}]}`:                       `{"d": [{"images": [{"id": "i", "data": "URI"}]}]}`,
		`{"content": [{"type": "image", "image": "a.png"}]}`:                        part,
		`{"content": [{"type": "input_image", "image_url": "a.png"}]}`:              part,
		`{"content": [{"type": "image", "source": {"data": "B64"}}]}`:               part,
		`{"Query_Images": {"ID": 1, "Data": "a.png"}}`:                              `{"Query_Images": {"id": 1, "data": "URI"}}`,
		`{"content": [{"type": "image"}]}`:                                          "",
		`{"image": "/opt/env.sif"}`:                                                 "",
		`{"docker_images": [{"path": "library/python"}]}`:                           "",
		`{"image": "python:3.12"}`:                                                  "",
		`{"image": "https://example.invalid/a"}`:                                    "",
		`{"extra": {"image": "gone.png", "images": ["gone.png"]}}`:                  "",
		`{"reference": {"images": [{"path": "gone.png"}]}}`:                         "",
		`{"tool_calls": [{"arguments": {"images": [{"path": "a.png"}]}}]}`:          "",
		`{"content": [{"type": "tool_use", "input": {"images": [{"data": "a"}]}}]}`: "",
		`{"image": "` + base64.RawURLEncoding.EncodeToString([]byte(png)) + `"}`:    `{"image": "URI"}`,
	} {
		if want == "" {
			want = row
		}
		given := parse(t, row)
		got, err := (&Loader{Folder: dir, MaxBytes: len(png)}).Embed(given)
		if err != nil || show(got) != show(parse(t, want)) || show(given) != show(parse(t, row)) {
			t.Errorf("%s: got %s, %v, leaving %s", row, show(got), err, show(given))
		}
	}
}

func TestRefusals(t *testing.T) {
	dir := folder(t)
	for images, want := range map[string]string{
		`"../secret.png"`:                    "image not read: images[0]:",
		`"link.png"`:                         "image not read",
		`"` + dir + `/../secret.png"`:        "image not read",
		`"file://` + dir + `/../secret.png"`: "image not read",
		`"a.png", "gone.png"`:                "image not read: images[1]:",
		`"folder.png"`:                       "not a regular file",
		`"text.png"`:                         "bad image",
		`"big.png"`:                          "image too large",
		`"URIAAAA"`:                          "image too large",
		`"data:image/png;base64,iVBORw0KG*"`: "damaged",
		`"data:image/png;base64,PHN2Zy8+"`:   "its bytes are not",
		`"data:image/png,abc"`:               "not in base64",
		`"a.png", "a.png", "a.png"`:          "row too large",
	} {
		l := Loader{Folder: dir, MaxBytes: len(png), MaxRowBytes: 120}
		if _, err := l.Embed(parse(t, `{"images": [`+images+`]}`)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", images, err, want)
		}
	}
	t.Chdir(dir)
	if _, err := new(Loader).Embed(parse(t, `{"image": "a.png"}`)); err == nil {
		t.Error("a file was read with no folder")
	}
}

func TestMediaType(t *testing.T) {
	for head, want := range map[string]string{
		"\xff\xd8\xff\xe0": "image/jpeg", "GIF89a": "image/gif", "RIFF1234WEBP": "image/webp", "BM123412341234(\x00\x00\x00": "image/bmp",
		"RIFF1234WAVE": "", "BMW makes cars in Munich": "", "\x89PNG": "", "": "",
	} {
		if got := mediaType(head); got != want {
			t.Errorf("%q: got %q", head, got)
		}
	}
}

func FuzzEmbedIsIdempotent(f *testing.F) {
	f.Add(expand("URI"))
	f.Add(encoded + "\n")
	f.Fuzz(func(t *testing.T, text string) {
		var l Loader
		once, err := l.Embed(map[string]any{"image": text})
		if err != nil {
			return
		}
		if twice, err := l.Embed(once); err != nil || twice["image"] != once["image"] {
			t.Errorf("%q, then %q, %v", once["image"], twice["image"], err)
		}
	})
}
