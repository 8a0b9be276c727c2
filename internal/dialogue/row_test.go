package dialogue

import (
	"fmt"
	"strings"
	"testing"

	"github.com/assay/assay/internal/dataset/records"
	"github.com/assay/assay/internal/jsonx"
)

func TestParse(t *testing.T) {
	const user, assistant = `{"role": "user", "content": "q"}`, `{"role": "assistant", "content": "a"}`
	for _, c := range []struct {
		row     string
		holdOut bool
		want    string
	}{
		{`{"id": 5, "turns": [{"query": "q", "response": "a", "feedback": "liked"}], "next_query": "n", "lang": "en"}`, false, `5 [{q a liked}] "n" map[lang:en]`},
		{`{"Turns": "[{\"Query\": \"q\", \"Response\": \"a\"}]", "Next Query": "n"}`, false, `7 [{q a }] "n" map[]`},
		{`{"messages": [{"role": "system", "content": "s"}, ` + assistant + `,` + user + `,` + assistant + `]}`, false, `7 [{q a }] "" map[]`},
		{`{"messages": [` + user + `,` + assistant + `, {"role": " User ", "content": [{"text": "n"}]}]}`, false, `7 [{q a }] "n" map[]`},
		{`{"prompt": [` + user + `], "reference": "n"}`, true, `7 [{q  }] "n" map[]`},
		{`{"conversations": [{"from": "human", "value": "q"}, {"from": "gpt", "value": "a", "feedback": "copied"},` + user + `,` + assistant + `]}`, true, `7 [{q a copied}] "q" map[]`},
		{`{"messages": [` + user + `,` + assistant + `]}`, true, "too few turns"},
		{`{"messages": [` + user + `,` + assistant + `,` + user + `], "next_query": "Q"}`, false, `7 [{q a }] "Q" map[]`},
		{`{"turns": [{"query": "p"}, {"query": "q", "response": "a"}], "next_query": "q"}`, true, `7 [{p  }] "q" map[]`},
		{`{"turns": [{"query": "q", "response": "a"}], "next_query": "q"}`, false, `7 [{q a }] "q" map[]`}, // asked again
		{`{"turns": [{"query": " ", "response": ""}], "next_query": "n"}`, false, "too few turns"},
		{`{"messages": []}`, false, "too few turns"},
		{`{"text": "q"}`, false, "no dialogue"},
		{`{"prompt": "q"}`, false, "bad dialogue: prompt: want a list"},
		{`{"turns": ["q"]}`, false, "turns[0]: want an object"},
		{`{"turns": [{"question": "q"}]}`, false, "turns[0]: found an object with question"},
		{`{"turns": [{"query": "q", "response": ["a"]}]}`, false, "turns[0]: response: found a list"},
		{`{"messages": [{"role": "customer", "content": "q"}]}`, false, `the role "customer"`},
		{`{"messages": [` + user + `], "next_query": ["n"]}`, false, "next_query: found a list"},
		{`{"messages": [` + strings.Repeat(user+",", MaxTurns) + user + `]}`, false, "too many turns"},
	} {
		fields, err := jsonx.Parse(c.row)
		if err != nil {
			t.Fatal(err)
		}
		d, err := Parse(records.Record{Line: 7, Fields: fields.(map[string]any)}, c.holdOut)
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprintf("%s %v %q %v", d.ID, d.Turns, d.Next, d.Fields)
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%.200s\n got %s\nwant %s", c.row, got, c.want)
		}
	}
}
