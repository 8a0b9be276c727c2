package viewer

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/store"
)

// sideBySide is how many rollouts a served page shows in full.
const sideBySide = 16

type groupPage struct {
	frame
	Result     assay.Result
	Estimator  string
	Neighbours []link
	NoInput    bool
	Prompt     []turn
	Reference  *node
	Sources    []field
	Columns    []column
	Rollouts   []rollout
	Shown      []rollout // side by side
	Parts      []link    // to the others, if the group is large
}

// A column is a reward, with its statistics in the group.
type column struct {
	reward
	Mean, Std float64
	z         []float64 // of each rollout
}

type rollout struct {
	assay.Outcome
	Name, Anchor, URL string
	Tokens            float64
	Finish            string
	Remarks           []string
	Bar               mark
	Cells             []cell // one for each column
	Turns             []turn
	Working           []step
	Steps             []span // its span advantages
}

type cell struct {
	assay.Score
	Applies bool
	Shown   node
	Parts   []span
	Roles   []trajectory
}

func (s *site) askedGroup(r *http.Request, run store.Run) (page, error) {
	seq, err := whole("The group's number", r.PathValue("seq"))
	if err != nil {
		return nil, err
	}
	if seq >= run.Results {
		return nil, refusef(http.StatusNotFound, "Run %d has %s, numbered from 0.", run.ID, prose.Count(run.Results, "group"))
	}
	form := r.URL.Query()
	from, err := whole("from", form.Get("from"))
	if err != nil {
		return nil, err
	}
	row, err := s.store.Row(r.Context(), run, seq)
	if err != nil {
		return nil, err
	}
	recipe, texts := readRecipe(run.Recipe), &typist{url: fmt.Sprintf("%s?from=%d&text=", s.groupLink(run, seq), from)}
	p, err := s.group(run, &recipe, seq, row.Line, parseInput(row.Input), from, texts)
	if err != nil || !form.Has("text") {
		return p, err
	}
	n, err := whole("text", form.Get("text"))
	if err != nil || n >= len(texts.omitted) {
		return nil, refusef(http.StatusNotFound, "The group has no such text.")
	}
	f := s.runFrame("whole", "The whole text", "", run, noTab)
	f.Trail = append(f.Trail, link{Text: p.Title, URL: fmt.Sprintf("%s?from=%d", s.groupLink(run, seq), from)})
	return &textPage{f, pieces(texts.omitted[n])}, nil
}

// group builds the page of a run's line seq. The input may be nil.
func (s *site) group(run store.Run, recipe *recipe, seq int, line []byte, input *assay.Group, from int, texts *typist) (*groupPage, error) {
	var result assay.Result
	if err := json.Unmarshal(line, &result); err != nil {
		return nil, fmt.Errorf("result %d of run %d cannot be read: %w", seq, run.ID, err)
	}
	title, url := "Group "+prose.Shorten(result.ID, 120), s.groupLink(run, seq)
	if result.Error != "" {
		title = "Rejected row"
	}
	p := &groupPage{frame: s.runFrame("group", title, url, run, noTab), Result: result, Estimator: recipe.method()}
	if !s.offline && seq > 0 {
		p.Neighbours = append(p.Neighbours, link{Text: "← Previous", URL: s.groupLink(run, seq-1)})
	}
	if !s.offline && seq+1 < run.Results {
		p.Neighbours = append(p.Neighbours, link{Text: "Next →", URL: s.groupLink(run, seq+1)})
	}
	if p.NoInput = input == nil || len(input.Rollouts) != len(result.Rollouts); p.NoInput {
		input = &assay.Group{}
	}
	if p.Prompt = texts.turns(input.Prompt); input.Reference != nil {
		p.Reference = new(exhibit{typist: texts}.node(input.Reference))
	}

	p.Sources = texts.sources(input)

	sums := newArithmetic(recipe, &result)
	p.Columns = sums.columns
	n, width := len(result.Rollouts), sideBySide
	if s.offline {
		width = max(n, 1)
	}
	from = min(from, max(n-1, 0)) / width * width
	for start := 0; n > width && start < n; start += width {
		p.Parts = append(p.Parts, link{fmt.Sprintf("%d–%d", start+1, min(start+width, n)), fmt.Sprintf("%s?from=%d", url, start), start == from})
	}
	for i := range result.Rollouts {
		r := p.summarise(i, input)
		if r.Anchor = fmt.Sprint(cmp.Or(p.Anchor, "rollout"), "-", i+1); i/width == from/width {
			r.URL = "#" + r.Anchor
		} else {
			r.URL = fmt.Sprintf("%s?from=%d#%s", url, i/width*width, r.Anchor)
		}
		p.Rollouts = append(p.Rollouts, r)
	}
	p.drawBars()
	p.Shown = p.Rollouts[from:min(from+width, n)]
	for i := range p.Shown {
		r, given := &p.Shown[i], new(assay.Rollout)
		if r.Working = sums.working(from + i); !p.NoInput {
			given = &input.Rollouts[from+i]
			r.Turns = texts.turns(response(given))
		}
		if r.Clip != nil && r.ClipTerms != nil {
			formula := fmt.Sprintf("the base, %s for the advantage and %s for the pass rate", signed(r.ClipTerms.Signal), signed(r.ClipTerms.Difficulty))
			r.Working = append(r.Working, step{"clip", formula, *r.Clip})
		}
		r.Steps = texts.spans(given, r.SpanAdvantages)
	}
	p.addEvidence(texts, input.Rollouts[min(from, len(input.Rollouts)):])
	return p, nil
}

