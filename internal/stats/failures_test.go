package stats

import (
	"strconv"
	"testing"

	"github.com/assay/assay"
)

func TestCountFailureKeepsTheFirstPlaceAndBoundsTheCauses(t *testing.T) {
	var list []assay.Failure
	for i := range 2 * (maxCauses + 3) {
		list = CountFailure(list, strconv.Itoa(i%(maxCauses+3)), "line "+strconv.Itoa(i))
	}
	first, other := assay.Failure{Cause: "0", Count: 2, First: "line 0"}, assay.Failure{Cause: "other", Count: 6, First: "line 20"}
	if len(list) != maxCauses+1 || list[0] != first || list[maxCauses] != other {
		t.Errorf("got %v", list)
	}
}
