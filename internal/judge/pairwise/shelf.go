package pairwise

import (
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/judge"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/settings"
)

// aliases are the other names of the built-in rubrics.
var aliases = map[string][]string{
	"general":          {"通用", "通用问答"},
	"code":             {"coding", "programming", "algorithms", "代码", "代碼", "编程", "算法"},
	"math":             {"maths", "mathematics", "数学", "數學"},
	"factual_qa":       {"factual", "factuality", "qa", "knowledge", "事实问答", "事实性问答", "知识问答", "问答"},
	"medicine":         {"medical", "health", "医学", "醫學", "医疗", "健康", "医疗健康"},
	"safety":           {"harmlessness", "安全"},
	"creative_writing": {"writing", "creative", "fiction", "poetry", "创意写作", "写作", "寫作", "创作", "小说", "诗歌"},
	"translation":      {"translate", "翻译", "翻譯"},
	"dialogue":         {"dialog", "chat", "conversation", "role_play", "对话", "對話", "闲聊", "角色扮演"},
}

var underscores = strings.NewReplacer(" ", "_", "-", "_")

// canonical returns the name of the built-in rubric for a domain, or "" if there is none.
func canonical(domain string) string {
	domain = underscores.Replace(strings.ToLower(strings.TrimSpace(domain)))
	for name, others := range aliases {
		if domain == name || slices.Contains(others, domain) {
			return name
		}
	}
	return ""
}

// A shelf holds the rubrics of one reward, and picks one for each row.
type shelf struct {
	usual    *rubric
	field    string
	builtins map[string]*rubric
}

func newShelf(env reward.Env, usual, field string) (s shelf, err error) {
	s = shelf{field: field, builtins: map[string]*rubric{}}
	for _, name := range Rubrics() {
		text, _ := Rubric(name)
		if s.builtins[name], err = parseRubric(name, text); err != nil {
			return s, fmt.Errorf("rubric %s: %w", name, err)
		}
	}
	if s.usual = s.builtins[canonical(usual)]; s.usual != nil {
		return s, nil
	}
	text, err := judge.ReadFile(env, "rubric", usual)
	if err != nil && !strings.ContainsAny(usual, `./\`) {
		return s, settings.Errorf("rubric", "no file or built-in rubric is called %q; %s", usual, settings.Suggest(usual, Rubrics()))
	} else if err != nil {
		return s, err
	}
	if s.usual, err = parseRubric(usual, text); err != nil {
		return s, settings.Errorf("rubric", "%s: %v", usual, err)
	}
	return s, nil
}

// pick returns a group's rubric, and the words for that choice in the evidence.
func (s shelf) pick(g *assay.Group) (r *rubric, choice string) {
	if s.field == "" {
		return s.usual, s.usual.name
	}
	value, _ := g.Field(s.field)
	domain, ok := reward.Text(value)
	if !ok {
		return s.usual, fmt.Sprintf("%s, since the row names no domain in %s", s.usual.name, s.field)
	}
	if r := s.builtins[canonical(domain)]; r != nil {
		return r, r.name
	}
	return s.usual, fmt.Sprintf("%s, since the domain %q has no rubric", s.usual.name, prose.Shorten(domain, 60))
}
