package weighting

import (
	"encoding/json"
	"strconv"

	"github.com/assay/assay/internal/settings"
)

const (
	// version is that of the reference file.
	version = 1
	// clip bounds a normalised value, so that one outlier cannot drown the other rewards.
	clip = 5
	// leastStd is the spread below which a reward counts as constant.
	leastStd = 1e-6
)

// A Reference holds, by name, how each reward was spread before training.
type Reference map[string]Frozen

// Frozen describes one reward's values over the reference rollouts.
type Frozen struct {
	Mean  float64 `json:"mean" key:"mean" required:"" min:"-1e50" max:"1e50"`
	Std   float64 `json:"std" key:"std" required:"" min:"0" max:"1e51"`
	Count int     `json:"count" key:"count" required:"" min:"2"`
	// Scorer is the fingerprint of the settings that gave the values.
	Scorer string `json:"scorer" key:"scorer" required:""`
}

// Constant reports whether the reward did not vary.
func (f Frozen) Constant() bool { return f.Std < leastStd }

// Scale returns what deviations are divided by. It is 1 for a constant reward:
// a rule that the reference always passed must still cost something when it breaks.
func (f Frozen) Scale() float64 {
	if f.Constant() {
		return 1
	}
	return f.Std
}

// Normalise returns x in standard deviations from the mean, within ±5. NaN stays NaN.
func Normalise(x, mean, scale float64) float64 {
	return min(max((x-mean)/scale, -clip), clip)
}

// Encode returns the text of a reference file.
func (r Reference) Encode() ([]byte, error) {
	text, err := json.MarshalIndent(struct {
		Version int       `json:"version"`
		Rewards Reference `json:"rewards"`
	}{version, r}, "", "  ")
	return append(text, '\n'), err
}

// ParseReference reads the text of a reference file. An error may be a [*settings.Error].
func ParseReference(text []byte) (Reference, error) {
	root, err := settings.Parse(text)
	if err != nil {
		return nil, err
	}
	// This comes first, as a later version may have keys that would seem misspelt.
	if found := root.Get("version"); found.Text() != strconv.Itoa(version) {
		return nil, found.Errorf("found %.20q, but this assay reads version %d", found.Text(), version)
	}
	var file struct {
		Version int           `key:"version"`
		Rewards settings.Node `key:"rewards" required:""`
	}
	if err := root.Decode(&file); err != nil {
		return nil, err
	}
	entries, err := file.Rewards.Entries()
	reference := Reference{}
	for _, entry := range entries {
		var f Frozen
		if err := entry.Decode(&f); err != nil {
			return nil, err
		}
		reference[entry.Key] = f
	}
	return reference, err
}
