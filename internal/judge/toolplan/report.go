package toolplan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/reward"
)

// What came of a call.
const (
	succeeded = "succeeded"
	failed    = "failed"
	invalid   = "invalid"
)

// A report is what code and the first two judges found in a plan.
type report struct {
	// verdicts stop at maxCalls, but the counts do not.
	verdicts                  []verdict
	calls, successes, invalid int
	misses                    []miss
}

type verdict struct {
	*call
	outcome, reason string
	failedTests     []string
}

func newReport(p *plan, tested map[string]answers, misses []miss) *report {
	r := &report{calls: len(p.calls)}
	spoilt := map[int]bool{} // paragraphs with a bad call
	for _, c := range p.calls {
		v := decide(c, tested[c.key()])
		if v.outcome == succeeded {
			r.successes++
		} else {
			spoilt[c.paragraph] = true
		}
		if v.outcome == invalid {
			r.invalid++
		}
		if c.number <= maxCalls {
			r.verdicts = append(r.verdicts, v)
		}
	}
	// One mistake is charged once: as the bad call, and not as a miss too.
	r.misses = slices.DeleteFunc(misses, func(m miss) bool { return spoilt[m.Paragraph] })
	return r
}

func decide(c *call, a answers) verdict {
	switch {
	case c.invalid != "":
		return verdict{c, invalid, c.invalid, nil}
	case c.repeats != 0:
		return verdict{c, failed, fmt.Sprintf("it repeats call %d", c.repeats), []string{"needed"}}
	}
	v := verdict{c, succeeded, a["reason"], nil}
	for _, test := range tests {
		if a[test] != "yes" {
			v.outcome, v.failedTests = failed, append(v.failedTests, test)
		}
	}
	return v
}

// f is 2s / (2s + (n − s) + m), for s successes among n calls, and m misses.
// An answer that needs no picture and asks for none gets 1.
func (r *report) f() float64 {
	s, n, m := r.successes, r.calls, len(r.misses)
	if n+m == 0 {
		return 1
	}
	return float64(2*s) / float64(2*s+(n-s)+m)
}

func (r *report) successRate() string {
	if r.calls == 0 {
		return "no calls"
	}
	return fmt.Sprintf("%d of %s succeeded", r.successes, prose.Count(r.calls, "call"))
}

// onCalls and onMisses are the reports as the chief reads them.
func (r *report) onCalls() string {
	lines := []string{"In all: " + r.successRate() + "."}
	for _, v := range r.verdicts {
		outcome := v.outcome
		if len(v.failedTests) > 0 {
			outcome += " (" + strings.Join(v.failedTests, ", ") + ")"
		}
		lines = append(lines, fmt.Sprintf("Call %d, %s: %s", v.number, outcome, prose.Printable(v.reason)))
	}
	return strings.Join(lines, "\n")
}

func (r *report) onMisses() string {
	var lines []string
	for _, m := range r.misses {
		lines = append(lines, fmt.Sprintf("Paragraph %d lacks a picture from %s: %s", m.Paragraph, m.Tool, prose.Printable(m.Reason)))
	}
	return cmp.Or(strings.Join(lines, "\n"), "No picture is lacking, beyond those of any calls that did not succeed.")
}

// evidence is also what [Metrics] are counted from.
func (r *report) evidence() assay.Evidence {
	calls, missed := []any{}, []any{}
	for _, v := range r.verdicts {
		calls = append(calls, assay.Evidence{
			"call": v.number, "paragraph": v.paragraph, "tool": v.tool, "description": reward.Excerpt(v.description),
			"outcome": v.outcome, "failed": strings.Join(v.failedTests, ", "), "reason": v.reason,
		})
	}
	for _, m := range r.misses {
		missed = append(missed, assay.Evidence{"paragraph": m.Paragraph, "tool": m.Tool, "reason": m.Reason})
	}
	return assay.Evidence{
		"reason": r.successRate() + ", and " + prose.Count(len(r.misses), "picture") + " missed",
		"calls":  calls, "missed": missed, "made": r.calls, "succeeded": r.successes, "invalid": r.invalid, "f": r.f(),
	}
}
