package dataset

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/assay/assay"
)

func TestImages(t *testing.T) {
	// The starts of a PNG and of a GIF.
	expand := strings.NewReplacer("PNG", "iVBORw0KGgo=", "GIF", "R0lGODlh").Replace
	shorten := strings.NewReplacer("data:image/png;base64,iVBORw0KGgo=", "PNG", "data:image/gif;base64,R0lGODlh", "GIF").Replace
	prompts := func(g *assay.Group) (s string) {
		for _, m := range g.Prompt {
			s += shorten(fmt.Sprint(m.Content, m.Images))
		}
		return fmt.Sprint(s, len(g.Rollouts), ";")
	}
	for _, c := range []struct {
		name, input, column, want string
	}{
		{"verl", `{"prompt": [{"role": "user", "content": "<image>Why?"}], "images": [{"bytes": "PNG", "path": null}], "responses": ["a"]}`, "", "Why?[PNG]1;"},
		{"several marks", `{"prompt": "<image> or <image>?", "images": ["PNG", "GIF"], "responses": ["a"]}`, "", "[image 1] or [image 2]?[PNG GIF]1;"},
		{"TRL", `{"prompt": [{"role": "user", "content": [{"type": "image"}, {"text": "A"}]}, {"role": "user", "content": [{"type": "image"}]}], "images": ["PNG", "GIF"], "responses": ["a"]}`, "", "A[PNG][GIF]1;"},
		{"no mark", `{"prompt": [{"role": "system", "content": "S"}, "Q"], "Image": "PNG", "responses": ["a"]}`, "", "S[]Q[PNG]1;"},
		{"no prompt", `{"image": "PNG", "responses": ["a"]}`, "", "[PNG]1;"},
		{"numbered", "question,image_1,image_2,image_3,response\nQ,PNG,GIF,,a\n", "", "Q[PNG GIF]1;"},
		{"one question about two images", "prompt,image,response\nQ,PNG,a\nQ,GIF,b\nQ,PNG,c\n", "", "Q[PNG]2;Q[GIF]1;"},
		{"one id for two images", "id,image,response\n1,PNG,a\n1,GIF,b\n", "", "[PNG]2;3!differs from its group"},
		{"a container", `{"prompt": "<image>", "image": "python:3.12", "responses": ["a"]}`, "", "<image>[]1;"},
		{"mapped", `{"prompt": "Q", "image": "gone.png", "m": {"pic": "GIF"}, "responses": ["a"]}`, "m.pic", "Q[GIF]1;"},
		{"ignored", `{"prompt": "Q", "image": "gone.png", "responses": ["a"]}`, "none", "Q[]1;"},
		{"marks that cannot all be placeholders", `{"prompt": "<image><image>", "image": "PNG", "responses": ["a"]}`, "", "<image><image>[PNG]1;"},
		{"a file, from a stream", `{"image": "a.png", "responses": ["a"]}`, "", "1!image address"},
	} {
		var opts Options
		if c.column != "" {
			opts.Map = map[string]string{"images": strings.TrimPrefix(c.column, "none")}
		}
		r, got := read(strings.NewReader(expand(c.input)), opts), ""
		for _, g := range r.groups {
			got += prompts(g)
			var again assay.Group
			if data, _ := json.Marshal(g); json.Unmarshal(data, &again) != nil || prompts(&again) != prompts(g) {
				t.Errorf("%s: written and read again, it is %s", c.name, prompts(&again))
			}
		}
		for _, item := range r.items {
			if strings.Contains(item, "!") {
				got += item
			}
		}
		if r.err != nil || got != c.want {
			t.Errorf("%s: got %s, %v; want %s", c.name, got, r.err, c.want)
		}
	}
}

func TestImagesAsWritten(t *testing.T) {
	for _, columns := range []string{
		`"image": "gone.png"`,
		`"image": "a.png", "Image": "b.png"`,
		`"images": ["data:image/svg+xml;utf8,<svg/>"]`,
		`"pages": [{"images": [{"path": "gone.png"}]}]`,
		`"prompt": [{"role": "user", "content": [{"type": "image", "image": "gone.png"}]}]`,
	} {
		var want map[string]any
		if err := json.Unmarshal([]byte("{"+columns+"}"), &want); err != nil {
			t.Fatal(err)
		}
		r := read(strings.NewReader(`{"responses": ["a"], `+columns+`}`), Options{ImagesAsWritten: true})
		if r.err != nil || len(r.groups) != 1 {
			t.Fatalf("%s: got %v, %v", columns, r.items, r.err)
		}
		for key, v := range want {
			if got := r.groups[0].Fields[key]; fmt.Sprint(got) != fmt.Sprint(v) {
				t.Errorf("%s: %s became %v", columns, key, got)
			}
		}
	}

	const drawings = "prompt,image,response\nQ,a.png,a\nQ,b.png,b\n"
	if r := read(strings.NewReader(drawings), Options{ImagesAsWritten: true}); len(r.groups) != 1 || len(r.groups[0].Rollouts) != 2 {
		t.Errorf("images divided a group: %v, %v", r.items, r.err)
	}
	if r := read(strings.NewReader(drawings), Options{ImagesAsWritten: true, Map: map[string]string{"images": "image"}}); len(r.groups) != 0 {
		t.Errorf("a mapped column went unread: %v", r.items)
	}
}
