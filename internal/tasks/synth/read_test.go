package synth

import (
	"slices"
	"strings"
	"testing"
)

func TestFormsOfOneGraph(t *testing.T) {
	for name, text := range map[string]string{
		"CSV":            "subject,relation,object\nAa,acts on,Bb\nBb,acts on,Cc\n",
		"from Excel":     "\ufeffHead;Relation;Tail\r\n\r\nAa;Acts_On;Bb\r\n bb ;acts on;Cc\r\nAA;acts on;BB\r\n",
		"no header":      "\ufeffAa\tacts_on\tBb\r\nBb\tacts_on\tCc\r\n",
		"mixed accents":  "s,p,o\nAa,acts on,B\u00e9\nBe\u0301,acts on,Cc\n",
		"short header":   "h\tr\tt\nAa\tacts_on\tBb\nBb\tacts_on\tCc\n",
		"JSON Lines":     `{"s": "Aa", "p": "acts on", "o": "Bb"}` + "\n" + `{"s": "Bb", "p": "acts on", "o": "Cc"}`,
		"PrimeKG's form": "relation,x_name,x_source,y_name\nacts_on,Aa,NCBI,Bb\nacts_on,Bb,NCBI,Cc\n",
	} {
		g := read(t, text)
		if entities, edges := g.Size(); entities != 3 || edges != 2 || len(g.relations["acts on"].pairs) != 2 || g.entities[0].name != "Aa" {
			t.Errorf("%s: %d entities and %d edges", name, entities, edges)
		}
	}
}

func TestBadFiles(t *testing.T) {
	for text, want := range map[string]string{
		`{"from": "a", "to": "b"}`:         "line 1: bad triple: found the columns from, to",
		"subject,relation,object\na,r,b\n": "no entity is in two triples",
		"subject,relation,object\na,r,\n":  "line 2: bad triple: the object is empty",
	} {
		if _, _, err := Read(t.Context(), strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v, want %s", text, err, want)
		}
	}
	_, rejected, err := Read(t.Context(), strings.NewReader("a\tr\tb\nb\tr\tc\nc\tr\t"+strings.Repeat("d", maxName+1)))
	if err != nil || len(rejected) != 1 || rejected[0].Line != 3 {
		t.Error(err, rejected)
	}
}

func TestASharedAliasIsNotAccepted(t *testing.T) {
	g := read(t, clinic+"Velmab,Synonym,the cure\nNimab,also known as,The Cure\n")
	if got := g.accepted(g.byName["velmab"]); !slices.Equal(got, []string{"Velmab", "VM-1"}) {
		t.Error(got)
	}
}

func TestMentions(t *testing.T) {
	for _, c := range []struct {
		text, name string
		want       bool
	}{
		{"a museum", "US", false}, {"the us.", "US", true}, {"BRCA12", "BRCA1", false}, {"BRCA1-linked", "brca1", true},
		{"New\n York", "new york", true}, {"治疗糖尿病的药", "糖尿病", true}, {"与TP53有关", "TP53", true}, {"ÉCOLE", "école", true},
	} {
		if mentions(c.text, c.name) != c.want {
			t.Errorf("%q in %q: want %v", c.name, c.text, c.want)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(clinic)
	f.Add("a\tr\tb\nb\tr\t12\n12\tr\ta\na\ttype\tİ\n")
	f.Fuzz(func(t *testing.T, text string) {
		g, _, err := Read(t.Context(), strings.NewReader(text))
		if err != nil {
			return
		}
		tasks, _, err := Run(t.Context(), g, Options{Count: 3})
		if err != nil {
			t.Fatal(err)
		}
		for _, task := range tasks {
			if task.Kept() && (!g.solve(task.root, nil)[task.root.to] || mentions(task.Prompt, task.Reference[0])) {
				t.Errorf("%q for %q", task.Prompt, task.Reference)
			}
		}
	})
}
