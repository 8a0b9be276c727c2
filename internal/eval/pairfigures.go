package eval

// pairFigures are the two that benchmarks of generative judges give beside
// accuracy: the mean of the categories, and Acc+. Each is left out where it
// would only repeat the accuracy.
func (m *measurement) pairFigures() (figures []Figure) {
	if len(m.categories()) > 1 {
		figures = append(figures, Figure{"category mean", rate(m.samples(m.units, true)).Accuracy})
	}
	prompts, missed := map[int]bool{}, map[int]bool{}
	for _, u := range m.units {
		if prompts[m.clusters[u.at]] = true; u.outcome != right {
			missed[m.clusters[u.at]] = true
		}
	}
	if len(prompts) < len(m.units) {
		figures = append(figures, Figure{"prompts wholly right", share(len(prompts)-len(missed), len(prompts))})
	}
	return figures
}

// confidenceFigures say whether a proxy's agreement marks the verdicts that are right.
// They count each order of each pair.
func (m *measurement) confidenceFigures() (figures []Figure) {
	all, correct := map[string]int{}, map[string]int{}
	for _, f := range m.run.Findings {
		for _, v := range f.Verdicts {
			for order, confidence := range v.Confidence {
				if all[confidence]++; sign(v.Margins[order]) > 0 {
					correct[confidence]++
				}
			}
		}
	}
	if checked := all["high"] + all["low"]; checked > 0 {
		figures = append(figures, Figure{"proxy agrees", share(all["high"], checked)})
	}
	for _, f := range [][2]string{{"high", "right if it agrees"}, {"low", "right if it differs"}} {
		if confidence, name := f[0], f[1]; all[confidence] > 0 {
			figures = append(figures, Figure{name, share(correct[confidence], all[confidence])})
		}
	}
	return figures
}
