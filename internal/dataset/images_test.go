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
		{"too few", `{"prompt": "<image><image>", "image": "PNG", "responses": ["a"]}`, "", "1!invalid field"},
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
