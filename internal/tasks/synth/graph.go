package synth

import (
	"cmp"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/assay/assay/internal/prose"
)

// A Triple is one fact of a graph. The types are optional.
type Triple struct {
	Subject     string `json:"subject"`
	Relation    string `json:"relation"`
	Object      string `json:"object"`
	SubjectType string `json:"subject_type,omitempty"`
	ObjectType  string `json:"object_type,omitempty"`
}

// A Graph is entities and the relations between them. Names that differ only in
// letter case or spacing are one entity. The zero Graph is empty, and a finished
// one is safe for concurrent use.
type Graph struct {
	entities  []*entity
	byName    map[string]*entity
	byAlias   map[string][]*entity
	relations map[string]*relation
	stated    map[statement]bool
}

type entity struct {
	name           string
	aliases, kinds []string
	edges          []edge
}

type relation struct {
	words string
	pairs [][2]*entity // subject, object
}

type statement struct {
	subject, object *entity
	relation        *relation
}

// An edge is a triple as one of its ends sees it. That end is the object if it is inverse.
type edge struct {
	relation *relation
	inverse  bool
	to       *entity
}

// Add records a fact. The relations alias and type describe their subject, and are no edges.
func (g *Graph) Add(t Triple) {
	if g.byName == nil {
		*g = Graph{byName: map[string]*entity{}, byAlias: map[string][]*entity{}, relations: map[string]*relation{}, stated: map[statement]bool{}}
	}
	subject, words := g.entity(t.Subject, t.SubjectType), label(t.Relation)
	switch words {
	case "alias", "synonym", "also known as":
		if alias := fold(t.Object); alias != fold(subject.name) && !slices.Contains(g.byAlias[alias], subject) {
			subject.aliases, g.byAlias[alias] = append(subject.aliases, prose.OneLine(t.Object)), append(g.byAlias[alias], subject)
		}
		return
	case "type", "instance of":
		g.entity(t.Subject, t.Object)
		return
	}
	if g.relations[words] == nil {
		g.relations[words] = &relation{words: words}
	}
	r, object := g.relations[words], g.entity(t.Object, t.ObjectType)
	if s := (statement{subject, object, r}); !g.stated[s] {
		g.stated[s] = true
		r.pairs = append(r.pairs, [2]*entity{subject, object})
		subject.edges = append(subject.edges, edge{r, false, object})
		object.edges = append(object.edges, edge{r, true, subject})
	}
}

// Size returns the numbers of entities and of edges.
func (g *Graph) Size() (entities, edges int) { return len(g.entities), len(g.stated) }

func (g *Graph) entity(name, kind string) *entity {
	key := fold(name)
	e := g.byName[key]
	if e == nil {
		e = &entity{name: prose.OneLine(name)}
		g.byName[key], g.entities = e, append(g.entities, e)
	}
	if kind = label(kind); kind != "" && !slices.Contains(e.kinds, kind) {
		e.kinds = append(e.kinds, kind)
	}
	return e
}

// called returns every entity that a name could mean.
func (g *Graph) called(name string) []*entity {
	all := slices.Clone(g.byAlias[fold(name)])
	if e := g.byName[fold(name)]; e != nil {
		all = append(all, e)
	}
	return all
}

// isAnother reports whether a name means something in the graph, and not e. No judge can overrule that.
func (g *Graph) isAnother(name string, e *entity) bool {
	meant := g.called(strings.TrimRight(name, ". "))
	return len(meant) > 0 && !slices.Contains(meant, e)
}

// accepted returns an entity's name, and those of its aliases that can mean nothing else.
func (g *Graph) accepted(e *entity) []string {
	return append([]string{e.name}, slices.DeleteFunc(slices.Clone(e.aliases), func(alias string) bool { return len(g.called(alias)) > 1 })...)
}

// rare returns the 30% with the fewest edges, of the entities that have two or more.
func (g *Graph) rare() []*entity {
	linked := slices.DeleteFunc(slices.Clone(g.entities), func(e *entity) bool { return len(e.edges) < 2 })
	slices.SortFunc(linked, func(a, b *entity) int {
		if len(a.edges) != len(b.edges) {
			return cmp.Compare(len(a.edges), len(b.edges))
		}
		// Ties go by hash, so that neither the file's order nor the alphabet favours a type.
		return cmp.Compare(hash(fold(a.name)), hash(fold(b.name)))
	})
	return linked[:(3*len(linked)+9)/10]
}

// kind is what a question calls the entity, or "".
func (e *entity) kind() string {
	if len(e.kinds) == 0 {
		return ""
	}
	return e.kinds[0]
}

// mayBe reports whether the graph allows that the entity is of a kind.
func (e *entity) mayBe(kind string) bool {
	return kind == "" || len(e.kinds) == 0 || slices.Contains(e.kinds, kind)
}

func (e *entity) names() []string { return append([]string{e.name}, e.aliases...) }

// namedIn reports whether a text holds any name of the entity.
func (e *entity) namedIn(text string) bool {
	return slices.ContainsFunc(e.names(), func(name string) bool { return mentions(text, name) })
}

func fold(text string) string { return strings.ToLower(norm.NFC.String(prose.OneLine(text))) }

// label makes words of a relation or a type, such as Is_Caused_By.
func label(text string) string { return fold(strings.ReplaceAll(text, "_", " ")) }
