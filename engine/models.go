package engine

// Usage says what each model has been asked so far, also after a failed run.
func (e *Engine) Usage() []ModelSummary {
	var all []ModelSummary
	for _, m := range e.kit.Models() {
		u := m.Usage()
		all = append(all, ModelSummary{
			Name: m.Label(), Calls: u.Calls, Reused: u.Reused, Failed: u.Failed, Faults: u.Faults,
			InputTokens: u.InputTokens, CachedTokens: u.CachedTokens, OutputTokens: u.OutputTokens, Cost: u.Cost,
			BudgetSpent: m.Spent(),
		})
	}
	return all
}
