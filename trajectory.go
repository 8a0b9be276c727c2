package assay

import (
	"encoding/json"
	"math"
)

// A Trajectory is one conversation of a role other than the rollout's own,
// such as a checker that the policy also plays, and what it earned.
type Trajectory struct {
	// Role names the part that was played, such as "checker".
	Role string
	// Messages end with the turn that is trained; those before are its prompt.
	Messages []Message
	// Reward is NaN, and null in JSON, if it is missing.
	Reward float64
}

// MarshalJSON writes role, messages in OpenAI's form, and reward.
func (t Trajectory) MarshalJSON() ([]byte, error) {
	var reward any // JSON has no NaN or infinity
	if !math.IsNaN(t.Reward) && !math.IsInf(t.Reward, 0) {
		reward = t.Reward
	}
	return json.Marshal(map[string]any{"role": t.Role, "messages": messageRecords(t.Messages), "reward": reward})
}

// UnmarshalJSON reads what MarshalJSON writes.
func (t *Trajectory) UnmarshalJSON(data []byte) (err error) {
	var record struct {
		Role     string
		Messages any
		Reward   float64
	}
	record.Reward = math.NaN() // which null leaves as it is
	if err := json.Unmarshal(data, &record); err != nil {
		return err
	}
	t.Role, t.Reward = record.Role, record.Reward
	t.Messages, err = parseMessages(record.Messages, "assistant")
	return err
}