func (p *groupPage) summarise(i int, input *assay.Group) rollout {
	o := p.Result.Rollouts[i]
	r := rollout{Outcome: o, Name: fmt.Sprint("#", i+1), Tokens: math.NaN()}
	if !p.NoInput {
		r.Tokens, r.Finish = length(&input.Rollouts[i]), input.Rollouts[i].FinishReason
	}
	if o.FailedGate != "" {
		r.Remarks = append(r.Remarks, "failed "+o.FailedGate)
	}
	if o.Passed != nil && *o.Passed {
		r.Remarks = append(r.Remarks, "passed")
	}
	if o.SNR != nil {
		r.Remarks = append(r.Remarks, "conflict")
	}
	if !o.Kept {
		r.Remarks = append(r.Remarks, "not kept")
	}
	for _, c := range p.Columns {
		var shown cell
		shown.Score, shown.Applies = o.Scores[c.Name]
		r.Cells = append(r.Cells, shown)
	}
	return r
}

// drawBars draws each advantage from the middle of a strip that is 100 wide.
func (p *groupPage) drawBars() {
	peak := 1e-12
	for _, r := range p.Rollouts {
		peak = max(peak, math.Abs(r.Advantage))
	}
	for i, r := range p.Rollouts {
		reach := math.Round(50 * r.Advantage / peak)
		p.Rollouts[i].Bar = mark{X: 50 + min(reach, 0), Width: math.Abs(reach)}
	}
}

// addEvidence takes the inputs from the first shown rollout on, or none.
func (p *groupPage) addEvidence(texts *typist, inputs []assay.Rollout) {
	for k := range p.Columns {
		e := exhibit{typist: texts, places: map[string][]string{}}
		for _, r := range p.Rollouts {
			if hash, ok := r.Cells[k].Evidence["hash"].(string); ok {
				e.places[hash] = append(e.places[hash], r.Name)
			}
		}
		for i, r := range p.Shown {
			c, input := &r.Cells[k], new(assay.Rollout)
			if i < len(inputs) {
				input = &inputs[i]
			}
			c.Shown, c.Parts, c.Roles = e.object(c.Evidence), texts.spans(input, c.Spans), texts.trajectories(c.Trajectories)
		}
	}
}

// response returns all that a rollout said, as messages.
func response(r *assay.Rollout) []assay.Message {
	n := len(r.Messages)
	if r.Text == "" || n > 0 && strings.TrimSpace(r.Messages[n-1].Content) == strings.TrimSpace(r.Text) {
		return r.Messages
	}
	return append(r.Messages[:n:n], assay.Message{Content: r.Text})
}
