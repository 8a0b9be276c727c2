package search

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func TestTokens(t *testing.T) {
	for text, want := range map[string]string{
		" .!":                     "",
		"G. Stanley-HALL's 2nd":   "g stanley hall s 2nd",
		"锣鼓经是？猫 iPhone手机3":        "锣鼓 鼓经 经是 猫 iphone 手机 3",
		"ＡＢＣ１ ﬁne Go™":            "abc1 fine go",
		"Städte Sta\u0308dte":     "stadte stadte",
		"Straße İZMİR co\u00adop": "strasse izmir coop",
		"ΟΔΟΣ οδός":               "οδοσ οδοσ",
		"Мой мои":                 "мой мои", // two words
		"हिन्दी भाषा":             "हिन्दी भाषा",
		"كَتَبَ":                  "كتب",
		"ｺｰﾋｰ":                    "コー ーヒ ヒー",
		"서울에서":                    "서울 울에 에서",
		"ไทย":                     "ไท ทย",
		"a\xffb":                  "a b",
	} {
		if got := strings.Join(Tokens(text), " "); got != want {
			t.Errorf("Tokens(%q) = %q, want %q", text, got, want)
		}
	}
}

func FuzzTokens(f *testing.F) {
	f.Add("a锣鼓\u0301 ไท่ " + strings.Repeat("я", 200))
	f.Fuzz(func(t *testing.T, text string) {
		for _, term := range Tokens(text) {
			if term == "" || len(term) > maxTermBytes+utf8.UTFMax || !utf8.ValidString(term) {
				t.Errorf("the term %q", term)
			}
		}
	})
}
