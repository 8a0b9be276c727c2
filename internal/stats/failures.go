package stats

import (
	"slices"
	"strings"

	"github.com/assay/assay"
)

// maxCauses bounds the causes that are told apart, in case a scorer makes them up freely.
const maxCauses = 20

// CountFailure counts one more failure of a cause, in a list whose causes are in
// the order in which they first came. Where says where and how it happened.
func CountFailure(list []assay.Failure, cause, where string) []assay.Failure {
	switch i := slices.IndexFunc(list, func(f assay.Failure) bool { return f.Cause == cause }); {
	case i >= 0:
		list[i].Count++
		return list
	case len(list) >= maxCauses && cause != "other":
		return CountFailure(list, "other", where)
	}
	return append(list, assay.Failure{Cause: strings.Clone(cause), Count: 1, First: where})
}

// CountError is [CountFailure] for a missing score's error, "cause: detail". It does not count "".
func CountError(list []assay.Failure, where, failure string) []assay.Failure {
	if failure == "" {
		return list
	}
	cause, detail, _ := strings.Cut(failure, ": ")
	return CountFailure(list, cause, strings.TrimSuffix(where+": "+detail, ": "))
}
