package judge

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/slots"
)

func TestEveryNamesTheFirstFailureInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// The later a call is in order, the sooner it ends.
		answers, err := Every(t.Context(), 3, func(ctx context.Context, i int) (int, error) {
			if err := slots.Sleep(ctx, time.Duration(3-i)*time.Second); err != nil || i == 0 {
				return 7, err
			}
			return 0, fmt.Errorf("call %d: %w", i, &llm.Failure{Cause: "timeout", Detail: "slow"})
		})
		if fmt.Sprint(err) != "call 1: timeout: slow" || answers[0] != 7 {
			t.Errorf("got %v, %v", answers, err)
		}
	})
}

func TestAnErrorThatEndsTheRunIsNoFailure(t *testing.T) {
	full := errors.New("the disk is full")
	call := func(_ context.Context, i int) (int, error) { return i, []error{&llm.Failure{}, full}[i] }
	if _, failures, err := Try(t.Context(), 2, call); !errors.Is(err, full) || failures[0] == nil || failures[1] != nil {
		t.Errorf("Try: got %v, %v", failures, err)
	}
	if _, err := Every(t.Context(), 2, call); !errors.Is(err, full) {
		t.Errorf("Every: got %v", err)
	}
}
