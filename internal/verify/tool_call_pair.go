package verify

import (
	"math"
	"slices"
)

// pairGreedily gives each row in turn the first of its best free columns, and
// returns the total credit.
func pairGreedily(credit [][]float64) (total float64) {
	taken := make([]bool, len(credit[0]))
	for _, row := range credit {
		best, most := 0, 0.0
		for j, x := range row {
			if !taken[j] && x > most {
				best, most = j, x
			}
		}
		if most > 0 {
			taken[best] = true
			total += most
		}
	}
	return total
}

// pairBest returns the greatest total credit of any pairing of rows with
// columns, by the Hungarian method in O(rows² · columns).
func pairBest(credit [][]float64) (total float64) {
	// Padding gives every row a column. One more is the root of each search.
	root := max(len(credit), len(credit[0]))
	gain := func(i, j int) float64 {
		if j < len(credit[i]) {
			return credit[i][j]
		}
		return 0
	}
	const free = -1
	owner := slices.Repeat([]int{free}, root+1)
	rowPrice, price := make([]float64, len(credit)), make([]float64, root+1)
	for row := range credit {
		slack := slices.Repeat([]float64{math.Inf(1)}, root+1)
		via, visited := make([]int, root+1), make([]bool, root+1)
		owner[root] = row
		j := root
		for owner[j] != free {
			visited[j] = true
			i, next := owner[j], root
			for k := range root {
				if visited[k] {
					continue
				}
				if s := rowPrice[i] + price[k] - gain(i, k); s < slack[k] {
					slack[k], via[k] = s, j
				}
				if slack[k] < slack[next] {
					next = k
				}
			}
			step := slack[next]
			for k := range slack {
				if visited[k] {
					rowPrice[owner[k]] -= step
					price[k] += step
				} else {
					slack[k] -= step
				}
			}
			j = next
		}
		for ; j != root; j = via[j] {
			owner[j] = owner[via[j]]
		}
	}
	for j, i := range owner[:root] {
		if i != free {
			total += gain(i, j)
		}
	}
	return total
}
