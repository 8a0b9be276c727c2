package trajectory

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

const redacted = "[redacted]"

// A secret is a pattern whose last group is to be hidden. It is tried only on
// text that holds one of its cues, in lower case, since patterns are slow.
type secret struct {
	cues    []string
	pattern *regexp.Regexp
}

var secrets = sync.OnceValue(func() []secret {
	// In JSON text a line break is \n, which leaves no word boundary.
	const start = `(?:\b|\\[nrt])`
	const name = `(?i:api[_-]?key|secret(?:[_-]?(?:access[_-]?)?key)?|(?:private|access|account)[_-]?key|token|passw(?:or)?d)`
	kind := func(cues, pattern string) secret { return secret{strings.Fields(cues), regexp.MustCompile(pattern)} }
	return []secret{
		kind("-----begin", `(?s)(-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?:.*?-----END [A-Z ]*-----|.*))`),
		kind("sk- _live_ _test_ ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- hf_ xox akia asia aiza npm_ pypi- eyj", start+
			`(sk-[\w-]{20,}|[sr]k_(?:live|test)_\w{16,}|gh[pousr]_\w{30,}|github_pat_\w{30,}|glpat-[\w-]{20,}|(?:hf|npm)_[A-Za-z0-9]{30,}`+
			`|xox[a-z]-[\w-]{10,}|A[KS]IA[A-Z0-9]{16}\b|AIza[\w-]{35}|pypi-[\w-]{50,}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,})`),
		kind("://", `://[^\s/:@"']*:([^\s/"']+)@`),
		kind("authorization", `(?i)authorization\\?["']?\s*[:=]\s*\\?["']?(?:bearer|basic|token) +([\w.~+/=-]{8,})`),
		kind("curl", `curl\b[^|;&]*? (?:-u|--user)[ =]?\\?["']?[^\s:"'\\]*:([^\s"'\\$<{][^\s"'\\]*)`),
		kind("--passw", `--passw(?:or)?d[ =]\\?["']?([^\s"'\\$<{-][^\s"'\\]{3,})`),
		kind("bearer", `(?i)bearer +([\w.~+/=-]{20,})`),
		// A quoted value; one in the shell's NAME=value; and a bare one with a digit, which code seldom is.
		kind("key secret token passw", name+`\\?["']?\s*[:=]\s*\\?["']([^\s"'\\$<{][^"'\\\n]{5,})`),
		kind("key secret token passw", `(?:API_?KEY|SECRET|_KEY|TOKEN|PASSW(?:OR)?D)=([^\s"'\\$<{][^\s"'\\]{3,})`),
		kind("key secret token passw", `(?m)`+name+`(?: *[:=] *| )((?:[\w+/!@#%^*-]{7,}\d|[\w+/!@#%^*-]*\d[\w+/!@#%^*-]{7,}|[\w+/!@#%^*-]{3,}\d[\w+/!@#%^*-]{3,})[\w+/=!@#%^*-]*)(?:$|[\s"'\\&,;])`),
	}
})

// redact hides the known shapes of key, token and password, and counts them.
func redact(text string) (clean string, n int) {
	// Only a private key spans lines. Taking the rest a line at a time spares most text the patterns.
	text, n = hide(text, secrets()[:1])
	var b strings.Builder
	for line := range strings.Lines(text) {
		line, found := hide(line, secrets()[1:])
		b.WriteString(line)
		n += found
	}
	return b.String(), n
}

func hide(text string, kinds []secret) (clean string, n int) {
	lower := strings.ToLower(text)
	for _, s := range kinds {
		if !slices.ContainsFunc(s.cues, func(cue string) bool { return strings.Contains(lower, cue) }) {
			continue
		}
		var b strings.Builder
		at := 0
		for _, match := range s.pattern.FindAllStringSubmatchIndex(text, -1) {
			if from, to := match[len(match)-2], match[len(match)-1]; text[from:to] != redacted {
				b.WriteString(text[at:from] + redacted)
				at, n = to, n+1
			}
		}
		if at > 0 {
			text = b.String() + text[at:]
		}
	}
	return text, n
}

// redact hides the secrets in every message, and counts them.
func (t *Trajectory) redact() (total int) {
	scrub := func(text *string) {
		clean, n := redact(*text)
		*text, total = clean, total+n
	}
	for i := range t.Messages {
		m := &t.Messages[i]
		scrub(&m.Content)
		scrub(&m.Reasoning)
		m.ToolCalls = slices.Clone(m.ToolCalls) // they may be a group's
		for j := range m.ToolCalls {
			scrub(&m.ToolCalls[j].Arguments)
		}
	}
	return total
}
