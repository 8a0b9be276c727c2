// Package weighting merges rewards of unlike scale, after Quark Medical
// Alignment (arXiv 2602.11661). Each reward is standardised against a frozen
// [Reference], and a [Method] moves weight towards those that are weak or at
// risk, and away from those that repeat another.
//
// The paper's abstract gives these aims. The formulas and constants are ours.
package weighting

import (
	"math"
	"slices"
)

// A Method is tri-factor weighting with its settings.
type Method struct {
	// Alpha, Beta and Gamma scale weakness, risk and redundancy.
	Alpha, Beta, Gamma float64
	// Floor is the part of the whole that is always shared equally.
	Floor float64
	// Rate is how far one step moves the shares towards their target.
	Rate    float64
	Rewards []Reward
}

// A Reward is what a [Method] knows of one reward.
type Reward struct {
	// Weight is the recipe's. Below 0 it says that lower is better, and at 0
	// the reward takes no share.
	Weight float64
	// Target is the mean to reach, in the reference's standard deviations.
	Target float64
	// Risk multiplies the shortfall below the reference.
	Risk float64
}

// A State is where the weights stand. Its slices are indexed by reward.
type State struct {
	// Step is the one that set it, or nil at the start.
	Step *int64 `json:"step"`
	// Shares sum to 1.
	Shares []float64 `json:"shares"`
	// Needs are the latest α·weakness + β·risk − γ·redundancy.
	Needs   []float64 `json:"needs"`
	Factors []Factors `json:"factors"`
}

// Factors are what one batch showed of one reward.
type Factors struct {
	// Seen is false if the batch had no value for it.
	Seen       bool    `json:"seen"`
	Weakness   float64 `json:"weakness"`
	Risk       float64 `json:"risk"`
	Redundancy float64 `json:"redundancy"`
}

// sharing lists the rewards that take a share.
func (m *Method) sharing() (indices []int) {
	for k, r := range m.Rewards {
		if r.Weight != 0 {
			indices = append(indices, k)
		}
	}
	return indices
}

// Start returns the state before any step, in which shares are equal.
func (m *Method) Start() State {
	n, sharing := len(m.Rewards), m.sharing()
	s := State{Shares: make([]float64, n), Needs: make([]float64, n), Factors: make([]Factors, n)}
	for _, k := range sharing {
		s.Shares[k] = 1 / float64(len(sharing))
	}
	return s
}

// Next returns the state after a step whose batch had these factors. A reward
// that the batch lacked keeps its last need.
func (m *Method) Next(last State, step int64, factors []Factors) State {
	s := State{Step: &step, Shares: slices.Clone(last.Shares), Needs: slices.Clone(last.Needs), Factors: factors}
	sharing, highest := m.sharing(), math.Inf(-1)
	for _, k := range sharing {
		if f := factors[k]; f.Seen {
			s.Needs[k] = m.Alpha*f.Weakness + m.Beta*f.Risk - m.Gamma*f.Redundancy
		}
		highest = max(highest, s.Needs[k])
	}
	var total float64
	for _, k := range sharing {
		total += math.Exp(s.Needs[k] - highest)
	}
	for _, k := range sharing {
		target := m.Floor/float64(len(sharing)) + (1-m.Floor)*math.Exp(s.Needs[k]-highest)/total
		s.Shares[k] = (1-m.Rate)*s.Shares[k] + m.Rate*target
	}
	return s
}
