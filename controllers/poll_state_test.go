package controllers

import (
	"slices"
	"testing"
	"time"
)

// countTouches counts the touches that a pod gets if it never changes.
func countTouches(state *pollState, desired desiredRevision) (n int) {
	for state.setDesired(desired); state.needsTouch(); state.setDesired(desired) {
		state.touchCount++
		n++
	}
	return n
}

func TestPollState_TouchesUnreachablePodOnlyAfterChange(t *testing.T) {
	var state pollState
	if n := countTouches(&state, desiredRevision{revision: "a"}); n != 0 {
		t.Errorf("%d touches at first sight", n)
	}
	if n := countTouches(&state, desiredRevision{revision: "b"}); n != maxTouches {
		t.Errorf("%d touches after an edit", n)
	}
	if n := countTouches(&state, desiredRevision{revision: "b"}); n != 0 {
		t.Errorf("%d touches at rest", n)
	}
}

func TestPollState_TouchesPodThatBecomesStaleAgain(t *testing.T) {
	var state pollState
	for _, test := range []struct {
		revision string
		expected int
	}{{"old", maxTouches}, {"a", 0}, {"edited by hand", maxTouches}} {
		state.recordReport(observation{reachable: true, revision: test.revision})
		if n := countTouches(&state, desiredRevision{revision: "a"}); n != test.expected {
			t.Errorf("%s: %d touches, expected %d", test.revision, n, test.expected)
		}
	}
}

func TestPollState_ToleratesOneMissThenBacksOff(t *testing.T) {
	var state pollState
	state.recordReport(observation{reachable: true})
	var seconds []int
	for i := range 9 {
		if state.recordMiss(); state.observed.reachable != (i == 0) {
			t.Errorf("after %d misses, reached is %v", i+1, state.observed.reachable)
		}
		seconds = append(seconds, int(state.getPollDelay(10*time.Second).Seconds()))
	}
	if !slices.Equal(seconds, []int{1, 10, 20, 30, 40, 50, 60, 60, 60}) {
		t.Errorf("the delays are %v", seconds)
	}
}
