package server

import (
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/internal/llm"
)

// metrics have labels only from the recipe and from us, never from a request.
type metrics struct {
	registry *prometheus.Registry
	rewards  []engine.Reward

	requests, rewardTime                                   *prometheus.HistogramVec
	scores, missing, calls, tokens, fates                  *prometheus.CounterVec
	sums                                                   *prometheus.GaugeVec // a score can be negative
	conflicts, rejected, substitutes, replays, storeErrors prometheus.Counter
}

func newMetrics(rewards []engine.Reward, a *admission) *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	add := promauto.With(prometheus.WrapRegistererWithPrefix("assay_", registry))
	counters := func(name, help string, labels ...string) *prometheus.CounterVec {
		return add.NewCounterVec(prometheus.CounterOpts{Name: name + "_total", Help: help}, labels)
	}
	counter := func(name, help string) prometheus.Counter { return counters(name, help).WithLabelValues() }
	seconds := func(name, help string, labels ...string) *prometheus.HistogramVec {
		return add.NewHistogramVec(prometheus.HistogramOpts{Name: name + "_seconds", Help: help, Buckets: prometheus.ExponentialBuckets(0.0005, 2.5, 17)}, labels)
	}
	for m := range measures {
		what := prometheus.Labels{"what": measureNames[m].unit}
		add.NewGaugeFunc(prometheus.GaugeOpts{Name: "held", Help: "What the requests under way hold, working or waiting.", ConstLabels: what},
			func() float64 { return float64(a.level(m)) })
		add.NewGauge(prometheus.GaugeOpts{Name: "held_limit", Help: "The most that they may hold.", ConstLabels: what}).Set(float64(a.limit[m]))
	}
	return &metrics{
		registry: registry, rewards: rewards,
		requests:    seconds("request", "Time to answer a request.", "route", "status"),
		rewardTime:  seconds("reward", "Time for a reward to score a group, waiting included.", "reward"),
		scores:      counters("scores", "Scores with a value.", "reward"),
		sums:        add.NewGaugeVec(prometheus.GaugeOpts{Name: "score_sum", Help: "The sum of those values."}, []string{"reward"}),
		missing:     counters("missing_scores", "Scores without a value.", "reward", "cause"),
		calls:       counters("model_calls", "Model calls: answered, reused from the cache or failed; and requests that met a fault.", "reward", "model", "outcome"),
		tokens:      counters("model_tokens", "Tokens. The cached ones are part of the input.", "reward", "model", "kind"),
		fates:       counters("rollouts", "Rollouts, by what the estimator did with them.", "fate"),
		conflicts:   counter("conflicts", "Rollouts on which rewards disagreed."),
		rejected:    counter("rejected_groups", "Groups that could not be read."),
		substitutes: counter("on_missing", "Rollouts that were given on_missing as their reward."),
		replays:     counter("replayed_requests", "Retries that were answered from the store."),
		storeErrors: counter("store_errors", "Requests that were answered but not recorded."),
	}
}

func (m *metrics) handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{})
}

func (m *metrics) scored(reward string, took time.Duration) {
	m.rewardTime.WithLabelValues(reward).Observe(took.Seconds())
}

func (m *metrics) used(reward, model string, u llm.Usage) {
	add := func(to *prometheus.CounterVec, label string, n int) {
		if n > 0 {
			to.WithLabelValues(reward, model, label).Add(float64(n))
		}
	}
	add(m.calls, "answered", u.Calls)
	add(m.calls, "reused", u.Reused)
	add(m.calls, "failed", u.Failed)
	add(m.calls, "fault", u.Faults)
	add(m.tokens, "input", u.InputTokens)
	add(m.tokens, "cached", u.CachedTokens)
	add(m.tokens, "output", u.OutputTokens)
}

// count adds a request's results, and returns how many scores are missing.
// Scores that are not new were counted when they were made.
func (m *metrics) count(results []assay.Result, isNew bool) (missing int) {
	for _, r := range m.rewards {
		var n, sum float64
		for _, result := range results {
			for i := range result.Rollouts {
				if score := result.Rollouts[i].Scores[r.Name]; score.Value != nil {
					n, sum = n+1, sum+*score.Value
				} else if score.Error != "" {
					if missing++; isNew {
						m.missing.WithLabelValues(r.Name, score.Cause()).Inc()
					}
				}
			}
		}
		if isNew {
			m.scores.WithLabelValues(r.Name).Add(n)
			m.sums.WithLabelValues(r.Name).Add(sum)
		}
	}
	for _, result := range results {
		if result.Error != "" {
			m.rejected.Inc()
		}
		for _, o := range result.Rollouts {
			fate := "masked"
			if o.FailedGate != "" {
				fate = "failed_gate"
			} else if o.Kept {
				fate = "kept"
			}
			if m.fates.WithLabelValues(fate).Inc(); o.SNR != nil {
				m.conflicts.Inc()
			}
		}
	}
	return missing
}
